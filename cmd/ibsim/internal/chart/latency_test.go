package chart

import (
	"slices"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

func TestCurveEndsShortByWhatNeverArrived(t *testing.T) {
	lossy := Distribution{Name: "lossy", Bins: []script.LatencyBin{{Longest: vtime.Microsecond, Messages: 1}, {Longest: script.NeverArrived, Messages: 3}}}
	dead := Distribution{Name: "dead", Bins: lossy.Bins[1:]}
	for c, want := range map[*Chart]float64{LatencyCDF(lossy, dead): 0.25, LatencyTail(lossy, dead): 0.75} {
		drawn := slices.DeleteFunc(slices.Clone(c.Series[0].Points), func(p Point) bool { return !p.drawn() })
		if last := drawn[len(drawn)-1]; last.X != 1 || last.Y != want || len(c.Series[1].Points) > 0 || contentOf(c).y.high != 1 {
			t.Errorf("%s: got %v on an axis up to %v, want an end at (1, %v)", c.Title, c.Series, contentOf(c).y.high, want)
		}
		if !strings.Contains(c.Notes[0], "100% at dead; 75% at lossy") {
			t.Errorf("%s: the notes are %q", c.Title, c.Notes)
		}
	}
}
