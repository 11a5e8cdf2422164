package results

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/internal/study"
)

const (
	usualDigits = 4
	mostDigits  = 9
	unknown     = "n/a"
	infinite    = "infinite"
)

// FormatNumber writes four significant digits, or all that stand before the point. NaN is "n/a".
func FormatNumber(v float64) string {
	if !finite(v) || v == 0 {
		return rounded(v, 0)
	}
	last := magnitude(v) - usualDigits + 1
	if plain(v) {
		last = min(last, 0)
	}
	mantissa, exponent, scientific := strings.Cut(rounded(v, last), "e")
	if strings.Contains(mantissa, ".") {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	if scientific {
		return mantissa + "e" + exponent
	}
	return mantissa
}

// FormatEstimate writes "12.35 ± 0.21", or "0.100 [0.012, 0.317]" if the interval is lopsided, down to the
// second digit of the margin. A value with no interval stands alone, and an unknown end is "n/a".
func FormatEstimate(e study.Estimate) string {
	below, above := e.Value-e.Low, e.High-e.Value
	switch {
	case e.Infinite > 0 && math.IsNaN(e.Value):
		return unknown + " (both infinite)"
	case e.Infinite > 0:
		return fmt.Sprintf("%s (in %d of %d)", FormatNumber(e.Value), e.Infinite, e.Runs)
	case e.OneRun:
		return FormatNumber(e.Value) + " (one run)"
	case math.IsNaN(e.Low) && math.IsNaN(e.High):
		return FormatNumber(e.Value)
	case below == 0 && above == 0:
		return FormatNumber(e.Value) + " ± 0"
	case !finite(below) || !finite(above):
		return FormatNumber(e.Value) + " [" + FormatNumber(e.Low) + ", " + FormatNumber(e.High) + "]"
	}
	margin := min(below, above)
	if margin <= 0 || e.Cut {
		margin = max(math.Abs(below), math.Abs(above))
	}
	last := magnitude(margin) - 1
	if e.Value != 0 {
		// A wide interval must not round a value to nothing, nor a narrow one show the noise of floats.
		last = max(min(last, magnitude(e.Value)-1), magnitude(e.Value)-mostDigits+1)
	}
	if math.Abs(above-below) <= 1e-6*margin && !e.Cut {
		return rounded(e.Value, last) + " ± " + rounded(margin, last)
	}
	return rounded(e.Value, last) + " [" + rounded(e.Low, last) + ", " + rounded(e.High, last) + "]"
}

// Clauses joins with semicolons those that are not empty.
func Clauses(clauses ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(clauses), func(c string) bool { return c == "" }), "; ")
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

func plain(v float64) bool { return math.Abs(v) >= 1e-3 && math.Abs(v) < 1e9 }

// magnitude is the power of ten of v's first digit. Log10 would be off by one at some powers.
func magnitude(v float64) int {
	_, exponent, _ := strings.Cut(strconv.FormatFloat(v, 'e', -1, 64), "e")
	power, _ := strconv.Atoi(exponent)
	return power
}

// rounded writes v down to the digit that is worth 10^last. Only 0 comes out as 0.
func rounded(v float64, last int) string {
	switch {
	case math.IsNaN(v):
		return unknown
	case v == 0:
		return "0"
	case math.IsInf(v, 1):
		return infinite
	case math.IsInf(v, -1):
		return "-" + infinite
	}
	last = min(last, magnitude(v))
	if plain(v) {
		return strconv.FormatFloat(v, 'f', max(-last, 0), 64)
	}
	return strings.NewReplacer("e-0", "e-", "e+0", "e", "e+", "e").Replace(strconv.FormatFloat(v, 'e', magnitude(v)-last, 64))
}
