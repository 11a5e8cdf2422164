package nodes

import (
	"errors"
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim"
)

// RDM is a reliable datagram endpoint.
type RDM struct {
	endpoint
	turn    turn
	timer   *sim.Timer
	config  rdm.Config
	machine *rdm.Endpoint
}

// OpenRDM returns an endpoint on a host that hands its completions to complete.
func (d *Device) OpenRDM(config rdm.Config, complete func(verbs.Completion)) (*RDM, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	e := &RDM{config: config}
	e.open(d, config.Receiver, complete)
	e.turn, e.timer = d.addQP(e, config.SL), e.engine.NewTimer(e.expire)
	e.machine = rdm.New(&e.config, &e.context, e.engine.Stream(fmt.Sprintf("rdm %d at %v", e.turn.qpn, d.port)))
	d.adopt(e)
	return e, nil
}

// Address returns where peers send to.
func (e *RDM) Address() wire.Address { return e.turn.address() }

// Send posts a message, or returns rdm.ErrAgain.
func (e *RDM) Send(to wire.Address, m verbs.Message) error {
	posted, err := verbs.Post(e.engine.Now(), m)
	if err = errors.Join(err, checkAddress(to)); err != nil {
		return err
	}
	if err := e.machine.Post(to, posted); err != nil {
		return err
	}
	e.countPost(posted.At)
	e.review()
	return nil
}

// ReadCompletions is the first half of a progress pass.
func (e *RDM) ReadCompletions() {
	e.machine.ReadCompletions(e.engine.Now())
	e.review()
	e.flush()
}

// ResendQueued is the second half of a progress pass.
func (e *RDM) ResendQueued() {
	e.machine.ResendQueued(e.engine.Now())
	e.review()
	e.flush()
}

// Queued returns how many packets wait in the software queue, for all peers.
func (e *RDM) Queued() int { return e.machine.Queued() }

// BackingOff reports whether Send would return rdm.ErrAgain.
func (e *RDM) BackingOff(address wire.Address) bool { return e.machine.BackingOff(address) }

// Peer returns what the provider holds for a peer.
func (e *RDM) Peer(address wire.Address) rdm.PeerState { return e.machine.Peer(address) }

func (e *RDM) review() {
	if e.machine.HasPacket() {
		e.turn.take()
	}
	e.timer.Set(e.machine.Deadline())
}

func (e *RDM) expire() {
	e.machine.HandleTimeout(e.engine.Now())
	e.review()
	e.flush()
}

func (e *RDM) pull(p *wire.Packet) (filled, more bool) {
	filled = e.machine.NextPacket(e.engine.Now(), p)
	e.timer.Set(e.machine.Deadline())
	return filled, e.machine.HasPacket()
}

func (e *RDM) receive(p *wire.Packet) bool {
	if p.Opcode < wire.RDMWhole {
		return false
	}
	if reply := e.device.blank(); e.machine.HandlePacket(e.engine.Now(), p, reply) {
		e.device.push(e.turn.qpn, reply)
	}
	e.review()
	e.flush()
	return true
}

func (e *RDM) waiting() []string { return e.at(e.machine.Waiting()) }
