package script

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// RC is a set of reliable connections that share their settings, receive buffers and completions.
type RC struct {
	Endpoint
	rc *hca.RC
}

// OpenRC returns an endpoint with the run's parameters, as changed by the functions given.
func (h *Host) OpenRC(changes ...func(*rc.Config)) *RC {
	e := &RC{Endpoint: Endpoint{host: h}}
	w := h.run.whole()
	w.Use("RC")
	e.rc = must(h.device.OpenRC(configure(h, w.RCAt(h.port), changes), e.complete))
	w.Sends.NoteRC(h.port, e.rc.Config())
	w.WarnOfShortTimeout(h.port, e.rc.Config().Timeout)
	e.rc.Meter().Reliable = true
	e.opened(e.rc.PostRecv, e.rc.Meter())
	return e
}

// QP is one end of a reliable connection.
type QP struct {
	qp    *hca.QP
	owner *RC
}

// Connect returns the two ends of a new connection. They start connected: no packet is exchanged.
func (e *RC) Connect(peer *RC) (near, far QP) {
	e.host.run.whole()
	var err error
	near.owner, far.owner = e, peer
	near.qp, far.qp, err = e.device().Connect(peer.rc)
	world.Must(err)
	return near, far
}

// NewQP returns a queue pair in Reset, to be connected by hand: ToInit, ToRTR, ToRTS.
func (e *RC) NewQP() QP {
	e.host.run.whole().Sends.Provoke()
	return QP{e.device().NewQP(), e}
}

// Config returns the endpoint's settings, whose Receiving and Sending are defaults for ToRTR and ToRTS.
func (e *RC) Config() *rc.Config { return e.rc.Config() }

// Address returns what the peer must send to.
func (q QP) Address() wire.Address { return q.qp.Address() }

// State returns the state.
func (q QP) State() rc.State { return q.device().State() }

// ToInit takes this end from Reset to Init. access is what the peer may ask of it.
func (q QP) ToInit(access verbs.Access) { world.Must(q.device().ToInit(access)) }

// ToRTR takes this end from Init to RTR, where it answers its peer.
func (q QP) ToRTR(a rc.Receiving) {
	q.owner.host.run.whole()
	world.Must(q.device().ToRTR(a))
}

// ToRTS takes this end from RTR to RTS, where it takes requests; or back there from SQD, once drained.
func (q QP) ToRTS(a rc.Sending) {
	world.Must(q.device().ToRTS(a))
	host := q.owner.host
	host.run.whole().WarnOfShortTimeout(host.port, a.Timeout)
}

// ToSQD takes this end from RTS to SQD, where it finishes the requests that it has begun and holds the others.
func (q QP) ToSQD() { world.Must(q.device().ToSQD()) }

// ToReset takes this end from any state to Reset. What is still posted vanishes with no completion.
func (q QP) ToReset() {
	q.owner.provoke()
	q.device().ToReset()
}

// OnEvent hands all further events to fn, which must not wait.
func (q QP) OnEvent(fn func(rc.Event)) {
	host := q.owner.host
	onEvent := newCallback(host, fn)
	if fn != nil {
		fn = func(event rc.Event) { onEvent.call(host, event) }
	}
	q.device().OnEvent(fn)
}

// Close takes this end from any state to Error, which flushes what is posted. The peer is not told.
func (q QP) Close() {
	q.owner.provoke()
	q.device().Close()
}

// Failed reports whether this end is in Error: it has had one, or been closed.
func (q QP) Failed() bool { return q.device().Failed() }

// Send posts a message. In Error, it and all other requests complete as flushed.
func (q QP) Send(m verbs.Message) { q.owner.posted(q.device().Send(m)) }

// Write posts an RDMA write. With an immediate, it takes a receive at the peer and completes there too.
func (q QP) Write(m verbs.Message, to iov.Remote) { q.owner.posted(q.device().Write(m, to)) }

// Read posts an RDMA read that fills a buffer.
func (q QP) Read(into verbs.Buffer, from iov.Remote) { q.owner.posted(q.device().Read(into, from)) }

// CompareSwap posts an atomic that stores Value if it finds Compare.
func (q QP) CompareSwap(a rc.Atomic) { q.owner.posted(q.device().CompareSwap(a)) }

// FetchAdd posts an atomic that adds Value.
func (q QP) FetchAdd(a rc.Atomic) { q.owner.posted(q.device().FetchAdd(a)) }

// Fence has the next request wait until the reads and atomics before it have completed.
func (q QP) Fence() { q.device().Fence() }

// Recv posts a buffer to this end's own queue. From then on it no longer uses the endpoint's counted buffers.
func (q QP) Recv(b verbs.Buffer) { q.owner.posted(q.device().Recv(b)) }

// SRQ is a shared receive queue.
type SRQ struct {
	srq   *hca.SRQ
	owner *RC
}

// NewSRQ returns an empty shared receive queue, for any queue pairs of the host.
func (e *RC) NewSRQ() SRQ {
	e.caller()
	return SRQ{e.host.device.NewSRQ(), e}
}

// UseSRQ has this end take its receives only from a shared queue, also after a reset.
func (q QP) UseSRQ(s SRQ) { world.Must(q.device().UseSRQ(s.srq)) }

// Recv posts a buffer. It completes on the endpoint of the queue pair that takes it.
func (s SRQ) Recv(b verbs.Buffer) { s.owner.posted(s.device().Recv(b)) }

// Len returns how many buffers no message has taken yet.
func (s SRQ) Len() int { return s.device().Len() }
