package script

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/nodes/ud"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// Endpoint is what UD, RC and RDM have in common: completions and receive buffers.
// Unless its verbs.Receiver says otherwise, it never runs out of buffers.
type Endpoint struct {
	host     *Host
	queue    queues.Ring[verbs.Completion]
	callback callback[verbs.Completion]
	waiters  queues.Ring[*world.Program]
	postRecv func(count int)
	posts    world.InstantCount
	repeats  *measure.Repeats // nil unless its datagrams may count as messages

	meterSlot
}

type meterSlot = measure.Slot

// opened joins the endpoint to its machinery.
func (e *Endpoint) opened(postRecv func(count int), meter *measure.Meter) {
	w := e.host.run.whole()
	e.postRecv = postRecv
	e.meterSlot = measure.NewSlot(meter, w.Measured(), &w.Network.Hardware(e.host.id()).Host)
}

func configure[C any](h *Host, config C, changes []func(*C)) C {
	if !h.device.Configured() { // an outage is no mistake of the scenario's
		world.Must(h.run.whole().CheckActive(h.port))
	}
	for _, change := range changes {
		change(&config)
	}
	return config
}

func (e *Endpoint) complete(c verbs.Completion) {
	if c.Status != verbs.Success {
		e.reportFailure(c)
	}
	if e.repeats != nil {
		e.warnOfResend(&c)
	}
	if e.callback.fn != nil {
		e.countCallback()
		e.callback.call(e.host, c)
		return
	}
	e.queue.Push(c)
	if e.waiters.Len() > 0 {
		e.waiters.Pop().Wake()
	}
}

// caller returns the scheduler of the code that uses the endpoint.
func (e *Endpoint) caller() *world.Scheduler { return e.host.code().Caller() }

// countCallback guards against loops. A confined workload needs no guard, and could not show it that its work advances.
func (e *Endpoint) countCallback() {
	switch {
	case !e.callback.confined:
		e.host.run.world.Programs.CountCallback(&e.posts)
	case measure.CountsItself(e):
		e.host.code().Programs().CountCallback(&e.posts)
	default:
		e.posts = world.InstantCount{}
	}
}

func (e *Endpoint) reportFailure(c verbs.Completion) {
	e.host.code().Note(func() { e.host.run.world.Sends.Judge(e.host.port, &c) })
}

// provoke notes that the scenario has done something that can leave a send without an answer.
func (e *Endpoint) provoke() {
	e.host.code().Note(e.host.run.world.Sends.Provoke)
}

func (e *Endpoint) warnOfResend(c *verbs.Completion) {
	switch {
	case !measure.CountsItself(e):
		e.repeats = nil
	case c.Op == verbs.Recv && c.Status == verbs.Success && e.repeats.IsResend(c):
		e.repeats = nil
		e.host.code().Note(func() {
			e.host.run.Warnf("some datagrams were sent again with the same ID and bytes, and each counts as a message and in goodput; " +
				"if they are resends, count your protocol's messages with Run.Track")
		})
	}
}

func (e *Endpoint) posted(err error) {
	world.Must(err)
	e.caller().CountPost(&e.posts, e.host.port)
}

// OnCompletion hands all further completions to fn, in place of Poll and Wait. fn must not wait.
func (e *Endpoint) OnCompletion(fn func(verbs.Completion)) { e.callback = newCallback(e.host, fn) }

// Poll returns the oldest completion, of a send or a receive, if there is one.
func (e *Endpoint) Poll() (verbs.Completion, bool) {
	if e.queue.Len() == 0 {
		e.caller().CountMiss()
		return verbs.Completion{}, false
	}
	return e.take(), true
}

// Wait is Poll, but waits until there is one.
func (e *Endpoint) Wait() verbs.Completion {
	for e.queue.Len() == 0 {
		e.waiters.Push(e.caller().Self())
		e.caller().Block("a completion on " + e.host.String())
	}
	c := e.take()
	e.caller().NoteWaitFor(c.At)
	return c
}

func (e *Endpoint) take() verbs.Completion {
	e.caller().CountHit()
	return e.queue.Pop()
}

// PostRecv posts more receive buffers.
func (e *Endpoint) PostRecv(count int) {
	if count < 0 {
		world.Stopf("cannot post %d receive buffers", count)
	}
	e.caller()
	e.postRecv(count)
}

// UD is an unreliable datagram endpoint.
type UD struct {
	Endpoint
	ud *hca.UD
}

// OpenUD returns an endpoint with the run's parameters, as changed by the functions given.
func (h *Host) OpenUD(changes ...func(*ud.Config)) *UD {
	e := &UD{Endpoint: Endpoint{host: h, repeats: new(measure.Repeats)}}
	e.ud = must(h.device.OpenUD(configure(h, h.run.whole().Config.UD(), changes), e.complete))
	e.opened(e.ud.PostRecv, e.ud.Meter())
	h.run.whole().Invariants.NoteUD()
	return e
}

// Address returns where peers send to.
func (e *UD) Address() wire.Address { return e.ud.Address() }

// Send posts a message of at most one MTU. It completes when the port takes it, whatever its fate.
func (e *UD) Send(to wire.Address, m verbs.Message) { e.posted(e.device().Send(to, m)) }
