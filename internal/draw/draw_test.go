package draw

import (
	"math"
	"reflect"
	"testing"
)

func TestPinsReadWhatTheyWrite(t *testing.T) {
	const text = "plain; empty=; request=4,17; H0.timeout=1; request 17.bytes #2=3; request 4.bytes=256; *.op=2,50"
	pins, err := Parse(" plain;request = 4, 17 ;empty=;request 17.bytes #2=3; request 4.bytes=256;H0.timeout=1;*.op=2, 50")
	if err != nil || pins.String() != text {
		t.Errorf("got %q, error %v", pins, err)
	}
	for _, bad := range []string{"simple", "a.b", "a.b=", "a.b=1,2", "a.b=-1", "request=x"} {
		if _, err := Parse(bad); err == nil {
			t.Errorf("%q was read", bad)
		}
	}
}

func TestADrawGoesByItsNameAlone(t *testing.T) {
	first, second := Request{Part: "a;b", Name: "x.y=", Of: 1 << 30}, Request{Part: "c", Name: "z", Of: 1 << 30}
	both, alone := NewSource(7, Pins{}, Ranks), NewSource(7, Pins{}, Nothing)
	ranks := []int{both.Rank(first), both.Rank(second), both.Rank(second)}
	if got := alone.Rank(second); got != ranks[1] || ranks[1] == ranks[2] || ranks[0] == ranks[1] {
		t.Errorf("alone %d, after another %v", got, ranks)
	}
	pins := Pins{Plain: true}.Clone()
	for _, drawn := range both.Record().Draws[:2] {
		pins.Ranks[drawn.Key] = drawn.Rank
	}
	pins, err := Parse(pins.String())
	pinned := NewSource(8, pins, Nothing)
	if got := []int{pinned.Rank(first), pinned.Rank(second), pinned.Rank(second)}; err != nil || !reflect.DeepEqual(got, []int{ranks[0], ranks[1], 0}) {
		t.Errorf("pinned under another seed: %v, want the first two of %v and 0; error %v", got, ranks, err)
	}
}

func TestRanksAreEquallyLikely(t *testing.T) {
	const draws, values = 4000, 4
	var counts [values]float64
	for seed := range uint64(draws) {
		counts[NewSource(seed, Pins{}, Nothing).Rank(Request{Part: "p", Name: "n", Of: values})]++
	}
	for rank, count := range counts {
		if deviation := math.Sqrt(draws * 0.25 * 0.75); math.Abs(count-draws/values) > 4*deviation {
			t.Errorf("rank %d came %v times in %d", rank, count, draws)
		}
	}
}
