//go:build linux

// Htsimcompare times ibsim and htsim on the same 1,024 flows, as whole processes on one core.
//
//	go run ./internal/htsimcompare PATH/TO/htsim_roce
//
// It builds ibsim from the checkout that it runs in, and exits with 1 if a target is missed.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const targetSpeedup = 10

func main() {
	runs := flag.Int("runs", 3, "of each program, by turns; the medians count")
	if flag.Parse(); flag.NArg() != 1 || *runs < 1 {
		fmt.Fprintln(os.Stderr, "usage: htsimcompare [-runs N] PATH/TO/htsim_roce")
		os.Exit(2)
	}
	met, err := compare(flag.Arg(0), *runs)
	if err != nil {
		fmt.Fprintln(os.Stderr, "htsimcompare:", err)
		os.Exit(2)
	}
	if !met {
		os.Exit(1)
	}
}

func compare(htsimPath string, runs int) (met bool, err error) {
	if htsimPath, err = filepath.Abs(htsimPath); err != nil {
		return false, err
	}
	dir, err := os.MkdirTemp("", "htsimcompare")
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	ibsimPath := filepath.Join(dir, "ibsim")
	if output, err := exec.Command("go", "build", "-o", ibsimPath, "github.com/ibsim/ibsim/cmd/ibsim").CombinedOutput(); err != nil {
		return false, fmt.Errorf("cannot build ibsim: %w\n%s", err, output)
	}
	if err := errors.Join(os.WriteFile(filepath.Join(dir, matrixFile), connectionMatrix(), 0o644), keepToOneCore()); err != nil {
		return false, err
	}

	theirs, ours := htsim(htsimPath), ibsim(ibsimPath)
	for range runs {
		for _, p := range []*program{theirs, ours} {
			if err := p.measure(dir); err != nil {
				return false, fmt.Errorf("%s: %w", p.name, err)
			}
		}
	}
	speedup := median(theirs.seconds) / median(ours.seconds)
	fmt.Printf("%v\n%v\nibsim is %.1f times as fast; the target is %d times, in no more memory\n", theirs, ours, speedup, targetSpeedup)
	return speedup >= targetSpeedup && ours.peakKiB <= theirs.peakKiB, nil
}

// keepToOneCore pins this thread, and so the programs that it starts.
func keepToOneCore() error {
	runtime.LockOSThread()
	var allowed, one unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return err
	}
	for core := 0; one.Count() == 0; core++ {
		if allowed.IsSet(core) {
			one.Set(core)
		}
	}
	return unix.SchedSetaffinity(0, &one)
}

// program is a simulator, and what was measured of it.
type program struct {
	name    string
	command []string
	// goodput reads Gb/s from the output, and refuses a run that did not do all the work.
	goodput func(stdout []byte) (float64, error)

	seconds []float64
	peakKiB int64
	gbps    float64
}

func (p *program) measure(dir string) error {
	cmd := exec.Command(p.command[0], p.command[1:]...)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	start := time.Now()
	stdout, err := cmd.Output()
	if err != nil {
		return err
	}
	p.seconds = append(p.seconds, time.Since(start).Seconds())
	p.peakKiB = max(p.peakKiB, int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)) //nolint:unconvert // 32 bits on some systems
	p.gbps, err = p.goodput(stdout)
	return err
}

func (p *program) String() string {
	return fmt.Sprintf("%s  %6.2f s (%.2f to %.2f)  %5.1f MiB  %6.0f Gb/s of goodput",
		p.name, median(p.seconds), slices.Min(p.seconds), slices.Max(p.seconds), float64(p.peakKiB)/1024, p.gbps)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}
