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
func (e *Endpoint) Spray() {
	e.context.Reorders = true
	e.useBuiltInPolicy()
}
