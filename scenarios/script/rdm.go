package script

import (
	"errors"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// RDM is a reliable datagram endpoint, after libfabric's EFA provider.
type RDM struct {
	Endpoint
	rdm   *nodes.RDM
	ready func(peer wire.Address)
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

// OnReady has fn called once for each peer that TrySend refused, when it is worth trying again. fn must not wait.
func (e *RDM) OnReady(fn func(peer wire.Address)) { e.ready = fn }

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
