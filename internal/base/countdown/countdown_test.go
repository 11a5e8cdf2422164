package countdown

import (
	"math"
	"math/rand/v2"
	"testing"
)

func geometric(rate float64, seed uint64) *Countdown {
	random := rand.New(rand.NewPCG(seed, 0))
	return new(Set).New(rate, func() (int64, bool) { return Geometric(math.Log1p(-rate), random.Float64()) })
}

func TestHitsComeAtTheirRate(t *testing.T) {
	const packets, bytes = 200_000, 100
	for _, rate := range []float64{0, 1e-4, 0.02, 1} {
		counting, hitting := geometric(rate, 1), geometric(rate, 2)
		var units, hitPackets float64
		for range packets {
			units += float64(counting.Hits(10, 10))
			if hitting.Hit(bytes) {
				hitPackets++
			}
		}
		for got, want := range map[*float64]float64{&units: packets * 10 * rate, &hitPackets: packets * (1 - math.Pow(1-rate, bytes))} {
			if math.Abs(*got-want) > 4*math.Sqrt(want) {
				t.Errorf("at %v: %v hits, want about %v", rate, *got, want)
			}
		}
	}
}

func TestPassingQuietUnitsMovesNoHit(t *testing.T) {
	plain, skipping := geometric(1e-3, 3), geometric(1e-3, 3)
	for range 100 {
		for !plain.Hit(7) {
			continue
		}
		skipping.Pass(skipping.Quiet(Never) / 7 * 7)
		if !skipping.Hit(7) {
			t.Fatal("the hit did not follow the quiet units")
		}
		want, _ := plain.Tally()
		if got, _ := skipping.Tally(); got != want {
			t.Fatalf("hit after %d units, want %d", got, want)
		}
	}
}
