package engine

import (
	"github.com/ibsim/ibsim/sim/vtime"
)

// The things of one instant go by a key that the model defines, and never by who was scheduled first:
//
//  1. timers, by place, so those of Faults first;
//  2. events, by kind and then by place;
//  3. the timers of the Scenario.
//
// The drains that an event or a timer has marked dirty run right after it.
//
// Things with the same key keep the order in which they were made. One node makes them all, so that order
// does not hang on any other node. What a node sees is therefore the same however the nodes are shared among threads.

// Place is where something happens: a port, whose numbers go node by node, or one of the constants.
type Place uint32

// The places that belong to no node.
const (
	// Faults comes first, so that a fault lasts from its start up to, and not including, its end.
	Faults Place = 0
	// Scenario comes last, so that a script sees all that has happened by its time.
	Scenario Place = 1<<placeBits - 1
)

// Handler names a function that events can call. It is their kind.
type Handler uint8

// MaxHandlers bounds a Handler.
const MaxHandlers = 1 << handlerBits

// Arg is what an event gives its handler: a place, and a detail that has no part in the key.
type Arg uint64

// NewArg joins a place and a detail, which must be below 2^27.
func NewArg(place Place, detail uint32) Arg { return Arg(place)<<detailBits | Arg(detail) }

// Place returns where the event happens.
func (a Arg) Place() Place { return Place(a >> detailBits) }

// Detail returns the rest.
func (a Arg) Detail() uint32 { return uint32(a & detailMask) }

// Event is a call to come, in one word: from the top, the low bits of its time, its handler, and its Arg.
// The queue knows the other bits of the time. So events sort as numbers do, and the collector never scans them.
type Event uint64

const (
	offsetBits  = 11 // about 2 ns
	handlerBits = 4
	placeBits   = 22
	detailBits  = 27

	argBits    = placeBits + detailBits
	detailMask = 1<<detailBits - 1
)

func newEvent(at vtime.Time, h Handler, arg Arg) Event {
	return Event(at)<<(64-offsetBits) | Event(h)<<argBits | Event(arg)
}

// Handler returns what it will call.
func (e Event) Handler() Handler { return Handler(e>>argBits) % MaxHandlers }

// Arg returns the argument for that.
func (e Event) Arg() Arg { return Arg(e & (1<<argBits - 1)) }

// IsTiedWith reports whether another event of its batch is of the same instant.
func (e Event) IsTiedWith(other Event) bool { return e.offset() == other.offset() }

func (e Event) offset() vtime.Time { return vtime.Time(e >> (64 - offsetBits)) }

// before compares two events of one bucket by time and key.
func (e Event) before(other Event) bool { return e|detailMask < other }

// TieBreaker picks among the inputs of one node that compete at one instant. It keeps
// no state, so a draw that an optimisation finds needless leaves the others alone.
type TieBreaker uint64

// TieBreaker returns the run's tie-breaker of that name.
func (e *Engine) TieBreaker(name string) TieBreaker { return TieBreaker(e.Stream(name).Uint64()) }

// Rank returns what an input draws at an instant. No two draw the same, and the lowest goes first.
func (l TieBreaker) Rank(at vtime.Time, input uint8) uint64 {
	return mix(mix(uint64(l)^uint64(at)) ^ uint64(input))
}
