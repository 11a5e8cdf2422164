package traffic

import (
	"fmt"
	"slices"
	"sync"

	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/traffic/internal/collective"
	"github.com/ibsim/ibsim/scenarios/traffic/internal/opgraph"
	"github.com/ibsim/ibsim/sim/vtime"
)

// link carries letters from one rank to another, in order: over a connection of its own, or within a server over its interconnect.
//
// A long ring has more links than a cache holds, so the fields that each of its steps touches come first.
type link struct {
	buffer
	from, to *rank
	isLocal  bool
	unposted int32 // the latest letters, which the transport has not taken yet
	open     int32

	back *link // that of its credits, or the one whose credits it carries; else nil
	flow flowID
	ends pair
	sent sequence

	// letters is those on their way. It stands for the messages' headers, so the receiver reads only those that have arrived.
	letters queues.Ring[letter]
	taken   sequence
	lock    sync.Mutex // for those two, since the ranks may be on different threads
}

// linkKey tells apart the links of one sender.
type linkKey struct {
	peer    opgraph.Rank
	group   int32 // noGroup for plain sends
	channel int16 // or, for those, the adapter that they use
	isAside bool
}

// aside returns the key of a second link, for the credits of a collective or the data of a rendezvous.
// On the first, the protocol's short letters would wait behind long ones.
func (k linkKey) aside() linkKey {
	k.isAside = true
	return k
}

const noGroup = -1

func sendKey(peer opgraph.Rank, send *opgraph.Op) linkKey {
	return linkKey{peer: peer, group: noGroup, channel: int16(send.Adapter)}
}

type letterKind uint8

const (
	wholeMessage   letterKind = iota // a send's data, which has yet to be matched
	matchedMessage                   // the data of a rendezvous
	leadingPart                      // of a send that is too long for one message
	slice                            // a collective's data
	requestToSend
	clearToSend
	credit
)

// letter is a message, as far as its receiver needs to know it.
type letter struct {
	kind          letterKind
	hasArrived    bool
	send, receive opgraph.OpIndex
	ends          opgraph.OpIndex // the sender's op that ends when this is acknowledged, or noOp
	iteration     int
	bytes         int64
	wanted        vtime.Time

	// Of a slice.
	round int
	hop   vtime.Duration
	data  []byte

	// Of a credit.
	freed  int64
	serial callSerial
}

const noOp opgraph.OpIndex = -1

// isPayload is false for the letters of the protocol, which are not among the job's messages.
func (k letterKind) isPayload() bool { return k <= slice }

// sequence counts a link's letters. It wraps, far beyond the number that can be on their way out of order.
type sequence uint32

// sendID is a message's ID: its flow, whether it is payload, its round in a collective, and the low bits of its sequence number.
type sendID uint64

const (
	sequenceBits, roundBits = 20, 17
	payloadBit              = 1 << (sequenceBits + roundBits)
	flowShift               = sequenceBits + roundBits + 1
	maxLinks                = 1 << (64 - flowShift)
)

func (l *link) idOf(out *letter, number sequence) sendID {
	id := sendID(l.flow)<<flowShift | sendID(out.round%(1<<roundBits))<<sequenceBits | sendID(number%(1<<sequenceBits))
	if out.kind.isPayload() {
		id |= payloadBit
	}
	return id
}

func (id sendID) flow() flowID    { return flowID(id >> flowShift) }
func (id sendID) isPayload() bool { return id&payloadBit != 0 }
func (id sendID) round() int      { return int(id>>sequenceBits) % (1 << roundBits) }

// after returns how many letters the message comes after a given one.
func (id sendID) after(first sequence) int { return int((sequence(id) - first) % (1 << sequenceBits)) }

// send sends a letter. Unless ends is noOp, that op ends when the letter has been acknowledged.
func (l *link) send(out letter, ends opgraph.OpIndex) {
	r := l.from
	out.iteration, out.ends, out.wanted = r.iteration, ends, r.code.Now()
	if l.isLocal {
		l.sendLocally(out)
		return
	}
	for ; out.bytes > verbs.MaxMessageBytes; out.bytes -= verbs.MaxMessageBytes {
		l.enqueue(letter{kind: leadingPart, ends: noOp, iteration: out.iteration, bytes: verbs.MaxMessageBytes, wanted: out.wanted})
	}
	l.enqueue(out)
	l.post()
}

func (l *link) enqueue(out letter) {
	l.lock.Lock()
	l.letters.Push(out)
	l.lock.Unlock()
	l.unposted++
	l.from.openSends++
}

func (l *link) sendLocally(out letter) {
	arrival := l.crossLocally(out.bytes, out.wanted)
	if out.ends != noOp {
		l.from.plan(arrival, errand{op: out.ends})
	}
	l.letters.Push(out)
	l.to.plan(arrival, errand{link: l})
}

// crossLocally returns when some bytes that are ready at a time will have crossed the server's interconnect.
// Messages take turns at the sender, and at the receiver.
func (l *link) crossLocally(bytes int64, ready vtime.Time) vtime.Time {
	from, to := l.from, l.to
	takes := from.hardware.Interconnect.Time(int(bytes))
	now := from.code.Now()
	from.egressFree, to.ingressFree = max(from.egressFree, now).Add(takes), max(to.ingressFree, now).Add(takes)
	return max(ready.Add(takes), from.egressFree, to.ingressFree).Add(from.hardware.PCIeLatency)
}

// reachAdapter returns when some bytes will have crossed the interconnect to another rank's adapter.
func (r *rank) reachAdapter(bytes int64) vtime.Time {
	r.egressFree = max(r.egressFree, r.code.Now()).Add(r.hardware.Interconnect.Time(int(bytes)))
	return r.egressFree.Add(r.hardware.PCIeLatency)
}

// post hands letters to the transport, until the window is full or one is refused.
func (l *link) post() {
	r, j := l.from, l.from.job
	for l.unposted > 0 && l.open < DefaultWindow && !r.isStopped {
		l.lock.Lock()
		out := *l.letters.At(int(l.sent - l.taken))
		l.lock.Unlock()
		id := l.idOf(&out, l.sent)
		m := verbs.Message{Len: int(out.bytes), Data: out.data, ID: uint64(id)}
		booked := r.egressFree
		if out.kind.isPayload() && !r.drives(l.ends.from) {
			m.NotBefore = r.reachAdapter(out.bytes)
		}
		if !j.carrier.send(l.flow, l.ends, m) {
			r.egressFree = booked
			return
		}
		l.sent++
		l.unposted--
		l.open++
		if out.ends != noOp {
			r.onAck[id] = out.ends
		}
		if out.kind.isPayload() {
			r.posted++
			j.ports[l.ends.from].countPost(m.Len)
		}
	}
}

func (r *rank) drives(host hostIndex) bool {
	return slices.ContainsFunc(r.adapters, func(a collective.Adapter) bool { return hostIndex(a.ID) == host })
}

// resume goes on once the transport has room again.
func (l *link) resume() {
	l.post()
	if !l.from.isStopped {
		l.wake(&l.writer)
	}
}

func (j *Job) completeAt(host hostIndex) func(verbs.Completion) {
	c := new(verbs.Completion) // one for all, or each would be allocated
	return func(completion verbs.Completion) {
		*c = completion
		id := sendID(c.ID)
		if id.isPayload() {
			j.ports[host].countCompletion(c)
		}
		switch {
		case c.Op != verbs.Recv:
			j.links[id.flow()].complete(id, c.Status)
		case c.Status == verbs.Success: // a failure is reported by its sender
			j.links[id.flow()].receive(id, c)
		}
	}
}

func (l *link) complete(id sendID, status verbs.Status) {
	r, j := l.from, l.from.job
	l.open--
	r.openSends--
	switch {
	case r.isStopped:
		return
	case status != verbs.Success:
		r.fail(fmt.Sprintf("the send from %v to %v%s failed: %v", j.hosts[l.ends.from], j.hosts[l.ends.to], j.describeStep(id), status))
		return
	case j.isOver:
		r.code.Note(j.endLastSend)
	}
	if op, isAwaited := r.onAck[id]; isAwaited {
		delete(r.onAck, id)
		r.end(op)
	}
	l.resume()
}

// describeStep is empty unless the message is part of the job's only collective.
func (j *Job) describeStep(id sendID) string {
	if j.spec.Graph != nil || !id.isPayload() {
		return ""
	}
	return fmt.Sprintf(" in step %d of %d", id.round()+1, j.calls[0].plan.Rounds())
}

// receive hands the receiver the letters that have all earlier ones before them, since RDM may deliver out of order.
func (l *link) receive(id sendID, c *verbs.Completion) {
	r, j := l.to, l.to.job
	if r.isStopped {
		return
	}
	wanted, isSound := l.markArrived(id, c)
	if !isSound {
		r.fail(fmt.Sprintf("a message from %v to %v was delivered twice, or not intact", j.hosts[l.ends.from], j.hosts[l.ends.to]))
		return
	}
	if id.isPayload() {
		j.deliveries.Add(r.code, c.At.Sub(wanted))
	}
	for arrived, found := l.takeArrived(); found; arrived, found = l.takeArrived() {
		r.take(l, arrived)
	}
}

func (l *link) markArrived(id sendID, c *verbs.Completion) (wanted vtime.Time, isSound bool) {
	l.lock.Lock()
	defer l.lock.Unlock()
	at := id.after(l.taken)
	if at >= l.letters.Len() {
		return 0, false
	}
	sent := l.letters.At(at)
	isSound = !sent.hasArrived && int64(c.Len) == sent.bytes && len(c.Data) == len(sent.data)
	sent.hasArrived, sent.data = true, c.Data
	return sent.wanted, isSound
}

func (l *link) takeArrived() (letter, bool) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if l.letters.Len() == 0 || !l.letters.At(0).hasArrived {
		return letter{}, false
	}
	l.taken++
	return l.letters.Pop(), true
}

func (r *rank) fail(cause string) {
	r.isStopped = true
	r.code.Note(func() { r.job.failf("%s", cause) })
}
