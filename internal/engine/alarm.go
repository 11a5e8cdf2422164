package engine

import "github.com/ibsim/ibsim/sim/vtime"

// Sleeper is what an alarm wakes.
type Sleeper interface{ Wake() }

// Alarms wakes sleepers at set times. An alarm is an event, so it is cheaper than a Timer, but it cannot be
// moved or stopped: a sleeper must bear being woken for nothing.
type Alarms struct {
	engine   *Engine
	handler  Handler
	sleepers []Sleeper // by the detail of their events
	free     []uint32  // the places in sleepers that are not in use
}

// NewAlarms registers a kind of event, which comes after those that were registered before it.
func (e *Engine) NewAlarms() *Alarms {
	a := &Alarms{engine: e}
	a.handler = e.Register(a.ring)
	return a
}

// Set wakes a sleeper of some place at a time that is not past.
func (a *Alarms) Set(at vtime.Time, place Place, s Sleeper) {
	a.engine.Schedule(at, a.handler, a.add(place, s))
}

func (a *Alarms) add(place Place, s Sleeper) Arg {
	if len(a.free) == 0 {
		a.free = append(a.free, uint32(len(a.sleepers)))
		a.sleepers = append(a.sleepers, nil)
	}
	last := len(a.free) - 1
	i := a.free[last]
	a.free, a.sleepers[i] = a.free[:last], s
	return NewArg(place, i)
}

func (a *Alarms) remove(arg Arg) Sleeper {
	a.free = append(a.free, arg.Detail())
	return a.sleepers[arg.Detail()]
}

func (a *Alarms) ring(arg Arg) { a.remove(arg).Wake() }

// Adopt returns the argument of an event that comes from another engine. If that is an alarm, it takes over its sleeper.
func (a *Alarms) Adopt(from *Alarms, h Handler, arg Arg) Arg {
	if h != a.handler {
		return arg
	}
	return a.add(arg.Place(), from.remove(arg))
}

// Pending returns how many alarms have yet to ring.
func (a *Alarms) Pending() int { return len(a.sleepers) - len(a.free) }
