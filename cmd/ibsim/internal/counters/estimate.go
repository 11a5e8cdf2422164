package counters

import (
	"strconv"

	"gonum.org/v1/gonum/mathext"
)

// Estimate is a rate, and the interval that holds the true one with a confidence of 95%.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high,omitempty"` // 0 for a lower bound
	// AtLeast, unless it is empty, says why Value is only a lower bound.
	AtLeast string `json:"at_least,omitempty"`
}

// estimate turns a count of independent events into a rate, by a function that rises with the count.
func estimate(events count, rate func(events float64) float64) *Estimate {
	low, high := events.interval()
	e := &Estimate{Value: round(rate(float64(events.n))), Low: round(rate(low)), High: round(rate(high))}
	if events.full {
		e.bound("the counter stopped at its maximum")
	}
	return e
}

// bound makes the estimate a lower bound.
func (e *Estimate) bound(why string) {
	if e.AtLeast != "" {
		why = e.AtLeast + ", and " + why
	}
	e.High, e.AtLeast = 0, why
}

func (e *Estimate) admits(rate float64) bool {
	return rate >= e.Low && (rate <= e.High || e.AtLeast != "")
}

// interval returns Garwood's bounds on the mean of a Poisson count.
func (c count) interval() (low, high float64) {
	const tail = 0.025
	least, most := float64(c.n-min(c.n, c.slack)), float64(c.n)
	if c.n == 0 {
		most = float64(c.slack)
	}
	if least > 0 {
		low = mathext.GammaIncRegInv(least, tail)
	}
	return low, mathext.GammaIncRegInv(most+1, 1-tail)
}

// round keeps three digits, which is more than a count of 16 bits can tell.
func round(x float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64) // it reads all that FormatFloat writes
	return rounded
}

func formatRate(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }
