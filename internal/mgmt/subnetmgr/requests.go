package subnetmgr

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/check/transition"
	"github.com/ibsim/ibsim/nodes/sm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// path is a directed route from the SM's port.
type path []wire.PortNum

// request is a MAD that waits to be sent, or for its answer.
type request struct {
	path      path
	lid       wire.LID  // in place of the path, for a trap or another class
	class     mad.Class // 0 for an SMP
	method    mad.Method
	attribute mad.Attribute
	modifier  uint32
	write     func(*mad.MAD) // fills in a Set's data
	// One of these four is set.
	table     *heldTable          // has a Set's data in the block of that modifier, and notes the answer
	done      func(*mad.MAD)      // takes any answer, or nil after the last timeout
	then      func(*mad.MAD)      // takes only an answer with a good status
	succeeded func(*mad.MAD) bool // judges the answer to a Set

	tid     mad.TID
	due     vtime.Time // vtime.Never while it waits to be sent again
	retries int
}

// answeredBy asks for more than the TID, which a program on the same port may use too.
func (r *request) answeredBy(m *mad.MAD) bool {
	class, method := mad.DirectedRoute, mad.GetResp
	if r.method == mad.Trap {
		class, method = mad.LIDRouted, mad.TrapRepress
	} else if r.class != 0 {
		class = r.class
	}
	return m.TID() == r.tid && m.Class() == class && m.Method() == method && m.Attribute() == r.attribute && m.Modifier() == r.modifier
}

// judgeSet takes the answer to a Set, or nil, and reports whether the change was made.
func (r *request) judgeSet(answer *mad.MAD) (succeeded bool) {
	switch {
	case answer == nil:
		return false
	case r.table != nil:
		return confirm(r.table.confirmed, answer)
	}
	return r.succeeded(answer)
}

// requests keeps a window of SMPs on the wire.
type requests struct {
	waiting      queues.Ring[request]
	moreRequests func() bool // adds to waiting once that is empty; false when it has no more
	open         []request
	spareMAD     *mad.MAD // the last answer, which becomes the next SMP
	lastTID      mad.TID
	lastMove     vtime.Time // when an SMP last entered or left the window
}

// stalledWindowTimeouts is how long, in timeouts, the window may stay full before one more SMP goes anyway.
const stalledWindowTimeouts = 3

func (r *requests) busy() bool { return len(r.open) > 0 || r.hasWaiting() }

func (r *requests) hasWaiting() bool {
	for r.waiting.Len() == 0 && r.moreRequests != nil {
		if !r.moreRequests() {
			r.moreRequests = nil
		}
	}
	return r.waiting.Len() > 0
}

// findOpen returns the place of the first open request that fits, or -1. Unlike slices.IndexFunc it copies none.
func (r *requests) findOpen(fits func(*request) bool) int {
	for i := range r.open {
		if fits(&r.open[i]) {
			return i
		}
	}
	return -1
}

// get asks for an attribute. Without a good answer nothing follows: what it would have shown counts as absent.
func (m *Manager) get(to path, attribute mad.Attribute, modifier uint32, then func(*mad.MAD)) {
	m.waiting.Push(request{path: to, method: mad.Get, attribute: attribute, modifier: modifier, then: then})
}

// ask is get for a caller who also acts on silence, which gives it nil.
func (m *Manager) ask(to path, attribute mad.Attribute, modifier uint32, done func(*mad.MAD)) {
	m.waiting.Push(request{path: to, method: mad.Get, attribute: attribute, modifier: modifier, done: done})
}

// set writes an attribute. succeeded says whether the answer shows the change made; if not, the sweep has failed.
func (m *Manager) set(to path, attribute mad.Attribute, modifier uint32, write func(*mad.MAD), succeeded func(*mad.MAD) bool) {
	m.waiting.Push(request{path: to, method: mad.Set, attribute: attribute, modifier: modifier, write: write, succeeded: succeeded})
}

func (m *Manager) stalledWindowAt() vtime.Time {
	return m.lastMove.Add(stalledWindowTimeouts * m.config.Timeout)
}

func (m *Manager) nextRequest(now vtime.Time) (smp *mad.MAD, to wire.LID) {
	i := m.findOpen(func(r *request) bool { return r.due == vtime.Never })
	if i < 0 {
		if !m.hasWaiting() || len(m.open) >= m.config.Outstanding && now < m.stalledWindowAt() {
			return nil, 0
		}
		if len(m.open) >= m.config.Outstanding {
			m.transitions.Reach(transition.SMOverdraft)
		}
		i = len(m.open)
		m.open = append(m.open, m.waiting.Pop())
		m.lastTID++
		m.open[i].tid, m.open[i].retries, m.lastMove = m.lastTID, m.config.Retries, now
	}
	r := &m.open[i]
	r.due = now.Add(m.config.Timeout)
	m.stats.SMPs++
	smp, m.spareMAD = m.spareMAD, nil
	if smp == nil {
		smp = new(mad.MAD)
	}
	switch {
	case r.method == mad.Trap:
		*smp, to = *mad.New(mad.LIDRouted, r.method, r.attribute, r.modifier), r.lid
	case r.class != 0:
		*smp, to = *mad.New(r.class, r.method, r.attribute, r.modifier), r.lid
	default:
		*smp, to = *mad.NewDirected(r.method, r.attribute, r.modifier, r.path...), wire.PermissiveLID
	}
	smp.SetTID(r.tid)
	if r.write != nil {
		r.write(smp)
	} else if r.table != nil {
		r.table.writeBlock(smp)
	}
	return smp, to
}

// HandleResponse takes a response, and reports whether it answers an open request. If so, it changes hands.
func (m *Manager) HandleResponse(now vtime.Time, answer *mad.MAD) bool {
	i := m.findOpen(func(r *request) bool { return r.answeredBy(answer) })
	m.now = now
	if i >= 0 {
		m.close(now, i, answer)
		m.spareMAD = answer
	}
	return i >= 0
}

func (m *Manager) close(now vtime.Time, i int, answer *mad.MAD) {
	r := m.open[i]
	m.open, m.lastMove = slices.Delete(m.open, i, i+1), now
	switch {
	case r.done != nil:
		r.done(answer)
	case r.then != nil && answer != nil && answer.Status() == mad.OK:
		r.then(answer)
	case r.then == nil && !r.judgeSet(answer):
		m.transitions.Reach(transition.SMSetFailed)
		m.sweepLater("%v did not succeed", new(r))
	}
}

func (m *Manager) expireRequests(now vtime.Time) {
	for i := 0; i < len(m.open); i++ {
		r := &m.open[i]
		if r.due > now {
			continue
		}
		m.stats.Timeouts++
		if r.retries > 0 {
			m.transitions.Reach(transition.SMResent)
			r.retries--
			r.due = vtime.Never
			continue
		}
		m.transitions.Reach(transition.SMGivenUp)
		m.stats.Failures++
		if m.sweeps() && !m.failureLogged {
			m.failureLogged = true
			m.logf(sm.GaveUp, "no answer to %v in %d tries", r, m.config.Retries+1)
		}
		m.close(now, i, nil)
		i--
	}
}

func (m *Manager) requestDeadline() vtime.Time {
	deadline := vtime.Never
	if m.waiting.Len() > 0 {
		deadline = m.stalledWindowAt()
	}
	for i := range m.open {
		deadline = min(deadline, m.open[i].due)
	}
	return deadline
}
