package job

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/workers"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/lookup"
	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/base/wholefile"
	"github.com/ibsim/ibsim/scenarios/script"
)

var unfitForNames = regexp.MustCompile(`^[.-]|[^\pL\d_.-]`)

// RunFile returns the YAML of a file in some folder that plays the job with those options.
func (j *Job) RunFile(dir string, o script.Options, comment string) (text []byte, err error) {
	o, err = o.ResolveFaults()
	if err != nil {
		return nil, err
	}
	place := func(path string) string {
		placed, problem := relative(dir, path)
		err = cmp.Or(err, problem)
		return placed
	}
	placeNames := func(value string) string {
		return lookup.MoveFiles(value, func(path string) string {
			if !isFile(path) {
				return path
			}
			return place(path)
		})
	}
	scenario := j.Scenario.Name
	if j.Program != nil {
		var files []string
		for _, file := range j.Program.Files {
			files = append(files, place(file))
		}
		scenario = workers.JoinName(files)
	}
	root := table([]script.Setting{{Key: "version", Value: version}, {Key: "scenario", Value: scenario}, {Key: "seed", Value: fmt.Sprint(o.Seed)}})
	if fabric := j.topology.Value; fabric != "" {
		if !topo.IsGenerator(fabric) {
			fabric = place(fabric)
		}
		root.Content = append(root.Content, word("topo"), word(fabric))
	}
	if len(j.IBNLPath) > 0 {
		folders := &yaml.Node{Kind: yaml.SequenceNode}
		for _, folder := range j.IBNLPath {
			folders.Content = append(folders.Content, word(place(folder)))
		}
		root.Content = append(root.Content, word("ibnl_path"), folders)
	}
	programs, others := j.listPrograms(moveNames(o.Set, placeNames), place)
	if len(programs.Content) > 0 {
		root.Content = append(root.Content, word("programs"), programs)
	}
	var params []script.Setting
	for _, s := range others {
		s.Key = spelling.Key(s.Key)
		if j.isInputPath(s.Key) && s.Path() != "" {
			s.Value = pathValue(s.Key, place(s.Path()))
		}
		params = append(slices.DeleteFunc(params, func(earlier script.Setting) bool { return earlier.Key == s.Key }), s)
	}
	text, problem := marshal(comment, root, params, moveFaults(o.Faults, placeNames))
	return text, cmp.Or(err, problem)
}

// Save writes the job's RunFile into a folder, and returns its path. It replaces no file that is there.
func (j *Job) Save(dir string, o script.Options, comment string) (path string, err error) {
	text, err := j.RunFile(dir, o, comment)
	if err != nil {
		return "", err
	}
	stem := filepath.Join(dir, fmt.Sprintf("%s-seed%d", unfitForNames.ReplaceAllString(j.Scenario.Name, "_"), o.Seed))
	for n, path := 2, stem+".yaml"; ; n, path = n+1, fmt.Sprintf("%s-%d.yaml", stem, n) {
		switch there, err := os.ReadFile(path); {
		case errors.Is(err, fs.ErrNotExist):
			return path, wholefile.Write(path, text)
		case err != nil || bytes.Equal(there, text):
			return path, err
		}
	}
}

// relative returns a path as seen from a folder, so that the two can be committed together.
func relative(dir, path string) (string, error) {
	absDir, errDir := filepath.Abs(dir)
	absPath, errPath := filepath.Abs(path)
	if err := cmp.Or(errDir, errPath); err != nil {
		return "", err
	}
	if resolved, err := filepath.EvalSymlinks(absDir); err == nil && resolved != absDir {
		return absPath, nil // where .. leads from there depends on how one came
	}
	return filepath.Rel(absDir, absPath)
}

// marshal returns the text of a run file with some keys, then its parameters and faults, under a comment.
func marshal(comment string, root *yaml.Node, params []script.Setting, faults []script.Fault) ([]byte, error) {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, fault := range faults {
		one := table(fault.Settings)
		one.Style = yaml.FlowStyle
		list.Content = append(list.Content, one)
	}
	root.Content = append(root.Content, word("params"), table(params), word("faults"), list)
	var head strings.Builder
	for line := range strings.Lines(comment) {
		head.WriteString(strings.TrimRight("# "+strings.Map(printable, line), " ") + "\n")
	}
	text, err := yaml.Marshal(root)
	return append([]byte(head.String()), text...), err
}

func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return ' '
}

func table(settings []script.Setting) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, s := range settings {
		n.Content = append(n.Content, word(s.Key), word(s.Value))
	}
	return n
}

// word has quotes only where they are needed: a number reads the same without.
func word(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	if n.ShortTag() == "!!null" {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}
