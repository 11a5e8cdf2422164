// Package countdown keeps the distance to a fault's next hit, in packets, bytes or bits.
//
// An error profile that draws this distance ahead can say how much traffic it will leave alone.
// That lets packets pass a port's gate unasked, and a long job skip the iterations that meet no fault.
package countdown

import "math"

// Never is more units than any run sends.
const Never int64 = 1 << 62

// Draw returns how many of the next units pass, and whether the one after them is hit.
type Draw func() (quiet int64, thenHit bool)

// Countdown is one source of hits at one port.
type Countdown struct {
	// Rate is the mean number of hits for each unit, or 0 if they do not recur.
	Rate float64

	draw       Draw
	quiet      int64 // units that are known to pass
	hitFollows bool
	spent      int64
	hits       int64
}

// Set is the countdowns of one profile at one port.
type Set struct {
	All []*Countdown
	// Blind means that the profile may also hit packets which these countdowns do not foresee.
	Blind bool
}

// New adds a countdown to the set.
func (s *Set) New(rate float64, draw Draw) *Countdown {
	c := &Countdown{Rate: rate, draw: draw}
	s.All = append(s.All, c)
	return c
}

// Slot is how a Set travels in a public type, which embeds one under an unexported name.
type Slot struct{ set *Set }

// NewSlot returns one that holds a set.
func NewSlot(set *Set) Slot { return Slot{set} }

func (s Slot) slot() Slot { return s }

// SetOf returns that of a type with a Slot.
func SetOf(holder interface{ slot() Slot }) *Set { return holder.slot().set }

// Geometric draws the quiet units before a hit, if each passes with the probability whose logarithm is given. uniform is in [0, 1).
func Geometric(logPasses, uniform float64) (quiet int64, thenHit bool) {
	if logPasses == 0 {
		return Never, true
	}
	return int64(min(math.Log1p(-uniform)/logPasses, float64(Never))), true
}

// Hit spends some units, and reports whether one of them is hit.
func (c *Countdown) Hit(units int64) bool { return c.Hits(units, 1) > 0 }

// Hits spends some units, and counts the hits among them, up to a limit.
func (c *Countdown) Hits(units int64, most int) (hits int) {
	c.spent += units
	for hits < most && c.Quiet(units) < units {
		units -= c.quiet + 1
		c.quiet, c.hitFollows = 0, false
		hits++
	}
	if hits < most {
		c.quiet -= units
	}
	c.hits += int64(hits)
	return hits
}

// Quiet returns how many units will pass. It looks no further once it knows of those that are wanted.
func (c *Countdown) Quiet(wanted int64) int64 {
	for c.quiet < wanted && !c.hitFollows {
		var more int64
		more, c.hitFollows = c.draw()
		c.quiet += more
	}
	return c.quiet
}

// Pass spends up to so many of the units that are known to pass, and returns how many it has spent.
func (c *Countdown) Pass(units int64) int64 {
	units = min(units, c.quiet)
	c.quiet -= units
	c.spent += units
	return units
}

// TakeBack undoes a Pass of units that have not come after all.
func (c *Countdown) TakeBack(units int64) {
	c.quiet += units
	c.spent -= units
}

// Forget drops what has been drawn. It is for hits with no memory, when their odds change.
func (c *Countdown) Forget() { c.quiet, c.hitFollows = 0, false }

// Tally returns the units that have been spent, and the hits among them.
func (c *Countdown) Tally() (spent, hits int64) { return c.spent, c.hits }

// RestartTally counts from now on.
func (c *Countdown) RestartTally() { c.spent, c.hits = 0, 0 }
