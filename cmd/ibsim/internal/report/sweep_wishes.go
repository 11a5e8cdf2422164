package report

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/study"
)

// figureKind says which settings reach a figure that they do not name.
type figureKind int

const (
	metricFigure     figureKind = iota // all
	differenceFigure                   // all but those of the Y axis, which has other values
	latencyFigure                      // all but those of both axes
)

// bothLatencyFigures is a name for the CDF and the tail together.
const bothLatencyFigures = "latency"

// designer fits the user's settings and labels to a sweep, and notes those that fit nothing in it.
type designer struct {
	sweep    *results.Sweep
	names    []axisNames
	settings []plotSetting
	figures  []string          // the names that a setting may have
	misfits  map[string]string // why, by the text of a setting or a label
}

func newDesigner(s *results.Sweep) *designer {
	d := &designer{sweep: s, names: namesOf(s.Axes), misfits: map[string]string{}}
	for _, text := range s.Plot {
		setting, err := parsePlot(text)
		if err == nil {
			err = d.checkAxes(setting)
		}
		if err != nil {
			d.misfits[text] = fmt.Sprintf("--plot %s: %v", text, err)
		} else {
			d.settings = append(d.settings, setting)
		}
	}
	for _, text := range s.Labels {
		if err := d.label(text); err != nil {
			d.misfits[text] = fmt.Sprintf("--label %s: %v", text, err)
		}
	}
	for i := range d.names {
		d.names[i].keepApart(s.Axes[i].Values)
	}
	return d
}

// styleOf lays the settings that name a figure over those for all. A figure may have several names, the narrowest last.
func (d *designer) styleOf(kind figureKind, names ...string) style {
	s := style{only: map[string]string{}}
	for _, p := range d.settings {
		ofX, ofY := strings.HasPrefix(p.key, "x_"), strings.HasPrefix(p.key, "y_")
		passesBy := ofX && kind == latencyFigure || ofY && kind != metricFigure
		if p.figure == "" && !passesBy {
			_ = p.applyTo(&s) // parsePlot has tried it
		}
	}
	for _, name := range names {
		if !slices.Contains(d.figures, name) {
			d.figures = append(d.figures, name)
		}
		for _, p := range d.settings {
			if p.figure == spelling.Key(name) {
				_ = p.applyTo(&s)
			}
		}
	}
	return s
}

// checkFigures comes after all figures have got their styles.
func (d *designer) checkFigures() {
	for _, p := range d.settings {
		if p.figure != "" && !slices.ContainsFunc(d.figures, func(name string) bool { return spelling.Key(name) == p.figure }) {
			d.misfits[p.text] = fmt.Sprintf("--plot %s: no figure has that name; the nearest are %s", p.text, phrase.Nearest(p.figure, d.figures))
		}
	}
}

func (d *designer) checkAxes(p plotSetting) error {
	key, isOnly := strings.CutPrefix(p.key, "only.")
	isLatency := p.figure == bothLatencyFigures || p.figure == "latency_cdf" || p.figure == "latency_tail"
	switch x := d.sweep.X; {
	case p.value == "":
	case isOnly:
		_, err := d.valuesOf(key, p.value)
		return err
	case p.key == "curves" && study.Key(p.value) != allCurves:
		_, err := d.axisOf(p.value)
		return err
	case (p.key == "x_range" || p.key == "x_scale") && !isLatency && (x < 0 || d.sweep.Axes[x].Numbers == nil):
		return errors.New("the x axis has no numbers; only.AXIS chooses among its values")
	}
	return nil
}

func (d *designer) axisOf(key string) (int, error) {
	var keys []string
	for i, a := range d.sweep.Axes {
		if a.Key == study.Key(key) {
			return i, nil
		}
		keys = append(keys, a.Key)
	}
	return -1, fmt.Errorf("%s is not varied; the axes are: %s", key, strings.Join(keys, ", "))
}

// valuesOf finds a list of values on an axis.
func (d *designer) valuesOf(key, list string) (values []int, err error) {
	axis, err := d.axisOf(key)
	if err != nil {
		return nil, err
	}
	texts, err := study.Split(key, list)
	for _, text := range texts {
		n := indexOfValue(d.sweep.Axes[axis], text)
		if n < 0 {
			return nil, noSuchValue(d.sweep.Axes[axis], text)
		}
		values = append(values, n)
	}
	slices.Sort(values)
	return slices.Compact(values), err
}

// indexOfValue takes a value in any spelling, such as 4KiB for 4096.
func indexOfValue(a results.Axis, text string) int {
	text = strings.TrimSpace(text)
	if exact := slices.Index(a.Values, text); exact >= 0 {
		return exact
	}
	amount, _ := amountOf(text)
	return slices.IndexFunc(a.Values, func(value string) bool {
		number, _ := study.Number(value)
		return number == amount || strings.EqualFold(value, text)
	})
}

func noSuchValue(a results.Axis, text string) error {
	return fmt.Errorf("%s has no value %s; it has %s", a.Key, text, someValues(a.Values))
}

// CheckLabel says what is wrong with the text after --label.
func CheckLabel(text string) error {
	if key, _, found := strings.Cut(text, "="); !found || strings.TrimSpace(key) == "" {
		return errors.New("expected AXIS=TEXT or AXIS=VALUE=TEXT, as in transport=rc=Go-back-N")
	}
	return nil
}

// label takes AXIS=TEXT or AXIS=VALUE=TEXT. Both VALUE and TEXT may have an = of their own. No TEXT stands for the default.
func (d *designer) label(text string) error {
	key, rest, _ := strings.Cut(text, "=")
	axis, err := d.axisOf(key)
	if err != nil {
		return err
	}
	a, names := d.sweep.Axes[axis], &d.names[axis]
	first := strings.IndexByte(rest, '=')
	if first < 0 {
		names.ownNoun = strings.TrimSpace(rest)
		return nil
	}
	for end := strings.LastIndexByte(rest, '='); end >= 0; end = strings.LastIndexByte(rest[:end], '=') {
		if n := indexOfValue(a, rest[:end]); n >= 0 {
			names.own[n] = strings.TrimSpace(rest[end+1:])
			return nil
		}
	}
	return noSuchValue(a, rest[:first])
}

// warnings are the misfits, in a fixed order.
func (d *designer) warnings() []string { return slices.Sorted(maps.Values(d.misfits)) }

// CheckWishes refuses the first of some of a sweep's settings and labels that fits nothing in it.
func CheckWishes(s *results.Sweep, texts []string) error {
	misfits := plotsOf(s).designer.misfits
	for _, text := range texts {
		if why, found := misfits[text]; found {
			return errors.New(why)
		}
	}
	return nil
}
