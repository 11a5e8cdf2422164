package rdmep

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
)

// SkipHandshake puts the endpoint where it would be after a handshake with a peer like itself.
func (e *Endpoint) SkipHandshake(address wire.Address) {
	p := e.peer(address)
	p.handshake.set(handshakeSent, true)
	e.handleHandshake(p, &wirefmt.RDMHeader{CanRead: true, CanWrite: true})
}

// Unreposted returns the used buffers that are too few for a refill.
func (e *Endpoint) Unreposted() int { return e.spent }

// Spray makes a new endpoint one whose switches forward adaptively.
func (d *device) Spray() {
	d.context.Reorders = true
	d.useBuiltInPolicy()
}

// Borrowed counts the parts that the endpoint's peers have from its pools.
func (e *Endpoint) Borrowed() (parts int) {
	for _, p := range e.peerList {
		for _, has := range []bool{p.sender != nil, p.outbox != nil, p.inbox != nil} {
			if has {
				parts++
			}
		}
	}
	return parts
}
