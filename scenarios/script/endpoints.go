package script

import (
	"errors"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/ring"
	"github.com/ibsim/ibsim/nodes"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// Endpoint is what UD, RC and RDM have in common: completions and receive buffers.
// Unless its verbs.Receiver says otherwise, it never runs out of buffers.
type Endpoint struct {
	host     *Host
	queue    ring.Queue[verbs.Completion]
	callback func(verbs.Completion)
	waiters  ring.Queue[*process]
	postRecv func(count int)
}

func configure[C any](h *Host, config C, changes []func(*C)) C {
	must(h.checkActive())
	for _, change := range changes {
		change(&config)
	}
	return config
}

func (e *Endpoint) complete(c verbs.Completion) {
	if e.callback != nil {
		e.callback(c)
		return
	}
	e.queue.Push(c)
	if e.waiters.Len() > 0 {
		e.host.run.wake(e.waiters.Pop())
	}
}

// OnCompletion hands all further completions to fn, in place of Poll and Wait. fn must not wait.
func (e *Endpoint) OnCompletion(fn func(verbs.Completion)) { e.callback = fn }

// Poll returns the oldest completion, of a send or a receive, if there is one.
func (e *Endpoint) Poll() (verbs.Completion, bool) {
	if e.queue.Len() == 0 {
		return verbs.Completion{}, false
	}
	return e.queue.Pop(), true
}

// Wait is Poll, but waits until there is one.
func (e *Endpoint) Wait() verbs.Completion {
	for r := e.host.run; e.queue.Len() == 0; {
		e.waiters.Push(r.self())
		r.block("a completion on "+e.host.String(), nil)
	}
	return e.queue.Pop()
}

// PostRecv posts more receive buffers.
func (e *Endpoint) PostRecv(count int) {
	if count < 0 {
		stopf("cannot post %d receive buffers", count)
	}
	e.postRecv(count)
}

// UD is an unreliable datagram endpoint.
type UD struct {
	Endpoint
	ud *nodes.UD
}

// OpenUD returns an endpoint with the run's parameters, as changed by the functions given.
func (h *Host) OpenUD(changes ...func(*nodes.UDConfig)) *UD {
	e := &UD{Endpoint: Endpoint{host: h}}
	var err error
	e.ud, err = h.device.OpenUD(configure(h, nodes.UDConfig{MTU: h.run.rcConfig.MTU}, changes), e.complete)
	must(err)
	e.postRecv = e.ud.PostRecv
	return e
}

// Address returns where peers send to.
func (e *UD) Address() wire.Address { return e.ud.Address() }

// Send posts a message of at most one MTU. It completes when the port takes it, whatever its fate.
func (e *UD) Send(to wire.Address, m verbs.Message) { must(e.ud.Send(to, m)) }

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

// RDM is a reliable datagram endpoint, after libfabric's EFA provider.
type RDM struct {
	Endpoint
	rdm *nodes.RDM
}

// OpenRDM returns an endpoint with the run's parameters, as changed by the functions given.
func (h *Host) OpenRDM(changes ...func(*rdm.Config)) *RDM {
	e := &RDM{Endpoint: Endpoint{host: h}}
	h.run.usedRDM = true
	var err error
	e.rdm, err = h.device.OpenRDM(configure(h, h.run.rdmConfig, changes), e.complete)
	must(err)
	e.postRecv = e.rdm.PostRecv
	return e
}

// Address returns where peers send to.
func (e *RDM) Address() wire.Address { return e.rdm.Address() }

// TrySend posts a message, unless the peer is in RNR back-off (libfabric's EAGAIN).
// Another send to that peer is then under way: try again when it has completed.
func (e *RDM) TrySend(to wire.Address, m verbs.Message) (accepted bool) {
	err := e.rdm.Send(to, m)
	if errors.Is(err, rdm.ErrAgain) {
		return false
	}
	must(err)
	return true
}

// Send posts a message. While the peer is in back-off it waits, so a callback must use TrySend.
func (e *RDM) Send(to wire.Address, m verbs.Message) {
	for !e.TrySend(to, m) {
		e.host.run.WaitUntil("the end of the RNR back-off for "+to.String(), func() bool { return !e.rdm.BackingOff(to) })
	}
}

// Progress makes one pass of the provider: ReadCompletions, then ResendQueued.
// Only an endpoint with ManualProgress needs it.
func (e *RDM) Progress() {
	e.ReadCompletions()
	e.ResendQueued()
}

// ReadCompletions takes what the device has sent and received, frees receive
// buffers, and queues the packets that met RNR.
func (e *RDM) ReadCompletions() { e.rdm.ReadCompletions() }

// ResendQueued ends the back-offs that have run their time, and reposts the queued
// packets of all peers that are not backing off.
func (e *RDM) ResendQueued() { e.rdm.ResendQueued() }

// Queued returns how many packets wait in the software queue, for all peers.
func (e *RDM) Queued() int { return e.rdm.Queued() }

// Peer returns a peer's queued count, its back-off and its packets' retransmit flags.
func (e *RDM) Peer(address wire.Address) rdm.PeerState { return e.rdm.Peer(address) }
