package hca

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/check/cmoracle"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/internal/transport/connmgr"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// CM is the connection manager of an adapter. It takes the queue pairs of its connections through their states.
type CM struct {
	adapter *Adapter
	machine *connmgr.Manager
	timer   *engine.Timer
	psns    *sim.Stream
	conns   map[*connmgr.Endpoint]*Conn
	holders map[*QP]*Conn
	config  cm.Config
	notify  CMHandler                       // the scenario's; nil while only real programs use the CM
	servers map[*connmgr.Listener]CMHandler // those of real programs
	events  queues.Ring[connEvent]          // what notify has yet to hear
	news    engine.Drain
	dead    bool
	oracle  *cmoracle.Monitor // nil unless the protocols are judged

	pausedUntil vtime.Time
	held        []func() // the work that waits for the end of a pause, in order
}

// CMHandler hears the events of connections.
type CMHandler func(*Conn, cm.EventKind)

type connEvent struct {
	conn *Conn
	kind cm.EventKind
}

// OpenCM starts the adapter's CM. It tells notify of each event.
func (a *Adapter) OpenCM(config cm.Config, notify CMHandler) (*CM, error) {
	if err := connmgr.CheckConfig(config); err != nil {
		return nil, err
	}
	if a.cm != nil {
		return a.cm.admitScenario(config, notify)
	}
	c := &CM{
		adapter: a, machine: connmgr.New(config, a.cmPort()), config: config, notify: notify,
		conns: map[*connmgr.Endpoint]*Conn{}, holders: map[*QP]*Conn{}, servers: map[*connmgr.Listener]CMHandler{},
	}
	c.machine.CountIn(&a.subnet.transitions)
	if a.powerLosses > 0 {
		c.succeedPredecessor()
	}
	c.startOracle()
	c.timer = a.newTimer(c.wake)
	c.psns = a.subnet.engine.Stream(fmt.Sprintf("CM %d at %v", a.powerLosses, a.port.ID()))
	c.news = a.newDrain(c.drain)
	a.cm = c
	a.addResource(c)
	return c, nil
}

// succeedPredecessor keeps the comm IDs apart from those of the host's last life.
func (c *CM) succeedPredecessor() {
	if dead := c.adapter.subnet.latestCM(func(a *Adapter) bool { return a == c.adapter }); dead != nil {
		c.machine.Succeed(dead.machine)
	}
}

// latestCM returns the last that was opened on an adapter that matches, or nil.
func (s *Subnet) latestCM(matches func(*Adapter) bool) *CM {
	for _, r := range slices.Backward(s.resources) {
		if c, isCM := r.(*CM); isCM && matches(c.adapter) {
			return c
		}
	}
	return nil
}

func (a *Adapter) cmPort() connmgr.Local {
	return connmgr.Local{Port: cm.Port{LID: a.LID(), GID: a.GID()}, PKeys: a.PKeys()}
}

func (a *Adapter) handleCM(m receivedMAD) {
	if c := a.cm; c != nil {
		c.whenRunning(func() { c.receive(m) })
		return
	}
	now := a.subnet.engine.Now()
	if now < a.pausedUntil {
		a.cmInbox().add(m, a.pausedUntil)
		return
	}
	idle := connmgr.New(connmgr.DefaultConfig(), a.cmPort()) // a real host would still have one, with no listener
	idle.CountIn(&a.subnet.transitions)
	idle.HandleMAD(now, m.from, m.MAD)
	for out, ok := idle.NextMAD(); ok; out, ok = idle.NextMAD() {
		a.sendDatagram(out)
	}
}

func (a *Adapter) sendDatagram(out connmgr.Datagram) {
	p := a.packetFor(out.To, out.MAD)
	p.SL = out.SL
	a.push(wire.QP1, p)
}

func (c *CM) receive(m receivedMAD) {
	c.readPort()
	c.tell(func(o *cmoracle.Monitor) { o.Received(m.from, m.MAD) })
	c.machine.HandleMAD(c.now(), m.from, m.MAD)
	c.drive()
}

// readPort takes what an SM has made of the port since the last time.
func (c *CM) readPort() {
	self := c.adapter.cmPort()
	c.machine.SetLocal(self)
	c.tell(func(o *cmoracle.Monitor) { o.Addressed(self.Port, self.PKeys) })
}

// drive carries out what the machine has decided. The queue pairs follow at once, the program at the drain.
func (c *CM) drive() {
	if c.dead {
		c.held = nil
		c.machine.Crash()
		c.tell((*cmoracle.Monitor).Crashed)
	}
	for event, ok := c.machine.NextEvent(); ok; event, ok = c.machine.NextEvent() {
		conn := c.conn(event.Endpoint)
		c.tell(func(o *cmoracle.Monitor) { o.Raised(event.Kind, shownConn{conn}) })
		conn.follow(event.Kind)
		c.adapter.subnet.engine.Record(uint64(c.adapter.id)<<32|uint64(conn.IDs().Local),
			uint64(conn.Reason())<<24|uint64(conn.Closure())<<16|uint64(conn.Outcome())<<8|uint64(event.Kind))
		c.events.Push(connEvent{conn, event.Kind})
		c.news.MarkDirty()
		if event.Kind == cm.Released {
			delete(c.conns, event.Endpoint)
		}
	}
	for query, ok := c.machine.NextQuery(); ok; query, ok = c.machine.NextQuery() {
		c.tell(func(o *cmoracle.Monitor) { o.Asked(query.For.IDs().Local, query.Like) })
		c.askForPath(query)
	}
	for out, ok := c.machine.NextMAD(); ok; out, ok = c.machine.NextMAD() {
		c.tell(func(o *cmoracle.Monitor) { o.Sent(out.To, out.SL, out.MAD) })
		c.send(out)
	}
	c.setTimer()
	c.tell(func(o *cmoracle.Monitor) {
		o.Rest(c.machine.Deadline(), c.Stats(), cmoracle.Census(c.machine.Census()))
	})
}

func (c *CM) send(out connmgr.Datagram) {
	c.whenRunning(func() { c.adapter.sendDatagram(out) })
}

func (c *CM) askForPath(query connmgr.PathQuery) {
	takeAnswer := func(records [][]byte, err error) {
		var path mad.PathRecord
		if len(records) > 0 {
			path = mad.ReadPathRecord(records[0])
		}
		c.machine.HandlePath(c.now(), query.For, path, err)
		c.tell(func(o *cmoracle.Monitor) { o.PathFound(query.For.IDs().Local, path.DGID, err) })
		c.drive()
	}
	c.whenRunning(func() { c.adapter.AskSA(mad.NewSA(mad.Get, query.Like, query.Like.Given()), takeAnswer) })
}

func (c *CM) drain() {
	for range c.events.Len() {
		event := c.events.Pop()
		if event.conn.program != nil {
			event.conn.program(event.conn, event.kind)
		} else {
			c.notify(event.conn, event.kind)
		}
	}
}

func (c *CM) conn(e *connmgr.Endpoint) *Conn {
	if c.conns[e] == nil {
		c.conns[e] = &Conn{Endpoint: e, owner: c}
		if handler := c.servers[e.Listener()]; handler != nil {
			c.conns[e].giveTo(handler)
		}
	}
	return c.conns[e]
}

// Stats returns the figures as they are now.
func (c *CM) Stats() cm.Stats { return c.machine.Stats() }

// Listen starts to take the requests for a service.
func (c *CM) Listen(s cm.Service) (*connmgr.Listener, error) {
	l, err := c.machine.Listen(s)
	if err == nil {
		c.tell(func(o *cmoracle.Monitor) { o.Listened(s, l) })
	}
	return l, err
}

// Unlisten stops a listener and cancels its backlog.
func (c *CM) Unlisten(l *connmgr.Listener) {
	c.machine.Unlisten(l)
	c.tell(func(o *cmoracle.Monitor) { o.Unlistened(l) })
	delete(c.servers, l)
	c.drive()
}

// prepare aims a request at the peer's base LID, from which its answers come. An SM gives all hosts the same LMC.
func (c *CM) prepare(r *cm.Request) {
	c.readPort()
	r.To.LID = cmp.Or(r.To.LID>>c.adapter.LMC()<<c.adapter.LMC(), r.To.LID)
}

// Connect starts to connect a queue pair, on the terms of its endpoint's settings.
func (c *CM) Connect(q *QP, r cm.Request) (*Conn, error) {
	if err := c.checkQP(q); err != nil {
		return nil, err
	}
	r.PKey = cmp.Or(r.PKey, q.owner.config.PKey)
	c.prepare(&r)
	psn := c.DrawPSN()
	offer := offerOf(q, psn)
	e, err := c.machine.Connect(c.now(), r, offer)
	if err != nil {
		return nil, err
	}
	conn := c.conn(e)
	c.tell(func(o *cmoracle.Monitor) {
		qp, own := shownQP(q, psn)
		o.Connected(shownConn{conn}, r, own, qp)
	})
	if e.Outcome() == cm.Pending {
		conn.takeQP(q, offer)
	}
	c.drive()
	return conn, nil
}

// Lookup starts to ask which datagram queue pair serves a service.
func (c *CM) Lookup(r cm.Request) (*Conn, error) {
	c.prepare(&r)
	e, err := c.machine.Lookup(c.now(), r)
	if err != nil {
		return nil, err
	}
	conn := c.conn(e)
	c.tell(func(o *cmoracle.Monitor) { o.LookedUp(shownConn{conn}, r) })
	c.drive()
	return conn, nil
}

func (c *CM) waiting() []string { return c.adapter.withPortName(c.machine.Waiting()) }
