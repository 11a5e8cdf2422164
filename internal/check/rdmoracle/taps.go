package rdmoracle

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// The owner calls Begin just before each input to the endpoint, and that input's tap just after it.

func (e *End) isOn() bool { return e != nil && !e.breached }

// HasFailed reports whether the endpoint has broken a rule. Its owner must then stop any loop that trusts it to end.
func (e *End) HasFailed() bool { return e != nil && e.breached }

// Begin notes the state of the host before an input.
func (e *End) Begin() {
	if e.isOn() {
		e.begin()
	}
}

// Request is an operation that the program has asked for.
type Request struct {
	workq.Posted
	rdm.Options
	Verb   wirefmt.RDMVerb
	Remote iov.Remotes
}

// Posted follows a send, write or read, which has returned err.
func (e *End) Posted(to wire.Address, r *Request, err error) {
	if e.isOn() {
		e.post(to, r, err)
		e.audit()
	}
}

// PostedReceive follows a receive, which has returned err.
func (e *End) PostedReceive(buffer *workq.Posted, m rdm.Match, err error) {
	if e.isOn() {
		e.postReceive(&receive{id: buffer.ID, room: int(buffer.Len), postedAt: buffer.At, Match: m}, err)
		e.audit()
	}
}

// Inserted follows the insertion of an address, which has got an index.
func (e *End) Inserted(address wire.Address, index rdm.AddressIndex) {
	if e.isOn() {
		e.relation(address).insert(int(index))
		e.audit()
	}
}

// Removed follows the removal of an address, which has returned err.
func (e *End) Removed(address wire.Address, err error) {
	if e.isOn() {
		e.remove(address, err)
		e.audit()
	}
}

// Flushed follows the death of the endpoint's host.
func (e *End) Flushed() {
	if e.isOn() {
		e.flush("its host dies")
	}
}

// Restarted follows a restart.
func (e *End) Restarted() {
	if e.isOn() {
		e.flush("restarts")
		e.connID++
	}
}

// Paused follows the start of a pause of the host's processors.
func (e *End) Paused(until vtime.Time) {
	if e.isOn() {
		e.pause(until)
		e.audit()
	}
}

// ReadCompletions follows the first half of a progress pass.
func (e *End) ReadCompletions() {
	if e.isOn() {
		e.readCompletions()
		e.audit()
	}
}

// ResentQueued follows the second half of a progress pass.
func (e *End) ResentQueued() {
	if e.isOn() {
		e.resendQueued()
		e.audit()
	}
}

// Expired follows the endpoint's timer.
func (e *End) Expired() {
	if e.isOn() {
		e.expire()
		e.audit()
	}
}

// Arrived follows a packet. reply counts only if the endpoint has replied.
func (e *End) Arrived(in, reply *wire.Packet, replied bool) {
	if e.isOn() {
		e.arrive(in, reply, replied)
	}
}

// BeginPull is Begin for the port's pull.
func (e *End) BeginPull() {
	if e.isOn() {
		e.beginPull()
	}
}

// Pulled follows the port's pull. out counts only if it has been filled.
func (e *End) Pulled(out *wire.Packet, filled bool) {
	if e.isOn() {
		e.endPull(out, filled)
	}
}

// ReportedReady follows the word to the program that a peer is worth trying again. It needs no Begin.
func (e *End) ReportedReady(peer wire.Address) {
	if e.isOn() {
		e.checkReady(peer)
	}
}
