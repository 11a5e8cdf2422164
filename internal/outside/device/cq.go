package device

import (
	"fmt"
	"syscall"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/outside/standin"
	"github.com/ibsim/ibsim/sim/vtime"
)

// workCompletion is the stand-in's struct completion.
type workCompletion struct {
	ID                                            uint64
	Status                                        wcStatus
	Opcode                                        wcOpcode
	VendorError, Bytes, Immediate, QPN, SourceQPN uint64
	Flags                                         wcFlags
	SLID, SL                                      uint64
	SourceGUID                                    wire.GUID
	Time                                          vtime.Time
}

// entry is a completion that the program has yet to poll. Until it does, its work keeps its place in the queue that it came from.
type entry struct {
	workCompletion
	qp     *queuePair
	queue  *workQueue
	places int // of that queue: its own, and those of unsignalled requests before it
}

type arming uint8

const (
	unarmed arming = iota
	forSolicited
	forAny
)

type completionQueue struct {
	base
	session *Session
	cookie  cookie
	channel *eventQueue // may be nil
	size    int
	entries queues.Ring[entry]
	arming  arming
	overrun bool
}

type createCQArguments struct {
	Context handle
	Cookie  cookie
	Entries uint64
	Channel handle
}

type cqFacts struct {
	Handle  handle
	Entries uint64
}

// cqSize returns 0 for a size that the device refuses.
func (s *Session) cqSize(entries uint64) int {
	if entries == 0 || entries > s.limits.CQEntries {
		return 0
	}
	return int(roundUp(entries+1) - 1)
}

func (s *Session) createCQ(a createCQArguments) (cqFacts, syscall.Errno) {
	context := find[*eventQueue](s, a.Context)
	cq := &completionQueue{session: s, cookie: a.Cookie, channel: find[*eventQueue](s, a.Channel), size: s.cqSize(a.Entries)}
	if context == nil || cq.size == 0 || a.Channel != 0 && cq.channel == nil {
		return cqFacts{}, syscall.EINVAL
	}
	var needs []object
	if cq.channel != nil {
		needs = append(needs, cq.channel)
	}
	return cqFacts{s.add(cq, context, needs...), uint64(cq.size)}, 0
}

func (cq *completionQueue) release() {
	cq.context.forget(&cq.base)
	if cq.channel != nil {
		cq.channel.forget(&cq.base)
	}
}

// cqArguments is a queue and one number.
type cqArguments struct {
	CQ    handle
	Value uint64
}

func (s *Session) resizeCQ(a cqArguments) (uint64, syscall.Errno) {
	cq, size := find[*completionQueue](s, a.CQ), s.cqSize(a.Value)
	if cq == nil || size < max(cq.entries.Len(), 1) {
		return 0, syscall.EINVAL
	}
	cq.size = size
	return uint64(size), 0
}

func (s *Session) notifyCQ(a cqArguments) (none, syscall.Errno) {
	cq := find[*completionQueue](s, a.CQ)
	switch {
	case cq == nil:
		return none{}, syscall.EINVAL
	case a.Value == 0:
		cq.arming = forAny
	default:
		cq.arming = max(cq.arming, forSolicited)
	}
	return none{}, 0
}

func (s *Session) pollCQ(words standin.Words) standin.Reply {
	a := standin.Take[cqArguments](&words)
	cq := find[*completionQueue](s, a.CQ)
	if cq == nil {
		return standin.Reply{Errno: syscall.EINVAL}
	}
	count := min(uint64(cq.entries.Len()), a.Value)
	results := standin.Words{count, uint64(cq.entries.Len()) - count}
	for range count {
		e := cq.entries.Pop()
		e.queue.used -= e.places
		results = append(results, standin.WordsOf(e.workCompletion)...)
	}
	return standin.Reply{Cost: vtime.Duration(count) * s.hardware.Host.Completion, Results: results}
}

func (cq *completionQueue) push(e entry, solicited bool) {
	if cq.overrun || cq.entries.Len() == cq.size {
		cq.overflow(e.qp)
		return
	}
	e.Time = cq.session.fabric.Now()
	cq.entries.Push(e)
	cq.session.process.NoteCompletion()
	if cq.arming == forAny || cq.arming == forSolicited && (solicited || e.Status != wcSuccess) {
		cq.arming = unarmed
		if cq.channel != nil {
			cq.channel.push(&cq.base, uint64(cq.cookie))
		}
	}
}

// overflow loses a completion. The queue takes no more, and each queue pair that tries fails.
func (cq *completionQueue) overflow(q *queuePair) {
	if !cq.overrun {
		cq.overrun = true
		cq.raise(cq.cookie, cqError)
		cq.session.reporter.Failed(fmt.Sprintf("overran a completion queue of %d entries", cq.size))
	}
	if q.state() != stateError {
		q.raise(q.cookie, qpFatal)
		q.fail()
	}
}

// forget removes the completions of a queue pair that is reset or destroyed.
func (cq *completionQueue) forget(q *queuePair) {
	for range cq.entries.Len() {
		if e := cq.entries.Pop(); e.qp == q {
			e.queue.used -= e.places
		} else {
			cq.entries.Push(e)
		}
	}
}
