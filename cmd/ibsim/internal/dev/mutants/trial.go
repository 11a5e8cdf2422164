package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/workers"
	"github.com/ibsim/ibsim/internal/hunt"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/internal/testing/mutant"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios/script"
)

// watchdogPatience is less than the usual 30 s, which a mutant that loops for ever would use up by itself.
const watchdogPatience = 5 * time.Second

// finding is what came of a hunt in a mutant.
type finding struct {
	runs    int
	cpu     time.Duration
	failure string // the check that failed; empty if none did
	digests map[runKey]string
}

// runKey is a hash of a run's options.
type runKey [sha256.Size]byte

// differsFrom reports whether any run that both hunts have played came out differently.
func (f finding) differsFrom(other finding) bool {
	for key, digest := range f.digests {
		if theirs, played := other.digests[key]; played && theirs != digest {
			return true
		}
	}
	return false
}

// hunt plays the hunt of ibsim hunt, on one core, until a run fails or the time is up. It shrinks nothing.
func (s *sources) hunt(p *protocol, id mutant.ID, limit time.Duration, isBlind bool) (f finding, err error) {
	if err := errors.Join(os.Setenv(mutant.Env, fmt.Sprint(id)), os.Setenv(mutant.ReachedEnv, s.reachedPath(id))); err != nil {
		return f, err
	}
	j, err := job.OpenWith(p.scenario(), os.Stderr, func(files []string) (*workers.Program, error) {
		return &workers.Program{Files: files, Path: s.program(p)}, nil
	})
	if err != nil {
		return f, err
	}
	j.Close()
	h := hunt.Hunt{Options: j.Options, Jobs: 1, Seeds: math.MaxInt32, Blind: isBlind}
	if h.Kinds, err = hunt.ParseKinds(j.Scenario.Withstands); err != nil {
		return f, err
	}
	if h.Options, err = j.Inputs(); err != nil {
		return f, err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	pool := &workers.Pool{Name: j.Scenario.Name, Program: j.Program, Patience: watchdogPatience}
	defer pool.Close()
	start := cpuTime()
	h.Options.Topology = nil
	f.digests = map[runKey]string{}
	var firstFailed string
	h.Play = func(o script.Options, probe *observe.ProbeRequest) (hunt.Played, error) {
		result, readings, err := pool.Do(ctx, workers.Job{Options: o, Instruments: world.Instruments{Probe: probe}})
		_, isRefusal := errors.AsType[workers.Refusal](err)
		switch {
		case ctx.Err() != nil:
			return hunt.Played{}, hunt.ErrCannotPlay
		case isRefusal:
			return hunt.Played{}, err
		case err != nil || result.Outcome == script.Hung:
			f.failure = "it crashed or hung"
			stop()
			return hunt.Played{}, hunt.ErrCannotPlay
		}
		f.digests[sha256.Sum256(fmt.Append(nil, o.Seed, o.Set, o.Faults))] = result.Digest
		if !result.Passed && !readings.Probe.GaveUp {
			firstFailed = cmp.Or(firstFailed, firstFailure(result))
		}
		return hunt.Played{Result: result, Probe: readings.Probe}, nil
	}
	h.Shrinking = func(int) {
		f.failure = cmp.Or(firstFailed, "it is stuck, or the scenario stopped")
		stop()
	}
	h.Progress = func(done, _ int) {
		const runsPerLook = 16
		if done%runsPerLook == 0 && cpuTime()-start > limit {
			stop()
		}
	}
	report, err := h.Run(ctx)
	f.runs, f.cpu = max(report.Runs, 1), cpuTime()-start
	if _, isRefusal := errors.AsType[workers.Refusal](err); isRefusal { // in the baseline run
		f.failure, err = err.Error(), nil
	} else if report.Failure != nil {
		f.failure = cmp.Or(f.failure, firstFailed)
	}
	if ctx.Err() != nil {
		err = nil
	}
	return f, err
}

func firstFailure(result *script.Result) string {
	for _, c := range result.Checks {
		if !c.Passed {
			line, _, _ := strings.Cut(c.Name+": "+c.Detail, "\n")
			return line
		}
	}
	return ""
}

func (s *sources) reachedPath(id mutant.ID) string {
	return filepath.Join(s.dir, fmt.Sprint("reached-", id))
}

func (s *sources) wasReached(id mutant.ID) bool {
	_, err := os.Stat(s.reachedPath(id))
	return err == nil
}

// failsUnitTests shows that a mutant changes behaviour where no hunt has seen it do so.
func (s *sources) failsUnitTests(m site) bool {
	cmd := exec.Command(s.unitTests(m.protocol), "-test.failfast", "-test.timeout=1m")
	cmd.Dir, cmd.Env = m.protocol.folder, append(os.Environ(), fmt.Sprint(mutant.Env, "=", m.id), mutant.ReachedEnv+"=")
	return cmd.Run() != nil
}

// cpuTime returns that of this process and of its children, those that still run included. It needs Linux.
func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		if syscall.Getrusage(who, &usage) == nil {
			total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		}
	}
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list) // a thread may have ended
		for _, child := range strings.Fields(string(children)) {
			total += cpuTimeOf(child)
		}
	}
	return total
}

func cpuTimeOf(pid string) time.Duration {
	const tick, userField, systemField = 10 * time.Millisecond, 11, 12
	stat, _ := os.ReadFile(filepath.Join("/proc", pid, "stat"))
	_, afterName, _ := strings.Cut(string(stat), ") ")
	fields := strings.Fields(afterName)
	if len(fields) <= systemField { // it has ended
		return 0
	}
	user, _ := strconv.Atoi(fields[userField])
	system, _ := strconv.Atoi(fields[systemField])
	return time.Duration(user+system) * tick
}
