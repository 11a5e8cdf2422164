package hca

import "github.com/ibsim/ibsim/internal/engine"

// newDrain returns the way by which a part of the adapter calls the program.
//
// The drain rule: a handler never calls the program. Whether a packet, a timer, a fault or the program itself
// has started it, it only feeds its state machine, sends what that hands back, and marks the adapter dirty if
// there is news: completions, events, answers. When the event ends, or the program's turn, the engine drains
// each dirty adapter, as the owner of a raft node takes its Ready. A drain hands over the news that it finds;
// what the callbacks add waits for the next one, which still comes before any program's turn.
// So a callback may make any call, and never interrupts one.
//
// Two things do not wait. RDM's progress pass is the program asking for its drain, and OnMAD's function
// is part of the handler: it decides who gets the MAD. Observers are told at once, since they only look.
func (a *Adapter) newDrain(handOver func()) engine.Drain {
	return a.part().NewDrain(engine.Place(a.id), handOver)
}
