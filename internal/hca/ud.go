package hca

import (
	"errors"
	"fmt"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/internal/observe/seam"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/congestion"
	"github.com/ibsim/ibsim/nodes/ud"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// UD is an unreliable datagram endpoint. A send ends when the port takes its packet.
type UD struct {
	endpoint
	slot    qpSlot
	config  ud.Config
	sends   queues.Ring[datagram]
	nextPSN wire.PSN
	flows   map[wire.Address]*workq.Governor // by peer; nil without a congestion control
	mailbox Mailbox                          // nil unless a real program posts the receives
}

// Mailbox gives a datagram a buffer, and the place in that for its bytes; or it refuses the datagram.
type Mailbox func(*wire.Packet) (buffer workq.Posted, offset int, taken bool)

type datagram struct {
	workq.Posted
	to wire.Address
}

// OpenUD returns an endpoint on a host that hands its completions to complete.
func (a *Adapter) OpenUD(config ud.Config, complete func(verbs.Completion)) (*UD, error) {
	if err := errors.Join(wirefmt.CheckMTU(config.MTU), wirefmt.CheckSL(config.SL), workq.CheckReceiver(config.Receiver), a.checkMember(config.PKey)); err != nil {
		return nil, err
	}
	if a.subnet.copies == nil {
		a.subnet.followCopies()
	}
	u := &UD{config: config}
	u.open(a, config.Receiver, config.MTU, complete, u.deliverCompletions)
	u.govern(congestion.UD, config.SL)
	u.slot = a.addQP(u, config.SL, config.PKey)
	u.context.Seam.Address = u.Address
	a.addResource(u)
	return u, nil
}

// Address returns where peers send to.
func (u *UD) Address() wire.Address { return u.slot.address() }

// Send posts a message of at most one MTU.
func (u *UD) Send(to wire.Address, m verbs.Message) error {
	posted, err := workq.Post(u.engine.Now(), m)
	err = errors.Join(err, checkAddress(to))
	if err != nil {
		return err
	}
	if int(posted.Len) > u.config.MTU {
		return fmt.Errorf("a UD message must fit one packet, but has %d bytes at mtu %d", posted.Len, u.config.MTU)
	}
	u.Post(to, u.config.SL, posted)
	return nil
}

// Post is Send for a real program, whose mistakes show in the completion. Datagrams that wait together share one SL.
func (u *UD) Post(to wire.Address, sl wire.SL, posted workq.Posted) {
	if !u.slot.scheduled {
		u.config.SL, u.slot.sl, u.sl = sl, sl, sl
	}
	u.context.Accept(&posted, verbs.Send, to)
	u.countPost()
	u.sends.Push(datagram{posted, to})
	if u.dead {
		u.failSends(verbs.HostDown)
	}
	u.slot.schedule(u.packetDue())
}

// Pending counts the datagrams that have yet to leave, or to reach the program.
func (u *UD) Pending() (count int) {
	for i := range u.context.Completions.Len() {
		if u.context.Completions.At(i).Op == verbs.Recv {
			count++
		}
	}
	return count + u.sends.Len()
}

// IsDead reports whether the endpoint has ended with its host.
func (u *UD) IsDead() bool { return u.dead }

// UseMailbox has the endpoint look for buffers only there.
func (u *UD) UseMailbox(m Mailbox) { u.mailbox = m }

// Join moves the endpoint to a partition.
func (u *UD) Join(partition wire.PKey) { u.slot.partition = partition }

// Flush fails the sends that have not left.
func (u *UD) Flush() { u.failSends(verbs.Flushed) }

// Destroy is Flush for good. From then on, datagrams for the endpoint are dropped.
func (u *UD) Destroy() {
	u.Flush()
	u.slot.cutOff(u.lid())
}

func (u *UD) packetDue() vtime.Time {
	if u.sends.Len() == 0 {
		return vtime.Never
	}
	next := u.sends.At(0)
	if g := u.governor(next.to); g != nil {
		return max(next.Ready, g.Due())
	}
	return next.Ready
}

// governor returns nil unless a congestion control has seen a packet leave for that peer.
func (u *UD) governor(peer wire.Address) *workq.Governor {
	if u.flows == nil {
		return nil
	}
	return u.flows[wire.Address{LID: peer.LID, QPN: peer.QPN}]
}

func (u *UD) noteSent(p *wire.Packet) {
	peer := wire.Address{LID: p.DLID, QPN: p.DestQP}
	if u.flows == nil {
		u.flows = map[wire.Address]*workq.Governor{}
	}
	if u.flows[peer] == nil {
		u.flows[peer] = u.context.Congestion.Start()
	}
	u.flows[peer].Sent(u.engine.Now(), p.Bytes())
}

func (u *UD) takeCNP(p *wire.Packet) {
	if g := u.governor(p.Source()); g != nil {
		g.Marked(u.engine.Now())
		u.slot.schedule(u.packetDue())
	}
}

func checkAddress(to wire.Address) error {
	if !to.LID.IsUnicast() || to.QPN < firstQPN {
		return fmt.Errorf("%v is no address of a data endpoint", to)
	}
	return nil
}

func (u *UD) pull(p *wire.Packet) (filled bool, next vtime.Time) {
	if due := u.packetDue(); due > u.engine.Now() {
		return false, due
	}
	send := u.sends.Pop()
	if status := u.localError(&send.Posted, u.config.MTU-int(send.Len)); status != verbs.Success {
		u.context.Completions.Push(send.Complete(u.engine.Now(), verbs.Send, status, send.to))
		u.markIfCompleted()
		return false, u.packetDue()
	}
	send.Fill(p, 0, u.config.MTU)
	p.DLID, p.DestQP, p.SL, p.Opcode, p.PSN = send.to.LID, send.to.QPN, u.config.SL, wire.UDSend, u.nextPSN
	wirefmt.PrivateOf(p).MayReorder = u.context.Reorders
	if u.context.Seam.Wants(seam.DatagramSent) {
		u.announceDatagram(&send, p.PSN)
	}
	if u.context.Congestion != nil {
		u.noteSent(p)
	}
	u.nextPSN = u.nextPSN.Add(1)
	u.context.Stats.DataPackets++
	u.context.Completions.Push(send.Complete(u.engine.Now(), verbs.Send, verbs.Success, send.to))
	u.markIfCompleted()
	return true, u.packetDue()
}

// localError finds what is wrong with a real program's work, which has so many bytes to spare.
func (u *UD) localError(work *workq.Posted, spare int) verbs.Status {
	switch {
	case spare < 0:
		return verbs.LocalLengthError
	case u.mailbox != nil && !u.context.Memory.Holds(work.Vector):
		return verbs.LocalProtectionError
	}
	return verbs.Success
}

// take puts a datagram in a buffer, if there is one.
func (u *UD) take(p *wire.Packet) (c verbs.Completion, taken bool) {
	var whole workq.Assembly
	now := u.engine.Now()
	if u.mailbox == nil {
		whole.Add(p)
		return whole.Complete(now, verbs.Recv, verbs.Success, p.Source()), u.context.Buffers.Take(now)
	}
	buffer, offset, taken := u.mailbox(p)
	if !taken {
		return c, false
	}
	status := u.localError(&buffer, int(buffer.Len)-offset-int(p.Len))
	if status == verbs.Success {
		buffer.Vector.Scatter(offset, p.Payload)
	}
	whole.Into(nil)
	whole.Add(p)
	c = whole.Complete(now, verbs.Recv, status, p.Source())
	c.RecvID = buffer.ID
	return c, true
}

func (u *UD) receive(p *wire.Packet) fabric.Cause {
	now := u.engine.Now()
	if !u.slot.admits(p) {
		return fabric.BadPKey
	}
	if p.Opcode == wire.CNP {
		u.takeCNP(p)
		return 0
	}
	if p.FECN() {
		u.slot.sendCNP(p)
	}
	if p.Opcode != wire.UDSend {
		return fabric.NoReceiver
	}
	c, taken := u.take(p)
	if !taken {
		return fabric.NoReceiver
	}
	if u.context.Seam.Wants(seam.DatagramReceived) {
		u.context.Seam.Announce(seam.Event{What: seam.DatagramReceived, Work: c, PSN: p.PSN})
	}
	u.context.Completions.Push(c)
	u.context.ReleaseBuffer(now)
	isNew := u.adapter.subnet.copies.Deliver(idOfDatagram(p))
	if isNew {
		u.context.Received += uint64(p.Len)
	}
	u.repeats.Push(!isNew)
	u.markIfCompleted()
	return 0
}

func (u *UD) waiting() []string {
	if u.sends.Len() == 0 {
		return nil
	}
	oldest, cause := u.sends.At(0), "its port"
	if due := u.packetDue(); due > u.engine.Now() {
		cause = fmt.Sprint("its time to leave, ", due)
	}
	return u.adapter.withPortName([]string{fmt.Sprintf("UD send %d (the first of %d) to %v waits for %s", oldest.ID, u.sends.Len(), oldest.to, cause)})
}

type datagramID struct {
	from   wire.Address
	psn    wire.PSN
	posted vtime.Time
}

func idOfDatagram(p *wire.Packet) datagramID { return datagramID{p.Source(), p.PSN, p.Part.Posted} }

// followCopies lets the totals count a datagram once, though a program gets each copy that a fault makes.
func (s *Subnet) followCopies() {
	s.copies = measure.Copies[datagramID]{}
	s.network.Observe(fabric.Duplicated|fabric.Dropped, func(e fabric.Event) {
		switch id := idOfDatagram(e.Packet); {
		case e.Packet.Opcode != wire.UDSend || e.Packet.IsMAD():
		case e.What == fabric.Duplicated:
			s.copies.Add(id)
		default:
			s.copies.Drop(id)
		}
	})
}
