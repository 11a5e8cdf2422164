package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/hunt"
)

// huntFindings is what a hunt or one of its shards has to say.
type huntFindings struct {
	Scenario string      `json:"scenario"`
	Report   hunt.Report `json:"report"`
	Failure  *savedRun   `json:"failure,omitempty"`
	Hang     *savedRun   `json:"hang,omitempty"`
}

// savedRun is a story, and the run file that plays it.
type savedRun struct {
	Story   string   `json:"story"`
	File    string   `json:"file"` // in the hunt's folder
	Filters []string `json:"filters,omitempty"`
}

// conclude saves the runs that failed or hung. The hang may be nil.
func (f *huntFlags) conclude(j *job.Job, report hunt.Report, hang error) (found huntFindings, err error) {
	found = huntFindings{Scenario: j.Scenario.Name, Report: report}
	if failure := report.Failure; failure != nil {
		path, err := j.Save(f.dir, failure.Options, failure.String())
		if err != nil {
			return found, err
		}
		found.Failure = &savedRun{report.Describe(found.Scenario), filepath.Base(path), failure.Filters}
	}
	if hang != nil {
		lines := slices.Concat([]string{fmt.Sprintf("Seed %d %v", report.Unfinished.Seed, hang)}, report.UnfinishedStory)
		story := phrase.Visible(strings.Join(lines, "\n"))
		path, err := j.Save(f.dir, *report.Unfinished, story)
		found.Hang = &savedRun{Story: story, File: filepath.Base(path)}
		return found, err
	}
	return found, nil
}

// print returns failed unless the hunt has passed. The run files are in a folder.
func (found huntFindings) print(dir string) error {
	text := found.Report.Describe(found.Scenario)
	if found.Hang != nil {
		text = fmt.Sprintf("FAILED %s\n", found.Scenario)
	}
	if failure := found.Failure; failure != nil {
		path := filepath.Join(dir, failure.File)
		trace := strings.TrimSuffix(path, ".yaml") + ".pb"
		chart := []string{"ibsim", "trace", trace, "--chart"}
		for _, filter := range failure.Filters {
			chart = append(chart, "--filter", filter)
		}
		text = fmt.Sprintf("%s\nTo see it again, and a chart of the packets that bear on it:\n  %s\n  %s\n",
			failure.Story, phrase.ShellCommand("ibsim", "run", path, "--trace", trace), phrase.ShellCommand(chart...))
	}
	if hang := found.Hang; hang != nil {
		text += fmt.Sprintf("\n%s\n\nTo see it again:\n  %s\n", hang.Story, phrase.ShellCommand("ibsim", "run", filepath.Join(dir, hang.File)))
	}
	_, err := fmt.Print(text)
	if found.Failure != nil || found.Hang != nil || !found.Report.Passed() {
		return cmp.Or[error](err, failed)
	}
	return err
}
