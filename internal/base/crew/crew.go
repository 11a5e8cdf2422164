// Package crew does the same few jobs round after round, on several threads. A round may be as short as some microseconds.
package crew

import (
	"sync"
	"sync/atomic"
	"time"
)

// Crew is the calling goroutine and its helpers.
//
// Each thread begins with jobs of its own, whose memory it has in its cache, and goes on to any that nobody has begun.
// So a round never waits for a helper that has no core, unless that has lost it in the middle of a job.
type Crew struct {
	do      func(job int)
	claims  []counter // by job: the last round in which it was begun
	round   counter
	left    counter // jobs of this round that have not ended
	leader  waiter
	helpers []waiter
	ended   sync.WaitGroup
}

// counter has its cache line to itself.
type counter struct {
	_ [64]byte
	atomic.Int64
	_ [56]byte
}

// dismissed is the round that ends the helpers.
const dismissed = -1

// Start returns a crew of so many threads, the caller's included. do must not panic. Dismiss must follow.
func Start(threads, jobs int, do func(job int)) *Crew {
	c := &Crew{do: do, claims: make([]counter, jobs), helpers: make([]waiter, threads-1)}
	c.leader.bell = make(chan struct{}, 1)
	for i := range c.helpers {
		c.helpers[i].bell = make(chan struct{}, 1)
		c.ended.Go(func() { c.help(&c.helpers[i], (i+1)*jobs/threads) })
	}
	return c
}

// Round does each job once.
func (c *Crew) Round() {
	c.left.Store(int64(len(c.claims)))
	round := c.round.Load() + 1
	c.announce(round)
	c.work(round, 0)
	c.leader.await(func() bool { return c.left.Load() == 0 })
}

// Dismiss ends the helpers.
func (c *Crew) Dismiss() {
	c.announce(dismissed)
	c.ended.Wait()
}

func (c *Crew) announce(round int64) {
	c.round.Store(round)
	for i := range c.helpers {
		c.helpers[i].wake()
	}
}

func (c *Crew) help(self *waiter, firstJob int) {
	for round := int64(0); round != dismissed; {
		self.await(func() bool { return c.round.Load() != round })
		round = c.round.Load()
		c.work(round, firstJob)
	}
}

// work finds nothing to do in a round that is over.
func (c *Crew) work(round int64, firstJob int) {
	for i := range c.claims {
		job := (firstJob + i) % len(c.claims)
		if claim := &c.claims[job]; claim.Load() != round-1 || !claim.CompareAndSwap(round-1, round) {
			continue
		}
		c.do(job)
		if c.left.Add(-1) == 0 {
			c.leader.wake()
		}
	}
}

// waiter is a thread that waits for others.
type waiter struct {
	asleep atomic.Bool
	bell   chan struct{}
	spun   atomic.Int64 // nanoseconds
	_      [64]byte     // keeps the threads off each other's cache lines
}

// longestSpin is about what it costs to sleep and be woken. A longer wait may mean that the other thread has no core, and needs this one.
const longestSpin = 100 * time.Microsecond

func (w *waiter) await(isOver func() bool) {
	var spun time.Duration
	for began := time.Now(); !isOver() && spun < longestSpin; {
		spun = time.Since(began)
	}
	w.spun.Add(int64(min(spun, longestSpin)))
	for !isOver() {
		w.asleep.Store(true)
		if !isOver() {
			<-w.bell
		}
		w.asleep.Store(false)
	}
}

// wake may ring for a waiter that has just given up its sleep, which costs that one more look later.
func (w *waiter) wake() {
	if w.asleep.Load() {
		select {
		case w.bell <- struct{}{}:
		default:
		}
	}
}
