package script

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/ibsim/ibsim/sim/vtime"
)

// checked adds a condition on a parameter's standard spelling.
func checked(p Param, check func(text string) error) Param {
	tidy := p.tidy
	p.tidy = func(text string) (string, error) {
		text, err := tidy(text)
		if err != nil {
			return "", err
		}
		return text, check(text)
	}
	return p
}

func within(p Param, least, most vtime.Duration) Param {
	return checked(p, func(text string) error {
		if d, _ := vtime.ParseDuration(text); d < least || d > most {
			return fmt.Errorf("it must be from %v to %v", least, most)
		}
		return nil
	})
}

func zeroOr(p Param) Param {
	tidy := p.tidy
	p.tidy = func(text string) (string, error) {
		if d, err := vtime.ParseDuration(text); err == nil && d == 0 {
			return d.String(), nil
		}
		return tidy(text)
	}
	return p
}

// orHex lets a number be typed as opensm.conf has it, such as 0x12.
func orHex(p Param) Param {
	tidy := p.tidy
	p.tidy = func(text string) (string, error) {
		if n, err := strconv.ParseUint(text, 0, 32); err == nil && strings.HasPrefix(strings.ToLower(text), "0x") {
			text = strconv.FormatUint(n, 10)
		}
		return tidy(text)
	}
	return p
}

// list declares items joined by commas. Run.Text reads it.
func list[T any](name string, value []T, parse func(string) ([]T, error), help string) Param {
	join := func(items []T) string { return strings.ReplaceAll(strings.Trim(fmt.Sprint(items), "[]"), " ", ",") }
	p := Text(name, join(value), help)
	p.tidy = func(text string) (string, error) {
		items, err := parse(text)
		return join(items), err
	}
	return p
}

func listItems(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}
