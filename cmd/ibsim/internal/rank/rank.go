package rank

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/sweep"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/base/wholefile"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios/script"
)

// The files that a ranking adds to a sweep's folder.
const (
	surveyFile = "survey.json"
	jsonFile   = "ranking.json"
	csvFile    = "ranking.csv"
)

// IsIn reports whether a folder is that of a ranking.
func IsIn(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, surveyFile))
	return err == nil
}

func note(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

// Play surveys a job, and plays the runs that the plan's folder lacks for an answer. The plan has no axis of its own.
func Play(ctx context.Context, p sweep.Plan, j *job.Job, q Question) error {
	axis, settings := q.fault()
	p.Set, p.Vary = slices.Concat(p.Set, settings), []script.Axis{{Key: axis, Values: []string{world.Nowhere}}}
	// A bound on the job's time would turn each slowdown beyond it into a failure.
	j.Axes, j.Scenario.Axes, j.Expect = nil, nil, nil
	runs, err := p.Choose(ctx, j)
	if err != nil {
		return err
	}
	if runs.Manifest().LeavesFaultsOut() {
		return errors.New("timed_faults=false would leave out the fault that is ranked too; to leave out another, give it none in place of its cables or nodes")
	}
	s := &surveyor{Question: q, runs: runs, jobs: p.Jobs, seeds: p.Seeds}
	start := time.Now()
	if err := s.watchJob(); err != nil {
		return err
	}
	rounds := (p.Seeds + p.Jobs - 1) / p.Jobs
	oneRun := time.Since(start) / time.Duration(rounds)
	found, err := s.survey()
	if err != nil {
		return err
	}
	var targets []string
	for _, c := range found.Candidates {
		if c.Skip == results.Played {
			targets = append(targets, c.Target)
		}
	}
	note("%s of %d to play with %s, at about %.2g s a run", q.Each.count(len(targets)), len(found.Candidates), phrase.Count(p.Seeds, "seed"), oneRun.Seconds())
	return runs.Play(targets, []string{surveyFile, jsonFile, csvFile}, func() error { return found.write(p.Dir) })
}

func (s *survey) write(dir string) error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return wholefile.Replace(filepath.Join(dir, surveyFile), 0o666).Fill(text)
}

func readSurvey(dir string) (*survey, error) {
	path := filepath.Join(dir, surveyFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s := new(survey)
	if err := json.Unmarshal(text, s); err != nil || !s.isWhole() {
		return nil, fmt.Errorf("%s is damaged: run the ranking's command again, which keeps the runs", path)
	}
	return s, nil
}

// isWhole reports whether all places in the survey are those of something in its fabric.
func (s *survey) isWhole() bool {
	isAmiss := func(port int) bool { return port < 0 || port >= len(s.Fabric.Ports) }
	return s.Fabric.IsWhole() && !slices.ContainsFunc(s.Candidates, func(c candidate) bool { return slices.ContainsFunc(c.Ports, isAmiss) })
}
