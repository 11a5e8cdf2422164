package job

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"

	"github.com/ibsim/ibsim/internal/base/formats"
	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/base/textfile"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios/script"
)

// version is the format's. A file that states none has the first.
const version = "1"

// runFile is what a run file says. A Setting that it leaves out has no Origin.
type runFile struct {
	Scenario, Topology, Seed script.Setting
	Params                   []script.Setting
	IBNLPath                 []script.Setting // one for each folder
	Expect                   []Expectation
	Faults                   []script.Fault
	Axes                     []script.Axis
	Sweep                    []script.Setting // the keys of sweep, but for vary, plot and labels
	Figures                  Figures

	path   string
	format string // empty if the path tells it
}

func format(path string) string { return strings.ToLower(strings.TrimPrefix(filepath.Ext(path), ".")) }

// IsRunFile reports whether a path is that of a run file.
func IsRunFile(path string) bool { return decoders[format(path)] != nil }

// readRunFile returns the contents of a run file, or the file, line and cause of what is wrong with its shape.
func readRunFile(path string) (*runFile, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return (&runFile{path: path}).parse(text)
}

func (f *runFile) parse(text string) (*runFile, error) {
	err := f.read(text)
	if m, placed := errors.AsType[lineError](err); placed {
		m = explain(m, text)
		return nil, fmt.Errorf("%s: %w", f.origin(m.line), m)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	return f, nil
}

// noBreakSpace finds one outside a comment, as in text that was copied from a web page.
var noBreakSpace = regexp.MustCompile(`(?m)^[^#\n]*\x{a0}`)

// explain adds the causes that a parser's message does not show.
func explain(m lineError, text string) lineError {
	if other, line := formats.Other(text, formats.RunFile, formats.JSON); other != nil {
		return lineError{line, "expected a run file, but " + other.String()}
	}
	if found := noBreakSpace.FindStringIndex(text); found != nil {
		m.cause += fmt.Sprintf("; line %d has a no-break space, which does not count as a space", 1+strings.Count(text[:found[0]], "\n"))
	}
	return m
}

func (f *runFile) origin(line int) string { return fmt.Sprintf("%s:%d", f.path, line) }

func (f *runFile) read(text string) error {
	v := viper.NewWithOptions(viper.WithDecoderRegistry(decoders))
	v.SetConfigType(cmp.Or(f.format, format(f.path)))
	if err := v.ReadConfig(strings.NewReader(text)); err != nil {
		return err
	}
	if stated, found := v.Get("version").(field); found {
		if text, err := stated.text(); text != version && text != version+".0" {
			return cmp.Or(err, errorAt(stated.line, "the file has version %s, but this ibsim reads version %s", text, version))
		}
	}
	if short, found := v.Get("topo").(field); found && v.IsSet("topology") {
		return v.Get("topology").(field).repeats(short)
	}
	for _, key := range slices.Sorted(slices.Values(v.AllKeys())) {
		if err := f.readKey(key, v.Get(key).(field)); err != nil {
			return err
		}
	}
	if f.Scenario.Value == "" {
		named, _ := v.Get("scenario").(field)
		return errorAt(named.line, "the key scenario must name a built-in scenario, a .go file or its folder")
	}
	return nil
}

func topKeys() []string {
	return []string{"version", "scenario", "topo", "ibnl_path", "seed", "params", "jobs", "programs", "device", "faults", "expect", "sweep"}
}

func (f *runFile) readKey(key string, top field) (err error) {
	switch key {
	case "version":
	case "scenario":
		f.Scenario, err = f.setting(top)
	case "topo", "topology":
		f.Topology, err = f.setting(top)
	case "ibnl_path":
		err = f.readIBNLPath(top)
	case "expect":
		err = f.readExpectations(top)
	case "seed":
		f.Seed, err = f.setting(top)
	case "params":
		err = f.readParams(top)
	case "jobs":
		err = f.readJobs(top)
	case "programs":
		err = f.readPrograms(top)
	case "device":
		err = f.readDevice(top)
	case "faults":
		err = f.readFaults(top)
	case "sweep":
		err = f.readSweep(top)
	default:
		err = errorAt(top.line, "unknown key %q; the keys are %s", top.key, strings.Join(topKeys(), ", "))
	}
	return err
}

func (f *runFile) readParams(top field) error {
	params, err := f.settings("params", top.value)
	if err != nil {
		return err
	}
	isDevice := func(s script.Setting) bool { return spelling.Key(s.Key) == "device" }
	if slices.ContainsFunc(f.Params, isDevice) && slices.ContainsFunc(params, isDevice) {
		return errorAt(top.line, "device is given both in params and at the top")
	}
	f.Params = append(f.Params, params...)
	return nil
}

// readIBNLPath takes a list, or text as after --ibnl-path.
func (f *runFile) readIBNLPath(top field) error {
	folders, err := top.words()
	if err == nil && top.value.Kind != yaml.SequenceNode {
		folders = filepath.SplitList(folders[0])
	}
	for _, folder := range folders {
		f.IBNLPath = append(f.IBNLPath, script.Setting{Key: top.key, Value: folder, Origin: f.origin(top.line)})
	}
	return err
}

func (f *runFile) readFaults(list field) error {
	if list.value.Kind != yaml.SequenceNode && !isNull(list.value) {
		return errorAt(list.line, "faults must be a list")
	}
	for _, item := range list.value.Content {
		settings, err := f.settings("a fault", item)
		if err != nil {
			return err
		}
		f.Faults = append(f.Faults, script.Fault{Origin: f.origin(item.Line), Settings: settings})
	}
	return nil
}

func (f *runFile) settings(what string, table *yaml.Node) ([]script.Setting, error) {
	all, err := dottedFields(what, table)
	settings := make([]script.Setting, len(all))
	for i, one := range all {
		settings[i], err = f.setting(one)
		if err != nil {
			break
		}
	}
	return settings, err
}

// dottedFields joins the tables below the keys fault, job and program into keys such as fault.NAME.KEY, since TOML reads the dots of a bare key as such tables.
func dottedFields(what string, table *yaml.Node) ([]field, error) {
	all, err := fields(what, table)
	for i := 0; i < len(all) && err == nil; {
		outer := all[i]
		family, _, _ := strings.Cut(spelling.Key(outer.key), ".")
		isFamilyKey := family == jobFamily || family == programFamily && !IsProgramKey(outer.key)
		if outer.value.Kind != yaml.MappingNode || !world.IsFaultKey(outer.key+".") && !isFamilyKey {
			i++
			continue
		}
		var inner []field
		inner, err = fields(outer.key, outer.value)
		for n := range inner {
			inner[n].key = outer.key + "." + inner[n].key
		}
		all = slices.Replace(all, i, i+1, inner...)
	}
	return all, err
}

func (f *runFile) setting(one field) (script.Setting, error) {
	read := one.text
	if holdsWords(one.key) {
		read = one.shellLine
	}
	text, err := read()
	return script.Setting{Key: one.key, Value: text, Origin: f.origin(one.line)}, err
}

func (f *runFile) readSweep(top field) error {
	keys := []string{"vary", "seeds", "metrics", "x", "precision", "max_seeds", "threshold", "plot", "labels"}
	all, err := fields("sweep", top.value)
	for i := 0; i < len(all) && err == nil; i++ {
		switch one := all[i]; {
		case spelling.Key(one.key) == "vary":
			err = f.readAxes(one)
		case spelling.Key(one.key) == "plot":
			err = f.readPlot(one)
		case spelling.Key(one.key) == "labels":
			err = f.readLabels(one)
		case slices.Contains(keys, spelling.Key(one.key)):
			var s script.Setting
			s, err = f.setting(one)
			f.Sweep = append(f.Sweep, s)
		default:
			err = errorAt(one.line, "unknown key %q; the keys of sweep are %s", one.key, strings.Join(keys, ", "))
		}
	}
	return err
}

func (f *runFile) readAxes(vary field) error {
	all, err := dottedFields("vary", vary.value)
	if err != nil {
		return err
	}
	for _, one := range all {
		values, err := one.words()
		if err != nil {
			return err
		}
		if one.value.Kind != yaml.SequenceNode { // a value alone is read as the text after --vary
			values, err = study.Split(one.key, values[0])
			if err != nil {
				return errorAt(one.line, "%v", err)
			}
		}
		f.Axes = append(f.Axes, script.Axis{Key: one.key, Values: values, Origin: f.origin(one.line)})
	}
	return nil
}
