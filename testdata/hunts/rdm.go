// Three endpoints, with settings drawn from the seed, send, write and read among each other, while they restart and
// remove each other's addresses. RDM's oracle judges each end by itself. This file checks what needs both ends: the bytes,
// and that all which succeeded arrives.
package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

const (
	mtu         = 256
	mostBytes   = 12 * mtu
	bulkBytes   = 600 * mtu // a whole clean run of sprayed packets fits behind a lost one
	manyBuffers = 4096
	tags        = 4
	us, ms      = vtime.Microsecond, vtime.Millisecond
)

type trial struct {
	*script.Run
	nodes      []*node
	firstPSN   wire.PSN
	operations []*operation // by ID
	buffers    [][]byte     // of the receives, by RecvID from 1
	unfinished int
}

type node struct {
	*script.RDM
	host     *script.Host
	config   rdm.Config
	life     *life
	former   *life // before its last restart
	dead     bool
	waiting  []*operation // behind an EAGAIN
	removed  []wire.Address
	openings int
}

// life is an endpoint from one restart to the next.
type life struct {
	address wire.Address
	ended   bool
	shunned []*life // it has removed their addresses at some time
}

type operation struct {
	id         uint64
	op         verbs.Op
	source     *life // nil until it is posted
	target     *life
	options    rdm.Options
	data, sink []byte // the bytes, and where a read or a write puts them
	at         iov.Remotes
	inPieces   bool // its local vector has two segments
	badKey     bool
	immediate  bool
	succeeded  bool
	arrived    bool
}

func main() {
	script.Main(script.Scenario{
		About:      "RDM's protocols, matching and restarts against its oracle",
		Build:      unevenFabric,
		Params:     []script.Param{script.Int("operations", 10, 1, 1000, "in each of two rounds")},
		Defaults:   map[string]string{"lmc": "2", "dcqcn_kmin": "256", "dcqcn_kmax": "2048", "delay_target": "512"},
		Resends:    map[string]rdm.ResendPolicy{"eager": eagerPolicy{}},
		Withstands: []string{"all"},
		Play:       func(r *script.Run) { (&trial{Run: r}).play() },
	})
}

// unevenFabric has a short and a long path from H0 to the others, so that packets overtake each other.
// H2's link is slow, so that queues build up, and a congestion control has something to do.
func unevenFabric() (*topo.Topology, error) {
	t := new(topo.Topology)
	var errs []error
	add := func(kind wire.NodeType, id string, ports int) []topo.Port {
		node, err := t.Add(kind, id, ports)
		errs = append(errs, err)
		return node.Ports
	}
	cable := func(a, b *topo.Port, speed wire.Speed) {
		errs = append(errs, topo.Connect(a, b, wire.Rate{Width: 4, Speed: speed}))
	}
	left, right := add(wire.Switch, "left", 3), add(wire.Switch, "right", 4)
	cable(&left[1], &right[1], wire.EDR)
	cable(&left[2], &right[2], wire.EDR)
	left[2].SetDelay(us)
	cable(&add(wire.CA, "H0", 1)[1], &left[3], wire.EDR)
	cable(&add(wire.CA, "H1", 1)[1], &right[3], wire.EDR)
	cable(&add(wire.CA, "H2", 1)[1], &right[4], wire.QDR)
	return t, errors.Join(errs...)
}

// eagerPolicy resends at the first sign of a loss. With rdm_resend=eager the hunt covers a scenario's own policy.
type eagerPolicy struct{}

func (p eagerPolicy) Start(rdm.Device, *sim.Stream) (func() rdm.Resender, error) {
	return func() rdm.Resender { return p }, nil
}

func (eagerPolicy) Answered(_ rdm.Answer, overtaken []rdm.Transmission) {
	for i := range overtaken {
		overtaken[i].Lost = true
	}
}

func (eagerPolicy) Timeout(expiries int) vtime.Duration { return 100 * us << min(expiries, 16) }

func (eagerPolicy) Expired(_ vtime.Time, unanswered []rdm.Transmission) {
	unanswered[0].Lost = unanswered[0].Attempt%2 == 1
}

func (t *trial) play() {
	t.AwaitSubnetUp()
	t.firstPSN = script.Choose(t.Draws("all"), "first PSN", 0, wire.MaxPSN-9)
	hosts := t.Hosts()
	for _, h := range []*script.Host{hosts[0], hosts[len(hosts)/2], hosts[len(hosts)-1]} {
		n := &node{host: h}
		t.nodes = append(t.nodes, n)
		t.open(n)
		t.OnKill(func(killed script.Node) {
			if killed == h.Node() {
				n.dead, n.life.ended = true, true
			}
		})
	}
	t.round("step")
	t.Draws("between the rounds").Idle()
	for _, n := range t.nodes {
		if n.dead {
			t.WaitUntil(n.host.String()+" to be back", func() bool { return n.host.State() == wire.Active })
			t.open(n)
		}
	}
	t.round("later step")
	t.Sleep(script.Choose(t.Draws("the end"), "wait for stragglers", 0, 3*vtime.Second))
}

func (t *trial) open(n *node) {
	n.openings++
	d := t.Draws(n.host.String())
	if n.openings > 1 {
		d = t.Draws(fmt.Sprint(n.host, " reopened"))
	}
	n.dead, n.removed = false, nil
	n.RDM = n.host.OpenRDM(func(c *rdm.Config) {
		c.MTU, c.FirstPSN, c.FirstMessage = mtu, t.firstPSN, -uint32(t.firstPSN&3)
		drawDevice(d, c)
		drawProvider(d, c)
		drawReceiver(d, c)
		c.OnRNR = t.followRNRs()
		n.config = *c
	})
	n.beginLife()
	n.OnCompletion(func(c verbs.Completion) { t.complete(n, c) })
	n.OnReady(func(wire.Address) { t.postWaiting(n) })
	t.postWaiting(n)
	if n.config.ManualProgress {
		t.Go("the progress of "+n.host.String(), func() { t.drive(n, n.RDM) })
	}
}

// followRNRs holds an endpoint's reports of its RNR path against each other.
func (t *trial) followRNRs() func(rdm.RNREvent) {
	queued, hasBackedOff := 0, map[wire.Address]bool{}
	return func(e rdm.RNREvent) {
		switch e.Step {
		case rdm.Queued:
			queued++
		case rdm.BackedOff:
			hasBackedOff[e.Peer] = true
		case rdm.Resent:
			queued--
			t.Check("a resend after RNR follows the reports of its causes", queued >= 0 && (e.Backoff == 0 || hasBackedOff[e.Peer]), "to %v", e.Peer)
		}
	}
}

// drive makes an endpoint's progress passes, ever more rarely while no operation starts or ends.
func (t *trial) drive(n *node, e *script.RDM) {
	for pause, unfinished := us, 0; n.RDM == e && !n.dead; pause = min(2*pause, 200*ms) {
		if unfinished != t.unfinished {
			pause, unfinished = us, t.unfinished
		}
		t.Sleep(pause)
		for range 1 + min(pause/ms, 50) { // after a long sleep it catches up, or else a backlog would take minutes
			e.Progress()
		}
	}
}

func drawDevice(d script.Draws, c *rdm.Config) {
	c.Window = script.Choose(d, "rdm_window", 64, 2, 8, 1024, 1024)
	c.Spray = d.OneIn("rdm_spray", 3)
	c.SL = script.Choose[wire.SL](d, "SL", 0, 0, 1)
	c.RDMA, c.RDMAWrite = !d.OneIn("no rdm_rdma", 4), !d.OneIn("no rdm_rdma_write", 4)
	c.GiveUp = script.Choose(d, "rdm_give_up", c.GiveUp, c.GiveUp, c.GiveUp, 32*ms, 5*ms)
	c.FirstTimeout = script.Choose(d, "first timeout", c.FirstTimeout, c.FirstTimeout, 16*us)
	c.MinTimeout = script.Choose(d, "least timeout", c.MinTimeout, c.MinTimeout, us)
	c.RNRRetry = script.Choose(d, "rdm_rnr_retry", 3, 0, 0, 1)
	// Without a back-off, only a long pause keeps a receiver that stalls for seconds cheap.
	switch script.Choose(d, "after RNR", "back-off", "back-off", "back-off", "back-off", "back-off", "back-off", "immediate resend", "retry for ever") {
	case "immediate resend":
		c.ImmediateResend, c.RNRRetry, c.RNRDelay = true, 1, 20*ms
	case "retry for ever":
		c.RNRRetry, c.RNRDelay = rdm.RetryForEver, 20*ms
	}
}

func drawProvider(d script.Draws, c *rdm.Config) {
	c.MaxMedium, c.MinReadSend, c.MinReadWrite, c.RemoteSegments = 4*mtu, 8*mtu, 6*mtu, 2
	c.ReadSegment = script.Choose(d, "rdm_read_segment", c.ReadSegment, 3*mtu)
	c.Credits = script.Choose(d, "rdm_credits", 32, 1, 3, 1024)
	c.TxSize = script.Choose(d, "rdm_tx_size", 4096, 4096, 3, 6)
	c.HandshakeWaits = script.Choose(d, "rdm_handshake_waits", 16, 1, 2)
	c.DeliveryComplete = d.OneIn("rdm_delivery_complete", 8)
	c.ResourceManagement = !d.OneIn("no rdm_resource_management", 5)
	c.FirstBackoff = script.Choose(d, "first back-off", 0, 0, 5*us, 3*ms)
	c.MaxBackoff = script.Choose(d, "longest back-off", c.MaxBackoff, c.MaxBackoff, 100*ms)
}

func drawReceiver(d script.Draws, c *rdm.Config) {
	c.PostedReceives = !d.OneIn("no posted receives", 6)
	c.RxSize = script.Choose(d, "rdm_rx_size", c.RxSize, c.RxSize, c.RxSize, 2)
	c.ReorderWindow = script.Choose(d, "rdm_reorder_window", 16, 1, 2, 3)
	c.PollEvery = script.Choose(d, "rdm_poll", 0, 0, 0, 3*us, 50*us)
	c.ManualProgress = c.PollEvery == 0 && d.OneIn("manual progress", 12)
	c.ReadsPerPass = script.Choose(d, "completions read in a pass", 50, 1, 2)
	c.RefillThreshold = script.Choose(d, "rdm_refill", 8, 1, 3)
	c.Buffers = script.Choose(d, "recv_buffers", 0, 0, 1, 4, manyBuffers)
	if c.Buffers > 0 {
		c.Gap = d.Duration("recv_gap", 20*us)
		c.CopyUnexpected = !d.OneIn("no rdm_copy_unexpected", 3)
	}
	if c.Buffers == manyBuffers { // messages that are out of order could deadlock a small pool
		c.CopyOutOfOrder = !d.OneIn("no rdm_copy_out_of_order", 2)
	}
}

func (n *node) beginLife() { n.former, n.life = n.life, &life{address: n.Address()} }

func (t *trial) round(name string) {
	for d := range t.Steps(name, t.Int("operations")) {
		from := script.Choose(d, "from", 0, 0, 1, 2)
		n, peer := t.nodes[from], t.nodes[(from+script.Choose(d, "hosts ahead", 1, 1, 2))%3]
		t.start(d, n, peer)
		if d.OneIn("receive", 2) {
			t.postReceive(peer, drawMatch(d, n), script.Choose(d, "room", mostBytes, mostBytes, mtu, 0))
		}
		t.Sleep(script.Choose(d, "then sleep", 0, 0, 0, 0, us, 3*us, 10*us, 200*us))
		if d.OneIn("upset", 12) {
			t.upset(d, n, peer)
		}
		if !slices.ContainsFunc(t.nodes, (*node).pingsOften) || t.unfinished == 0 {
			d.Idle()
		}
	}
	t.Sleep(script.Choose(t.Draws("after each "+name), "sleep", 0, 20*us, 10*ms)) // long messages wait for their receives, and ping
	t.settle()
}

// pingsOften reports whether an operation that waits through a long idle spell would make the run slow.
func (n *node) pingsOften() bool { return n.config.GiveUp < vtime.Second }

// settle inserts what has been removed, has a receive posted for each message, and waits for all operations.
func (t *trial) settle() {
	for _, n := range t.nodes {
		n.insertRemoved()
	}
	for t.unfinished > 0 || slices.ContainsFunc(t.operations, (*operation).overdue) {
		t.WaitUntil("every operation to complete, and to arrive if it has succeeded", func() bool {
			return slices.ContainsFunc(t.nodes, (*node).hasUnexpected) || t.unfinished == 0 && !slices.ContainsFunc(t.operations, (*operation).overdue)
		})
		for _, n := range t.nodes {
			t.takeUnexpected(n)
		}
	}
}

func (n *node) hasUnexpected() bool { return n.State().Unexpected > 0 }

// takeUnexpected posts receives until no message waits for one.
func (t *trial) takeUnexpected(n *node) {
	for n.hasUnexpected() {
		before := n.State()
		t.postReceive(n, rdm.Match{}, mostBytes)
		t.postReceive(n, rdm.Match{Tagged: true, Ignore: tags - 1}, mostBytes)
		if n.State() == before {
			t.Stopf("%v has an unexpected message that no receive takes", n.host)
		}
	}
}

func (n *node) insertRemoved() {
	for ; len(n.removed) > 0; n.removed = n.removed[1:] {
		n.Insert(n.removed[0])
	}
}

// upset makes one of the calls that are rare in a program.
func (t *trial) upset(d script.Draws, n, peer *node) {
	if d.OneIn("at the target", 2) {
		n, peer = peer, n
	}
	switch call := script.Choose(d, "call", "remove", "remove and insert", "remove and insert", "restart", "insert", "progress", "send to strangers"); {
	case n.dead:
	case call == "restart":
		n.life.ended, n.removed = true, nil
		n.Restart()
		n.beginLife()
	case call == "insert":
		n.insertRemoved()
		t.Check("an index leads to its address", n.Lookup(n.Insert(peer.life.address)) == peer.life.address, "%v", peer.life.address)
	case call == "progress":
		n.Progress()
	case call == "send to strangers":
		t.sendToStrangers(n, peer, script.Choose(d, "strangers", 1, 10, 10, 70))
	case !slices.Contains(n.removed, peer.life.address):
		n.life.shunned, n.removed = append(n.life.shunned, peer.life), append(n.removed, peer.life.address)
		n.Insert(peer.life.address)
		n.Remove(peer.life.address)
		if call == "remove and insert" {
			n.insertRemoved()
		}
	}
}

// sendToStrangers sends to queue pairs that do not exist, so that many peers have timers at once.
func (t *trial) sendToStrangers(n, near *node, count int) {
	const firstUnused = 1000
	for i := range count {
		stranger := &life{address: wire.Address{LID: near.life.address.LID, QPN: wire.QPN(firstUnused + i)}}
		t.add(n, &operation{op: verbs.Send, target: stranger})
	}
}

// start posts an operation, or a burst of the same.
func (t *trial) start(d script.Draws, n, peer *node) {
	o := operation{op: script.Choose(d, "op", verbs.Send, verbs.Send, verbs.Send, verbs.Write, verbs.Read), target: peer.life}
	if peer.former != nil && d.OneIn("to its old address", 4) {
		o.target = peer.former
	}
	o.options.DeliveryComplete, o.inPieces = d.OneIn("delivery-complete", 4), d.OneIn("two segments", 4)
	o.immediate = o.op != verbs.Read && d.OneIn("immediate", 2)
	if o.op == verbs.Send && d.OneIn("tagged", 2) {
		o.options.Tagged, o.options.Tag = true, uint64(d.Int("tag", 0, tags-1))
	}
	size, count := drawSize(d, n, peer), 1
	o.badKey = o.op != verbs.Send && size > 0 && d.OneIn("bad key", 8)
	if size <= 4*mtu && d.OneIn("burst", 12) {
		count = script.Choose(d, "copies", 3, 6, 20, 40)
	}
	for range count {
		t.add(n, t.withBytes(o, size, peer))
	}
}

// drawSize favours the sizes at which the protocol changes.
func drawSize(d script.Draws, n, peer *node) int {
	if !n.hasFewBuffers() && !peer.hasFewBuffers() && d.OneIn("bulk", 40) {
		return bulkBytes
	}
	packets := script.Choose(d, "full packets", 0, 0, 0, 1, 1, 2, 4, 5, 6, 8, 11)
	return max(0, packets*mtu+script.Choose(d, "more bytes", 0, 1, -1, 100))
}

// hasFewBuffers reports whether each packet of a long message would meet RNR again and again.
func (n *node) hasFewBuffers() bool { return 0 < n.config.Buffers && n.config.Buffers < manyBuffers }

func (t *trial) withBytes(o operation, size int, peer *node) *operation {
	o.data = make([]byte, 0, size+8)
	for random := t.Random("bytes"); len(o.data) < size; {
		o.data = binary.LittleEndian.AppendUint64(o.data, random.Uint64())
	}
	o.data = o.data[:size]
	if o.op == verbs.Send {
		return &o
	}
	o.sink = make([]byte, size)
	memory, access := o.sink, verbs.AllowWrite
	if o.op == verbs.Read {
		memory, access = o.data, verbs.AllowRead
	}
	region := peer.host.Memory().Register(memory, access)
	o.at = iov.Remotes{region.Remote(0, size)}
	if o.inPieces {
		o.at = iov.Remotes{region.Remote(0, size/2), region.Remote(size/2, size-size/2)}
	}
	if o.badKey {
		o.at[len(o.at)-1].Key = 99_999
	}
	return &o
}

func (t *trial) add(n *node, o *operation) {
	o.id = uint64(len(t.operations))
	t.operations, n.waiting = append(t.operations, o), append(n.waiting, o)
	t.unfinished++
	t.postWaiting(n)
}

func drawMatch(d script.Draws, from *node) (m rdm.Match) {
	if d.OneIn("receive names its source", 2) {
		m.From = from.life.address
	}
	if d.OneIn("receive is tagged", 2) {
		m.Tagged, m.Tag, m.Ignore = true, uint64(d.Int("receive's tag", 0, tags-1)), uint64(d.Int("ignored bits", 0, tags-1))
	}
	return m
}

func inTwo(data []byte) iov.Locals { return iov.Of(data[:len(data)/3], data[len(data)/3:]) }

func (t *trial) postReceive(n *node, m rdm.Match, size int) {
	if n.config.PostedReceives {
		buffer := make([]byte, size)
		t.buffers = append(t.buffers, buffer)
		n.TryRecv(verbs.Buffer{ID: uint64(len(t.buffers)), Vector: inTwo(buffer)}, m)
	}
}

// postWaiting relies on OnReady alone, so a wake-up that is lost leaves the run stuck.
func (t *trial) postWaiting(n *node) {
	for ; len(n.waiting) > 0; n.waiting = n.waiting[1:] {
		o := n.waiting[0]
		if slices.Contains(n.removed, o.target.address) {
			t.unfinished--
			continue
		}
		o.source = n.life
		if !o.try(n.RDM) {
			o.source = nil
			return
		}
	}
}

func (o *operation) try(e *script.RDM) bool {
	to, message := o.target.address, verbs.Message{ID: o.id, Data: o.data}
	if o.immediate {
		message.HasImmediate, message.Immediate = true, o.id+1
	}
	if o.inPieces {
		message.Data, message.Vector = nil, inTwo(o.data)
	}
	switch o.op {
	case verbs.Send:
		return e.TrySend(to, message, o.options)
	case verbs.Write:
		return e.TryWrite(to, message, o.at, o.options)
	}
	return e.TryRead(to, verbs.Buffer{ID: o.id, Vector: inTwo(o.sink)}, o.at)
}

func (t *trial) complete(n *node, c verbs.Completion) {
	if c.Op.IsIncoming() {
		t.arrive(n, c)
		return
	}
	o := t.operations[c.ID]
	t.unfinished--
	o.succeeded = c.Status == verbs.Success
	if o.succeeded && o.op != verbs.Send && (o.op == verbs.Read || o.options.DeliveryComplete) {
		t.Check("a read, or a write that is delivery-complete, is in place", bytes.Equal(o.sink, o.data), "%v %d", c.Op, c.ID)
	}
}

func (t *trial) arrive(n *node, c verbs.Completion) {
	if c.Status != verbs.Success && c.Status != verbs.Truncated {
		return
	}
	o := t.operations[c.ID]
	t.Check("what arrives was sent, and comes once", !o.arrived && !o.badKey && c.Peer == o.source.address, "%v %d", c.Op, c.ID)
	o.arrived = true
	got := o.sink
	if c.Op == verbs.Recv {
		got = c.Data
		if n.config.PostedReceives {
			got = t.buffers[c.RecvID-1]
		}
	}
	kept := len(o.data) - c.Overflow
	t.Check("the bytes arrive as they were sent", len(got) >= kept && bytes.Equal(got[:kept], o.data[:kept]), "%v %d", c.Op, c.ID)
}

// overdue reports whether an operation has succeeded, and must still arrive.
func (o *operation) overdue() bool {
	if !o.succeeded || o.badKey || o.target.ended || slices.Contains(o.target.shunned, o.source) {
		return false
	}
	return !o.arrived && (o.op == verbs.Send || o.immediate) || o.op == verbs.Write && !bytes.Equal(o.sink, o.data)
}
