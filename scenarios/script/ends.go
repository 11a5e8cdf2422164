package script

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/internal/check/udoracle"
	"github.com/ibsim/ibsim/sim/vtime"
)

// End is one side of a protocol of your own, between a UD endpoint and one peer. It holds that side to rules of why it
// acts, how soon, and what it leaves behind. A broken rule ends the run, with both ends' states and last events.
type End struct {
	ud  *UD
	end *udoracle.End
}

// Watch follows the datagrams between the endpoint and a peer, from now on. role is the kind of end, such as "sender".
// state describes what the end holds, in one line. It must only look, and return "" once the end is closed.
// A second Watch of one peer takes the place of the first.
func (e *UD) Watch(role string, peer wire.Address, state func() string) *End {
	r := e.host.run
	if role == "" || state == nil {
		r.Stopf("an end needs a role, and a function for its state")
	}
	owner := udoracle.Owner{State: state, IsDead: e.ud.IsDead}
	return &End{e, r.whole().Invariants.Datagrams().Follow(role, e.host.port, e.Address(), peer, owner)}
}

// Meet notes that an event meets the end in a state. A hunt keeps the runs that have a new pair, and aims faults at
// the rare ones. So both should come from a small set of words, and hold no numbers.
func (e *End) Meet(state, event string) { e.end.Meet(state, event) }

// Crossing is a datagram that has left an end, or reached it.
type Crossing struct {
	At       vtime.Time
	Incoming bool
	Data     []byte
	// Arrivals is how often an outgoing one has reached the peer so far.
	Arrivals int
}

// Justify checks a rule on why the end does something now, such as giving up. cause gets the end's last 4,096 datagrams
// or more, oldest first, as the fabric saw them. It returns an error if they do not justify the step.
func (e *End) Justify(rule string, cause func([]Crossing) error) {
	e.end.Justify(e.declare(rule), func(all []udoracle.Crossing) error {
		return cause(convert(all, func(c udoracle.Crossing) Crossing { return Crossing{c.At, c.Incoming, c.Data, c.Arrivals} }))
	})
}

// declare has a rule listed among the result's checks.
func (e *End) declare(rule string) oracle.Rule {
	e.ud.host.run.Check(rule, true, "")
	return oracle.Rule(rule)
}

// Bound limits a recovery. A field that is 0 sets no limit.
type Bound struct {
	Time    vtime.Duration
	Packets int // that the end sends
}

// Expect demands that the returned function is called within a bound. The bound starts anew whenever a datagram between
// the two ends is lost, and does not run while a fault holds up a packet or pauses either host.
func (e *End) Expect(rule string, within Bound) (met func()) {
	if within.Time < 0 || within.Packets < 0 || within == (Bound{}) {
		e.ud.host.run.Stopf("%q needs a bound above 0, in time or in packets", rule)
	}
	return e.end.Expect(e.declare(rule), within.Time, within.Packets).Met
}

// Close says that the end is done with its peer, and ends what it expects. From now on its state must be "".
// It may send only what is posted already, and one datagram for each that it gets, the one in hand included.
func (e *End) Close() { e.end.Close(e.ud.ud.Pending() + e.ud.queue.Len()) }
