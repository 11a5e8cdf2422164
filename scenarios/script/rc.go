package script

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// RC is a set of reliable connections that share their settings, receive buffers and completions.
type RC struct {
	Endpoint
	rc *nodes.RC
}

// OpenRC returns an endpoint with the run's parameters, as changed by the functions given.
func (h *Host) OpenRC(changes ...func(*rc.Config)) *RC {
	e := &RC{Endpoint: Endpoint{host: h}}
	h.run.usedRC = true
	var err error
	e.rc, err = h.device.OpenRC(configure(h, h.run.rcConfig, changes), e.complete)
	must(err)
	e.postRecv = e.rc.PostRecv
	return e
}

// QP is one end of a reliable connection.
type QP struct{ qp *nodes.QP }

// Connect returns the two ends of a new connection. They start connected: no packet is exchanged.
func (e *RC) Connect(peer *RC) (near, far QP) {
	var err error
	near.qp, far.qp, err = e.rc.Connect(peer.rc)
	must(err)
	return near, far
}

// NewQP returns a queue pair in Reset, to be connected by hand: ToInit, ToRTR, ToRTS.
func (e *RC) NewQP() QP { return QP{e.rc.NewQP()} }

// Config returns the endpoint's settings, whose Receiving and Sending are defaults for ToRTR and ToRTS.
func (e *RC) Config() *rc.Config { return e.rc.Config() }

// Address returns what the peer must send to.
func (q QP) Address() wire.Address { return q.qp.Address() }

// State returns the state.
func (q QP) State() rc.State { return q.qp.State() }

// ToInit takes this end from Reset to Init. access is what the peer may ask of it.
func (q QP) ToInit(access verbs.Access) { must(q.qp.ToInit(access)) }

// ToRTR takes this end from Init to RTR, where it answers its peer.
func (q QP) ToRTR(a rc.Receiving) { must(q.qp.ToRTR(a)) }

// ToRTS takes this end from RTR to RTS, where it takes requests.
func (q QP) ToRTS(a rc.Sending) { must(q.qp.ToRTS(a)) }

// ToReset takes this end from any state to Reset. What is still posted vanishes with no completion.
func (q QP) ToReset() { q.qp.ToReset() }

// OnEvent hands all further events to fn, which must not wait.
func (q QP) OnEvent(fn func(rc.Event)) { q.qp.OnEvent(fn) }

// Send posts a message. After an error on this end, it completes as flushed.
func (q QP) Send(m verbs.Message) { must(q.qp.Send(m)) }

// Close flushes this end's sends and frees its receive buffer. The peer is not told.
func (q QP) Close() { q.qp.Close() }

// Failed reports whether this end has had an error or been closed.
func (q QP) Failed() bool { return q.qp.Failed() }
