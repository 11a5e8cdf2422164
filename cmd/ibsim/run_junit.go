package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
	"github.com/ibsim/ibsim/scenarios/script"
)

// junitFile is the flag --junit. Without a path it does nothing.
type junitFile struct {
	path  string
	clash error // with a file of some scenario
}

func (f *junitFile) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("--junit %s: %w", f.path, err)
}

// prepare refuses a bad path before the runs, which may be long.
func (f *junitFile) prepare() error {
	if f.path == "" {
		return nil
	}
	if err := cmp.Or(results.CheckJUnitPath(f.path), os.MkdirAll(filepath.Dir(f.path), 0o777)); err != nil {
		return f.explain(err)
	}
	return f.explain(new(job.Job).CheckOutput(f.path))
}

// avoid keeps the report from being written over a file that a job reads or writes.
func (f *junitFile) avoid(j *job.Job) {
	if f.path != "" && f.clash == nil {
		f.clash = j.CheckOutput(f.path)
	}
}

func (f *junitFile) write(verdicts []verdict, skipped []job.Skip) error {
	if f.path == "" || f.clash != nil {
		return f.explain(f.clash)
	}
	var cases []results.JUnitCase
	for _, v := range verdicts {
		cases = append(cases, v.testCase())
	}
	for _, s := range skipped {
		cases = append(cases, results.JUnitCase{Name: s.Path, Status: results.JUnitSkipped, Message: s.Reason})
	}
	return f.explain(results.WriteJUnit(f.path, cases))
}

func (v verdict) testCase() results.JUnitCase {
	c := results.JUnitCase{Name: v.name, Took: v.took, Type: string(v.outcome()), Status: results.JUnitError}
	if v.result != nil {
		c.Output = v.result.String()
	}
	switch v.outcome() {
	case script.Passed:
		c.Status = results.JUnitPassed
		return c
	case script.Failed, script.Stuck:
		c.Status = results.JUnitFailure
	}
	reasons := v.reasons()
	headline, _, _ := strings.Cut(reasons[0], "\n")
	headline = strings.TrimPrefix(headline, c.Type+": ")
	c.Message, c.Detail = c.Type+": "+headline, strings.Join(reasons, "\n")+"\n\nreplay: "+v.replay
	return c
}

// reasons returns why a scenario did not pass, the chief one first.
func (v verdict) reasons() (all []string) {
	if v.err != nil {
		return []string{v.err.Error()}
	}
	return results.Reasons(v.result)
}
