package watchdog

import (
	"sync/atomic"
	"time"
)

// Pulse takes a run's signs of life. Nothing that it does can change the run. A nil one does nothing.
type Pulse struct {
	state   atomic.Int32
	subject atomic.Pointer[subject]
	lastNow int64 // at the watchdog's latest look
}

// The states of a Pulse.
const (
	alive     = iota
	asked     // the watchdog has looked, and awaits a Beat
	resting   // the run waits for something that may take any time
	abandoned // the watchdog has given up
)

type subject struct {
	now   func() int64
	ports int
}

// Beat is a sign of life, from any of the run's threads. It costs a load, but for the first after each look.
func (p *Pulse) Beat() {
	if p != nil && p.state.Load() != alive {
		p.enter(alive)
	}
}

// Rest says that the run waits for the world outside, for however long, until its next Beat.
func (p *Pulse) Rest() {
	if p != nil {
		p.enter(resting)
	}
}

// enter never returns to an abandoned run, whose caller has moved on and must hear no more of it.
func (p *Pulse) enter(state int32) {
	for {
		old := p.state.Load()
		if old == abandoned {
			select {}
		}
		if p.state.CompareAndSwap(old, state) {
			return
		}
	}
}

// Follow makes each change of a virtual clock a sign of life, and allows for a fabric of so many ports.
// The watchdog calls now from its own goroutine. The result goes back to what was followed before.
func (p *Pulse) Follow(now func() int64, ports int) (undo func()) {
	if p == nil {
		return func() {}
	}
	before := p.subject.Swap(&subject{now, ports})
	return func() { p.subject.Store(before) }
}

// isAlive reports whether there has been a sign of life since the last call.
func (p *Pulse) isAlive() bool {
	hasBeaten := p.state.CompareAndSwap(alive, asked) || p.state.Load() == resting
	before := p.lastNow
	if s := p.subject.Load(); s != nil {
		p.lastNow = s.now()
	}
	return hasBeaten || p.lastNow != before
}

// abandon reports false if the run has come back to life meanwhile.
func (p *Pulse) abandon() bool { return p.state.CompareAndSwap(asked, abandoned) }

// allowance is for routing, which is one step whose work grows with the square of the fabric.
func (p *Pulse) allowance() time.Duration {
	const perPairOfPorts = 500 * time.Nanosecond
	s := p.subject.Load()
	if s == nil {
		return 0
	}
	return (time.Duration(s.ports) * time.Duration(s.ports) * perPairOfPorts).Truncate(time.Second)
}
