package report

import (
	"cmp"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/chart"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
	"github.com/ibsim/ibsim/internal/study"
)

// nouns name the keys that do not read well as they are. A key of a fault reads as the parameter does.
var nouns = map[string]string{
	"drop": "drop rate", "ber": "bit error rate", "raw_ber": "raw bit error rate", "burst": "burst length",
	"corrupt": "corruption rate", "duplicate": "duplication rate", "delay": "share delayed", "reorder": "share reordered",
	"bytes": "size", "load": "offered load", "buffer": "buffer size", "timeout": "timeout code", "width": "link width",
	"topo": "fabric", "congestion": "congestion control", "op": "collective", "for": "duration", "at": "start", "after_up": "start after bring-up",
	"every": "packets per loss", "nth": "packet lost", "by": "delay", "to": "link rate", "on": "packets hit", "down": "time down",
	"kill": "node lost", "kill_sm": "SM lost", "retrain": "link retrained", "stall": "host stalled",
}

var (
	acronym  = regexp.MustCompile(`\b(ack|ccti|cm|dcqcn|ib|lmc|mtu|psn|qos|rdma?|rmpp|rnr|sa|sl|sm|vl)\b`)
	sizeKey  = regexp.MustCompile(`(^|_)bytes$|^(mtu|buffer|rendezvous|dcqcn_km(in|ax)|delay_target|rdm_(max_medium|min_read|min_read_write|read_segment))$`)
	faultKey = regexp.MustCompile(`^fault\.(.+)\.([^.]+)$`)
)

// axisNames is what figures call an axis and its values.
type axisNames struct {
	noun   string // as within a sentence
	values []string
	isSize bool
	// lead is what stands between the noun and a value in a legend. It is empty if the values need no noun.
	lead string

	ownNoun string   // the user's
	own     []string // the user's, beside values
}

func namesOf(axes []results.Axis) []axisNames {
	all := make([]axisNames, len(axes))
	faults := map[string]bool{}
	for _, a := range axes {
		if parts := faultKey.FindStringSubmatch(a.Key); parts != nil {
			faults[parts[1]] = true
		}
	}
	for i, a := range axes {
		key, fault := a.Key, ""
		if parts := faultKey.FindStringSubmatch(a.Key); parts != nil {
			fault, key = parts[1], parts[2]
		}
		all[i] = nameAxis(a, key)
		// A fault's name is the user's shorthand, and worth showing only to tell axes apart.
		if fault != "" && (len(faults) > 1 || slices.ContainsFunc(axes, func(b results.Axis) bool { return b.Key == key })) {
			all[i].noun += " of " + fault
		}
	}
	return all
}

func nameAxis(a results.Axis, key string) axisNames {
	n := axisNames{lead: " ", isSize: a.Numbers != nil && sizeKey.MatchString(key), own: make([]string, len(a.Values))}
	n.noun = cmp.Or(nouns[key], acronym.ReplaceAllStringFunc(strings.ReplaceAll(key, "_", " "), strings.ToUpper))
	switch {
	case a.Numbers != nil:
		n.values = nameNumbers(a, n.isSize)
	case key == "transport":
		n.lead, n.values = "", renamed(a.Values, transportName)
	case key == study.Topo:
		n.lead, n.values = "", renamed(a.Values, withoutFolder)
	default:
		n.lead, n.values = ": ", renamed(a.Values, withoutFolder)
	}
	return n
}

func transportName(transport string) string {
	if slices.Contains([]string{"rc", "rdm", "ud"}, transport) {
		return strings.ToUpper(transport)
	}
	return transport
}

// withoutFolder shortens the path of a file. The name of a port, such as leaf/U1:3, is none.
func withoutFolder(value string) string {
	if filepath.Ext(value) == "" || strings.ContainsAny(value, ":,") {
		return value
	}
	return filepath.Base(value)
}

// renamed renames the values, unless two would then read the same.
func renamed(values []string, rename func(string) string) []string {
	names := make([]string, len(values))
	for i, v := range values {
		names[i] = rename(v)
	}
	if !areDistinct(names) {
		return slices.Clone(values)
	}
	return names
}

func areDistinct(names []string) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(names)))) == len(names)
}

// nameNumbers writes all of an axis's values with the fewest digits that tell them apart.
func nameNumbers(a results.Axis, isSize bool) []string {
	const mostDigits = 15
	powers := slices.ContainsFunc(a.Numbers, func(v float64) bool { return v != 0 && math.Abs(v) < 0.01 })
	names := make([]string, len(a.Numbers))
	for digits := 3; digits <= mostDigits; digits++ {
		for i, v := range a.Numbers {
			switch {
			case isSize:
				names[i] = scaled(v, digits, 1024, "B", "KiB", "MiB", "GiB")
			case a.Unit == timeUnitOfAxes:
				names[i] = scaled(1000*v, digits, 1000, "ns", "µs", "ms", "s")
			case a.Unit != "":
				names[i] = a.Values[i]
			case v != 0 && (powers && math.Abs(v) < 1 || math.Abs(v) >= 1e6 && math.Mod(v, 1e4) == 0):
				names[i] = withPowerOfTen(v, digits-1)
			default:
				names[i] = decimal(v, digits)
			}
		}
		if areDistinct(names) {
			return names
		}
	}
	return slices.Clone(a.Values)
}

// mantissa rounds to so many digits, but keeps one more if that is all there are: 1.25 was typed, and 3.16228 worked out.
func mantissa(v float64, digits int) (text string, power int) {
	written := strconv.FormatFloat(v, 'e', digits, 64)
	if exact, _ := strconv.ParseFloat(written, 64); math.Abs(exact-v) > 1e-14*math.Abs(v) {
		written = strconv.FormatFloat(v, 'e', digits-1, 64)
	}
	text, exponent, _ := strings.Cut(written, "e")
	power, _ = strconv.Atoi(exponent)
	return strings.TrimSuffix(strings.TrimRight(text, "0"), "."), power
}

// withPowerOfTen is such as "3.2×10⁻⁴" or "10⁻¹²".
func withPowerOfTen(v float64, digits int) string {
	text, power := mantissa(v, digits)
	return strings.TrimPrefix(text+"×10", "1×") + chart.Superscript(power)
}

// decimal never rounds the digits before the point.
func decimal(v float64, digits int) string {
	text, power := mantissa(v, digits)
	decimals := len(strings.TrimPrefix(strings.Replace(text, ".", "", 1), "-")) - 1 - power
	return strconv.FormatFloat(v, 'f', max(decimals, 0), 64)
}

// scaled writes an amount of the first unit in the largest that it reaches. Each is step times the one before.
func scaled(v float64, digits int, step float64, units ...string) string {
	for len(units) > 1 && v >= step {
		v, units = v/step, units[1:]
	}
	if v == 0 {
		return "0"
	}
	return decimal(v, digits) + " " + units[0]
}

// keepApart adds the values to those of the user's labels that would make two curves one.
func (n *axisNames) keepApart(values []string) {
	inLegends, onAxes := map[string]int{}, map[string]int{}
	for i := range values {
		inLegends[n.inLegend(i)]++
		onAxes[n.value(i)]++
	}
	for i, own := range n.own {
		if inLegends[own] > 1 || onAxes[own] > 1 {
			n.own[i] += " (" + values[i] + ")"
		}
	}
}

func (n axisNames) name() string { return cmp.Or(n.ownNoun, n.noun) }

// heading is the name at the start of a line.
func (n axisNames) heading() string {
	letters := []rune(n.noun)
	if len(letters) > 0 {
		letters[0] = unicode.ToUpper(letters[0])
	}
	return cmp.Or(n.ownNoun, string(letters))
}

// value is for where the axis has been named.
func (n axisNames) value(i int) string { return cmp.Or(n.own[i], n.values[i]) }

// inLegend is such as "drop rate 10⁻³", "routing: minhop" or "RC".
func (n axisNames) inLegend(i int) string {
	if n.own[i] != "" || n.lead == "" {
		return n.value(i)
	}
	return n.name() + n.lead + n.values[i]
}

// namePlace is such as "RC, drop rate 0.01".
func (d *designer) namePlace(p results.Place, axes []int) string {
	names := make([]string, len(axes))
	for i, axis := range axes {
		names[i] = d.names[axis].inLegend(p[axis])
	}
	return strings.Join(names, ", ")
}
