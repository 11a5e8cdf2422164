package world

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/param"
)

// A setting fault.NAME.KEY gives a value to one key of the fault of that name.
const faultPrefix = "fault."

// IsFaultKey reports whether a setting's key is meant for a named fault, and so is no parameter.
func IsFaultKey(key string) bool { return strings.HasPrefix(spelling.Key(key), faultPrefix) }

// FaultKey returns the key of the setting for one key of a named fault.
func FaultKey(name, key string) string { return spelling.Key(faultPrefix + name + "." + key) }

func splitFaultKey(full string) (name, key string) {
	rest := strings.TrimPrefix(spelling.Key(full), faultPrefix)
	dot := strings.LastIndex(rest, ".")
	return rest[:max(dot, 0)], rest[dot+1:]
}

var faultName = regexp.MustCompile(`^[\pL\d_.-]+$`)

func checkFaultName(name string) error {
	if !faultName.MatchString(name) {
		return errors.New("a fault's name is of letters, digits, _, - and dots")
	}
	return nil
}

// FaultParam returns the key of a fault that fault.NAME.KEY stands for, with its default. It is nil if there is none.
func FaultParam(fullKey string) *param.Param {
	name, key := splitFaultKey(fullKey)
	if !IsFaultKey(fullKey) || name == "" {
		return nil
	}
	var keys faultKeys
	keys.declare()
	return keys.params.Lookup(key)
}

// ParseFaultSetting checks a setting fault.NAME.KEY, as far as that needs neither the fault nor a fabric.
func ParseFaultSetting(s param.Setting) (*param.Param, error) {
	name, key := splitFaultKey(s.Key)
	switch err := checkFaultName(name); {
	case name == "":
		return nil, s.Refusal(errors.New("expected fault.NAME.KEY, such as fault.bad.ber"))
	case err != nil:
		return nil, s.Refusal(err)
	case key == "name":
		return nil, s.Refusal(errors.New("a setting cannot rename a fault"))
	}
	var keys faultKeys
	keys.declare()
	p := keys.params.Lookup(key)
	if p == nil {
		return nil, s.Refusal(fmt.Errorf("a fault has no key %s; the nearest are %s", key, phrase.Nearest(key, keys.params.Names())))
	}
	return p, p.Take(s)
}

// ResolveFaults lays the settings fault.NAME.KEY over the faults, and returns the other settings.
// The faults that only settings make come last, sorted by name, so that the order of the settings changes no run.
func ResolveFaults(faults []Fault, settings []param.Setting) (resolved []Fault, others []param.Setting, err error) {
	given, err := indexByName(faults)
	if err != nil {
		return nil, nil, err
	}
	changes := map[string][]param.Setting{}
	for _, s := range settings {
		if !IsFaultKey(s.Key) {
			others = append(others, s)
			continue
		}
		if _, err := ParseFaultSetting(s); err != nil {
			return nil, nil, err
		}
		name, _ := splitFaultKey(s.Key)
		changes[name] = append(changes[name], s)
	}
	resolved = slices.Clone(faults)
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		if i, exists := given[name]; exists {
			resolved[i] = resolved[i].with(changes[name])
			continue
		}
		made := Fault{Settings: []param.Setting{{Key: "name", Value: name}}}.with(changes[name])
		if err := made.checkNew(slices.Collect(maps.Keys(given)), slices.Collect(maps.Keys(changes))); err != nil {
			return nil, nil, changes[name][0].Refusal(err)
		}
		resolved = append(resolved, made)
	}
	return resolved, others, nil
}

// indexByName returns the place of each fault that has a name, by that name as a key spells it.
func indexByName(faults []Fault) (map[string]int, error) {
	places := map[string]int{}
	for i, f := range faults {
		s, named := f.setting("name")
		if !named {
			continue
		}
		name := spelling.Key(s.Value)
		if first, taken := places[name]; taken {
			return nil, s.Refusal(fmt.Errorf("%s has that name already", cmp.Or(faults[first].Origin, fmt.Sprint("fault ", first+1))))
		}
		places[name] = i
	}
	return places, nil
}

func (f Fault) setting(key string) (last param.Setting, found bool) {
	for _, s := range f.Settings {
		if spelling.Key(s.Key) == key {
			last, found = s, true
		}
	}
	return last, found
}

func (f Fault) has(key string) bool {
	_, found := f.setting(key)
	return found
}

// with returns the fault with other values for some keys. A key also takes the place of the fault's own other way to say when or where.
func (f Fault) with(changes []param.Setting) Fault {
	topics := map[string]string{"at": "when", "after_up": "when", "before_job": "when", "ports": "where", "cable": "where"}
	topicOf := func(key string) string { return cmp.Or(topics[key], key) }
	kept, added := slices.Clone(f.Settings), []param.Setting(nil)
	for _, s := range changes {
		name, key := splitFaultKey(s.Key)
		kept = slices.DeleteFunc(kept, func(own param.Setting) bool { return topicOf(spelling.Key(own.Key)) == topicOf(key) })
		added = slices.DeleteFunc(added, func(earlier param.Setting) bool { return earlier.Key == key })
		added = append(added, param.Setting{Key: key, Value: s.Value, Origin: cmp.Or(s.Origin, "fault "+name)})
	}
	return Fault{Origin: f.Origin, Settings: append(kept, added...)}
}

// checkNew refuses a fault that only settings make, unless it says both what and where. A misspelt name would
// otherwise add a fault on every port, and leave the one that was meant as it is.
func (f Fault) checkNew(given, set []string) error {
	named, _ := f.setting("name")
	name := named.Value
	problem := "no fault has the name " + name
	others := slices.DeleteFunc(slices.Concat(given, set), func(other string) bool { return other == name })
	if len(others) > 0 {
		problem += "; the nearest are " + phrase.Nearest(name, others)
	}
	verbs := slices.DeleteFunc(faultVerbs(), func(verb faultVerb) bool { return !f.has(verb.key) })
	switch {
	case len(verbs) == 0:
		return fmt.Errorf("%s. A new fault must say what it does, as by %s or %s", problem, FaultKey(name, "ber"), FaultKey(name, "link_down"))
	case verbs[0].goesWith("ports") && !f.has("ports") && !f.has("cable"):
		return fmt.Errorf("%s. A new fault must say where it acts, as by %s=leaf0:3 or %s=all", problem, FaultKey(name, "cable"), FaultKey(name, "ports"))
	case slices.ContainsFunc(given, func(other string) bool { return isSlipFor(name, other) }):
		return fmt.Errorf("%s. A new fault needs a name that is less like those", problem)
	}
	return nil
}

// isSlipFor reports whether a name looks like another one misspelt. Numbered names, such as cut1 and cut2, do not.
func isSlipFor(name, other string) bool {
	stem, otherStem := strings.TrimRightFunc(name, unicode.IsDigit), strings.TrimRightFunc(other, unicode.IsDigit)
	return stem != otherStem && phrase.IsTypo(name, other)
}
