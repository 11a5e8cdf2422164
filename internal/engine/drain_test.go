package engine

import (
	"slices"
	"testing"

	"github.com/ibsim/ibsim/sim/vtime"
)

func TestDrainsRunByPlaceWhenTheEventEnds(t *testing.T) {
	e := New(1)
	var order []string
	note := func(what string) func() { return func() { order = append(order, what) } }
	low, high := e.Whole().NewDrain(1, note("low")), e.Whole().NewDrain(2, note("high"))
	e.NewTimerAt(Faults, func() {
		high.MarkDirty()
		low.MarkDirty()
		high.MarkDirty()
		note("event")()
	}).Set(5)
	e.NewTimerAt(Faults, note("next")).Set(5)
	e.Run(10, 1)
	if want := []string{"event", "low", "high"}; !slices.Equal(order, want) {
		t.Errorf("got %v, want %v", order, want)
	}
}

func TestADrainThatMarksItselfLetsRunReturn(t *testing.T) {
	e, rounds := New(1), 0
	var d Drain
	d = e.Whole().NewDrain(1, func() {
		rounds++
		d.MarkDirty()
	})
	d.MarkDirty()
	if e.Due() != 0 || e.PendingTimers() != 1 {
		t.Errorf("a dirty drain is due at %v, and %d are pending", e.Due(), e.PendingTimers())
	}
	if reached := e.Run(vtime.Never-1, 3); reached || rounds != 3 || e.Now() != 0 {
		t.Errorf("a budget of 3 gave %d rounds, until %v", rounds, e.Now())
	}
}
