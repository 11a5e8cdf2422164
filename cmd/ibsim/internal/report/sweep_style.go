package report

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot/vg"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/chart"
	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/study"
)

// style is how the user wants one figure drawn. What is zero is left to the defaults.
type style struct {
	title         string
	width, height vg.Length
	x, y          axisStyle
	show          statistic
	curves        string            // the key of the axis whose values share a panel, or allCurves
	only          map[string]string // lists of values, by the key of their axis
}

const allCurves = "all"

// statistic is what stands for the runs of a point.
type statistic int

const (
	asSuits statistic = iota
	meanAndInterval
	seedsAndMedian
)

type axisStyle struct {
	label     string
	scale     chart.Scale
	low, high *limit
}

// limit is an end of a range. A duration is in microseconds.
type limit struct {
	value      float64
	isDuration bool
}

// plotSetting is the text after --plot: [FIGURE.]KEY=VALUE. An empty value stands for the default.
type plotSetting struct {
	text, figure, key, value string
}

var (
	plotKeys = []string{"title", "width", "height", "x_label", "x_scale", "x_range", "y_label", "y_scale", "y_range", "show", "curves"}
	plotKey  = regexp.MustCompile(`^(?:(.+?)\.)??(` + strings.Join(plotKeys, "|") + `|only\..+)$`)
)

// CheckPlot says what is wrong with the text after --plot.
func CheckPlot(text string) error {
	_, err := parsePlot(text)
	return err
}

func parsePlot(text string) (plotSetting, error) {
	key, value, found := strings.Cut(text, "=")
	parts := plotKey.FindStringSubmatch(spelling.Key(key))
	switch {
	case !found:
		return plotSetting{}, errors.New("expected KEY=VALUE, or FIGURE.KEY=VALUE, as in goodput_gbps.y_range=0:100")
	case parts == nil:
		return plotSetting{}, fmt.Errorf("unknown key %q; the keys are %s and only.AXIS", key, strings.Join(plotKeys, ", "))
	}
	s := plotSetting{text, parts[1], parts[2], strings.TrimSpace(value)}
	return s, s.applyTo(&style{only: map[string]string{}})
}

func (p plotSetting) applyTo(s *style) (err error) {
	switch p.key {
	case "title":
		s.title = p.value
	case "width":
		s.width, err = parseLength(p.value, chart.LeastWidth)
	case "height":
		s.height, err = parseLength(p.value, vg.Inch)
	case "x_label":
		s.x.label = p.value
	case "y_label":
		s.y.label = p.value
	case "x_scale":
		s.x.scale, err = parseWord(p.value, chart.Auto, "linear", "log")
	case "y_scale":
		s.y.scale, err = parseWord(p.value, chart.Auto, "linear", "log")
	case "x_range":
		s.x.low, s.x.high, err = parseRange(p.value)
	case "y_range":
		s.y.low, s.y.high, err = parseRange(p.value)
	case "show":
		s.show, err = parseWord(p.value, asSuits, "mean", "seeds")
	case "curves":
		s.curves = study.Key(p.value)
	default:
		s.only[study.Key(strings.TrimPrefix(p.key, "only."))] = p.value
	}
	return err
}

// parseWord reads "auto", or one of the words for the constants that follow that of auto.
func parseWord[T ~int](text string, auto T, words ...string) (T, error) {
	i := slices.Index(words, strings.ToLower(text))
	if i < 0 && text != "" && !strings.EqualFold(text, "auto") {
		return auto, fmt.Errorf("expected %s or auto", strings.Join(words, ", "))
	}
	return auto + T(i+1), nil
}

var length = regexp.MustCompile(`^([\d.]+) ?(in|mm|cm|pt)$`)

func parseLength(text string, least vg.Length) (vg.Length, error) {
	const most = 20 * vg.Inch
	text = strings.ToLower(text)
	if named, found := map[string]vg.Length{"": 0, "auto": 0, "column": chart.ColumnWidth, "page": chart.PageWidth}[text]; found {
		return named, nil
	}
	if parts := length.FindStringSubmatch(text); parts != nil {
		number, err := strconv.ParseFloat(parts[1], 64)
		size := vg.Length(number) * map[string]vg.Length{"in": vg.Inch, "mm": vg.Millimeter, "cm": vg.Centimeter, "pt": 1}[parts[2]]
		if err == nil && least <= size && size <= most {
			return size, nil
		}
	}
	return 0, fmt.Errorf("expected column, page, or a length from %gin to %gin, such as 3.3in, 85mm or 240pt", least/vg.Inch, most/vg.Inch)
}

// parseRange reads LOW:HIGH, of which either may be left out. A run file's list of two has a comma.
func parseRange(text string) (low, high *limit, err error) {
	if text == "" || strings.EqualFold(text, "auto") {
		return nil, nil, nil
	}
	ends := strings.Split(strings.ReplaceAll(text, ",", ":"), ":")
	if len(ends) != 2 {
		return nil, nil, errors.New("expected LOW:HIGH, such as 0:100, 1KiB:1MiB or :10ms")
	}
	low, lowErr := parseLimit(ends[0])
	high, highErr := parseLimit(ends[1])
	if low != nil && high != nil && low.value >= high.value-1e-9*math.Abs(high.value) {
		return nil, nil, errors.New("the low end must be below the high one")
	}
	return low, high, cmp.Or(lowErr, highErr)
}

func parseLimit(text string) (*limit, error) {
	text = strings.TrimSpace(text)
	if text == "" || strings.EqualFold(text, "auto") {
		return nil, nil //nolint:nilnil // an open end
	}
	value, unit := amountOf(text)
	if !(math.Abs(value) < 1e100) {
		return nil, fmt.Errorf("%q is not a number, a size such as 4KiB, or a time such as 10ms", text)
	}
	return &limit{value, unit == timeUnitOfAxes}, nil
}

const timeUnitOfAxes = "µs"

// amountOf is study.Number, and reads sizes too.
func amountOf(text string) (value float64, unit string) {
	if bytes, err := spelling.Bytes(text, 0, math.MaxInt); err == nil {
		return float64(bytes), ""
	}
	return study.Number(text)
}

// in returns the limit as a number of an axis's unit.
func (l *limit) in(unit string) *float64 {
	if l == nil {
		return nil
	}
	value := l.value
	if perMicrosecond, isTime := map[string]float64{"ps": 1e6, "ns": 1e3, "ms": 1e-3, "s": 1e-6}[unit]; isTime && l.isDuration {
		value *= perMicrosecond
	}
	return &value
}

func (a axisStyle) applyTo(axis *chart.Axis, unit string) {
	axis.Label, axis.Scale = cmp.Or(a.label, axis.Label), cmp.Or(a.scale, axis.Scale)
	axis.Limits = chart.Limits{Low: a.low.in(unit), High: a.high.in(unit)}
}

func (s style) applyTo(c *chart.Chart, xUnit, yUnit string) {
	c.Heading, c.Width, c.Height = s.title, s.width, s.height
	s.x.applyTo(&c.X, xUnit)
	s.y.applyTo(&c.Y, yUnit)
}
