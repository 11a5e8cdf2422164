package script

import (
	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// GoOnHosts starts a program on each of some hosts, and returns a task that finishes when all have ended.
// The program gets its host's index among them.
//
// These programs are confined, which lets a run use several threads. Each may post to its own host's endpoints
// and wait for them, and call that Host's Now, Sleep, After and Tell. The callbacks that it sets are confined too.
// Any other call stops the run. It must change no Go variable that another host's code uses, except in Tell.
func (r *Run) GoOnHosts(name string, hosts []*Host, program func(index int)) *Task {
	return &Task{r, r.whole().GoOnHosts(name, convert(hosts, (*Host).code), program)}
}

type hostSlot = world.HostSlot

func (h *Host) code() *world.Host { return world.HostOf(h) }

// Now is Run.Now for code that is confined to the host.
func (h *Host) Now() vtime.Time { return h.code().Now() }

// Sleep is Run.Sleep for a program that is confined to the host. It ends before the packets of its instant arrive.
func (h *Host) Sleep(d vtime.Duration) { h.code().Caller().Sleep(d) }

// After is Run.After for a function that is confined to the host. It comes before the packets of its instant.
func (h *Host) After(d vtime.Duration, fn func()) sim.Timer { return h.code().After(d, fn) }

// Tell has fn keep records for code that is confined to the host. The functions of all hosts run one at a time,
// in the same order with any number of threads, but perhaps later than the call. So give fn copies of the host's variables.
//
// fn may change the scenario's variables, and call Run's Now, Check, Metric, Latency, Logf, Warnf and Reach.
func (h *Host) Tell(fn func()) { h.code().Tell(fn) }

// whole returns the world to code that may use all of it, and stops the run for confined code.
func (r *Run) whole() *world.World { return r.world.Whole() }

// records is whole for the calls that a function of Tell may make too.
func (r *Run) records() *world.World { return r.world.Records() }

// callback is a function of the scenario's that the data path calls.
type callback[T any] struct {
	fn       func(T)
	confined bool
}

// newCallback confines fn if the caller is confined. Any other may touch all hosts, so the run can no longer be split.
func newCallback[T any](h *Host, fn func(T)) callback[T] {
	confined := h.code().IsRunning()
	if !confined && fn != nil {
		h.run.whole().Threads.Tie()
	}
	return callback[T]{fn, confined}
}

func (c *callback[T]) call(h *Host, news T) {
	if !c.confined {
		c.fn(news)
		return
	}
	before := h.code().Enter()
	c.fn(news)
	h.code().Leave(before)
}

// The methods named device return an endpoint's machinery to code that may use its host, and stop the run for any other.

func (e *UD) device() *hca.UD   { return onceAllowed(&e.Endpoint, e.ud) }
func (e *RC) device() *hca.RC   { return onceAllowed(&e.Endpoint, e.rc) }
func (e *RDM) device() *hca.RDM { return onceAllowed(&e.Endpoint, e.rdm) }
func (q QP) device() *hca.QP    { return onceAllowed(&q.owner.Endpoint, q.qp) }
func (s SRQ) device() *hca.SRQ  { return onceAllowed(&s.owner.Endpoint, s.srq) }

func onceAllowed[T any](e *Endpoint, machinery T) T {
	e.caller()
	return machinery
}
