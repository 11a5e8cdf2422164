package device

import (
	"encoding/binary"
	"syscall"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/ud"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// grhBytes is the room at the start of each receive buffer, which a datagram's global route header takes if it has one.
const grhBytes = 40

// datagrams is the transport of a UD queue pair.
type datagrams struct {
	owner    *queuePair
	endpoint *hca.UD
	buffers  *hca.SRQ
	current  qpState
}

func openUD(q *queuePair) (*datagrams, error) {
	s := q.session
	config := ud.Config{MTU: s.fabric.MTU(), PKey: s.fabric.RCSettings(s.host.Port).PKey, Receiver: verbs.Receiver{ByHand: true}}
	t := &datagrams{owner: q, buffers: s.host.Adapter.NewSRQ()}
	endpoint, err := s.host.Adapter.OpenUD(config, t.complete)
	if err != nil {
		return nil, err
	}
	if q.shared != nil {
		t.buffers = q.shared.buffers
	}
	t.endpoint = endpoint
	endpoint.ServeProgram(q.domain.memory)
	endpoint.UseMailbox(t.take)
	return t, nil
}

func (t *datagrams) address() wire.Address { return t.endpoint.Address() }

func (t *datagrams) state() qpState { return t.current }

func (t *datagrams) step(to qpState, a *attributes) error {
	t.current = to
	if to == stateReset || to == stateError {
		t.endpoint.Flush()
		t.flushReceives()
	} else {
		t.endpoint.Join(t.owner.session.partition(a))
	}
	return nil
}

func (t *datagrams) flushReceives() {
	for t.owner.shared == nil && t.buffers.Len() > 0 {
		buffer, _ := t.buffers.Take()
		if t.current == stateError {
			t.owner.complete(verbs.Completion{Op: verbs.Recv, Status: verbs.Flushed, RecvID: buffer.ID})
		}
	}
}

// complete stops the sends at their first error, and the whole queue pair at a receive's.
func (t *datagrams) complete(c verbs.Completion) {
	t.owner.complete(c)
	switch {
	case c.Status == verbs.Success || c.Status == verbs.Flushed || t.current == stateReset || t.current == stateError:
	case c.Op == verbs.Send:
		t.current = stateSQE
		t.endpoint.Flush()
	default:
		t.owner.fail()
	}
}

func (t *datagrams) check(w *send) syscall.Errno {
	if w.op != verbs.Send {
		return syscall.EINVAL
	}
	return t.owner.checkDatagram(w)
}

func (q *queuePair) checkDatagram(w *send) syscall.Errno {
	isUnsignalled := !q.signalsAll && w.Flags&signalled == 0
	if w.ah == nil || w.destination().QPN <= wire.QP1 || isUnsignalled && q.session.host.Kind == EFA {
		return syscall.EINVAL
	}
	return 0
}

func (t *datagrams) send(w *send) {
	const useOwnQKey = 1 << 31
	if t.current != stateRTS {
		t.owner.complete(verbs.Completion{Op: verbs.Send, Status: verbs.Flushed, ID: w.message.ID})
		return
	}
	operands := w.message.Extend()
	operands.QKey, operands.HasQKey, operands.Global = wire.QKey(w.RemoteQKey), true, w.ah.isGlobal
	if operands.QKey&useOwnQKey != 0 {
		operands.QKey = wire.QKey(t.owner.attributes.QKey)
	}
	t.endpoint.Post(w.destination(), w.ah.sl, w.message)
}

func (t *datagrams) recv(buffer workq.Posted) {
	t.buffers.Post(buffer)
	if t.current == stateError {
		t.flushReceives()
	}
}

// take is the endpoint's hca.Mailbox. A simulated endpoint's datagrams have no Q_Key, and pass.
func (t *datagrams) take(p *wire.Packet) (buffer workq.Posted, offset int, taken bool) {
	var sent wire.Operands
	if p.Operands != nil {
		sent = *p.Operands
	}
	q := t.owner
	if t.current < stateRTR || t.current == stateError || sent.HasQKey && sent.QKey != wire.QKey(q.attributes.QKey) {
		return buffer, 0, false
	}
	buffer, taken = t.buffers.Take()
	if !taken {
		return buffer, 0, false
	}
	w := q.receiveQueue().open[buffer.ID]
	w.sl, w.hasGRH = p.SL, sent.Global
	q.receiveQueue().open[buffer.ID] = w
	if w.hasGRH && q.domain.memory.Holds(buffer.Vector) {
		buffer.Vector.Scatter(0, t.routeHeader(p))
	}
	return buffer, grhBytes, true
}

func (t *datagrams) routeHeader(p *wire.Packet) []byte {
	const version, nextIsBTH, bthAndDETHAndICRC = 6 << 28, 0x1b, 24
	s, be := t.owner.session, binary.BigEndian
	own := s.host.Adapter.GID()
	header := be.AppendUint16(be.AppendUint32(nil, version), bthAndDETHAndICRC+(p.Len+3)&^3)
	header = append(header, nextIsBTH, 0)
	header = be.AppendUint64(be.AppendUint64(header, own.Prefix), uint64(s.guidOf(p.SLID)))
	return be.AppendUint64(be.AppendUint64(header, own.Prefix), uint64(own.GUID))
}

func (t *datagrams) describe(wc *workCompletion, c *verbs.Completion, w work) {
	wc.Bytes += grhBytes
	wc.SL = uint64(w.sl)
	if w.hasGRH {
		wc.Flags |= withGRH
	}
	if s := t.owner.session; s.host.Kind == EFA {
		s.nameSender(wc, c.Peer.LID)
	}
}

func (t *datagrams) destroy() {
	t.current = stateReset
	t.endpoint.Destroy()
}
