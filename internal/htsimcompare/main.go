//go:build linux

// Htsimcompare times ibsim and htsim on the same 1,024 flows, as whole processes on one core.
//
//	go run ./internal/htsimcompare PATH/TO/htsim_roce
//
// It builds ibsim from the checkout that it runs in, and exits with 1 if a target is missed.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/ibsim/ibsim/internal/sidebyside"
)

func main() {
	sidebyside.Main("htsimcompare [-runs N] PATH/TO/htsim_roce", func(htsimPath, dir, ibsimPath string) (theirs, ours *sidebyside.Program, err error) {
		err = errors.Join(os.WriteFile(filepath.Join(dir, matrixFile), connectionMatrix(), 0o644), keepToOneCore())
		return htsim(htsimPath).in(dir), ibsim(ibsimPath).in(dir), err
	})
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

// program is a simulator with its workload.
type program struct {
	name    string
	command []string
	// goodput reads Gb/s from the output, and refuses a run that did not do all the work.
	goodput func(stdout []byte) (float64, error)
}

func (p *program) in(dir string) *sidebyside.Program {
	return &sidebyside.Program{Name: p.name, Run: func() (sidebyside.Sample, error) {
		cmd := exec.Command(p.command[0], p.command[1:]...)
		cmd.Dir = dir
		sample, stdout, err := sidebyside.Time(cmd)
		if err != nil {
			return sample, err
		}
		gbps, err := p.goodput(stdout)
		sample.Remark = fmt.Sprintf("%6.0f Gb/s of goodput", gbps)
		return sample, err
	}}
}
