// Package vtime is virtual time, counted in whole picoseconds. The clock that keeps it is in internal/engine.
package vtime

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// Time is an instant, in picoseconds from the start of a run.
type Time int64

// Duration is a span of virtual time, in picoseconds.
type Duration int64

// Units of virtual time.
const (
	Picosecond  Duration = 1
	Nanosecond           = 1000 * Picosecond
	Microsecond          = 1000 * Nanosecond
	Millisecond          = 1000 * Microsecond
	Second               = 1000 * Millisecond
	Minute               = 60 * Second
	Hour                 = 60 * Minute
)

// MaxDuration is the longest run: 100 days is about all that 63 bits of picoseconds hold.
const MaxDuration = 100 * 24 * Hour

// Never is later than any instant of a run.
const Never Time = math.MaxInt64

// Add returns t+d, or Never where that would overflow.
func (t Time) Add(d Duration) Time {
	sum := t + Time(d)
	if d > 0 && sum < t {
		return Never
	}
	return sum
}

// Sub returns the span from u to t.
func (t Time) Sub(u Time) Duration { return Duration(t - u) }

func (t Time) String() string {
	if t == Never {
		return "never"
	}
	return Duration(t).String()
}

// Microseconds returns d as a number of microseconds.
func (d Duration) Microseconds() float64 { return float64(d) / float64(Microsecond) }

// Seconds returns d as a number of seconds.
func (d Duration) Seconds() float64 { return float64(d) / float64(Second) }

// String is exact: from 0 to MaxDuration, ParseDuration reads it back unchanged.
func (d Duration) String() string {
	if d == 0 {
		return "0s"
	}
	for _, name := range []string{"s", "ms", "us", "ns"} {
		if unit := units[name]; d/unit != 0 {
			return strconv.FormatInt(int64(d/unit), 10) + decimals(d%unit, unit) + name
		}
	}
	return fmt.Sprintf("%dps", int64(d))
}

// decimals returns a fraction of a power of ten, from the point on. It drops the sign, and the zeros at the end.
func decimals(fraction, unit Duration) string {
	if fraction == 0 {
		return ""
	}
	padded := strconv.FormatInt(int64(unit+max(fraction, -fraction)), 10) // the unit's 1 keeps the zeros in front
	return "." + strings.TrimRight(padded[1:], "0")
}

var units = map[string]Duration{
	"ps": Picosecond, "ns": Nanosecond, "us": Microsecond, "\u00b5s": Microsecond, "\u03bcs": Microsecond,
	"ms": Millisecond, "s": Second, "m": Minute, "min": Minute, "h": Hour, "d": 24 * Hour,
}

var term = regexp.MustCompile(`^((?:\d+\.?\d{0,99}|\.\d{1,99})(?:e[-+]?\d{1,2})?)\s*(\pL*)\s*`)

// ParseDuration reads a span such as "50ns", "1.5 µs" or "1m30s". Only zero may go without a unit.
func ParseDuration(text string) (Duration, error) {
	if d, isPlain := parsePlain(text); isPlain {
		return d, nil
	}
	return parseTerms(text)
}

// parsePlain is a shortcut for what String writes: one valid term, in lower case, without spaces or an exponent.
func parsePlain(text string) (d Duration, isPlain bool) {
	const mostDecimals = 12
	number := strings.TrimRight(text, "pnums")
	unit, isUnit := units[text[len(number):]]
	wholePart, decimalPart, _ := strings.Cut(number, ".")
	digits, err := strconv.ParseUint(wholePart+decimalPart, 10, 63)
	if !isUnit || err != nil || len(decimalPart) > mostDecimals {
		return 0, false
	}
	for range len(decimalPart) {
		if unit%10 != 0 {
			return 0, false
		}
		unit /= 10
	}
	return Duration(digits) * unit, Duration(digits) <= MaxDuration/unit
}

func parseTerms(text string) (Duration, error) {
	whole := strings.ToLower(strings.Join(strings.Fields(text), " "))
	rest := whole
	if strings.HasPrefix(rest, "-") {
		return 0, fmt.Errorf("%q is negative", text)
	}
	total := new(big.Rat)
	for more := true; more; more = rest != "" {
		m := term.FindStringSubmatch(rest)
		if m == nil {
			return 0, fmt.Errorf("%q is not a duration such as 50ns, 1.5us or 2s", text)
		}
		count, _ := new(big.Rat).SetString(m[1]) // term admits only what SetString reads
		unit, known := units[m[2]]
		if !known && (m[2] != "" || count.Sign() != 0 || m[0] != whole) {
			return 0, fmt.Errorf("%q needs one of the units ps, ns, us, ms, s, m, h, d", text)
		}
		total.Add(total, count.Mul(count, big.NewRat(int64(unit), 1)))
		rest = rest[len(m[0]):]
	}
	if total.Cmp(big.NewRat(int64(MaxDuration), 1)) > 0 {
		return 0, fmt.Errorf("%q is past the limit of 100 days of virtual time", text)
	}
	if !total.IsInt() {
		return 0, fmt.Errorf("%q is not a whole number of picoseconds", text)
	}
	return Duration(total.Num().Int64()), nil
}
