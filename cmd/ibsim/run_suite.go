package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/trace"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/workers"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/scenarios/script"
)

// refused is the outcome of a scenario that ends in bad input.
const refused script.Outcome = "bad input"

// verdict is how one scenario of a command fared.
type verdict struct {
	name, replay string
	took         time.Duration
	result       *script.Result // nil if there is only an error
	err          error
}

func (v verdict) outcome() script.Outcome {
	switch {
	case errors.Is(v.err, trace.ErrInterrupted):
		return script.Interrupted
	case errors.Is(v.err, workers.ErrDied):
		return script.Crashed
	case v.err != nil:
		return refused
	}
	return v.result.Outcome
}

func (v verdict) status() exitStatus {
	switch v.outcome() {
	case script.Passed:
		return passed
	case script.Interrupted:
		return interrupted
	case refused:
		return badInput
	}
	return failed
}

// runAll goes on after a failure, though not after Ctrl-C, and returns the worst status.
func (f *runFlags) runAll(s job.Suite) error {
	if err := f.junit.prepare(); err != nil {
		return err
	}
	noteSkipped(s)
	// With --json, stdout has results and nothing else.
	many, forPeople := s.HasFolder || len(s.Entries) > 1, os.Stdout
	if f.json {
		forPeople = os.Stderr
	}
	worst := passed
	var verdicts []verdict
	ctx, stop := untilInterrupted()
	defer stop()
	for _, e := range s.Entries {
		if ctx.Err() != nil {
			s.Skipped = append(s.Skipped, job.Skip{Path: e.Name, Reason: "interrupted before its turn"})
			worst = interrupted
			continue
		}
		if many && !f.json {
			fmt.Printf("== %s\n", e.Name)
		}
		v := f.runEntry(ctx, e)
		if v.err != nil {
			printError(v.err)
		}
		if many && !f.json {
			fmt.Println()
		}
		verdicts = append(verdicts, v)
		worst = max(worst, v.status())
	}
	var err error
	if many {
		_, err = io.WriteString(forPeople, summarize(verdicts, len(s.Skipped)))
	}
	err = errors.Join(err, f.junit.write(verdicts, s.Skipped))
	if err != nil {
		return err
	}
	return worst
}

func noteSkipped(s job.Suite) {
	for _, skip := range s.Skipped {
		fmt.Fprintf(os.Stderr, "skipped %s: %s\n", skip.Path, skip.Reason)
	}
	if len(s.Others) > 0 {
		fmt.Fprintln(os.Stderr, "neither run files nor .go files:", phrase.List(s.Others))
	}
}

func (f *runFlags) runEntry(ctx context.Context, e job.SuiteEntry) verdict {
	v, start := verdict{name: e.Name, replay: f.replay(e.Name), err: e.Err}, time.Now()
	if v.err == nil {
		v.result, v.err = f.run(ctx, e.Name)
	}
	if ctx.Err() != nil && v.result == nil && v.outcome() != script.Interrupted {
		v.err = trace.ErrInterrupted // the same Ctrl-C ends a compiler too
	}
	v.took = time.Since(start)
	return v
}

// replay returns the command that plays one scenario again, with the flags that steer a run.
func (f *runFlags) replay(name string) string {
	words := []string{"ibsim", "run"}
	for _, path := range workers.SplitName(name) {
		if strings.HasPrefix(path, "-") {
			path = "./" + path
		}
		words = append(words, path)
	}
	if f.overrides.Topology != "" {
		words = append(words, "--topo", f.overrides.Topology)
	}
	for _, folder := range f.overrides.IBNLPath {
		words = append(words, "--ibnl-path", folder)
	}
	for _, program := range f.overrides.Programs {
		words = append(words, "--program", program.String())
	}
	for _, s := range f.overrides.Set {
		words = append(words, "--set", s.Key+"="+s.Value)
	}
	if f.overrides.Seed != nil {
		words = append(words, "--seed", fmt.Sprint(*f.overrides.Seed))
	}
	return phrase.ShellCommand(words...)
}

// summarize lists what did not pass, and counts all in its last line.
func summarize(verdicts []verdict, skipped int) string {
	var out strings.Builder
	count := map[script.Outcome]int{}
	for _, v := range verdicts {
		count[v.outcome()]++
		if v.outcome() != script.Passed {
			fmt.Fprintf(&out, "%-10s %s\n", v.outcome()+":", v.replay)
		}
	}
	fmt.Fprintf(&out, "%d of %d passed", count[script.Passed], len(verdicts))
	for _, outcome := range []script.Outcome{script.Failed, script.Stuck, script.Crashed, script.Hung, script.Interrupted, refused} {
		if count[outcome] > 0 {
			fmt.Fprintf(&out, ", %d %s", count[outcome], outcome)
		}
	}
	if skipped > 0 {
		fmt.Fprintf(&out, "; %d skipped", skipped)
	}
	return out.String() + "\n"
}
