package rdmep

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

var verbOf = map[verbs.Op]wirefmt.RDMVerb{verbs.Send: wirefmt.RDMMessage, verbs.Write: wirefmt.RDMWrite, verbs.Read: wirefmt.RDMRead}

// Post starts a send of one packet, or a write or a read of any length. A send ignores remote.
func (b *Bare) Post(op verbs.Op, to wire.Address, m workq.Posted, remote wire.Span) error {
	verb := verbOf[op]
	switch {
	case b.destroyed:
		return ErrDestroyed
	case verb == 0:
		return fmt.Errorf("SRD has no %v", op)
	case op == verbs.Send && int(m.Len) > b.config.MTU:
		return fmt.Errorf("a send has %d bytes, but SRD's limit is one packet of %d", m.Len, b.config.MTU)
	case op != verbs.Send && remote.Len != int(m.Len):
		return fmt.Errorf("a %v has %d local bytes, but %d remote ones", op, m.Len, remote.Len)
	}
	b.now = m.At
	b.context.Accept(&m, op, to)
	if op != verbs.Send {
		m.Extend().Remote = []wire.Span{remote}
	}
	p := b.peer(to)
	c := b.channel(p)
	w := &work{Posted: m, id: c.nextID, verb: verb, packets: m.Packets(b.config.MTU)}
	c.nextID++
	c.own[w.id] = w
	if op == verbs.Read {
		w.packets = 1
		c.countRead(b.nextPing())
	}
	w.left = w.packets
	b.enqueue(p, w)
	b.reschedule(p)
	return nil
}

func (b *Bare) enqueue(p *peer, w *work) {
	b.channel(p).queues[w.sendQueue()].Push(w)
	b.offerFirst(p, w.sendQueue())
}

// offerFirst tells the device whether a send queue has a packet now. It drops work that has failed, and waits for work that is not ready.
func (b *Bare) offerFirst(p *peer, q queue) {
	c := b.channel(p)
	p.occupied.remove(q)
	for waiting := &c.queues[q]; waiting.Len() > 0; waiting.Pop() {
		w := *waiting.At(0)
		switch {
		case w.status != verbs.Success:
		case w.Ready > b.now:
			if c.wakeAt[q] != w.Ready {
				c.wakeAt[q] = w.Ready
				b.holds.Push(w.Ready, hold{peer: p})
			}
			return
		case b.context.Memory.Holds(w.Vector):
			p.occupied.add(q)
			return
		default:
			w.fail(verbs.LocalProtectionError)
			b.endIfOver(p, w)
		}
	}
}

// endWait implements client.
func (b *Bare) endWait(h hold) {
	for q := range sendQueueCount {
		b.offerFirst(h.peer, q)
	}
}

// cut implements client.
func (b *Bare) cut(p *peer, q queue) *packet {
	waiting := &b.channel(p).queues[q]
	w, k := *waiting.At(0), b.takePacket()
	k.subject = subject{id: w.id, verb: w.verb, protocol: wirefmt.Bare}
	k.kind = wirefmt.RDMRequest
	if !w.isOwnRead() {
		offset := (w.packets - w.left) * b.config.MTU
		k.kind, k.offset, k.bytes = wirefmt.RDMData, uint32(offset), uint16(min(int(w.Len)-offset, b.config.MTU))
	}
	w.left--
	w.open++
	if w.left == 0 || w.holdsLastBack() {
		waiting.Pop()
	}
	b.offerFirst(p, q)
	return k
}

// fill implements client.
func (b *Bare) fill(p *peer, k *packet, out *wire.Packet) {
	h := wirefmt.RDM(out)
	h.Kind, h.Verb, h.Protocol, h.Operation = k.kind, k.verb, k.protocol, uint32(k.id)
	out.Opcode, h.Bytes = wire.RDMDirect, directBytes
	if k.kind == wirefmt.RDMPing {
		return
	}
	w := b.channel(p).workOf(k)
	w.FillRange(out, int(k.offset), int(k.bytes))
	if w.verb == wirefmt.RDMMessage {
		out.Opcode, h.Bytes = wire.RDMSend, 0
	}
	if isLast := k.offset+uint32(k.bytes) == w.Len; isLast && w.hasImmediate() && w.verb != wirefmt.RDMRead {
		out.Opcode = wire.RDMSend
		h.Bytes += immediateBytes
	}
}

// finish implements client.
func (b *Bare) finish(o outcome) {
	p, k := o.peer, o.packet
	if k == nil {
		b.failAll(p, o.status)
		return
	}
	w, isPing := b.channel(p).workOf(k), k.kind == wirefmt.RDMPing
	b.freePacket(k)
	if isPing && (w == nil || !w.awaitsBytes()) {
		return
	}
	heldBack := w.holdsLastBack()
	if !isPing {
		w.open--
	}
	if o.status != verbs.Success {
		w.fail(o.status)
	}
	b.endIfOver(p, w)
	if heldBack && w.open == 0 {
		b.enqueue(p, w)
	} else if o.status != verbs.Success {
		b.offerFirst(p, w.sendQueue())
	}
}

func (b *Bare) endIfOver(p *peer, w *work) {
	c := b.channel(p)
	switch {
	case !w.isOver():
		return
	case w.response:
		delete(c.responses, w.id)
		return
	case w.verb == wirefmt.RDMRead:
		c.reads--
	}
	delete(c.own, w.id)
	if !b.context.Memory.Holds(w.Vector) { // the program took its memory away too soon
		w.fail(verbs.LocalProtectionError)
	}
	b.report(w.Complete(b.now, opOf[w.verb], w.status, p.address))
}

// failAll ends all work with a peer that the device has given up. The peer learns of its reads when it pings.
func (b *Bare) failAll(p *peer, status verbs.Status) {
	for p.has(reposts) {
		b.freePacket(p.pop(reposts))
	}
	c := b.channel(p)
	for _, w := range c.own.oldestFirst() {
		w.open = 0
		w.fail(status)
		b.endIfOver(p, w)
	}
	clear(c.responses)
	clear(c.queues[:])
	clear(c.wakeAt[:])
	for q := range sendQueueCount {
		p.occupied.remove(q)
	}
	p.readmit()
}

func (b *Bare) nextPing() vtime.Time { return b.now.Add(max(b.config.GiveUp/2, MinTimer)) }

func (c *channel) countRead(firstPing vtime.Time) {
	if c.reads == 0 {
		c.pingAt = firstPing
	}
	c.reads++
}

// review implements client.
func (b *Bare) review(p *peer, _ bool) vtime.Time {
	if c := b.channel(p); c.reads > 0 {
		return c.pingAt
	}
	return never
}

// expire implements client. A read that waits for its bytes has no packet in flight, so only a ping can find that they will not come.
func (b *Bare) expire(p *peer) {
	c := b.channel(p)
	if c.reads == 0 || c.pingAt > b.now {
		return
	}
	c.pingAt = b.nextPing()
	if p.has(reposts) { // the last pings have yet to leave
		return
	}
	for _, w := range c.own.oldestFirst() {
		if w.awaitsBytes() && w.open == 0 {
			k := b.takePacket()
			k.kind, k.subject = wirefmt.RDMPing, subject{id: w.id, verb: w.verb, protocol: wirefmt.Bare}
			p.push(reposts, k)
		}
	}
}
