package job

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/ibsim/ibsim/internal/textfile"
	"github.com/ibsim/ibsim/scenarios/script"
)

// files returns the settings in force that name a file of that kind.
func (j *Job) files(kind script.ParamKind) []script.Setting {
	var found []script.Setting
	for p, s := range j.Params() {
		if p.Kind == kind && s.Path() != "" {
			found = append(found, s)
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
			return nil, From(s, fmt.Errorf("%s=%s: %w", s.Key, s.Value, err))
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
			return claimed, From(s, fmt.Errorf("%s=%s: that would overwrite a file that the run is made from", s.Key, s.Value))
		case slices.ContainsFunc(claimed, same):
			return claimed, From(s, fmt.Errorf("%s=%s: that would overwrite the file of an earlier scenario", s.Key, s.Value))
		}
		claimed = append(claimed, s.Path())
	}
	return claimed, nil
}

// UnmadeOutputs returns the files that the scenario is to write and that do not exist yet.
func (j *Job) UnmadeOutputs() (paths []string) {
	for _, s := range j.files(script.OutputFileKind) {
		if _, err := os.Lstat(s.Path()); errors.Is(err, fs.ErrNotExist) {
			paths = append(paths, s.Path())
		}
	}
	return paths
}

// CheckOutput refuses a path that cannot be written, or that the run itself reads or writes. It leaves the file as it was.
func (j *Job) CheckOutput(path string) error {
	info, err := os.Lstat(path)
	if err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return nil // to open and close it would end its reader
	}
	isNew := errors.Is(err, fs.ErrNotExist)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return errors.Unwrap(err)
	}
	if err = errors.Join(file.Close(), j.checkUnused(path)); isNew {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}

func (j *Job) checkUnused(path string) error {
	for _, s := range append(j.files(script.InputFileKind), j.files(script.OutputFileKind)...) {
		if sameRegularFile(path, s.Path()) {
			return fmt.Errorf("that would overwrite the file of %s", s.Key)
		}
	}
	sources := append([]string{j.topology.Value}, j.sources...)
	// Only reading a topology tells what it includes. A pipe can be read just once, and Run reports a bad file.
	if info, err := os.Stat(j.topology.Value); err == nil && info.Mode().IsRegular() {
		if t, err := LoadTopology(j.topology.Value, io.Discard, j.IBNLPath...); err == nil {
			sources = append(sources, t.Files...)
		}
	}
	if slices.ContainsFunc(sources, func(source string) bool { return sameRegularFile(path, source) }) {
		return errors.New("that would overwrite a file that the run is made from")
	}
	return nil
}

func sameRegularFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && infoA.Mode().IsRegular() && os.SameFile(infoA, infoB)
}
