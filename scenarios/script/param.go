package script

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/sim/vtime"
)

// Param declares something that the command line, a run file or a test may set.
type Param struct {
	Name, Help string
	Default    string // as it would be typed
	Kind       Kind

	// tidy checks a typed value, and returns it in its one standard spelling.
	tidy func(text string) (string, error)
}

// Kind is the method of Run that reads a parameter.
type Kind string

// The kinds that name files, which a program that runs scenarios may look after.
const (
	InputFileKind  Kind = "ReadFile"
	OutputFileKind Kind = "WriteFile"
)

const (
	intKind      Kind = "Int"
	floatKind    Kind = "Float"
	durationKind Kind = "Duration"
	boolKind     Kind = "Bool"
	textKind     Kind = "Text"
)

// Int declares a whole number from least to most. Run.Int reads it.
func Int(name string, value, least, most int, help string) Param {
	return Param{name, help, strconv.Itoa(value), intKind, func(text string) (string, error) {
		return tidyWhole(text, 1, least, most)
	}}
}

var sizeUnit = regexp.MustCompile(`(?i)\s*([kmg]i?)?b?$`)

// Bytes declares a size, such as 4096 or 4KiB, from least to most. Run.Int reads it.
func Bytes(name string, value, least, most int, help string) Param {
	return Param{name, help, strconv.Itoa(value), intKind, func(text string) (string, error) {
		return tidyBytes(text, least, most)
	}}
}

// ParseBytes reads "4096" or "4KiB", up to most.
func ParseBytes(text string, most int) (int, error) {
	digits, err := tidyBytes(strings.TrimSpace(text), 0, most)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(digits)
}

func tidyBytes(text string, least, most int) (string, error) {
	m := sizeUnit.FindStringSubmatch(text)
	unit, known := map[string]int64{"": 1, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30}[strings.ToLower(m[1])]
	if !known {
		return "", errors.New("that could count in 1000s or in 1024s: write the bytes out, or use KiB, MiB or GiB")
	}
	return tidyWhole(strings.TrimSuffix(text, m[0]), unit, least, most)
}

var decimal = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)

// parseDecimal is exact, so that 0.1% and 1e-3 are the same number.
func parseDecimal(text string) (*big.Rat, error) {
	if !decimal.MatchString(text) {
		return nil, errors.New("expected a number such as 12, 0.5 or 1e-3")
	}
	n, _ := new(big.Rat).SetString(text)
	return n, nil
}

func tidyWhole(text string, unit int64, least, most int) (string, error) {
	n, err := parseDecimal(text)
	if err != nil {
		return "", err
	}
	n.Mul(n, big.NewRat(unit, 1))
	if !n.IsInt() || !n.Num().IsInt64() || n.Num().Int64() < int64(least) || n.Num().Int64() > int64(most) {
		return "", fmt.Errorf("it must be a whole number from %d to %d", least, most)
	}
	return n.Num().String(), nil
}

// Float declares a number from least to most. Run.Float reads it.
func Float(name string, value, least, most float64, help string) Param {
	return Param{name, help, formatFloat(value), floatKind, func(text string) (string, error) {
		f, err := parseFloat(text, least, most)
		return formatFloat(f), err
	}}
}

// Probability declares a number from 0 to 1, which may be typed as a percentage. Run.Float reads it.
func Probability(name string, value float64, help string) Param {
	return Float(name, value, 0, 1, help)
}

// ParseProbability reads "0.001", "1e-3" or "0.1%".
func ParseProbability(text string) (float64, error) { return parseFloat(strings.TrimSpace(text), 0, 1) }

func parseFloat(text string, least, most float64) (float64, error) {
	digits, percent := strings.CutSuffix(text, "%")
	n, err := parseDecimal(strings.TrimSpace(digits))
	if err != nil {
		return 0, err
	}
	if percent {
		n.Quo(n, big.NewRat(100, 1))
	}
	f, _ := n.Float64()
	if f < least || f > most || math.IsInf(f, 0) {
		return 0, fmt.Errorf("it must be from %v to %v", least, most)
	}
	return f, nil
}

func formatFloat(f float64) string { return strconv.FormatFloat(f, 'g', -1, 64) }

// Duration declares a span of virtual time, such as 1us. Run.Duration reads it.
func Duration(name string, value vtime.Duration, help string) Param {
	return Param{name, help, value.String(), durationKind, func(text string) (string, error) {
		d, err := vtime.ParseDuration(text)
		return d.String(), err
	}}
}

// Bool declares a switch. Run.Bool reads it.
func Bool(name string, value bool, help string) Param {
	return Param{name, help, strconv.FormatBool(value), boolKind, func(text string) (string, error) {
		switch strings.ToLower(text) {
		case "true", "yes", "on", "1":
			return "true", nil
		case "false", "no", "off", "0":
			return "false", nil
		}
		return "", errors.New("it must be true or false")
	}}
}

// Text declares free text. Run.Text reads it.
func Text(name, value, help string) Param {
	return Param{name, help, value, textKind, func(text string) (string, error) { return text, nil }}
}

// Choice declares one of some words; the first is the default. Run.Text reads it.
func Choice(name string, words []string, help string) Param {
	if len(words) == 0 {
		return Param{Name: name} // which Execute refuses
	}
	list := strings.Join(words, ", ")
	return Param{name, help + ": " + list, words[0], textKind, func(text string) (string, error) {
		i := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, text) })
		if i < 0 {
			return "", fmt.Errorf("it must be one of %s", list)
		}
		return words[i], nil
	}}
}
