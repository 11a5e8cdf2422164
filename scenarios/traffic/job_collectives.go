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
	group *group
	plan  *collective.Plan
}

func (g *group) key(peer collective.Peer) linkKey {
	return linkKey{peer: g.members[peer.Place], group: g.id, channel: int16(peer.Channel)}
}

// callSerial tells apart the collectives that use a link: it has the iteration's low bits above the call's index.
type callSerial uint64

// strand plays the steps of one channel, in a rank's part of a collective.
type strand struct {
	isPlanned bool // it is on the rank's agenda
	hasStep   bool
	place     collective.Place
	rank      *rank
	*call
	serial callSerial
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
		strands[i].runAt(r.code.Now().Add(c.plan.Protocol.Launch))
	}
}

// runAt has the strand go on at a time, unless it is due to already.
func (s *strand) runAt(at vtime.Time) {
	switch {
	case s.isPlanned:
	case at <= s.rank.code.Now():
		s.run()
	default:
		s.isPlanned = true
		s.rank.plan(at, errand{strand: s})
	}
}

func (s *strand) wake() {
	s.isPlanned = false
	s.run()
}

// run plays steps until one must wait. It leaves word with whatever it waits for.
func (s *strand) run() {
	for s.hasStep || s.takeStep() {
		if !s.isReady() {
			return
		}
		s.play()
		s.hasStep = false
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

func (s *strand) isReady() bool {
	now := s.rank.code.Now()
	for _, l := range s.from() {
		if l.stocked.Len() == 0 {
			l.reader = s
			return false
		}
		if usable := l.stocked.At(0).usableAt; usable > now {
			s.runAt(usable)
			return false
		}
	}
	for _, l := range s.to() {
		if !l.hasRoom(s) {
			l.writer = s
			return false
		}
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
		l.send(out, noOp)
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
func (l *link) stock(arrived letter, at vtime.Time) {
	usableAt := at.Add(arrived.hop)
	l.stocked.Push(stockedSlice{usableAt, arrived.data})
	if reader := l.reader; reader != nil {
		l.reader = nil
		reader.resumeAt(usableAt, l.isLocal)
	}
}

// resumeAt is runAt, but lets a sender in the same server end its own step first.
func (s *strand) resumeAt(at vtime.Time, isLocal bool) {
	if isLocal && !s.isPlanned {
		s.isPlanned = true
		s.rank.plan(at, errand{strand: s})
		return
	}
	s.runAt(at)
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
		l.resumeWriter()
	}
}

func (l *link) resumeWriter() {
	if writer := l.writer; writer != nil {
		l.writer = nil
		writer.runAt(0)
	}
}
