package param

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Var declares a parameter of any type, which a scenario reads as text.
func Var[T any](s *Set, v *T, name string, parse func(string) (T, error), format func(T) string, help string) *Param {
	p := &Param{Name: name, Help: help, Kind: TextKind}
	p.format = func() string { return format(*v) }
	p.read = p.format
	p.parse = func(text string) error {
		value, err := parse(text)
		if err == nil {
			*v = value
		}
		return err
	}
	return s.add(p)
}

func readAs[T any](p *Param, kind Kind, read func() T) *Param {
	p.Kind, p.read = kind, read
	return p
}

type integer interface {
	~int | ~uint8 | ~uint16 | ~uint32
}

// Int declares a whole number from least to most.
func Int[T integer](s *Set, v *T, name string, least, most int, help string) *Param {
	return whole(s, v, name, func(text string) (int, error) { return spelling.Int(text, least, most) }, help)
}

// Bytes declares a size, such as 4096 or 4KiB, from least to most.
func Bytes(s *Set, v *int, name string, least, most int, help string) *Param {
	return whole(s, v, name, func(text string) (int, error) { return spelling.Bytes(text, least, most) }, help)
}

func whole[T integer](s *Set, v *T, name string, parseInt func(string) (int, error), help string) *Param {
	parse := func(text string) (T, error) {
		n, err := parseInt(text)
		return T(n), err
	}
	format := func(n T) string { return strconv.Itoa(int(n)) }
	return readAs(Var(s, v, name, parse, format, help), IntKind, func() int { return int(*v) })
}

// Float declares a number from least to most.
func Float(s *Set, v *float64, name string, least, most float64, help string) *Param {
	return number(s, v, name, func(text string) (float64, error) { return spelling.Float(text, least, most) }, help)
}

// FloatOrZero is Float for a parameter to which 0 has a meaning of its own.
func FloatOrZero[T ~float64](s *Set, v *T, name string, least, most float64, help string) *Param {
	return number(s, v, name, func(text string) (float64, error) {
		if _, err := spelling.Float(text, 0, 0); err == nil {
			return 0, nil
		}
		return spelling.Float(text, least, most)
	}, help)
}

func number[T ~float64](s *Set, v *T, name string, parseFloat func(string) (float64, error), help string) *Param {
	parse := func(text string) (T, error) {
		f, err := parseFloat(text)
		return T(f), err
	}
	format := func(f T) string { return strconv.FormatFloat(float64(f), 'g', -1, 64) }
	return readAs(Var(s, v, name, parse, format, help), FloatKind, func() float64 { return float64(*v) })
}

// Duration declares a span of virtual time, such as 1us, from least to most.
func Duration(s *Set, v *vtime.Duration, name string, least, most vtime.Duration, help string) *Param {
	return duration(s, v, name, func(d vtime.Duration) error { return checkRange(d, least, most) }, help)
}

// DurationOrZero is Duration for a parameter to which 0 has a meaning of its own.
func DurationOrZero(s *Set, v *vtime.Duration, name string, least, most vtime.Duration, help string) *Param {
	return duration(s, v, name, func(d vtime.Duration) error {
		if d == 0 {
			return nil
		}
		return checkRange(d, least, most)
	}, help)
}

func checkRange(d, least, most vtime.Duration) error {
	if d < least || d > most {
		return fmt.Errorf("it must be from %v to %v", least, most)
	}
	return nil
}

func duration(s *Set, v *vtime.Duration, name string, check func(vtime.Duration) error, help string) *Param {
	parse := func(text string) (vtime.Duration, error) {
		d, err := vtime.ParseDuration(text)
		if err != nil {
			return 0, err
		}
		return d, check(d)
	}
	return readAs(Var(s, v, name, parse, vtime.Duration.String, help), DurationKind, func() vtime.Duration { return *v })
}

// Bool declares a switch.
func Bool(s *Set, v *bool, name, help string) *Param {
	return readAs(Var(s, v, name, parseBool, strconv.FormatBool, help), BoolKind, func() bool { return *v })
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, errors.New("it must be true or false")
}

// Text declares free text.
func Text(s *Set, v *string, name, help string) *Param {
	parse := func(text string) (string, error) { return text, nil }
	return Var(s, v, name, parse, func(text string) string { return text }, help)
}

// File declares the path of a file, which is empty by default. kind is InputFileKind, OutputFileKind or FolderKind.
func File(s *Set, name string, kind Kind, help string) *Param {
	p := Text(s, new(string), name, help)
	p.Kind = kind
	return p
}

// FileOrWord declares the path of an input file, in whose place may stand a word that isWord knows in any case.
func FileOrWord(s *Set, v *string, name string, isWord func(string) bool, help string) *Param {
	parse := func(text string) (string, error) {
		switch {
		case text == "":
			return "", errors.New("it must be a name or a file")
		case isWord(text):
			return strings.ToLower(text), nil
		}
		return text, nil
	}
	p := Var(s, v, name, parse, func(text string) string { return text }, help)
	p.Kind, p.isWord = InputFileKind, isWord
	return p
}

// Word is one of the words of a choice, and the value that it stands for.
type Word[T comparable] struct {
	Text  string
	Value T
}

// Words returns words that stand for themselves.
func Words(texts ...string) []Word[string] {
	words := make([]Word[string], len(texts))
	for i, text := range texts {
		words[i] = Word[string]{text, text}
	}
	return words
}

// Either returns the words for false and for true.
func Either(no, yes string) []Word[bool] { return []Word[bool]{{no, false}, {yes, true}} }

// Choice declares one of some words, which the help gets listed after it.
func Choice[T comparable](s *Set, v *T, name string, words []Word[T], help string) *Param {
	var texts []string
	for _, word := range words {
		texts = append(texts, word.Text)
	}
	list := strings.Join(texts, ", ")
	parse := func(text string) (value T, err error) {
		i := slices.IndexFunc(words, func(word Word[T]) bool { return strings.EqualFold(word.Text, text) })
		if i < 0 {
			return value, fmt.Errorf("it must be one of %s", list)
		}
		return words[i].Value, nil
	}
	format := func(value T) string {
		return texts[slices.IndexFunc(words, func(word Word[T]) bool { return word.Value == value })]
	}
	return Var(s, v, name, parse, format, help+": "+list)
}

// Checked adds a condition, which is tried when a value has been stored.
func (p *Param) Checked(check func() error) *Param {
	parse := p.parse
	p.parse = func(text string) error {
		if err := parse(text); err != nil {
			return err
		}
		return check()
	}
	return p
}

// OrHex lets a number be typed as opensm.conf has it, such as 0x12.
func (p *Param) OrHex() *Param {
	parse := p.parse
	p.parse = func(text string) error {
		n, err := strconv.ParseUint(text, 0, 32)
		if err == nil && strings.HasPrefix(strings.ToLower(text), "0x") {
			text = strconv.FormatUint(n, 10)
		}
		return parse(text)
	}
	return p
}

// OrUnset lets the word by which opensm.conf leaves a setting unset stand for the default.
func (p *Param) OrUnset(word string) *Param {
	parse := p.parse
	p.parse = func(text string) error {
		if text == word {
			text = p.Default
		}
		return parse(text)
	}
	return p
}
