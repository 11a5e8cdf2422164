package script

import (
	"errors"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// RDM is a reliable datagram endpoint, after libfabric's EFA provider.
//
// Send, Write, Read and Recv wait where libfabric returns EAGAIN. A callback must not wait, and
// nor may the only program that calls Progress: those use the forms that start with Try.
type RDM struct {
	Endpoint
	rdm     *hca.RDM
	ready   callback[wire.Address]
	refused map[wire.Address][]*world.Program
	poster  *world.Poster
}

// OpenRDM returns an endpoint with the run's parameters, as changed by the functions given.
func (h *Host) OpenRDM(changes ...func(*rdm.Config)) *RDM {
	e := &RDM{Endpoint: Endpoint{host: h}, refused: map[wire.Address][]*world.Program{}}
	w := h.run.whole()
	w.Use("RDM")
	config := configure(h, w.Config.RDM(), changes)
	w.Sends.NoteRDM(&config)
	if config.OnRNR != nil {
		w.Threads.Tie()
	}
	e.rdm = must(h.device.OpenRDM(config, e.complete))
	if policy := w.Config.OwnResendPolicy(); policy != nil {
		world.Must(e.rdm.UseResendPolicy(policy))
	}
	e.poster = world.NewPoster(h.code(), e.rdm.Meter())
	e.rdm.Meter().Reliable = true
	e.opened(e.rdm.PostRecv, e.rdm.Meter())
	e.rdm.OnReady(e.resume)
	return e
}

// Address returns where peers send to.
func (e *RDM) Address() wire.Address { return e.rdm.Address() }

// TrySend posts a message, unless the peer is in RNR back-off or a queue is full (libfabric's EAGAIN).
func (e *RDM) TrySend(to wire.Address, m verbs.Message, options ...rdm.Options) (accepted bool) {
	return e.poster.Try(world.Attempt{Peer: to, ID: m.ID}, func() bool { return e.wasAccepted(e.device().Send(to, m, atMostOne(options))) })
}

// TryWrite is TrySend for a write to the peer's memory. With an immediate, it completes there too.
func (e *RDM) TryWrite(to wire.Address, m verbs.Message, at iov.Remotes, options ...rdm.Options) (accepted bool) {
	return e.poster.Try(world.Attempt{Peer: to, ID: m.ID}, func() bool { return e.wasAccepted(e.device().Write(to, m, at, atMostOne(options))) })
}

// TryRead is TrySend for a read of the peer's memory.
func (e *RDM) TryRead(from wire.Address, into verbs.Buffer, at iov.Remotes) (accepted bool) {
	return e.poster.Try(world.Attempt{Peer: from, ID: into.ID}, func() bool { return e.wasAccepted(e.device().Read(from, into, at)) })
}

// TryRecv posts a receive on an endpoint with PostedReceives, unless RxSize are posted.
func (e *RDM) TryRecv(b verbs.Buffer, match ...rdm.Match) (accepted bool) {
	return e.wasAccepted(e.device().Recv(b, atMostOne(match)))
}

func (e *RDM) wasAccepted(err error) bool {
	if errors.Is(err, rdm.ErrAgain) {
		e.caller().CountMiss()
		return false
	}
	e.posted(err)
	return true
}

func atMostOne[T any](given []T) (value T) {
	if len(given) > 1 {
		world.Stopf("a call takes one %T, but has %d", value, len(given))
	} else if len(given) == 1 {
		return given[0]
	}
	return value
}

// OnReady has fn called once for each peer that an operation was refused for, when it is worth trying again. fn must not wait.
func (e *RDM) OnReady(fn func(peer wire.Address)) { e.ready = newCallback(e.host, fn) }

func (e *RDM) resume(peer wire.Address) {
	for _, p := range e.refused[peer] {
		p.Wake()
	}
	delete(e.refused, peer)
	if e.ready.fn != nil {
		e.ready.call(e.host, peer)
	}
}

func (e *RDM) awaitReady(peer wire.Address) {
	e.refused[peer] = append(e.refused[peer], e.caller().Self())
	e.caller().Block("the end of EAGAIN (a back-off or a full queue) on " + e.host.String() + " for " + peer.String())
}

// Send posts a message.
func (e *RDM) Send(to wire.Address, m verbs.Message, options ...rdm.Options) {
	e.poster.Insist(world.Attempt{Peer: to, ID: m.ID}, func() bool { return e.wasAccepted(e.device().Send(to, m, atMostOne(options))) }, e.awaitReady)
}

// Write posts a write to the peer's memory.
func (e *RDM) Write(to wire.Address, m verbs.Message, at iov.Remotes, options ...rdm.Options) {
	e.poster.Insist(world.Attempt{Peer: to, ID: m.ID}, func() bool { return e.wasAccepted(e.device().Write(to, m, at, atMostOne(options))) }, e.awaitReady)
}

// Read posts a read of the peer's memory.
func (e *RDM) Read(from wire.Address, into verbs.Buffer, at iov.Remotes) {
	e.poster.Insist(world.Attempt{Peer: from, ID: into.ID}, func() bool { return e.wasAccepted(e.device().Read(from, into, at)) }, e.awaitReady)
}

// Recv posts a receive on an endpoint with PostedReceives.
func (e *RDM) Recv(b verbs.Buffer, match ...rdm.Match) {
	for !e.TryRecv(b, match...) {
		full := e.State()
		e.host.run.WaitUntil("room for a receive on "+e.host.String(), func() bool { return e.State() != full })
	}
}

// ReadCQ is libfabric's fi_cq_read: it makes a progress pass, and returns the oldest completion if that is
// a success. Otherwise the error is rdm.ErrAgain, or rdm.ErrAvailable until ReadError has taken the failure.
func (e *RDM) ReadCQ() (verbs.Completion, error) {
	e.Progress()
	switch {
	case e.queue.Len() == 0:
		return verbs.Completion{}, rdm.ErrAgain
	case e.queue.At(0).Status != verbs.Success:
		return verbs.Completion{}, rdm.ErrAvailable
	}
	return e.take(), nil
}

// ReadError is libfabric's fi_cq_readerr: it returns the oldest completion if that is a failure.
func (e *RDM) ReadError() (verbs.Completion, bool) {
	if e.queue.Len() == 0 || e.queue.At(0).Status == verbs.Success {
		e.caller().CountMiss()
		return verbs.Completion{}, false
	}
	return e.take(), true
}

// Insert enters an address in the address vector, at the lowest free index.
// An address needs none to be talked to, unless it has been removed.
func (e *RDM) Insert(address wire.Address) rdm.AddressIndex { return must(e.device().Insert(address)) }

// Lookup returns the address at an index of the address vector.
func (e *RDM) Lookup(i rdm.AddressIndex) wire.Address { return must(e.device().Lookup(i)) }

// Remove flushes all business with an address, and refuses its packets until it is inserted again.
func (e *RDM) Remove(address wire.Address) { world.Must(e.device().Remove(address)) }

// Restart flushes and forgets everything, as a new process on the same queue pair would.
// Peers are not told, and need the new Address.
func (e *RDM) Restart() {
	e.host.run.whole() // any host may read its address
	e.rdm.Restart()
}

// Progress makes one pass of the provider: ReadCompletions, then ResendQueued.
// Only an endpoint with ManualProgress needs it.
func (e *RDM) Progress() {
	e.ReadCompletions()
	e.ResendQueued()
}

// ReadCompletions takes what the device has sent and received, frees receive
// buffers, and queues the packets that met RNR.
func (e *RDM) ReadCompletions() {
	e.caller().CountMiss() // unless a completion is taken next
	e.device().ReadCompletions()
}

// ResendQueued ends the back-offs that have run their time, and reposts the queued
// packets of all peers that are not backing off.
func (e *RDM) ResendQueued() {
	e.caller().CountMiss()
	e.device().ResendQueued()
}

// State returns the counts for all peers together, such as that of the packets in the software queue.
func (e *RDM) State() rdm.State { return e.device().State() }

// Peer returns a peer's queued count, its back-off and its packets' retransmit flags.
func (e *RDM) Peer(address wire.Address) rdm.PeerState { return e.device().Peer(address) }
