package job

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/param"
	"github.com/ibsim/ibsim/scenarios/script"
)

// readPrograms turns a list of programs into settings. They come before those of params, since their order is that of the starts.
func (f *runFile) readPrograms(list field) error {
	if list.value.Kind != yaml.SequenceNode || len(list.value.Content) == 0 {
		return errorAt(list.line, "programs must be a list of one program or more, each with a host and a command")
	}
	var all []script.Setting
	lines := map[string]int{}
	for i, item := range list.value.Content {
		name, settings, err := f.readProgram(item)
		if err != nil {
			return err
		}
		name = cmp.Or(name, numberedProgram(i+1))
		if first, taken := lines[name]; taken {
			return errorAt(item.Line, "the program at line %d has the name %q already", first, name)
		}
		lines[name] = item.Line
		for _, s := range settings {
			s.Key = programKey(name, s.Key)
			all = append(all, s)
		}
	}
	f.Params = append(all, f.Params...)
	if f.Scenario.Value == "" {
		f.Scenario = script.Setting{Key: "scenario", Value: programsScenario, Origin: f.origin(list.line)}
	}
	return nil
}

// readProgram returns no name for a program that is given none.
func (f *runFile) readProgram(item *yaml.Node) (name string, settings []script.Setting, err error) {
	all, err := fields("a program", item)
	if err != nil {
		return "", nil, err
	}
	for _, one := range all {
		s := script.Setting{Key: spelling.Key(one.key), Origin: f.origin(one.line)}
		s.Value, err = programValue(one)
		switch {
		case err != nil:
			return "", nil, err
		case s.Key != "name":
			settings = append(settings, s)
		case param.IsName(spelling.Key(s.Value)):
			name = spelling.Key(s.Value)
		default:
			return "", nil, errorAt(one.line, "the program's name is %q, but must be a letter and then letters, digits, _ or -", s.Value)
		}
	}
	for _, key := range []string{hostKey, commandKey} {
		if !slices.ContainsFunc(settings, func(s script.Setting) bool { return s.Key == key }) {
			return "", nil, errorAt(item.Line, "a program needs a %s", key)
		}
	}
	return name, settings, nil
}

// programValue returns the value of a program's key as it would be typed after --set.
func programValue(one field) (string, error) {
	switch key := spelling.Key(one.key); {
	case !slices.Contains(programKeys(), key):
		return "", errorAt(one.line, "unknown key %q; the keys of a program are %s", one.key, strings.Join(programKeys(), ", "))
	case key == commandKey || key == envKey:
		return one.shellLine()
	case one.value.Kind != yaml.ScalarNode:
		return "", errorAt(one.line, "%s must be one value", one.key)
	}
	return one.text()
}

// shellLine returns a command or an environment as one text, in which the words of a list or a table stay whole.
func (f field) shellLine() (string, error) {
	isEnv := strings.HasSuffix("."+spelling.Key(f.key), "."+envKey)
	switch {
	case f.value.Kind == yaml.SequenceNode:
		return f.joinItems()
	case f.value.Kind == yaml.MappingNode && isEnv:
		return f.joinVariables()
	case f.value.Kind == yaml.MappingNode:
		return "", errorAt(f.line, "%s must be a list of words, or one text", f.key)
	case isNull(f.value) && isEnv:
		return "", nil
	}
	return f.text()
}

func (f field) joinItems() (string, error) {
	words := make([]string, len(f.value.Content))
	for i, item := range f.value.Content {
		var err error
		words[i], err = literal("a word of "+f.key, item)
		if err != nil {
			return "", err
		}
	}
	return phrase.ShellCommand(words...), nil
}

// joinVariables does without fields, to which http_proxy and HTTP_PROXY are one key.
func (f field) joinVariables() (string, error) {
	var words []string
	seen := map[string]field{}
	for pair := range slices.Chunk(f.value.Content, 2) {
		variable := field{resolve(pair[0]).Value, pair[0].Line, pair[1]}
		if first, twice := seen[variable.key]; twice {
			return "", variable.repeats(first)
		}
		seen[variable.key] = variable
		if variable.key == "" || strings.Contains(variable.key, "=") {
			return "", errorAt(variable.line, "%q cannot be a variable's name; give %s names with values, or a list of NAME=value", variable.key, f.key)
		}
		value, err := literal("the variable "+variable.key, variable.value)
		if err != nil {
			return "", err
		}
		words = append(words, variable.key+"="+value)
	}
	return phrase.ShellCommand(words...), nil
}

// literal returns a value as it was typed, even YAML's null or ~.
func literal(what string, n *yaml.Node) (string, error) {
	line := n.Line
	n = resolve(n)
	switch {
	case n.Kind != yaml.ScalarNode:
		return "", errorAt(line, "%s is a list or a table; put it in quotes if it is text", what)
	case isNull(n) && n.Value == "":
		return "", errorAt(line, `%s has no value; write "" for an empty one`, what)
	case !strings.HasPrefix(n.Tag, "!!"):
		return "", errorAt(line, "%s starts with the YAML tag %s: put it in quotes", what, n.Tag)
	case strings.Contains(n.Value, "\x00"):
		return "", errorAt(line, "%s has a NUL character, which no program can be given", what)
	}
	return n.Value, nil
}

// readDevice takes a parameter that may also stand at the top, beside programs.
func (f *runFile) readDevice(top field) error {
	s, err := f.setting(top)
	f.Params = append(f.Params, s)
	return err
}
