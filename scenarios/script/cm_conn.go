package script

import (
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/nodes/cm"
)

// Conn is one end of a connection that a CM manages, or of a look-up.
type Conn struct {
	QP QP // what Connect or Accept was given

	run      *Run
	conn     *hca.Conn
	latest   cm.EventKind
	unread   []cm.EventKind
	callback func(cm.EventKind)
	waiters  []*world.Program
}

func (c *Conn) notify(kind cm.EventKind) {
	c.latest = kind
	for _, p := range c.waiters {
		p.Wake()
	}
	if c.callback != nil {
		c.callback(kind)
	} else {
		c.unread = append(c.unread, kind)
	}
}

// awaitNews waits for the next event on any of the connections.
func (r *Run) awaitNews(what string, conns ...*Conn) {
	self := r.whole().Programs.Self()
	for _, c := range conns {
		c.waiters = append(c.waiters, self)
	}
	r.whole().Programs.Block(what)
	for _, c := range conns {
		c.waiters = slices.DeleteFunc(c.waiters, func(p *world.Program) bool { return p == self })
	}
}

// OnEvent hands all further events to fn, which must not wait.
func (c *Conn) OnEvent(fn func(cm.EventKind)) { c.callback = fn }

// Await waits until that event has come, or a later one in its place.
func (c *Conn) Await(kind cm.EventKind) {
	if kind < cm.Requested || kind > cm.Released {
		world.Stopf("there is no CM event %d to wait for", kind)
	}
	for c.latest < kind {
		c.run.awaitNews(fmt.Sprintf("%v to be %v", c, kind), c)
	}
}

// Wait waits until the connect or the look-up has ended, and returns how.
func (c *Conn) Wait() cm.Outcome {
	c.Await(cm.Settled)
	return c.Outcome()
}

// Accept answers a listener's request with a REP. The queue pair can receive at once, and
// send once the outcome is Connected. It takes its MTU, timeout and retry counts from the REQ.
func (c *Conn) Accept(qp QP, private []byte) {
	world.Must(c.conn.Accept(qp.qp, private))
	c.QP = qp
}

// Confirm answers the REP to a request made ByHand with an RTU.
func (c *Conn) Confirm(private []byte) { world.Must(c.conn.Confirm(private)) }

// Reject refuses a listener's request, or the REP to a request made ByHand.
func (c *Conn) Reject(private []byte) { world.Must(c.conn.Reject(private)) }

// Answer grants or refuses a look-up of a service that was published ByHand.
func (c *Conn) Answer(grant bool, private []byte) { world.Must(c.conn.Answer(grant, private)) }

// Disconnect flushes the queue pair and starts to close the connection. It does nothing
// if the connect has failed, or either end has begun to close.
func (c *Conn) Disconnect() { world.Must(c.conn.Disconnect()) }

// Abandon forgets this end at once, without a word to the peer, as a crash would.
func (c *Conn) Abandon() { c.conn.Abandon() }
