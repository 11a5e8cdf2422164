package job

import (
	"fmt"
	"os"
	"slices"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/runfile"
	"github.com/ibsim/ibsim/internal/textfile"
	"github.com/ibsim/ibsim/scenarios/script"
)

// files returns the settings in force that name a file of that kind.
func (j *Job) files(kind script.Kind) []script.Setting {
	var found []script.Setting
	for _, p := range append(script.CommonParams(), j.Scenario.Params...) {
		last := script.Setting{Key: p.Name, Value: j.Scenario.Defaults[p.Name]}
		for _, s := range j.Options.Set {
			if runfile.Fold(s.Key) == p.Name {
				last = s
			}
		}
		if p.Kind == kind && last.Path() != "" {
			found = append(found, last)
		}
	}
	return found
}

// readInputs decodes files here, since a scenario has only the standard library.
func (j *Job) readInputs() (map[string]string, error) {
	texts := map[string]string{}
	for _, s := range j.files(script.InputFileKind) {
		text, err := textfile.Read(s.Path())
		if err != nil {
			return nil, from(s, fmt.Errorf("%s=%s: %w", s.Key, s.Value, err))
		}
		texts[s.Path()] = text
	}
	return texts, nil
}

// ClaimOutputs refuses to write over the job's own sources, or over what earlier jobs
// have claimed. It returns those claims with its own added.
func (j *Job) ClaimOutputs(claimed []string) ([]string, error) {
	for _, s := range j.files(script.OutputFileKind) {
		same := func(path string) bool { return sameRegularFile(path, s.Path()) }
		switch {
		case slices.ContainsFunc(j.sources, same), same(j.topology.Value):
			return claimed, from(s, fmt.Errorf("%s=%s: that would overwrite a file that the run is made from", s.Key, s.Value))
		case slices.ContainsFunc(claimed, same):
			return claimed, from(s, fmt.Errorf("%s=%s: that would overwrite the file of an earlier scenario", s.Key, s.Value))
		}
		claimed = append(claimed, s.Path())
	}
	return claimed, nil
}

func sameRegularFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && infoA.Mode().IsRegular() && os.SameFile(infoA, infoB)
}
