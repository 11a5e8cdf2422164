package network

import (
	"iter"
	"slices"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// queueing is what it takes, besides the lanes, to say what has waited at each port. It leaves out VL15.
type queueing struct {
	from    vtime.Time // of the first post
	offsets []queueOffset
}

// queueOffset turns a port's counters into its totals since the first post.
type queueOffset struct {
	stalled vtime.Duration
	marked  uint64  // before the first post
	waiting float64 // in traffic that was repeated and not played
}

// QueueTotals is what a port has counted since the first post. The difference of two gives the means between them.
type QueueTotals struct {
	Waiting float64 // depth integrated over time, in bytes × picoseconds
	Bytes   int64   // that have left the port, or were lost there
	Stalled vtime.Duration
	Marked  uint64
}

// admit counts bytes that start to wait. Their time of arrival is taken off the lane's waiting,
// and release adds their time of leaving, so no packet needs a timestamp.
func (l *lane) admit(bytes uint16, now vtime.Time) {
	l.depth += int32(bytes)
	if l.depth > l.maxDepth {
		l.maxDepth = l.depth
	}
	l.waiting -= byteTimes(int32(bytes), now)
}

func (l *lane) release(bytes uint16, now vtime.Time) {
	l.depth -= int32(bytes)
	l.waiting += byteTimes(int32(bytes), now)
}

// byteTimes is a float, since a deep queue would overflow an integer within seconds.
// The outer conversion forbids a fused multiply-add, which only some processors have.
func byteTimes(bytes int32, t vtime.Time) float64 { return float64(float64(bytes) * float64(t)) }

func (n *Network) queueOffset(id PortID) *queueOffset {
	if n.queueing.offsets == nil {
		n.queueing.offsets = make([]queueOffset, len(n.channels))
	}
	return &n.queueing.offsets[id]
}

// countUnsent adds a packet that has had its wait, but that the port does not count as sent.
func (n *Network) countUnsent(out PortID, id packetID) {
	n.channels[out].uncounted += int64(n.packets.transits[id].bytes)
}

// closeStallCount carries over the time that a port has been stalled, when its link is about to get another rate.
func (n *Network) closeStallCount(id PortID) {
	p := &n.ports[id]
	n.queueOffset(id).stalled += n.stalledAtThisRate(id)
	p.waited = n.xmitWait(id)
	n.channels[id].stalledFor -= n.stalledAtThisRate(id)
}

// RestartQueueTotals forgets what has waited so far. It is called at the first post.
func (n *Network) RestartQueueTotals() {
	now := n.engine.Now()
	n.queueing.from, n.lastEnd = now, now
	n.restartExposure()
	for id := range PortID(len(n.channels)) {
		totals, offset := n.QueueTotals(id), n.queueOffset(id)
		n.channels[id].uncounted -= totals.Bytes
		offset.stalled -= totals.Stalled
		offset.marked += totals.Marked
		for _, l := range n.lanesOf(id, wire.DataVLs) {
			l.maxDepth, l.waiting = l.depth, -byteTimes(l.depth, now)
		}
	}
}

// QueueTotals reads a port's totals.
func (n *Network) QueueTotals(id PortID) QueueTotals {
	const vcrcBytes = 2 // which the count of words leaves out
	sent, offset := n.sent(id), n.queueOffset(id)
	totals := QueueTotals{
		Bytes:   n.channels[id].uncounted + int64(4*sent.words+vcrcBytes*sent.packets),
		Waiting: offset.waiting,
		Stalled: offset.stalled + n.stalledAtThisRate(id),
		Marked:  n.Marked(id) - offset.marked,
	}
	for _, l := range n.lanesOf(id, wire.DataVLs) {
		totals.Waiting += max(0, l.waiting+byteTimes(l.depth, n.engine.Now()))
	}
	return totals
}

// QueueSpan returns the time that mean depths are taken over: from the first post, or from power-on if
// there has been none, to the last packet that is no SMP. While such a packet waits, that is now.
func (n *Network) QueueSpan() (from, until vtime.Time) {
	from, until = n.queueing.from, n.lastEnd
	holdsData := func(c channel) bool { return uint8(c.queued) != 0 }
	if n.InFlight() > 0 && (until == from || slices.ContainsFunc(n.channels, holdsData)) {
		until = n.engine.Now()
	}
	return from, until
}

// Queue reads one port's queue, with its mean depth up to now.
func (n *Network) Queue(id PortID) fabric.Queue {
	return n.queue(id, n.engine.Now().Sub(n.queueing.from))
}

// Queues yields the ports at which a packet has waited, in the order of the topology, with their means over QueueSpan.
func (n *Network) Queues() iter.Seq2[*topo.Port, fabric.Queue] {
	return func(yield func(*topo.Port, fabric.Queue) bool) {
		from, until := n.QueueSpan()
		for id := range n.ports {
			q := n.queue(PortID(id), until.Sub(from))
			if q.MeanDepth > 0 && !yield(n.ports[id].topo, q) {
				return
			}
		}
	}
}

func (n *Network) queue(id PortID, span vtime.Duration) fabric.Queue {
	totals := n.QueueTotals(id)
	q := fabric.Queue{Span: span, Stalled: totals.Stalled, Marked: totals.Marked, Role: fabric.Uncongested}
	for _, l := range n.lanesOf(id, wire.DataVLs) {
		q.Depth += int(l.depth)
		q.MaxDepth = max(q.MaxDepth, int(l.maxDepth))
	}
	if q.MaxDepth == 0 || totals.Waiting == 0 {
		return q
	}
	q.MeanDepth = totals.Waiting / float64(max(span, 1))
	q.MeanWait = vtime.Duration(totals.Waiting/float64(max(totals.Bytes+int64(q.Depth), 1)) + 0.5)
	q.Role = n.role(id, q, totals.Waiting)
	return q
}

// The bounds that tell the roles apart. They are our own, and nothing in the simulation depends on them.
const (
	// A port is held up if it was stalled for this share of the time for which it had its queue.
	heldUpShare = 0.1
	// The next switch holds it up if, for as long, at least this share of a buffer waited there.
	blockingShare = 0.125
	// A queue is long if the mean wait is that of so many full packets.
	longQueuePackets = 4
)

func (n *Network) role(id PortID, q fabric.Queue, waiting float64) fabric.Role {
	queuedFor := waiting / float64(q.MaxDepth)
	heldUp := float64(q.Stalled) >= heldUpShare*queuedFor
	buffer := float64(n.bufferBlocks(id)) * blockBytes
	longWait := q.MeanWait >= n.channels[id].byteTime.Of(longQueuePackets*wire.MaxMTU)
	switch {
	case heldUp && n.waitingAtPeer(id) >= blockingShare*buffer*float64(q.Stalled):
		return fabric.Victim
	case heldUp, longWait, float64(q.MaxDepth) >= buffer, q.Marked > 0:
		return fabric.Root
	}
	return fabric.Uncongested
}

// waitingAtPeer sums the waiting in the switch that a port sends to.
func (n *Network) waitingAtPeer(id PortID) (waiting float64) {
	c := &n.channels[id]
	if c.peer == noPort || !c.toSwitch {
		return 0
	}
	for p := range n.ports[c.peer].topo.Node.Cabled() {
		if out := n.ID(p); out != c.peer {
			waiting += n.QueueTotals(out).Waiting
		}
	}
	return waiting
}
