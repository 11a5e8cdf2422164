// Package runfile reads run files: YAML, TOML or JSON that names a scenario and
// gives its topology, seed, parameters and timed faults.
package runfile

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/viper"

	"github.com/ibsim/ibsim/internal/textfile"
	"github.com/ibsim/ibsim/scenarios/script"
)

// version is the format's. A file that states none has the first.
const version = 1

// File is what a run file says. A Setting that it leaves out has no Origin.
type File struct {
	Scenario, Topology, Seed script.Setting
	Params                   []script.Setting
	Faults                   []script.Fault
}

func format(path string) string { return strings.ToLower(strings.TrimPrefix(filepath.Ext(path), ".")) }

// Is reports whether a path is that of a run file.
func Is(path string) bool {
	return slices.Contains([]string{"yaml", "yml", "toml", "json"}, format(path))
}

// Read returns a run file's contents, or the file, line and cause of what is wrong with its shape.
func Read(path string) (*File, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	const delimiter = "\x00" // so that a dot in a key is no nesting
	v := viper.NewWithOptions(viper.KeyDelimiter(delimiter))
	v.SetConfigType(format(path))
	start := place{path: path, text: text}
	if err := v.ReadConfig(strings.NewReader(text)); err != nil {
		return nil, start.syntaxError(err)
	}
	top := map[string]any{}
	for _, key := range v.AllKeys() {
		key, _, _ = strings.Cut(key, delimiter)
		top[key] = v.Get(key)
	}
	if stated, found := top["version"]; found && fmt.Sprint(stated) != strconv.Itoa(version) {
		return nil, fmt.Errorf("%v: the file has version %v, but this ibsim reads version %d", start.find("version"), stated, version)
	}
	f := new(File)
	for _, key := range slices.Sorted(maps.Keys(top)) {
		if err := f.readKey(start.find(key), key, top[key]); err != nil {
			return nil, err
		}
	}
	if f.Scenario.Value == "" {
		return nil, fmt.Errorf("%v: the key scenario must name a built-in scenario or a .go file", start.find("scenario"))
	}
	return f, nil
}

func (f *File) readKey(at place, key string, value any) (err error) {
	switch key {
	case "version":
	case "scenario":
		f.Scenario, err = setting(at, key, value)
	case "topo", "topology":
		if f.Topology.Origin != "" {
			return fmt.Errorf("%v: topo and topology are the same key", at)
		}
		f.Topology, err = setting(at, key, value)
	case "seed":
		f.Seed, err = setting(at, key, value)
	case "params":
		f.Params, _, err = settings(at, "params", value)
	case "faults":
		f.Faults, err = faults(at, value)
	default:
		err = fmt.Errorf("%v: unknown key %q; the keys are version, scenario, topo, seed, params and faults", at, key)
	}
	return err
}

func faults(at place, value any) ([]script.Fault, error) {
	list, isList := value.([]any)
	if !isList && value != nil {
		return nil, fmt.Errorf("%v: faults must be a list", at)
	}
	var all []script.Fault
	for _, item := range list {
		fields, next, err := settings(at, "a fault", item)
		if err != nil {
			return nil, err
		}
		fault := script.Fault{Origin: at.String(), Settings: fields}
		if len(fields) > 0 {
			fault.Origin = fields[0].Origin
		}
		all, at = append(all, fault), next
	}
	return all, nil
}

// settings reads a table of single values, in the file's order, and says where it ends.
func settings(at place, what string, value any) (all []script.Setting, end place, err error) {
	table, isTable := value.(map[string]any)
	if !isTable && value != nil {
		return nil, at, fmt.Errorf("%v: %s must be keys with values, but is %v", at, what, value)
	}
	keys := slices.Sorted(maps.Keys(table))
	slices.SortStableFunc(keys, func(a, b string) int { return at.find(a).offset - at.find(b).offset })
	end = at
	for _, key := range keys {
		end = at.find(key)
		s, err := setting(end, key, table[key])
		if err != nil {
			return nil, at, err
		}
		all = append(all, s)
	}
	return all, end, nil
}

func setting(at place, key string, value any) (script.Setting, error) {
	text, err := typed(value)
	if err != nil {
		err = fmt.Errorf("%v: %s %w", at, key, err)
	}
	return script.Setting{Key: key, Value: text, Origin: at.String()}, err
}

// typed returns a value as it would be typed after --set.
func typed(value any) (string, error) {
	switch v := value.(type) {
	case nil:
		return "", errors.New("has no value")
	case map[string]any:
		return "", errors.New("must be a value, but has keys of its own")
	case float64:
		if math.Abs(v) >= 1<<53 {
			return "", errors.New("is too large a number to be read exactly: put it in quotes")
		}
		return strconv.FormatFloat(v, 'f', -1, 64), nil
	case []any:
		words := make([]string, len(v))
		for i, item := range v {
			var err error
			if words[i], err = typed(item); err != nil {
				return "", err
			}
		}
		return strings.Join(words, ","), nil
	}
	return fmt.Sprint(value), nil
}
