package traffic

import (
	"slices"

	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/scenarios/traffic/internal/collective"
	"github.com/ibsim/ibsim/scenarios/traffic/internal/opgraph"
	"github.com/ibsim/ibsim/sim/vtime"
)

// group is the ranks of some collectives, which come one after another.
type group struct {
	id      int32
	layout  *collective.Group
	members []opgraph.Rank
	places  map[opgraph.Rank]collective.Place
}

// call is a collective of a graph. Those that are alike share one.
type call struct {
	group     *group
	plan      *collective.Plan
	lookahead vtime.Duration
}

func (g *group) key(peer collective.Peer) linkKey {
	return linkKey{peer: g.members[peer.Place], group: g.id, channel: int16(peer.Channel)}
}

// callSerial tells apart the collectives that use a link: it has the iteration's low bits above the call's index.
type callSerial uint64

// strand plays the steps of one channel, in a rank's part of a collective.
type strand struct {
	hasStep bool
	place   collective.Place
	rank    *rank
	*call
	serial callSerial
	clock  vtime.Time // of its last step, which may be ahead of the run: see lookaheadFor
	steps  collective.Strand
	step   collective.Step

	sources, destinations linkCache

	op   opgraph.OpIndex
	left *int // the strands of that op which have not ended
}

func (r *rank) beginCall(index opgraph.OpIndex, op *opgraph.Op) {
	c := r.job.calls[op.Call]
	place := c.group.places[r.id]
	all := c.plan.Strands(place)
	if len(all) == 0 {
		r.end(index)
		return
	}
	strands, left := make([]strand, len(all)), new(len(all))
	for i, steps := range all {
		strands[i] = strand{place: place, rank: r, call: c, serial: callSerial(r.iteration)<<32 | callSerial(op.Call), steps: steps, op: index, left: left}
		strands[i].clock = r.code.Now().Add(c.plan.Protocol.Launch)
		strands[i].await(strands[i].clock)
	}
}

// lookaheadFor returns how early a step may be played if it only sends within its server. Its message keeps its time, but takes its
// turn on the interconnect that much sooner. So a chunk passes through a server in one go, and needs no timer for each rank.
// Only a long ring has the steps to gain by that, and the error is small only where the interconnect has room to spare.
func lookaheadFor(p *collective.Plan) vtime.Duration {
	const longRounds = 200
	if p.Algorithm != collective.Ring || p.Rounds() < longRounds || !p.IsFabricBound {
		return 0
	}
	return 32 * vtime.Microsecond
}

// await puts the strand on its rank's agenda.
func (s *strand) await(at vtime.Time) { s.rank.plan(at, errand{strand: s}) }

// run plays steps until one must wait. It leaves word with the one thing that it waits for.
func (s *strand) run(now vtime.Time) {
	for s.hasStep || s.takeStep() {
		if !s.isReady(now) {
			return
		}
		s.hasStep = false
		s.play()
	}
	if s.clock > now {
		s.await(s.clock)
		return
	}
	*s.left--
	if *s.left == 0 {
		s.rank.end(s.op)
	}
}

func (s *strand) takeStep() bool {
	if !s.steps.Next(&s.step) {
		return false
	}
	s.hasStep = true
	s.sources.update(s.step.From, s.linkFrom)
	s.destinations.update(s.step.To, s.linkTo)
	return true
}

func (s *strand) linkTo(peer collective.Peer) *link { return s.rank.links[s.group.key(peer)] }

func (s *strand) linkFrom(peer collective.Peer) *link {
	sender := &s.rank.job.ranks[s.group.members[peer.Place]]
	return sender.links[s.group.key(collective.Peer{Place: s.place, Channel: peer.Channel})]
}

// linkCache remembers the links of a strand's peers, since most strands have the same ones in every step.
type linkCache struct {
	peers [collective.MaxPeers]collective.Peer
	found [collective.MaxPeers]*link
}

func (c *linkCache) update(peers []collective.Peer, find func(collective.Peer) *link) {
	for i, peer := range peers {
		if c.found[i] == nil || c.peers[i] != peer {
			c.peers[i], c.found[i] = peer, find(peer)
		}
	}
}

func (s *strand) from() []*link { return s.sources.found[:len(s.step.From)] }

func (s *strand) to() []*link { return s.destinations.found[:len(s.step.To)] }

// isReady also sets the strand's clock to the time of its step.
func (s *strand) isReady(now vtime.Time) bool {
	s.clock = max(s.clock, now)
	for _, l := range s.from() {
		if l.stocked.Len() == 0 {
			l.reader = s
			return false
		}
		s.clock = max(s.clock, l.stocked.At(0).usableAt)
	}
	latest := now.Add(s.lookahead)
	for _, l := range s.to() {
		if !l.hasRoom(s) {
			l.writer = s
			return false
		}
		if !l.isLocal {
			latest = now
		}
	}
	if s.clock > latest {
		s.await(s.clock)
		return false
	}
	return true
}

func (s *strand) play() {
	r, step, vectors := s.rank, &s.step, s.rank.job.vectors
	for _, l := range s.from() {
		data := l.use(s)
		if vectors != nil {
			vectors.take(s.place, step, data)
		}
	}
	for _, l := range s.to() {
		bytes := s.plan.Protocol.WireBytes(step.Bytes)
		out := letter{kind: slice, bytes: bytes, round: step.Round, hop: s.plan.Protocol.Hop(step.Bytes, l.isLocal)}
		if vectors != nil {
			out.data = slices.Grow(slices.Clone(vectors.give(s.place, step)), int(bytes-step.Bytes))[:bytes]
		}
		l.ahead += step.Bytes
		if l.isLocal {
			l.stock(&out, l.crossLocally(bytes, s.clock))
		} else {
			l.send(out, noOp)
		}
	}
	r.turns++
}

// stockedSlice is a message of a collective, in its receiver's buffer.
type stockedSlice struct {
	usableAt vtime.Time
	data     []byte
}

// buffer is the flow control of a link that collectives use. Each of them starts with the whole buffer free.
type buffer struct {
	// The sender's.
	sentIn callSerial
	ahead  int64 // bytes that it has sent and has no credit for
	writer *strand

	// The receiver's.
	stocked queues.Ring[stockedSlice]
	usedIn  callSerial
	used    int64 // bytes that it has yet to give credit for
	reader  *strand
}

// creditsPerBuffer is how often a receiver gives credit.
const creditsPerBuffer = 4

func (l *link) hasRoom(s *strand) bool {
	if l.sentIn != s.serial {
		l.sentIn, l.ahead = s.serial, 0
	}
	fits := s.plan.Buffer == 0 || l.ahead+s.step.Bytes <= s.plan.Buffer
	return fits && l.unposted == 0 && l.open < DefaultWindow
}

// stock puts a slice into the receiver's buffer.
func (l *link) stock(arrived *letter, at vtime.Time) {
	l.stocked.Push(stockedSlice{at.Add(arrived.hop), arrived.data})
	l.wake(&l.reader)
}

// wake runs the strand that waits for one end of the link, if any does.
func (l *link) wake(waiter **strand) {
	if s := *waiter; s != nil {
		*waiter = nil
		s.run(s.rank.code.Now())
	}
}

// use takes the oldest slice out of the buffer.
func (l *link) use(s *strand) (data []byte) {
	if l.usedIn != s.serial {
		l.usedIn, l.used = s.serial, 0
	}
	l.used += s.step.Bytes
	if s.plan.Buffer > 0 && l.used >= s.plan.Buffer/creditsPerBuffer {
		l.back.send(letter{kind: credit, bytes: creditBytes, freed: l.used, serial: s.serial}, noOp)
		l.used = 0
	}
	return l.stocked.Pop().data
}

func (l *link) takeCredit(arrived letter) {
	if arrived.serial == l.sentIn {
		l.ahead -= arrived.freed
		l.wake(&l.writer)
	}
}
