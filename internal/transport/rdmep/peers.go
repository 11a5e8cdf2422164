package rdmep

import (
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Insert gives an address the lowest free index, unless it has one. An address
// needs none to be talked to, unless it has been removed.
func (e *Endpoint) Insert(address wire.Address) rdm.AddressIndex {
	p := e.peer(address)
	i := slices.Index(e.vector, p)
	if i < 0 {
		i = slices.Index(e.vector, nil)
		if i < 0 {
			i = len(e.vector)
			e.vector = append(e.vector, nil)
		}
	}
	e.vector[i], p.removed = p, false
	return rdm.AddressIndex(i)
}

// Lookup returns the address at an index.
func (e *Endpoint) Lookup(i rdm.AddressIndex) (wire.Address, error) {
	if i < 0 || int(i) >= len(e.vector) || e.vector[i] == nil {
		return wire.Address{}, fmt.Errorf("index %d is %w", i, rdm.ErrUnknownPeer)
	}
	return e.vector[i].address, nil
}

// Remove flushes all business with an address, and refuses its packets until it is inserted again.
func (e *Endpoint) Remove(now vtime.Time, address wire.Address) error {
	p := e.peers.find(address)
	if p == nil || p.removed {
		return fmt.Errorf("%v is %w", address, rdm.ErrUnknownPeer)
	}
	if i := slices.Index(e.vector, p); i >= 0 {
		e.vector[i] = nil
	}
	e.now, p.removed = now, true
	e.giveUp(p, verbs.Flushed, false)
	e.readEvents(e.events.Len())
	e.forgetIncoming(p, verbs.Flushed, false)
	e.failAll(p, verbs.Flushed) // parks what those events gave rise to
	e.parkHandshake(p)
	e.reschedule(p)
	return nil
}

// ConnID returns the part of the endpoint's address that Restart changes.
func (e *Endpoint) ConnID() wire.ConnID { return e.connID }

// Restart is Flush for a new process on the same queue pair. Peers are not told, and need the new address.
func (e *Endpoint) Restart(now vtime.Time) {
	e.Flush(now)
	e.connID++
}

// Flush ends all operations and receives, and forgets everything.
func (e *Endpoint) Flush(now vtime.Time) {
	e.now = now
	for e.events.Len() > 0 {
		unread := e.events.Pop()
		if unread.arrival.Opcode == wire.RDMSend {
			e.release(1)
		}
	}
	for _, p := range e.peerList {
		e.failAll(p, verbs.Flushed)
		e.forgetIncoming(p, verbs.Flushed, false)
	}
	e.flushReceives()
	e.refill(1)
	old := *e
	e.Init(e.config, e.context, e.lmc, e.random)
	e.now, e.connID, e.resendPolicy = now, old.connID, old.resendPolicy
	e.Pause(old.pausedUntil)
	e.blocked = old.blocked
	e.blocked.readyAll()
}

// supersede ends the business with the endpoints that had a peer's queue pair before it.
func (e *Endpoint) supersede(p *peer) {
	for earlier := p.address; earlier.ConnID > 0; {
		earlier.ConnID--
		if old := e.peer(earlier); !old.gone {
			e.giveUp(old, verbs.PeerReset, true)
			e.reschedule(old)
		}
	}
}
