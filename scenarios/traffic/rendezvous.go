package traffic

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// The sizes of the control messages are assumed. An RTS has room for a tag, a request's ID, an address and a key.
const (
	rtsBytes = 48
	finBytes = 16
)

// mpiCarrier runs MPI's two protocols over RC. A message up to a size is eager: one send, through bounce buffers.
// A longer one is a rendezvous: a request to send (RTS), an RDMA read by the receiver, and a FIN.
//
// Every operation has the ID of the user's message that it serves. An RTS has that message's length as its immediate.
type mpiCarrier struct {
	endpoints[mpiEndpoint]
	flows       *Flows
	connections []*mpiConnection
	matched     matchRank
}

type mpiEndpoint struct {
	*script.RC
	counter  measure.Counter
	memory   verbs.Memory
	complete func(verbs.Completion)
}

// mpiConnection carries one flow, from near to far.
type mpiConnection struct {
	pair
	near, far script.QP
	sends     queues.Ring[mpiSend]          // those that have not completed, whose IDs are consecutive
	reads     queues.Ring[verbs.Completion] // what far will deliver when each of its reads ends
	probed    bool
}

type mpiSend struct {
	id        uint64
	bytes     int
	posted    vtime.Time
	region    verbs.Region // what its receiver reads; nil if it is eager
	succeeded bool
}

func (s *Spec) checkRendezvous(r *script.Run) error {
	switch {
	case s.Rendezvous == 0:
		return nil
	case s.Rendezvous < 0:
		return fmt.Errorf("rendezvous is %d, but must not be negative", s.Rendezvous)
	case s.Transport == RDM:
		return errors.New("rendezvous needs transport=rc: RDM has protocols of its own, and rdm_min_read sets the size from which its receiver reads")
	case s.Transport == UD:
		return errors.New("rendezvous needs transport=rc: UD has no RDMA read")
	case s.Transport != RC:
		return fmt.Errorf("rendezvous needs transport=rc: %s has no RDMA read", s.Transport)
	case r.Int("max_rd_atomic") == 0 || r.Int("max_dest_rd_atomic") == 0:
		return errors.New("rendezvous needs RDMA reads, so neither max_rd_atomic nor max_dest_rd_atomic can be 0")
	}
	return nil
}

func needsRendezvous(bytes, threshold int) bool { return threshold > 0 && bytes > threshold }

func (f *Flows) newMPICarrier() carrier {
	c := &mpiCarrier{flows: f}
	c.endpoints = endpoints[mpiEndpoint]{make([]*mpiEndpoint, len(f.spec.Hosts)), c.openEndpoint}
	f.run.OnKill(c.noteDeath)
	return c
}

func (c *mpiCarrier) openEndpoint(i hostIndex) *mpiEndpoint {
	f := c.flows
	host := f.spec.Hosts[i]
	e := &mpiEndpoint{memory: host.Memory(), complete: f.completeAt(i)}
	e.RC = host.OpenRC(func(config *rc.Config) { config.Receiver, config.SL, config.Bounce = f.spec.Receiver, f.spec.SL, true })
	e.counter = measure.Layer(&e.Endpoint)
	f.claim(i, &e.Endpoint)
	e.OnCompletion(func(done verbs.Completion) { c.handle(i, &done) })
	return e
}

func (e *mpiEndpoint) register(m verbs.Message) verbs.Region {
	if m.Data == nil {
		return e.memory.RegisterLen(m.Len, verbs.AllowRead)
	}
	return e.memory.Register(m.Data, verbs.AllowRead)
}

// report hands over the completion of one of the user's messages.
func (e *mpiEndpoint) report(done verbs.Completion) {
	e.counter.CountCompletion(&done)
	e.complete(done)
}

func (c *mpiCarrier) connect(id flowID, ends pair) {
	c.endpoints.connect(id, ends)
	conn := &mpiConnection{pair: ends}
	conn.near, conn.far = c.byHost[ends.from].Connect(c.byHost[ends.to].RC)
	setAt(&c.connections, id, conn)
}

// failed tears the connection down, as rcCarrier's does.
func (c *mpiCarrier) failed(id flowID) { c.connections[id].far.Close() }

func (c *mpiCarrier) send(id flowID, _ pair, m verbs.Message) bool {
	conn := c.connections[id]
	e := c.byHost[conn.from]
	s := mpiSend{id: m.ID, bytes: m.Len, posted: c.flows.run.Now()}
	if needsRendezvous(m.Len, c.flows.spec.Rendezvous) {
		e.Compute(c.flows.model.hardware[conn.from].Registration)
		s.region = e.register(m)
		m = newRTS(m.ID, s.region.Remote(0, m.Len))
		conn.near.Recv(verbs.Buffer{Len: finBytes}) // so that a FIN takes none of a slow receiver's buffers
	}
	conn.sends.Push(s)
	e.counter.CountPost()
	c.post(conn.near, m)
	return true
}

// post keeps the traffic from ending until the operation has.
func (c *mpiCarrier) post(q script.QP, m verbs.Message) {
	c.flows.inFlight++
	q.Send(m)
}

func newRTS(id uint64, source iov.Remote) verbs.Message {
	data := make([]byte, rtsBytes)
	binary.BigEndian.PutUint64(data, uint64(source.Addr))
	binary.BigEndian.PutUint32(data[8:], uint32(source.Key))
	return verbs.Message{ID: id, Data: data, Immediate: uint64(source.Len), HasImmediate: true}
}

// sourceOf returns the memory that an RTS offers.
func sourceOf(rts *verbs.Completion) iov.Remote {
	addr, key := binary.BigEndian.Uint64(rts.Data), binary.BigEndian.Uint32(rts.Data[8:])
	return iov.Remote{Addr: wire.VirtAddr(addr), Key: wire.RKey(key), Len: int(rts.Immediate)}
}

func (c *mpiCarrier) handle(at hostIndex, done *verbs.Completion) {
	if done.Op == verbs.Recv && done.Status != verbs.Success {
		return // a buffer for a FIN has been flushed
	}
	conn := c.connections[messageID(done.ID).flow()]
	if done.Op == verbs.Recv && (at == conn.from || done.HasImmediate) {
		c.flows.controlBytes += uint64(done.Len)
	}
	if at == conn.from {
		c.handleAtSender(conn, done)
	} else {
		c.handleAtReceiver(conn, done)
	}
	if done.Op != verbs.Recv {
		c.flows.land()
	}
}

func (c *mpiCarrier) handleAtSender(conn *mpiConnection, done *verbs.Completion) {
	if done.Status != verbs.Success {
		c.failSends(conn, done)
		return
	}
	if conn.sends.Len() == 0 || done.ID < conn.sends.At(0).id {
		return // the ACK of an RTS has come after its FIN
	}
	s := conn.sends.At(int(done.ID - conn.sends.At(0).id))
	if isFIN := done.Op == verbs.Recv; isFIN || s.region == nil {
		s.succeeded = true
	}
	for conn.sends.Len() > 0 && conn.sends.At(0).succeeded {
		c.endSend(conn, verbs.Success, done)
	}
}

// failSends ends all the sends of a connection that has broken, as a queue pair does: the oldest gets the cause, and the rest are flushed.
func (c *mpiCarrier) failSends(conn *mpiConnection, cause *verbs.Completion) {
	status := cause.Status
	for range conn.sends.Len() {
		if conn.sends.At(0).succeeded {
			c.endSend(conn, verbs.Success, cause)
			continue
		}
		c.endSend(conn, status, cause)
		if status != verbs.HostDown {
			status = verbs.Flushed
		}
	}
}

// endSend completes a connection's oldest send.
func (c *mpiCarrier) endSend(conn *mpiConnection, status verbs.Status, cause *verbs.Completion) {
	s := conn.sends.Pop()
	if s.region != nil {
		s.region.Deregister()
	}
	c.byHost[conn.from].report(verbs.Completion{Op: verbs.Send, Status: status, Peer: cause.Peer, ID: s.id, Len: s.bytes, Posted: s.posted, At: cause.At})
}

func (c *mpiCarrier) handleAtReceiver(conn *mpiConnection, done *verbs.Completion) {
	switch {
	case done.Status != verbs.Success:
		conn.reads = queues.Ring[verbs.Completion]{} // no later one can succeed
		c.probe(conn)
	case done.Op == verbs.Recv:
		c.match(conn, done)
	case done.Op == verbs.Read:
		c.post(conn.far, verbs.Message{ID: done.ID, Len: finBytes})
		message := conn.reads.Pop()
		message.At = done.At
		c.byHost[conn.to].report(message)
	}
}

// match delivers an eager message, or starts to read the message that an RTS announces.
func (c *mpiCarrier) match(conn *mpiConnection, arrived *verbs.Completion) {
	c.matched++
	arrived.RecvID = uint64(c.matched)
	if !arrived.HasImmediate {
		c.byHost[conn.to].report(*arrived)
		return
	}
	source := sourceOf(arrived)
	message := verbs.Completion{Op: verbs.Recv, Peer: arrived.Peer, ID: arrived.ID, RecvID: arrived.RecvID, Len: source.Len, Posted: arrived.Posted}
	into := verbs.Buffer{ID: arrived.ID, Len: source.Len}
	if c.flows.spec.Payload {
		message.Data = make([]byte, source.Len)
		into.Vector = iov.Of(message.Data)
	}
	conn.reads.Push(message)
	c.flows.inFlight++
	c.byHost[conn.to].Compute(c.flows.model.hardware[conn.to].Registration)
	conn.far.Read(into, source)
}

func (c *mpiCarrier) noteDeath(n script.Node) {
	hosts := c.flows.spec.Hosts
	for _, conn := range c.connections {
		if hosts[conn.from].Node() == n || hosts[conn.to].Node() == n {
			c.probe(conn)
		}
	}
}

// probe stands for a keepalive, on a connection of which one end has failed. A sender that waits for a FIN has
// nothing under way that could time out, so it would wait for ever. The probe fails, and that ends its sends.
func (c *mpiCarrier) probe(conn *mpiConnection) {
	if !conn.probed && conn.sends.Len() > 0 {
		conn.probed = true
		c.post(conn.near, verbs.Message{ID: conn.sends.At(0).id})
	}
}
