package script

import (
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

// Send posts a message. After an error on this end, it completes as flushed.
func (q QP) Send(m verbs.Message) { must(q.qp.Send(m)) }

// Close flushes this end's sends and frees its receive buffer. The peer is not told.
func (q QP) Close() { q.qp.Close() }

// Failed reports whether this end has had an error or been closed.
func (q QP) Failed() bool { return q.qp.Failed() }
