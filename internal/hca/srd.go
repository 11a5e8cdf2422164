package hca

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/internal/transport/rdmep"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/congestion"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// SRD is a queue pair on RDM's device, with no model of a provider: a real one posts to it.
type SRD struct {
	endpoint
	slot    qpSlot
	timer   *engine.Timer
	machine rdmep.Bare
}

var _ Inspected = (*SRD)(nil)

// OpenSRD returns a queue pair on a host that hands its completions to complete. Of config it uses only the device's settings.
func (a *Adapter) OpenSRD(config rdm.Config, complete func(verbs.Completion)) (*SRD, error) {
	if _, err := a.admitRDM(config); err != nil {
		return nil, err
	}
	e := new(SRD)
	e.open(a, verbs.Receiver{ByHand: true}, config.MTU, complete, e.drain)
	e.handsBack = true
	e.govern(congestion.RDM, config.SL)
	e.slot, e.timer = a.addQP(e, config.SL, config.PKey), e.newTimer(e.expire)
	e.machine.Init(config, &e.context, a.LMC())
	e.context.Seam.Address = e.Address
	a.addResource(e)
	return e, nil
}

// UseResendPolicy gives the device of a new queue pair a policy in place of the built-in one.
func (e *SRD) UseResendPolicy(policy rdm.ResendPolicy) error {
	return e.machine.UseResendPolicy(policy, e.engine.Stream(fmt.Sprintf("resends of srd %d at %v", e.slot.qpn, e.adapter.port.ID())))
}

// Address returns where peers send to.
func (e *SRD) Address() wire.Address { return e.slot.address() }

// SetRNRRetry sets how often the device resends a packet after an RNR NAK: 0 to 7, of which 7 is for ever.
func (e *SRD) SetRNRRetry(retries int) { e.machine.SetRNRRetry(retries) }

// Post starts a verbs.Send of at most one MTU, or a verbs.Write or verbs.Read of any length. A send ignores remote.
func (e *SRD) Post(op verbs.Op, to wire.Address, m workq.Posted, remote wire.Span) error {
	if err := checkAddress(to); err != nil {
		return err
	}
	if err := e.machine.Post(op, to, m, remote); err != nil {
		return err
	}
	e.countPost()
	e.reschedule()
	return nil
}

// Recv posts a buffer. Each send, and each write with an immediate, takes the oldest.
func (e *SRD) Recv(buffer workq.Posted) error {
	if e.dead {
		e.news.MarkDirty()
	}
	return e.machine.Recv(buffer)
}

// Destroy ends all work, and hands out no further completion. The host still answers the peers' packets.
func (e *SRD) Destroy() {
	e.complete = func(verbs.Completion) {} // those that are on their way to the program still count in the totals
	e.machine.Destroy(e.engine.Now())
	e.reschedule()
}

// reschedule follows any input to the state machine: it may have a packet, another deadline, or news.
func (e *SRD) reschedule() {
	e.slot.schedule(e.machine.PacketDue())
	e.timer.Set(e.machine.Deadline())
	e.markIfCompleted()
	if e.dead {
		e.news.MarkDirty()
	}
}

func (e *SRD) drain() {
	if e.dead { // what has been posted since ends too
		e.machine.Flush(e.engine.Now())
		e.timer.Stop()
	}
	e.deliverCompletions()
}

func (e *SRD) expire() {
	timeouts := e.context.Stats.Timeouts
	e.machine.HandleTimeout(e.engine.Now())
	e.announceTimeouts(&e.slot, timeouts)
	e.reschedule()
}

func (e *SRD) pull(p *wire.Packet) (filled bool, next vtime.Time) {
	filled = e.machine.NextPacket(e.engine.Now(), p)
	e.timer.Set(e.machine.Deadline())
	e.markIfCompleted() // work whose memory is not registered fails when its turn comes
	return filled, e.machine.PacketDue()
}

func (e *SRD) receive(p *wire.Packet) fabric.Cause {
	if !e.slot.admits(p) {
		return fabric.BadPKey
	}
	if !p.Opcode.IsRDM() {
		return fabric.NoReceiver
	}
	if reply := e.adapter.newPacket(); e.machine.HandlePacket(e.engine.Now(), p, reply) {
		e.slot.reply(reply)
	}
	e.reschedule()
	return 0
}

func (e *SRD) die() {
	e.markDead()
	e.slot.cutOff(e.lid())
	e.machine.Flush(e.engine.Now())
	e.reschedule()
}

func (e *SRD) waiting() []string { return e.adapter.withPortName(e.machine.Waiting()) }

// HoldsWork implements Inspected.
func (e *SRD) HoldsWork() bool { return e.context.Completions.Len()+len(e.waiting()) > 0 }

// WaitsForTime implements Inspected.
func (e *SRD) WaitsForTime() bool { return e.context.Completions.Len() > 0 || e.machine.HasHolds() }

// Retriers implements Inspected.
func (e *SRD) Retriers() []Retrier {
	if peers := e.machine.RetriedForEver(); e.timer.Pending() && len(peers) > 0 {
		return []Retrier{{e.Address(), peers}}
	}
	return nil
}

// Starved implements Inspected.
func (e *SRD) Starved() []wire.Address {
	if e.context.Buffers.Exhausted() && !e.machine.Destroyed() {
		return []wire.Address{e.Address()}
	}
	return nil
}
