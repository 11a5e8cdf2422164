package world

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/ibsim/ibsim/sim/vtime"
)

// EnoughHits is how often a run should meet a rare event before its figures include it.
const EnoughHits = 10

// unmetProfiles tells how long the traffic must last, if it was too short to be hit by an error profile that is still in place.
func (t *timedFaults) unmetProfiles() (notes []string) {
	w, totals := t.world, t.world.Subnet.Totals()
	if totals.Posted == 0 || w.Ending.isOver() {
		return nil
	}
	exposures := w.Network.Exposures()
	for _, layer := range slices.Sorted(maps.Keys(exposures)) {
		met, from := exposures[layer], totals.FirstPost
		if met.Hits > 0 || met.Expected == 0 || met.Expected >= EnoughHits || Layer(layer) >= t.probeLayer() {
			continue
		}
		if Layer(layer) != ScenarioLayer {
			f := t.all[layer-1]
			if f.over != nil {
				continue // it is meant to be short
			}
			from = max(from, f.startedAt)
		}
		lasted := totals.LastCompletion.Sub(from)
		between := float64(lasted) / met.Expected
		if lasted > 0 && between < float64(vtime.MaxDuration/EnoughHits) { // else no run could meet it
			notes = append(notes, fmt.Sprintf("the run was too short to meet %s, which hits this traffic once in %v on average. The traffic lasted %v: it must last %v for %d hits",
				t.nameOf(Layer(layer)), Roughly(between), Roughly(float64(lasted)), Roughly(EnoughHits*between), EnoughHits))
		}
	}
	return notes
}

// RandomHits returns how often the error profiles that are still in place have hit the traffic, and how often they would on average.
func (w *World) RandomHits() (hits int64, expected float64) {
	exposures := w.Network.Exposures()
	for _, layer := range slices.Sorted(maps.Keys(exposures)) {
		if met := exposures[layer]; met.Expected > 0 {
			hits, expected = hits+met.Hits, expected+met.Expected
		}
	}
	return hits, expected
}

// Roughly rounds some picoseconds to two digits.
func Roughly(picoseconds float64) vtime.Duration {
	unit := math.Pow10(max(int(math.Log10(picoseconds))-1, 0))
	return vtime.Duration(math.Round(picoseconds/unit)) * vtime.Duration(unit)
}
