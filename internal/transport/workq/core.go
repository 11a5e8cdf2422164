package workq

import (
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/hardware"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Core is the processor that drives an endpoint, and its way to the adapter. It posts operations and takes
// completions one at a time. A post goes ahead of the completions that it has not begun to take. The zero value takes no time.
type Core struct {
	Host   hardware.Host
	MTU    int
	Bounce bool // it copies each send and each receive that is not inline

	freeAt vtime.Time
	// takenAt is when it will have taken the oldest completion, if it has begun to. If not, it is 0.
	takenAt vtime.Time

	taken uint64 // completions so far
	// spent has, for each receive buffer that the core has yet to repost, how many completions it takes before that.
	spent queues.Ring[uint64]
}

// FetchTime returns how long the adapter takes to read the first packet of so many bytes from memory.
// It reads each further one while the one before is on the wire.
func (c *Core) FetchTime(bytes uint32) vtime.Duration { return c.Host.Fetch(min(int(bytes), c.MTU)) }

// AnswerTime returns when software can have answered a packet of some bytes that arrives now, with a short one of its own.
func (c *Core) AnswerTime(now vtime.Time, bytes int) vtime.Time {
	h := &c.Host
	return max(now.Add(h.Store(bytes)), c.freeAt).Add(h.Completion + h.Post + h.Doorbell())
}

// Occupy gives some work its turn on the core: behind a completion that it has begun to take, and ahead of all others.
func (c *Context) Occupy(now vtime.Time, work vtime.Duration) {
	core := &c.Core
	if c.Completions.Len() > 0 && core.takenAt == 0 && c.takingStarts() < now {
		core.takenAt = c.CompletionDue()
		core.freeAt = core.takenAt
	}
	core.freeAt = max(core.freeAt, now).Add(work)
}

// OccupyUntil keeps the core from all work until a time, even from a completion that it has begun to take.
func (c *Context) OccupyUntil(now, until vtime.Time) {
	core := &c.Core
	core.freeAt = max(core.freeAt, now, until)
	if core.takenAt != 0 {
		core.takenAt = max(core.takenAt, until)
	}
}

// post gives an operation its turn on the core, and returns when the adapter can send its first packet.
func (c *Context) post(m *Posted, op verbs.Op) vtime.Time {
	core := &c.Core
	c.Occupy(m.At, core.Host.Post+core.copyTime(op == verbs.Send, int(m.Len)))
	return c.ReadyAt(m, op)
}

// ReadyAt returns when the adapter can send the first packet of the operation that was posted last.
func (c *Context) ReadyAt(m *Posted, op verbs.Op) vtime.Time {
	core := &c.Core
	ready := core.freeAt.Add(core.Host.Doorbell())
	isInline := int(m.Len) <= core.Host.InlineBytes && !m.Vector.isForeign() // a real program says itself what is inline
	if carriesData := op == verbs.Send || op == verbs.Write; carriesData && !isInline {
		return ready.Add(core.FetchTime(m.Len))
	}
	return ready
}

func (c *Core) copyTime(isMessage bool, bytes int) vtime.Duration {
	if !c.Bounce || !isMessage || bytes <= c.Host.InlineBytes {
		return 0
	}
	return c.Host.Copy.Time(bytes)
}

// CompletionDue returns when the program gets the oldest completion, or vtime.Never. A post may put that off.
func (c *Context) CompletionDue() vtime.Time {
	switch {
	case c.Completions.Len() == 0:
		return vtime.Never
	case c.Core.takenAt != 0:
		return c.Core.takenAt
	}
	oldest := c.Completions.At(0)
	return c.takingStarts().Add(c.Core.takingTime(oldest))
}

// takingStarts returns when the oldest completion is in memory, and the core is free for it.
func (c *Context) takingStarts() vtime.Time {
	oldest := c.Completions.At(0)
	if oldest.Status == verbs.Flushed {
		return max(oldest.At, c.Core.freeAt)
	}
	return max(oldest.At.Add(c.Core.Host.Store(c.Core.lastPayload(oldest))), c.Core.freeAt)
}

func (c *Core) takingTime(done *verbs.Completion) vtime.Duration {
	if done.Status == verbs.Flushed {
		return 0
	}
	return c.Host.Completion + c.copyTime(done.Op == verbs.Recv && done.Status == verbs.Success, done.Len)
}

func bringsData(op verbs.Op) bool { return op.IsIncoming() || op == verbs.Read }

// lastPayload returns the bytes that the adapter writes to memory just before a completion.
func (c *Core) lastPayload(done *verbs.Completion) int {
	if !bringsData(done.Op) || done.Status != verbs.Success {
		return 0
	}
	if done.Len <= c.MTU || c.MTU == 0 {
		return done.Len
	}
	return (done.Len-1)%c.MTU + 1
}

// TakeCompletion removes the oldest completion for the program, which has it now.
func (c *Context) TakeCompletion(now vtime.Time) verbs.Completion {
	c.Core.freeAt, c.Core.takenAt = max(c.Core.freeAt, now), 0
	c.Core.taken++
	for spent := &c.Core.spent; spent.Len() > 0 && *spent.At(0) <= c.Core.taken; spent.Pop() {
		c.Buffers.Release(now)
	}
	done := c.Completions.Pop()
	done.At = now
	return done
}

// ReleaseBuffer has a counted receive buffer reposted, once the core has taken the completions that are there now.
func (c *Context) ReleaseBuffer(now vtime.Time) {
	if c.Completions.Len() == 0 || c.Buffers.unlimited() {
		c.Buffers.Release(now)
		return
	}
	c.Core.spent.Push(c.Core.taken + uint64(c.Completions.Len()))
}

// BuffersInStock returns how many counted receive buffers are posted, or will be reposted without the program's help.
func (c *Context) BuffersInStock() int {
	if c.Buffers.receiver.ByHand {
		return c.Buffers.posted
	}
	return c.Buffers.posted + c.Buffers.used + c.Core.spent.Len()
}

// LoseCompletions follows the death of the host: the data that its core had yet to take has not been delivered.
func (c *Context) LoseCompletions(now vtime.Time) {
	if c.CompletionDue() <= now {
		return
	}
	var lostRead bool // no request may succeed after one that has failed
	for i := range c.Completions.Len() {
		done := c.Completions.At(i)
		if done.Status == verbs.Success && (bringsData(done.Op) || lostRead) {
			done.Status = verbs.HostDown
			lostRead = lostRead || done.Op == verbs.Read
		}
	}
}

// CaughtUpBy returns a time by which the program has all completions so far, and all posts have reached the adapter.
func (c *Context) CaughtUpBy(now vtime.Time) vtime.Time {
	core := &c.Core
	at := core.AnswerTime(now, core.MTU).Add(core.Host.Fetch(core.MTU))
	for i := range c.Completions.Len() {
		at = at.Add(core.takingTime(c.Completions.At(i)))
	}
	return at
}
