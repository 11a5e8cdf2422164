package hca

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/internal/hardware"
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/internal/mgmt/agent"
	"github.com/ibsim/ibsim/internal/network"
	"github.com/ibsim/ibsim/internal/observe/seam"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Adapter is what sits behind an end port: one port of an HCA, or a switch's processor.
type Adapter struct {
	// What each packet needs comes first, within a cache line.
	subnet     *Subnet
	id         network.PortID
	defaultKey wire.PKey // a copy of its key for the default partition, or 0
	// Copies from its node. An SMP that passes through reads these, which spares it three cache misses.
	nodeType wire.NodeType
	lastPort wire.PortNum
	slGates  *[16]slGate // nil unless Annex A10 paces each SL as a whole
	qps      []queuePair // from firstQPN on
	// The queue pairs that have packets, by lane. They are served round-robin, a packet each.
	senders [wire.DataVLs]slotQueue

	port   *topo.Port
	stalls int // how many faults hold up its receivers
	agent  agent.Agent

	hardware    *hardware.Profile
	order       adapterOrder
	congestion  adapterCongestion
	memory      workq.Memory
	resources   []resource
	powerLosses int
	pausedUntil vtime.Time // of its host's processors
	linkUse     measure.LinkUse
	configured  bool

	traps    []*trap
	sm       *SM
	guest    Guest
	guestSM  bool
	cm       *CM
	saServer *saServer
	saClient *saClient
	onMAD    func(from wire.LID, m *mad.MAD) (handled bool)
}

const firstQPN = wire.QP1 + 1

// queuePair is a transport as its adapter sees it.
type queuePair interface {
	// receive returns why it could not take the packet, or 0.
	receive(p *wire.Packet) fabric.Cause
	// pull also returns from when on it has the next packet, which may be past; or vtime.Never.
	pull(p *wire.Packet) (filled bool, next vtime.Time)
}

// qpSlot is a queue pair's place among its adapter's senders.
type qpSlot struct {
	adapter   *Adapter
	qp        queuePair
	next      *qpSlot    // in its slotQueue
	alarmAt   vtime.Time // of the latest alarm that it has set
	qpn       wire.QPN
	partition wire.PKey
	sl        wire.SL
	scheduled bool
}

func (a *Adapter) addQP(qp queuePair, sl wire.SL, partition wire.PKey) qpSlot {
	a.qps = append(a.qps, qp)
	return qpSlot{adapter: a, qp: qp, qpn: firstQPN + wire.QPN(len(a.qps)-1), sl: sl, partition: partition}
}

// schedule has the queue pair join the senders when its next packet is due. The port may pull at once.
func (slot *qpSlot) schedule(due vtime.Time) {
	switch {
	case slot.scheduled:
	case due <= slot.adapter.subnet.engine.Now():
		slot.Wake()
	default:
		slot.sleepUntil(due)
	}
}

// sleepUntil sets an alarm for a time to come, unless one is set that rings by then.
func (slot *qpSlot) sleepUntil(due vtime.Time) {
	a := slot.adapter
	if covered := a.subnet.engine.Now() < slot.alarmAt && slot.alarmAt <= due; !covered && due != vtime.Never {
		slot.alarmAt = due
		a.subnet.alarms.Set(due, engine.Place(a.id), slot)
	}
}

// Wake joins the senders. It implements engine.Sleeper.
func (slot *qpSlot) Wake() {
	if !slot.scheduled {
		slot.scheduled = true
		slot.adapter.subnet.network.Offer(slot.adapter.id, slot.enqueue())
	}
}

// enqueue puts the slot behind the other senders of its lane, and returns that.
func (slot *qpSlot) enqueue() wire.VL {
	vl := slot.adapter.subnet.network.Lane(slot.adapter.id, slot.sl)
	slot.adapter.senders[vl].push(slot)
	return vl
}

// applyQoS changes a port's settings, and moves its senders to their new lanes.
func (s *Subnet) applyQoS(p *topo.Port, q fabric.QoS) error {
	s.announce(seam.Rerouted)
	a := s.adapters[p]
	if err := s.network.SetQoS(s.network.ID(p), q); err != nil || a == nil {
		return err
	}
	old := a.senders
	clear(a.senders[:])
	for vl := range old {
		for !old[vl].isEmpty() {
			old[vl].pop().enqueue()
		}
	}
	for vl := range a.senders {
		if !a.senders[vl].isEmpty() {
			s.network.Offer(a.id, wire.VL(vl))
		}
	}
	return nil
}

func (slot *qpSlot) address() wire.Address {
	if qp, dead := slot.adapter.qps[slot.qpn-firstQPN].(deadQP); dead {
		return wire.Address{LID: qp.lid, QPN: slot.qpn}
	}
	return wire.Address{LID: slot.adapter.LID(), QPN: slot.qpn}
}

// LID returns the port's base LID, or 0. All its packets have that as their source.
func (a *Adapter) LID() wire.LID { return a.subnet.network.LID(a.id) }

// LMC returns the LID mask control: the port answers to 2^LMC LIDs, from LID on.
func (a *Adapter) LMC() uint8 { return a.subnet.network.LMC(a.id) }

// Memory returns the regions that the adapter's endpoints share.
func (a *Adapter) Memory() *workq.Memory { return &a.memory }

// newTimer returns a timer that is ordered, within an instant, as one of this port's. The run is whole when it fires.
func (a *Adapter) newTimer(fn func()) *engine.Timer {
	return a.subnet.engine.NewTimerAt(engine.Place(a.id), fn)
}

func (a *Adapter) part() *engine.Part { return a.subnet.network.PartOf(a.id) }

// newPacket returns a zeroed packet to fill in and push.
func (a *Adapter) newPacket() *wire.Packet {
	a.subnet.outgoing = wire.Packet{}
	return &a.subnet.outgoing
}

// push sends a packet ahead of all that the queue pairs have yet to hand over.
func (a *Adapter) push(from wire.QPN, p *wire.Packet) {
	p.SLID, p.SrcQP = a.LID(), from
	a.subnet.network.Send(a.id, p)
}

// reply is push for a queue pair's answer.
func (slot *qpSlot) reply(p *wire.Packet) {
	p.PKey = slot.adapter.ownKey(slot.partition)
	slot.adapter.announceRecovery(p)
	slot.adapter.push(slot.qpn, p)
}

// attachment is an Adapter as the network sees it.
type attachment Adapter

func (at *attachment) Receive(in wire.PortNum, p *wire.Packet) {
	a := (*Adapter)(at)
	if p.IsMAD() {
		a.receiveMAD(in, p)
		return
	}
	refusal := fabric.NoReceiver
	if i := int(p.DestQP) - int(firstQPN); i >= 0 && i < len(a.qps) {
		refusal = a.qps[i].receive(p)
	}
	if p.FECN() || p.BECN() {
		a.noteCongestion(p)
	}
	if refusal != 0 {
		a.subnet.network.Drop(a.id, p, refusal)
	}
}

// Pull gives the port the next packet of a lane, from its queue pairs in round-robin order.
func (at *attachment) Pull(vl wire.VL, p *wire.Packet) (filled, more bool) {
	senders := &at.senders[vl]
	for !senders.isEmpty() && !filled {
		slot := senders.pop()
		if at.slGates != nil && at.slGates[slot.sl].hold(slot) {
			continue
		}
		var next vtime.Time
		filled, next = slot.qp.pull(p)
		slot.scheduled = next <= at.subnet.engine.Now()
		if slot.scheduled {
			senders.push(slot)
		} else {
			slot.sleepUntil(next)
		}
		if filled {
			p.SLID, p.SrcQP, p.PKey = slot.adapter.LID(), slot.qpn, slot.adapter.ownKey(slot.partition)
			slot.adapter.announceRecovery(p)
		}
	}
	if filled && at.slGates != nil {
		at.slGates[p.SL].shut(p)
	}
	return filled, !senders.isEmpty()
}

// PKeys returns the port's P_Key table, less its unused entries.
func (a *Adapter) PKeys() wire.PKeyTable {
	return slices.DeleteFunc(slices.Clone(a.agent.PKeys), func(key wire.PKey) bool { return key.Partition() == 0 })
}

// ownKey returns the port's key for a partition, or 0. An endpoint's PKey of 0 means the default partition.
func (a *Adapter) ownKey(partition wire.PKey) wire.PKey {
	if partition == 0 || partition == wire.DefaultPKey {
		return a.defaultKey
	}
	return a.agent.PKeys.Own(partition)
}

func (a *Adapter) copyDefaultKey() { a.defaultKey = a.agent.PKeys.Own(wire.DefaultPKey) }

func (a *Adapter) checkMember(partition wire.PKey) error {
	if a.ownKey(partition).Partition() == 0 {
		return fmt.Errorf("%v is no member of the partition %v: its P_Keys are %v", a.port, cmp.Or(partition, wire.DefaultPKey).Partition(), a.PKeys())
	}
	return nil
}

// admits is the check that a queue pair makes of each packet.
func (slot *qpSlot) admits(p *wire.Packet) bool {
	return slot.adapter.ownKey(slot.partition).Admits(p.PKey)
}
