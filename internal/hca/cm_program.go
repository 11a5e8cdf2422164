package hca

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/cmoracle"
	"github.com/ibsim/ibsim/internal/transport/connmgr"
	"github.com/ibsim/ibsim/nodes/cm"
)

// This file is the CM as real programs use it. As under Linux, it only exchanges the messages, and leaves their queue pairs alone.

// SharedCM returns the adapter's CM. If there is none, it starts one with the settings given.
func (a *Adapter) SharedCM(config cm.Config) (*CM, error) {
	if a.cm != nil {
		return a.cm, nil
	}
	return a.OpenCM(config, nil)
}

// admitScenario lets a scenario open a CM that a real program has started.
func (c *CM) admitScenario(config cm.Config, notify CMHandler) (*CM, error) {
	switch {
	case c.notify != nil:
		return nil, fmt.Errorf("%v already has a CM", c.adapter.port)
	case config != c.config:
		return nil, fmt.Errorf("a real program has started the CM of %v with the run's settings: to change them, call OpenCM before Start", c.adapter.port)
	}
	c.notify = notify
	return c, nil
}

// AckDelay returns the longest that the adapter takes to acknowledge.
func (c *CM) AckDelay() wire.Timeout { return c.config.AckDelay }

// DrawPSN returns a PSN for a new connection to start at.
func (c *CM) DrawPSN() wire.PSN { return wire.PSN(c.psns.IntN(int(wire.MaxPSN) + 1)) }

func (c *Conn) giveTo(handler CMHandler) {
	c.program = handler
	c.FollowLinux()
	c.owner.tell(func(o *cmoracle.Monitor) { o.FollowsLinux(c.id()) })
}

// ListenFor is Listen for a real program, whose handler gets the requests and all their events.
func (c *CM) ListenFor(handler CMHandler, s cm.Service) (*connmgr.Listener, error) {
	l, err := c.Listen(s)
	if err == nil {
		c.servers[l] = handler
	}
	return l, err
}

// ConnectFor is Connect for a real program.
func (c *CM) ConnectFor(handler CMHandler, r cm.Request, offer connmgr.Offer) (*Conn, error) {
	c.prepare(&r)
	e, err := c.machine.Connect(c.now(), r, offer)
	if err != nil {
		return nil, err
	}
	conn := c.conn(e)
	c.tell(func(o *cmoracle.Monitor) { o.Connected(shownConn{conn}, r, shownOffer(offer), nil) })
	conn.giveTo(handler)
	c.drive()
	return conn, nil
}

// LookupFor is Lookup for a real program.
func (c *CM) LookupFor(handler CMHandler, r cm.Request) (*Conn, error) {
	conn, err := c.Lookup(r)
	if err == nil {
		conn.giveTo(handler)
	}
	return conn, err
}

// AcceptWith answers a REQ with a REP on a real program's terms.
func (c *Conn) AcceptWith(offer connmgr.Offer, private []byte) error {
	err := c.owner.machine.Accept(c.owner.now(), c.Endpoint, offer, private)
	return c.finishUnless(err, func(o *cmoracle.Monitor) { o.Accepted(c.id(), shownOffer(offer), nil, private) })
}

// Grant answers a look-up with a real program's queue pair.
func (c *Conn) Grant(qpn wire.QPN, key wire.QKey, private []byte) error {
	err := c.owner.machine.Grant(c.Endpoint, qpn, key, private)
	return c.finishUnless(err, func(o *cmoracle.Monitor) { o.Granted(c.id(), qpn, key, private) })
}

// Destroy gives up this end, and tells the peer once.
func (c *Conn) Destroy() {
	c.owner.machine.Destroy(c.owner.now(), c.Endpoint)
	c.finish(func(o *cmoracle.Monitor) { o.Destroyed(c.id()) })
}

// HasScenarioCM reports whether the scenario has opened the adapter's CM.
func (a *Adapter) HasScenarioCM() bool { return a.cm != nil && a.cm.notify != nil }

// IsDead reports whether the CM has died with its host.
func (c *CM) IsDead() bool { return c.dead }
