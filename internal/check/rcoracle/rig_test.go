package rcoracle_test

import (
	"strings"
	"testing"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/internal/check/rcoracle"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/internal/transport/rcqp"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

const mtu = 256

// rig is one queue pair under its oracle. A test plays the peer. It makes a wrong history by
// giving the queue pair other settings or packets than those that the oracle hears of.
type rig struct {
	t      *testing.T
	qp     rcqp.QP
	oracle *rcoracle.End
	host   workq.Context
	now    vtime.Time
	breach string
}

// newRig returns a queue pair in RTS. Both it and the oracle get the settings of agreed, and then it alone those of twisted.
func newRig(t *testing.T, agreed, twisted func(*rc.Config)) *rig {
	told := rcqp.DefaultConfig()
	told.MTU = mtu
	agreed(&told)
	actual := told
	twisted(&actual)

	r := &rig{t: t, host: workq.Context{Stats: new(workq.Stats), Memory: new(workq.Memory), Buffers: workq.NewBuffers(actual.Receiver)}}
	r.qp = rcqp.New(&actual, &r.host)
	node, err := new(topo.Topology).Add(wire.CA, "H0", 1)
	testkit.Must(t, err)
	panel := oracle.NewPanel(func() vtime.Time { return r.now }, func(rule oracle.Rule, detail string) { r.breach = string(rule) + ": " + detail })
	r.oracle = rcoracle.Watch(panel, &node.Ports[1], 2, &r.qp, &told, &r.host)

	peer := wire.Address{LID: 2, QPN: 2}
	r.oracle.Begin()
	testkit.Must(t, r.qp.ToInit(verbs.AllowAll))
	r.oracle.ToInit(verbs.AllowAll)
	r.oracle.Begin()
	testkit.Must(t, r.qp.ToRTR(actual.Receiving(peer, 0)))
	r.oracle.ToRTR(told.Receiving(peer, 0))
	r.oracle.Begin()
	testkit.Must(t, r.qp.ToRTS(actual.Sending()))
	r.oracle.ToRTS(told.Sending())
	return r
}

func unchanged(*rc.Config) {}

// spray lets packets come out of order. The queue pair waits for a gap as if W were actual.
func (r *rig) spray(told, actual vtime.Duration) {
	r.qp.AllowReordering(rcqp.NewReorderer(actual))
	r.oracle.AllowReordering(rcoracle.NewAdapter(func() vtime.Duration { return told }))
}

// post posts a send, or a read of memory that the test's peer does not check, and lets all leave that may.
func (r *rig) post(op verbs.Op, packets int) {
	work := workq.Posted{At: r.now, Len: uint32(packets * mtu)}
	remote := iov.Remote{Len: packets * mtu, Key: 1}
	r.oracle.Begin()
	if op == verbs.Send {
		testkit.Must(r.t, r.qp.Send(work))
	} else {
		testkit.Must(r.t, r.qp.PostRemote(op, work, remote))
	}
	r.oracle.Post(op, work, remote)
	r.pull()
}

func (r *rig) pull() {
	for r.qp.PacketDue() <= r.now {
		var p wire.Packet
		r.oracle.Begin()
		r.oracle.Pulled(ifSent(&p, r.qp.NextPacket(r.now, &p)))
	}
}

func ifSent(p *wire.Packet, sent bool) *wire.Packet {
	if !sent {
		return nil
	}
	return p
}

func (r *rig) deliver(p wire.Packet) { r.deliverAs(p, p) }

// deliverAs has the queue pair take a packet for another.
func (r *rig) deliverAs(p, takenFor wire.Packet) {
	var reply wire.Packet
	r.now = r.now.Add(vtime.Microsecond)
	r.oracle.Begin()
	r.oracle.Arrived(&p, ifSent(&reply, r.qp.HandlePacket(r.now, &takenFor, &reply)))
	r.pull()
}

// expire goes to the queue pair's deadline, if it has one.
func (r *rig) expire() {
	if r.qp.Deadline() == vtime.Never {
		return
	}
	r.now = r.qp.Deadline()
	r.oracle.Begin()
	r.qp.HandleTimeout(r.now)
	r.oracle.TimerFired()
	r.pull()
}

// wantBreach takes parts of the breach's text, or none if there must be no breach.
func (r *rig) wantBreach(parts ...string) {
	r.t.Helper()
	r.oracle.Review()
	if len(parts) == 0 && r.breach != "" {
		r.t.Errorf("false alarm: %s", r.breach)
	}
	for _, part := range parts {
		if !strings.Contains(r.breach, part) {
			r.t.Errorf("the breach lacks %q:\n%s", part, r.breach)
		}
	}
}

func answer(syndrome wire.Syndrome, psn wire.PSN) wire.Packet {
	return wire.Packet{Opcode: wire.RCAck, Syndrome: syndrome, PSN: psn}
}

func sendOnly(psn wire.PSN) wire.Packet {
	return wire.Packet{Opcode: wire.RCSendOnly, PSN: psn, AckReq: true}
}
