package study

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Number returns a value as a number, or NaN if it is a word. Durations have the unit "µs", and widths such as 4x the unit "x".
func Number(value string) (x float64, unit string) {
	if x, err := strconv.ParseFloat(value, 64); err == nil && !math.IsInf(x, 0) {
		return x, ""
	}
	if d, err := vtime.ParseDuration(value); err == nil {
		return d.Microseconds(), "µs"
	}
	if lanes, err := spelling.Width(value); err == nil {
		return float64(lanes), "x"
	}
	return math.NaN(), ""
}

// Numbers returns the Number of each value, or nil if any is a word.
func Numbers(values []string) (numbers []float64, unit string) {
	for _, value := range values {
		x, u := Number(value)
		if math.IsNaN(x) {
			return nil, ""
		}
		numbers = append(numbers, x)
		unit = cmp.Or(unit, u)
	}
	return numbers, unit
}

var digitsOrNot = regexp.MustCompile(`\d+|\D+`)

// Compare puts words first, with fattree:k=4 before fattree:k=16, and then numbers by size.
func Compare(a, b string) int {
	if order := compareNumbers(a, b); order != 0 || a == b {
		return order
	}
	byPiece := slices.CompareFunc(digitsOrNot.FindAllString(a, -1), digitsOrNot.FindAllString(b, -1), func(a, b string) int {
		return cmp.Or(compareNumbers(a, b), strings.Compare(a, b))
	})
	return cmp.Or(byPiece, strings.Compare(a, b))
}

func compareNumbers(a, b string) int {
	x, _ := Number(a)
	y, _ := Number(b)
	return cmp.Compare(x, y)
}
