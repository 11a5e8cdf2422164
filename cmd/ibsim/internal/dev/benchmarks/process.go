//go:build linux

package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// program does its work once, and refuses a run that did not do all of it.
type program struct {
	name string
	run  func() (sample, error)
}

// sample is what one run took.
type sample struct {
	seconds, mebibytes float64
	crossings          float64
	digest, remark     string
}

func (s sample) nanosecondsEach() float64 { return 1e9 * s.seconds / s.crossings }

func peakMebibytes(cmd *exec.Cmd) float64 {
	return float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}

func timed(cmd *exec.Cmd) (s sample, stdout []byte, err error) {
	start := time.Now()
	stdout, err = cmd.Output()
	if err != nil {
		if exit, ended := errors.AsType[*exec.ExitError](err); ended {
			err = fmt.Errorf("%w\n%s", err, exit.Stderr)
		}
		return s, stdout, err
	}
	return sample{seconds: time.Since(start).Seconds(), mebibytes: peakMebibytes(cmd)}, stdout, nil
}

// timedOnOneCore pins this thread meanwhile, and so the program that it starts.
func timedOnOneCore(cmd *exec.Cmd) (s sample, stdout []byte, err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var allowed, one unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return s, nil, err
	}
	for core := 0; one.Count() == 0; core++ {
		if allowed.IsSet(core) {
			one.Set(core)
		}
	}
	if err := unix.SchedSetaffinity(0, &one); err != nil {
		return s, nil, err
	}
	s, stdout, err = timed(cmd)
	return s, stdout, errors.Join(err, unix.SchedSetaffinity(0, &allowed))
}

// play is a run of ibsim.
type play struct {
	scenario, fabric string
	settings         string // such as "drop=0.001 bytes=1"
	flags            string
	flows            matrix                                  // for flows=matrixFile, with 4 MiB each; may be nil
	binary           string                                  // ours if empty
	timer            func(*exec.Cmd) (sample, []byte, error) // timedOnOneCore if nil
}

// ours runs a scenario on one core.
func (s *suite) ours(name, scenario, fabric, settings string) program {
	return s.playing(name, play{scenario: scenario, fabric: fabric, settings: settings})
}

func (s *suite) playing(name string, p play) program {
	args := append([]string{"run", p.scenario, "--json", "--topo", p.fabric}, strings.Fields(p.flags)...)
	for setting := range strings.FieldsSeq(p.settings) {
		args = append(args, "--set", setting)
	}
	if p.timer == nil {
		p.timer = timedOnOneCore
	}
	return program{name, func() (sample, error) {
		if p.flows != nil {
			if err := p.flows.write(s.dir, flowBytes); err != nil {
				return sample{}, err
			}
		}
		cmd := exec.Command(cmp.Or(p.binary, s.ibsim), args...)
		cmd.Dir = s.dir
		one, stdout, err := p.timer(cmd)
		if err != nil {
			return one, err
		}
		var result struct {
			Digest  string
			Metrics map[string]float64
		}
		err = json.Unmarshal(stdout, &result)
		m := result.Metrics
		if m["messages_delivered"] != m["messages_posted"] {
			err = fmt.Errorf("%v of %v messages were delivered", m["messages_delivered"], m["messages_posted"])
		}
		one.crossings, one.digest = m["packet_hops"], result.Digest
		one.remark = fmt.Sprintf("%.1f million crossings of %.0f ns, %.0f Gb/s, digest %s", one.crossings/1e6, one.nanosecondsEach(), m["goodput_gbps"], result.Digest)
		return one, err
	}}
}
