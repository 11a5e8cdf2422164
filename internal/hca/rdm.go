package hca

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/check/rdmoracle"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/internal/observe/seam"
	"github.com/ibsim/ibsim/internal/transport/rdmep"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/congestion"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// RDM is a reliable datagram endpoint.
type RDM struct {
	endpoint
	slot    qpSlot
	timer   *engine.Timer
	oracle  *rdmoracle.End // nil unless the protocols are judged
	machine rdmep.Endpoint
	ready   func(wire.Address)
}

// OpenRDM returns an endpoint on a host that hands its completions to complete.
func (a *Adapter) OpenRDM(config rdm.Config, complete func(verbs.Completion)) (*RDM, error) {
	shared, err := a.admitRDM(config)
	if err != nil {
		return nil, err
	}
	e := &RDM{ready: func(wire.Address) {}}
	e.open(a, config.Receiver, config.MTU, complete, e.drain)
	e.govern(congestion.RDM, config.SL)
	e.slot, e.timer = a.addQP(e, config.SL, config.PKey), e.newTimer(e.expire)
	random := e.engine.Stream(fmt.Sprintf("rdm %d at %v", e.slot.qpn, a.port.ID()))
	// An SM gives all hosts the same LMC, so ours tells how many LIDs a peer has.
	e.machine.Init(shared, &e.context, a.LMC(), random)
	if s := a.subnet; s.oracles != nil {
		e.oracle = rdmoracle.Follow(rdmoracle.Setup{
			Panel: s.oracles, Directory: &s.rdmOracles, Port: a.port, Address: e.Address,
			Machine: &e.machine, Config: shared, Host: &e.context, LMC: a.LMC(), Random: *random,
		})
	}
	e.context.Seam.Address = e.Address
	a.addResource(e)
	return e, nil
}

// admitRDM checks the settings of a device that is to open. It returns a copy that others may share, which leaves more cache to the rest.
func (a *Adapter) admitRDM(config rdm.Config) (*rdm.Config, error) {
	if err := errors.Join(rdmep.CheckConfig(config), a.checkMember(config.PKey)); err != nil {
		return nil, err
	}
	last := a.subnet.lastRDM
	if last != nil && (last.FirstPSN != config.FirstPSN || last.FirstMessage != config.FirstMessage) {
		return nil, errors.New("all RDM endpoints of a run must have the same FirstPSN and FirstMessage: set rdm_first_psn and rdm_first_message")
	}
	if last == nil || !reflect.DeepEqual(*last, config) {
		a.subnet.lastRDM = &config
	}
	return a.subnet.lastRDM, nil
}

// UseResendPolicy gives the device of a new endpoint a policy in place of the built-in one.
func (e *RDM) UseResendPolicy(policy rdm.ResendPolicy) error {
	return e.machine.UseResendPolicy(e.oracle.Watch(policy), e.engine.Stream(fmt.Sprintf("resends of rdm %d at %v", e.slot.qpn, e.adapter.port.ID())))
}

// Address returns where peers send to.
func (e *RDM) Address() wire.Address {
	address := e.slot.address()
	address.ConnID = e.machine.ConnID()
	return address
}

// OnReady has fn called for a peer that rdm.ErrAgain was returned for, when it is worth trying again.
func (e *RDM) OnReady(fn func(peer wire.Address)) { e.ready = fn }

// Send posts a message, or returns rdm.ErrAgain.
func (e *RDM) Send(to wire.Address, m verbs.Message, options rdm.Options) error {
	posted, err := workq.Post(e.engine.Now(), m)
	err = e.post(to, &rdmep.Request{Posted: posted, Options: options, Verb: wirefmt.RDMMessage}, err)
	if err == nil && e.context.Seam.Wants(seam.SendQueued) {
		e.announceSend(e.Address(), to, &posted, &m, options.Tag)
	}
	return err
}

// Write posts a write to a peer's memory, or returns rdm.ErrAgain.
func (e *RDM) Write(to wire.Address, m verbs.Message, at iov.Remotes, options rdm.Options) error {
	posted, err := workq.Post(e.engine.Now(), m)
	return e.post(to, &rdmep.Request{Posted: posted, Options: options, Verb: wirefmt.RDMWrite, Remote: at}, err)
}

// Read posts a read of a peer's memory, or returns rdm.ErrAgain.
func (e *RDM) Read(from wire.Address, into verbs.Buffer, at iov.Remotes) error {
	posted, err := workq.PostBuffer(e.engine.Now(), into)
	return e.post(from, &rdmep.Request{Posted: posted, Verb: wirefmt.RDMRead, Remote: at}, err)
}

func (e *RDM) post(to wire.Address, r *rdmep.Request, invalid error) error {
	if err := errors.Join(invalid, checkAddress(to)); err != nil {
		return err
	}
	e.oracle.Begin()
	err := e.machine.Post(to, r)
	e.oracle.Posted(to, (*rdmoracle.Request)(r), err)
	if err != nil {
		return err
	}
	e.countPost()
	e.reschedule()
	return nil
}

// Recv posts a receive, or returns rdm.ErrAgain.
func (e *RDM) Recv(b verbs.Buffer, match rdm.Match) error {
	posted, err := workq.PostBuffer(e.engine.Now(), b)
	if err != nil {
		return err
	}
	e.oracle.Begin()
	err = e.machine.Recv(posted, match)
	e.oracle.PostedReceive(&posted, match, err)
	e.reschedule()
	return err
}

// Insert enters an address in the address vector.
func (e *RDM) Insert(address wire.Address) (rdm.AddressIndex, error) {
	if err := checkAddress(address); err != nil {
		return 0, err
	}
	e.oracle.Begin()
	index := e.machine.Insert(address)
	e.oracle.Inserted(address, index)
	return index, nil
}

// Lookup returns the address at an index of the address vector.
func (e *RDM) Lookup(i rdm.AddressIndex) (wire.Address, error) { return e.machine.Lookup(i) }

// Remove flushes all business with an address, and refuses its packets until it is inserted again.
func (e *RDM) Remove(address wire.Address) error {
	e.context.Seam.Announce(seam.Event{What: seam.PeerRemoved, QP: e.Address(), Peer: address})
	e.oracle.Begin()
	err := e.machine.Remove(e.engine.Now(), address)
	e.oracle.Removed(address, err)
	e.reschedule()
	return err
}

// Restart flushes and forgets everything, and gives the endpoint a new address.
func (e *RDM) Restart() {
	e.oracle.Begin()
	e.machine.Restart(e.engine.Now())
	e.oracle.Restarted()
	if e.machine.ConnID() == 0 { // it has wrapped
		e.adapter.subnet.announce(seam.Readdressed)
	}
	e.reschedule()
}

// ReadCompletions is the first half of a progress pass.
func (e *RDM) ReadCompletions() {
	e.oracle.Begin()
	e.machine.ReadCompletions(e.engine.Now())
	e.oracle.ReadCompletions()
	e.endPass()
}

// ResendQueued is the second half of a progress pass.
func (e *RDM) ResendQueued() {
	e.oracle.Begin()
	e.machine.ResendQueued(e.engine.Now())
	e.oracle.ResentQueued()
	e.endPass()
}

// endPass drains at once: with a progress pass the program asks for its completions, and looks for them next.
func (e *RDM) endPass() {
	e.reschedule()
	if !e.delivering && e.adapter.pausedUntil <= e.engine.Now() {
		e.deliverCompletionsDue(vtime.Never)
		e.reportReady()
	}
}

// State returns what the provider holds for all peers together.
func (e *RDM) State() rdm.State { return e.machine.State() }

// Peer returns what the provider holds for a peer.
func (e *RDM) Peer(address wire.Address) rdm.PeerState { return e.machine.Peer(address) }

// reschedule follows any input to the state machine: it may have a packet, another deadline, or news.
func (e *RDM) reschedule() {
	e.slot.schedule(e.machine.PacketDue())
	e.timer.Set(e.machine.Deadline())
	e.markIfCompleted()
	if e.machine.HasReady() || e.dead {
		e.news.MarkDirty()
	}
}

func (e *RDM) flush() {
	e.oracle.Begin()
	e.machine.Flush(e.engine.Now())
	e.oracle.Flushed()
}

// pause stops the provider as well as the core. The device goes on.
func (e *RDM) pause(until vtime.Time) {
	e.endpoint.pause(until)
	e.oracle.Begin()
	e.machine.Pause(until)
	e.oracle.Paused(until)
	e.reschedule()
}

func (e *RDM) drain() {
	if e.dead { // what has been posted since ends too
		e.flush()
		e.timer.Stop()
	}
	e.deliverCompletions()
	e.reportReady()
}

// reportReady gives the program the peers that it may try again.
func (e *RDM) reportReady() {
	for peer, found := e.machine.NextReady(); found && !e.oracle.HasFailed(); peer, found = e.machine.NextReady() {
		e.oracle.ReportedReady(peer)
		e.ready(peer)
	}
}

func (e *RDM) expire() {
	timeouts := e.context.Stats.Timeouts
	e.oracle.Begin()
	e.machine.HandleTimeout(e.engine.Now())
	e.oracle.Expired()
	e.announceTimeouts(&e.slot, timeouts)
	e.reschedule()
}

func (e *RDM) pull(p *wire.Packet) (filled bool, next vtime.Time) {
	e.oracle.BeginPull()
	filled = e.machine.NextPacket(e.engine.Now(), p)
	e.oracle.Pulled(p, filled)
	if e.oracle.HasFailed() {
		return filled, vtime.Never
	}
	e.timer.Set(e.machine.Deadline())
	return filled, e.machine.PacketDue()
}

func (e *RDM) receive(p *wire.Packet) fabric.Cause {
	if !e.slot.admits(p) {
		return fabric.BadPKey
	}
	if !p.Opcode.IsRDM() {
		return fabric.NoReceiver
	}
	reply := e.adapter.newPacket()
	e.oracle.Begin()
	replied := e.machine.HandlePacket(e.engine.Now(), p, reply)
	e.oracle.Arrived(p, reply, replied)
	if replied {
		e.slot.reply(reply)
	}
	e.reschedule()
	return 0
}

func (e *RDM) waiting() []string { return e.adapter.withPortName(e.machine.Waiting()) }
