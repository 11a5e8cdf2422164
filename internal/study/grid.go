// Package study is the arithmetic of a sweep. It turns axes, as they are typed, into points, gathers each point's runs,
// and estimates what they have in common, with 95% confidence intervals.
package study

import (
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios/script"
)

const (
	// Topo is the key of the axis over fabrics.
	Topo = "topo"
	// MaxRuns is the most that a sweep may have.
	MaxRuns = 10_000_000
)

// ErrTooLarge refuses a sweep of more than MaxRuns.
var ErrTooLarge = errors.New("a sweep may have 10 million runs at most")

// tidyFunc is script.Scenario.Tidy, wherever the scenario lives.
type tidyFunc func(...script.Setting) (map[string]script.Value, error)

// Axis has each of its values once, in its standard spelling, and in the order of Compare.
type Axis struct {
	Key    string
	Values []string

	kind   script.ParamKind
	origin string
	tidy   tidyFunc
}

// Key returns the one spelling of an axis's key.
func Key(typed string) string {
	key := spelling.Key(typed)
	if key == "topology" {
		return Topo
	}
	return key
}

// Split parts values at commas, but for those in double quotes and those of a generator such as torus:dims=4x4,hosts=2.
func Split(key, text string) ([]string, error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.TrimLeadingSpace = true
	lines, err := reader.ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s=%s: %w", key, text, errors.Unwrap(err))
	}
	var values []string
	for _, piece := range slices.Concat(lines...) {
		last := len(values) - 1
		isOption := strings.Contains(piece, "=") && !strings.ContainsAny(piece, ":/")
		ofGenerator := Key(key) == Topo && isOption && last >= 0 && topo.IsGenerator(values[last])
		ofHostList := last >= 0 && strings.Count(values[last], "[") > strings.Count(values[last], "]")
		if ofGenerator || ofHostList {
			values[last] += "," + strings.TrimSpace(piece)
		} else {
			values = append(values, strings.TrimSpace(piece))
		}
	}
	return values, nil
}

// Expand checks every value, and spells out the ranges. Axes with one key are joined.
func Expand(typed []script.Axis, s script.Scenario, tidy tidyFunc) ([]Axis, error) {
	var axes []Axis
	for _, t := range typed {
		i := slices.IndexFunc(axes, func(a Axis) bool { return a.Key == Key(t.Key) })
		if i < 0 {
			i = len(axes)
			axes = append(axes, Axis{Key: Key(t.Key), kind: KindOf(s, Key(t.Key)), tidy: tidy})
		}
		axes[i].origin = t.Origin
		if err := axes[i].add(t.Values); err != nil {
			return nil, err
		}
	}
	return axes, nil
}

// Params describes all that a scenario takes: the common parameters, and its own.
func Params(s script.Scenario) (all []script.Param) {
	for _, p := range world.CommonParams() {
		all = append(all, script.Param{Name: p.Name, Help: p.Help, Default: p.Default, Kind: script.ParamKind(p.Kind)})
	}
	return append(all, s.Params...)
}

// KindOf returns the kind of a scenario's parameter or of fault.NAME.KEY, or "" if it has no such key.
func KindOf(s script.Scenario, key string) script.ParamKind {
	if p := world.FaultParam(key); p != nil {
		return script.ParamKind(p.Kind)
	}
	for _, p := range Params(s.WithMembers(key)) {
		if p.Name == key {
			return p.Kind
		}
	}
	return ""
}

func (a *Axis) add(typed []string) error {
	switch {
	case a.Key == "seed" && a.kind == "":
		return a.refusef("it is no axis: every point runs with the same seeds")
	case len(typed) == 0:
		return a.refusef("it has no values")
	}
	for _, text := range typed {
		values, err := a.spellOut(strings.TrimSpace(text))
		if err != nil {
			return err
		}
		a.Values = append(a.Values, values...)
	}
	slices.SortFunc(a.Values, Compare)
	a.Values = slices.Compact(a.Values)
	return nil
}

func (a *Axis) refusef(format string, args ...any) error {
	return errors.New(strings.TrimPrefix(fmt.Sprintf("%s: axis %s: ", a.origin, a.Key), ": ") + fmt.Sprintf(format, args...))
}

func (a *Axis) tidyValue(text string) (string, error) {
	switch {
	case text == "":
		return "", a.refusef("a value is empty; is there a comma too many?")
	case a.Key == Topo:
		return text, nil
	}
	values, err := a.tidy(script.Setting{Key: a.Key, Value: text, Origin: a.origin})
	return values[a.Key].Text, err
}

func checkRuns(seeds int, axisLengths []int) error {
	runs := float64(seeds)
	for _, length := range axisLengths {
		runs *= float64(length)
	}
	if runs > MaxRuns {
		return fmt.Errorf("that would be %.0f runs: %w", runs, ErrTooLarge)
	}
	return nil
}

// Points returns every combination of values, the last axis changing fastest.
func Points(axes []Axis, seeds int) ([][]string, error) {
	var lengths []int
	for _, a := range axes {
		lengths = append(lengths, len(a.Values))
	}
	if err := checkRuns(seeds, lengths); err != nil {
		return nil, err
	}
	points := [][]string{{}}
	for _, a := range axes {
		longer := make([][]string, 0, len(points)*len(a.Values))
		for _, p := range points {
			for _, value := range a.Values {
				longer = append(longer, append(slices.Clip(p), value))
			}
		}
		points = longer
	}
	return points, nil
}

// Settings reads "drop=0.1 mtu=256".
func Settings(text string) (all []script.Setting) {
	for setting := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(setting, "=")
		all = append(all, script.Setting{Key: key, Value: value})
	}
	return all
}
