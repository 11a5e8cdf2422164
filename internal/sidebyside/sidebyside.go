//go:build linux

// Package sidebyside times ibsim and a rival as whole processes, for the commands that compare them.
package sidebyside

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

const targetSpeedup = 10

// Program is one side, and what was measured of it.
type Program struct {
	Name string
	// Run does the work once, and refuses a run that did not do all of it.
	Run func() (Sample, error)

	seconds []float64
	peakKiB int64
	remark  string
}

// Sample is what one run took.
type Sample struct {
	Wall    time.Duration
	PeakKiB int64
	Remark  string
}

// Setup gets the command's argument as an absolute path, an empty folder, and an ibsim built from the checkout.
type Setup func(argument, dir, ibsim string) (theirs, ours *Program, err error)

// Main runs both sides by turns. It exits with 1 unless ibsim is ten times as fast, in no more memory.
func Main(usage string, setup Setup) {
	runs := flag.Int("runs", 3, "of each program, by turns; the medians count")
	if flag.Parse(); flag.NArg() != 1 || *runs < 1 {
		fmt.Fprintln(os.Stderr, "usage:", usage)
		os.Exit(2)
	}
	met, err := compare(flag.Arg(0), *runs, setup)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	if !met {
		os.Exit(1)
	}
}

func compare(argument string, runs int, setup Setup) (met bool, err error) {
	if argument, err = filepath.Abs(argument); err != nil {
		return false, err
	}
	dir, err := os.MkdirTemp("", "sidebyside")
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	ibsim := filepath.Join(dir, "ibsim")
	if output, err := exec.Command("go", "build", "-o", ibsim, "github.com/ibsim/ibsim/cmd/ibsim").CombinedOutput(); err != nil {
		return false, fmt.Errorf("cannot build ibsim: %w\n%s", err, output)
	}
	theirs, ours, err := setup(argument, dir, ibsim)
	if err != nil {
		return false, err
	}
	for range runs {
		for _, p := range []*Program{theirs, ours} {
			sample, err := p.Run()
			if err != nil {
				return false, fmt.Errorf("%s: %w", p.Name, err)
			}
			p.seconds, p.peakKiB, p.remark = append(p.seconds, sample.Wall.Seconds()), max(p.peakKiB, sample.PeakKiB), sample.Remark
		}
	}
	speedup := median(theirs.seconds) / median(ours.seconds)
	fmt.Printf("%v\n%v\nibsim is %.1f times as fast; the target is %d times, in no more memory\n", theirs, ours, speedup, targetSpeedup)
	return speedup >= targetSpeedup && ours.peakKiB <= theirs.peakKiB, nil
}

// Time runs a command to its end.
func Time(cmd *exec.Cmd) (s Sample, stdout []byte, err error) {
	cmd.Stderr = os.Stderr
	start := time.Now()
	if stdout, err = cmd.Output(); err != nil {
		return s, stdout, err
	}
	return Sample{Wall: time.Since(start), PeakKiB: PeakKiB(cmd)}, stdout, nil
}

// PeakKiB returns the most memory that a command had, once it has ended.
func PeakKiB(cmd *exec.Cmd) int64 {
	return int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // 32 bits on some systems
}

func (p *Program) String() string {
	return fmt.Sprintf("%-6s  %6.2f s (%.2f to %.2f)  %5.1f MiB  %s",
		p.Name, median(p.seconds), slices.Min(p.seconds), slices.Max(p.seconds), float64(p.peakKiB)/1024, p.remark)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}
