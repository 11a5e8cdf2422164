package job

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/ibsim/ibsim/internal/base/fileset"
	"github.com/ibsim/ibsim/internal/base/lookup"
	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/base/textfile"
	"github.com/ibsim/ibsim/internal/base/wholefile"
	"github.com/ibsim/ibsim/internal/world"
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

// readInputs returns the text of each file that the settings and the faults name, by its path.
func (j *Job) readInputs() (map[string]string, error) {
	texts := map[string]string{}
	for _, s := range j.files(script.InputFileKind) {
		if err := j.ReadInput(texts, s); err != nil {
			return nil, err
		}
	}
	for _, s := range j.nameFiles() { // here, so that all runs of a hunt have the same names
		if err := ReadFiles(texts, s, NameFiles(s)...); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

func (j *Job) namesFileSet(s script.Setting) bool {
	params := j.Scenario.WithMembers(s.Key).Params
	return slices.ContainsFunc(params, func(p script.Param) bool { return p.IsFileSet && p.Name == spelling.Key(s.Key) })
}

// ReadInput is ReadFiles for the setting of an input file, or of a set of files.
func (j *Job) ReadInput(texts map[string]string, s script.Setting) error {
	if j.namesFileSet(s) {
		return readWith(fileset.Read, texts, s, s.Path())
	}
	return ReadFiles(texts, s, s.Path())
}

// ReadFiles adds the files that a setting names to some texts. It reads none again, as a pipe would then be empty.
func ReadFiles(texts map[string]string, s script.Setting, paths ...string) error {
	return readWith(textfile.Read, texts, s, paths...)
}

func readWith(read func(path string) (string, error), texts map[string]string, s script.Setting, paths ...string) (err error) {
	for _, path := range paths {
		if _, known := texts[path]; known {
			continue
		}
		texts[path], err = read(path)
		if err == nil {
			continue
		}
		if p := world.CommonParam(s.Key); p != nil {
			err = p.ExplainMissing(err)
		}
		return Refuse(s, err)
	}
	return nil
}

// pathValue returns a path as the value of a key. A file that is named like one of the key's words gets "./" before it.
func pathValue(key, path string) string {
	if (script.Setting{Key: key, Value: path}).Path() == "" {
		return "./" + path
	}
	return path
}

// madeFrom returns the files of the job's scenario, fabric, lists of names and sets of files.
func (j *Job) madeFrom() []string {
	paths := append([]string{j.topology.Value}, j.sources...)
	for _, s := range j.nameFiles() {
		paths = append(paths, NameFiles(s)...)
	}
	for _, s := range j.files(script.InputFileKind) {
		if j.namesFileSet(s) {
			members, _ := fileset.Members(s.Path()) // Run reports a bad set
			paths = append(paths, members...)
		}
	}
	return paths
}

var errSource = errors.New("that would overwrite a file that the run is made from")

// ClaimOutputs refuses to write over the job's own sources, or over what earlier jobs
// have claimed. It returns those claims with its own added.
func (j *Job) ClaimOutputs(claimed []string) ([]string, error) {
	for _, s := range j.files(script.OutputFileKind) {
		same := func(path string) bool { return wholefile.Same(path, s.Path()) }
		switch {
		case slices.ContainsFunc(j.madeFrom(), same):
			return claimed, Refuse(s, errSource)
		case slices.ContainsFunc(claimed, same):
			return claimed, Refuse(s, errors.New("that would overwrite the file of an earlier scenario"))
		}
		claimed = append(claimed, s.Path())
	}
	return claimed, nil
}

// CheckOutput refuses a path that cannot be written, or that the run itself reads or writes. It leaves the file as it was.
func (j *Job) CheckOutput(path string) error {
	if err := wholefile.Check(path); err != nil {
		return errors.Unwrap(err)
	}
	return j.checkUnused(path)
}

func (j *Job) checkUnused(path string) error {
	for _, s := range append(j.files(script.InputFileKind), j.files(script.OutputFileKind)...) {
		if wholefile.Same(path, s.Path()) {
			return fmt.Errorf("that would overwrite the file of %s", s.Key)
		}
	}
	sources := j.madeFrom()
	// Only reading a topology tells what it includes. A pipe can be read just once, and Run reports a bad file.
	if info, err := os.Stat(j.topology.Value); err == nil && info.Mode().IsRegular() {
		if t, err := LoadTopology(j.topology.Value, io.Discard, j.IBNLPath...); err == nil {
			sources = append(sources, t.Files...)
		}
	}
	if slices.ContainsFunc(sources, func(source string) bool { return wholefile.Same(path, source) }) {
		return errSource
	}
	return nil
}

// A setting that names nodes may take them from a file, as @nodes.txt. Any text can be such a list,
// since a scenario may hand it to SelectPorts, so an item counts as a file only if there is one.

func isFile(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// NameFiles returns the paths of the files of names in a setting's value.
func NameFiles(s script.Setting) []string {
	if holdsWords(s.Key) {
		return nil
	}
	return slices.DeleteFunc(lookup.Files(s.Value), func(path string) bool { return !isFile(path) })
}

// nameFiles returns the settings in force, and those of faults, that take names from a file.
func (j *Job) nameFiles() []script.Setting {
	var all []script.Setting
	for _, s := range j.Params() {
		all = append(all, s)
	}
	all = append(all, slices.DeleteFunc(slices.Clone(j.Options.Set), func(s script.Setting) bool { return !world.IsFaultKey(s.Key) })...)
	for _, f := range j.Options.Faults {
		all = append(all, f.Settings...)
	}
	return slices.DeleteFunc(all, func(s script.Setting) bool { return len(NameFiles(s)) == 0 })
}

// namesBeside makes the files of names in a value of a run file count from the current folder.
func namesBeside(file, value string) string {
	return lookup.MoveFiles(value, func(path string) string {
		if placed := beside(file, path); isFile(placed) || isFile(path) { // one in the current folder must not stand in
			return placed
		}
		return path
	})
}

// moveNames returns settings with other paths for their files of names.
func moveNames(settings []script.Setting, move func(value string) string) []script.Setting {
	moved := slices.Clone(settings)
	for i, s := range moved {
		if !holdsWords(s.Key) {
			moved[i].Value = move(s.Value)
		}
	}
	return moved
}

func moveFaults(faults []script.Fault, move func(value string) string) []script.Fault {
	moved := slices.Clone(faults)
	for i := range moved {
		moved[i].Settings = moveNames(moved[i].Settings, move)
	}
	return moved
}
