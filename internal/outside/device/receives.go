package device

import (
	"syscall"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/internal/outside/standin"
	"github.com/ibsim/ibsim/internal/transport/workq"
)

// workQueue is the bookkeeping of a send queue or a receive queue.
//
// The adapter knows work by a serial number. The program's own IDs are often addresses, which must not get into the digest.
type workQueue struct {
	size, segments uint64
	used           int // places, which are free again when their completion has been polled
	serial         uint64
	open           map[uint64]work // by serial
}

type work struct {
	id        uint64
	signalled bool
	// Of a datagram's receive, once a packet has taken it.
	sl     wire.SL
	hasGRH bool
}

func newWorkQueue(size, segments uint64) *workQueue {
	return &workQueue{size: roundUp(size), segments: segments, open: map[uint64]work{}}
}

func (q *workQueue) hasRoom(more int) bool { return uint64(q.used+more) <= q.size }

func (q *workQueue) enter(w work) (serial uint64) {
	q.used++
	q.serial++
	q.open[q.serial] = w
	return q.serial
}

// take reports false for work that has been forgotten.
func (q *workQueue) take(serial uint64) (w work, known bool) {
	w, known = q.open[serial]
	delete(q.open, serial)
	return w, known
}

func (q *workQueue) clear() {
	q.used = 0
	clear(q.open)
}

// sharedQueue is a shared receive queue.
type sharedQueue struct {
	base
	*workQueue
	cookie  cookie
	domain  *domain
	buffers *hca.SRQ
	limit   uint64
}

func (q *sharedQueue) release() { q.context.forget(&q.base) }

type createSRQArguments struct {
	Domain        handle
	Cookie        cookie
	WRs, Segments uint64
}

type srqFacts struct {
	Handle               handle
	WRs, Segments, Limit uint64
}

func (s *Session) createSRQ(a createSRQArguments) (srqFacts, syscall.Errno) {
	pd := find[*domain](s, a.Domain)
	switch {
	case s.host.Kind == EFA:
		return srqFacts{}, syscall.EOPNOTSUPP
	case pd == nil || a.WRs == 0 || a.WRs >= s.limits.WRs || a.Segments > s.limits.RecvSegments:
		return srqFacts{}, syscall.EINVAL
	}
	q := &sharedQueue{workQueue: newWorkQueue(a.WRs+1, max(a.Segments, 1)), cookie: a.Cookie, domain: pd, buffers: s.host.Adapter.NewSRQ()}
	q.size-- // one place of its ring stays empty
	return s.querySRQ(s.add(q, pd.context, pd))
}

func (s *Session) querySRQ(h handle) (srqFacts, syscall.Errno) {
	q := find[*sharedQueue](s, h)
	if q == nil {
		return srqFacts{}, syscall.EINVAL
	}
	return srqFacts{h, q.size, q.segments, q.limit}, 0
}

type modifySRQArguments struct {
	SRQ   handle
	Limit uint64
}

func (s *Session) modifySRQ(a modifySRQArguments) (none, syscall.Errno) {
	q := find[*sharedQueue](s, a.SRQ)
	if q == nil || a.Limit > q.size {
		return none{}, syscall.EINVAL
	}
	q.limit = a.Limit
	return none{}, 0
}

// checkLimit follows the use of a buffer. The limit's event comes once.
func (q *sharedQueue) checkLimit() {
	if uint64(q.buffers.Len()) < q.limit {
		q.limit = 0
		q.raise(q.cookie, srqLimit)
	}
}

// receiver is a queue that takes receives.
type receiver struct {
	queue  *workQueue
	domain *domain
	post   func(workq.Posted)
}

func (s *Session) receiverOf(h handle) (r receiver, found bool) {
	if shared := find[*sharedQueue](s, h); shared != nil {
		return receiver{shared.workQueue, shared.domain, shared.buffers.Post}, true
	}
	if q := find[*queuePair](s, h); q != nil && q.shared == nil && q.state() != stateReset {
		return receiver{q.receives, q.domain, q.transport.recv}, true
	}
	return r, false
}

// postRecv takes none of the program's time, as in a scenario.
func (s *Session) postRecv(words standin.Words) standin.Reply {
	a := standin.Take[postArguments](&words)
	r, found := s.receiverOf(a.Queue)
	batch, errno := s.readBatch(a)
	if !found {
		errno = syscall.EINVAL
	}
	var posted uint64
	for errno == 0 && len(batch) > 0 {
		errno = s.postReceive(r, &batch)
		posted += bit(errno == 0)
	}
	return standin.Reply{Errno: errno, Results: standin.Words{posted}}
}

func (s *Session) postReceive(r receiver, batch *standin.Words) syscall.Errno {
	wr := standin.Take[struct{ ID, Segments uint64 }](batch)
	switch {
	case !r.queue.hasRoom(1):
		return syscall.ENOMEM
	case wr.Segments > r.queue.segments:
		return syscall.EINVAL
	}
	spans, bytes := takeSpans(batch, wr.Segments)
	serial := r.queue.enter(work{id: wr.ID})
	r.post(workq.Posted{ID: serial, At: s.fabric.Now(), Len: uint32(min(bytes, mostMessageBytes)), Vector: r.domain.memory.Sink(spans)})
	return 0
}
