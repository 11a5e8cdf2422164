// Package param has declared parameters. As in package flag, a declaration binds a name to a
// variable, whose value at that moment is the default, and a setting is parsed once, into that variable.
package param

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/base/spelling"
)

// Kind is the method of script.Run that reads a parameter.
type Kind string

// The kinds.
const (
	IntKind        Kind = "Int"
	FloatKind      Kind = "Float"
	DurationKind   Kind = "Duration"
	BoolKind       Kind = "Bool"
	TextKind       Kind = "Text"
	InputFileKind  Kind = "ReadFile"
	OutputFileKind Kind = "WriteFile"
	FolderKind     Kind = "Folder"
)

// Group is the parameters of one topic.
type Group struct {
	Name  string // as ibsim list takes it
	Title string
	// Protocol, if set, is the only one that the group's parameters have an effect on.
	Protocol string
}

// Param is one declared parameter.
type Param struct {
	Name, Help string
	Default    string // as it would be typed
	Kind       Kind
	Group      Group
	Given      *Setting // nil while it has its default

	parse  func(text string) error // stores into the variable
	format func() string
	isWord func(text string) bool // whether a value names no file; nil but for FileOrWord
	read   any                    // a func() T, with T the type that the kind is read as
}

// String returns the variable's value in its one standard spelling.
func (p *Param) String() string { return p.format() }

// IsBare reports whether the value is a number or a boolean, which JSON writes without quotes.
func (p *Param) IsBare() bool { return p.Kind == IntKind || p.Kind == FloatKind || p.Kind == BoolKind }

// Read returns the value of a parameter whose kind is read as a T.
func Read[T any](p *Param) T { return p.read.(func() T)() }

// SetDefault gives the variable a value, and does not count as a setting. After a setting it only checks the value.
func (p *Param) SetDefault(text string) error {
	present := p.String()
	if err := p.parse(text); err != nil {
		return fmt.Errorf("the default %s=%s: %w", p.Name, text, err)
	}
	if p.Given != nil {
		return p.parse(present)
	}
	return nil
}

// Path returns the file that a file parameter names, or "" for none.
func (p *Param) Path() string {
	if p.IsWord(p.String()) {
		return ""
	}
	return p.setting().Path()
}

// IsWord reports whether a value of a FileOrWord is one of its words, and so names no file.
func (p *Param) IsWord(value string) bool { return p.isWord != nil && p.isWord(value) }

// Refusal returns an error that names the parameter, its value and where that was set.
func (p *Param) Refusal(cause error) error { return p.setting().Refusal(p.ExplainMissing(cause)) }

func (p *Param) setting() *Setting { return cmp.Or(p.Given, &Setting{Key: p.Name, Value: p.String()}) }

// Setting gives a parameter its value.
type Setting struct {
	Key, Value string
	Origin     string // such as "run.yaml:7", for messages; may be empty
	Dir        string // where a relative path counts from; the current folder if empty
}

// Path returns the file that the setting names, or "" for none.
func (s Setting) Path() string {
	path := strings.TrimSpace(s.Value)
	if path == "" || s.Dir == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Dir, path)
}

// Refusal returns an error that names the setting, and where it was made.
func (s Setting) Refusal(cause error) error {
	if s.Origin == "" {
		return fmt.Errorf("%s=%s: %w", s.Key, s.Value, cause)
	}
	return fmt.Errorf("%s: %s=%s: %w", s.Origin, s.Key, s.Value, cause)
}

// Set is some parameters with distinct names. The zero value is empty.
type Set struct {
	all    []*Param
	byName map[string]*Param
	group  Group
}

// Expect makes room in an empty set for about so many parameters.
func (s *Set) Expect(count int) {
	s.all, s.byName = make([]*Param, 0, count), make(map[string]*Param, count)
}

// Begin puts the parameters that are declared from now on in a group.
func (s *Set) Begin(group Group) { s.group = group }

func (s *Set) add(p *Param) *Param {
	if s.byName == nil {
		s.byName = map[string]*Param{}
	}
	if s.Has(p.Name) {
		panic("parameter " + p.Name + " is declared twice")
	}
	p.Group, p.Default = s.group, p.String()
	s.all = append(s.all, p)
	s.byName[p.Name] = p
	return p
}

// All returns the parameters in the order of their declarations.
func (s *Set) All() []*Param { return s.all }

// Names returns the parameters' names, sorted.
func (s *Set) Names() []string { return slices.Sorted(maps.Keys(s.byName)) }

// NamesSet returns the names of those that were given a value, sorted.
func (s *Set) NamesSet() (names []string) {
	for _, p := range s.all {
		if p.Given != nil {
			names = append(names, p.Name)
		}
	}
	slices.Sort(names)
	return names
}

// Has reports whether a name is declared.
func (s *Set) Has(name string) bool { return s.byName[name] != nil }

// Lookup returns nil for a name that is not declared.
func (s *Set) Lookup(name string) *Param { return s.byName[name] }

// IsSet reports whether a declared parameter was given a value, even if that is its default.
func (s *Set) IsSet(name string) bool { return s.byName[name].Given != nil }

// Apply parses settings into their variables. A later one overrides an earlier one.
func (s *Set) Apply(settings ...Setting) error {
	for _, setting := range settings {
		p := s.byName[spelling.Key(setting.Key)]
		if p == nil {
			return setting.Refusal(fmt.Errorf("there is no such key; the nearest are %s", phrase.Nearest(setting.Key, s.Names())))
		}
		if err := p.Take(setting); err != nil {
			return err
		}
	}
	return nil
}

// Take parses a setting into the variable, whatever its key.
func (p *Param) Take(setting Setting) error {
	if err := p.parse(strings.TrimSpace(setting.Value)); err != nil {
		return setting.Refusal(p.explain(err))
	}
	p.Given = &setting
	return nil
}

// explain adds the help to the refusal of a number, since its name may suggest a time or a size.
func (p *Param) explain(cause error) error {
	isNumber := p.Kind == IntKind || p.Kind == FloatKind
	if !isNumber || p.Help == "" {
		return cause
	}
	return fmt.Errorf("%w (%s)", cause, strings.TrimSuffix(p.Help, "*"))
}

// ExplainMissing adds the help, with its words, if the file of a FileOrWord does not exist: it may be a word misspelt.
func (p *Param) ExplainMissing(cause error) error {
	if p.isWord == nil || !errors.Is(cause, fs.ErrNotExist) {
		return cause
	}
	return fmt.Errorf("%w (%s)", cause, p.Help)
}

var wellFormed = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

// IsName reports whether a name is of lower-case letters, digits and _, and so survives as a run file's key.
func IsName(name string) bool { return wellFormed.MatchString(name) }

// IsDottedName reports whether each part between a name's dots is a name.
func IsDottedName(name string) bool {
	return !slices.ContainsFunc(strings.Split(name, "."), func(part string) bool { return !IsName(part) })
}
