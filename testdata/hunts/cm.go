// Clients connect and look up, again and again with one queue pair, while servers accept, dawdle, reject, crash
// and stop listening as the seed says. The CM's oracle judges each end. This file checks that the two ends agree.
package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

const us, ms, second = vtime.Microsecond, vtime.Millisecond, vtime.Second

var services = map[string]mad.ServiceID{"connections": 1, "no connections": 2, "datagrams": 3, "datagrams by hand": 4, "no datagrams": 5}

type trial struct {
	*script.Run
	nodes    [3]*node   // the latest life of each host
	attempts []*attempt // by the first byte of their private data
	busy     int        // programs, and ends that are not released
	forges   bool       // the hosts also send MADs of their own making, so the ends need not agree
}

// node is a host from its start to its death.
type node struct {
	host   *script.Host
	draws  script.Draws
	port   cm.Port
	cm     *script.CM
	rc     *script.RC
	ud     wire.Address
	reuses bool
	dead   bool
	free   []script.QP // for accepting
	heard  []heardMAD
}

type heardMAD struct {
	from wire.LID
	mad  mad.MAD
}

type attempt struct {
	script.Draws
	id        byte
	to        *node
	verbose   bool // its private data fills each message
	conn      *script.Conn
	requests  []*script.Conn // more than one if a REQ came again after the first was forgotten
	greetings int
}

func main() {
	script.Main(script.Scenario{
		About:      "the CM's connects, rejects, look-ups and stale connections",
		Topology:   "star:hosts=3",
		Params:     []script.Param{script.Int("clients", 3, 1, 80, "side by side, each with three attempts")},
		Withstands: []string{"all"},
		Play:       func(r *script.Run) { (&trial{Run: r}).play() },
	})
}

func (t *trial) start(name string, program func()) {
	t.busy++
	t.Go(name, func() {
		program()
		t.busy--
	})
}

func (t *trial) play() {
	t.AwaitSubnetUp()
	t.forges = t.Draws("all hosts").OneIn("forge MADs", 4)
	hosts := t.Hosts()
	for i, h := range []*script.Host{hosts[0], hosts[len(hosts)/2], hosts[len(hosts)-1]} {
		t.open(i, h)
	}
	t.OnKill(t.reopen)
	for d := range t.Steps("client", t.Int("clients")) {
		t.start(d.String(), func() { t.runClient(d) })
	}
	t.WaitUntil("every end to be released", func() bool { return t.busy == 0 })
	for _, a := range t.attempts {
		t.checkAgreement(a)
	}
}

func (t *trial) open(i int, h *script.Host) {
	d := t.Draws(h.String())
	n := &node{host: h, draws: d, port: cm.Port{LID: h.LID(), GID: h.GID()}, reuses: d.OneIn("cm_reuse_qp", 4)}
	n.cm, n.rc, t.nodes[i] = h.OpenCM(n.configureCM), h.OpenRC(func(c *rc.Config) { t.configureRC(d, c) }), n
	n.rc.OnCompletion(t.complete)
	ud := h.OpenUD()
	n.ud = ud.Address()
	n.cm.Publish(services["datagrams"], ud)
	t.listen(n, "the listener", func() *script.Listener {
		return n.cm.Listen(services["connections"], func(s *cm.Service) { s.Turnaround = script.Choose(d, "listener's turnaround", 0, 0, us, 10*ms) })
	})
	t.listen(n, "the publisher", func() *script.Listener {
		return n.cm.Publish(services["datagrams by hand"], ud, func(s *cm.Service) { s.ByHand = true })
	})
	h.OnMAD(func(from wire.LID, m *mad.MAD) bool {
		if m.Class() == mad.Connection && t.forges {
			n.heard = append(n.heard, heardMAD{from, *m})
		}
		return false
	})
}

// reopen starts a host's programs anew once it is back. The run does not wait for that.
func (t *trial) reopen(killed script.Node) {
	for i, n := range t.nodes {
		if n.host.Node() == killed && !n.dead {
			n.dead = true
			t.Go("the restart of "+n.host.String(), func() {
				t.WaitUntil("its port to be active", func() bool { return n.host.State() == wire.Active })
				t.open(i, n.host)
			})
		}
	}
}

func (n *node) configureCM(c *cm.Config) {
	d := n.draws
	c.RequestRetries, c.ReplyRetries = script.Choose(d, "cm_req_retry", 8, 2, 0, 1, 15), script.Choose(d, "cm_rep_retry", 8, 2, 0, 1, 15)
	c.Lifetime = script.Choose[wire.Timeout](d, "cm_lifetime", 6, 6, 6, 0, 10, 18) // below 18, delayed packets outlive TimeWait
	c.AckDelay = script.Choose[wire.Timeout](d, "cm_ack_delay", 6, 6, 0, 12)
	c.Turnaround = script.Choose(d, "cm_turnaround", ms, ms, 0, wire.Timeout(8).Duration(), 60*ms)
	c.MinTurnaround, c.MaxTurnaround = script.Choose(d, "cm_turnaround_min", ms, ms, 0), script.Choose(d, "cm_turnaround_max", 4*second, 4*second, 3*ms)
	c.SIDRTimeout = script.Choose(d, "cm_sidr_timeout", 8*ms, 0, 1500*us)
	c.ReuseQP, c.SkipValidation = n.reuses, d.OneIn("cm_skip_validation", 8)
	c.Backlog = script.Choose(d, "cm_backlog", 1024, 1024, 1, 2)
	if d.OneIn("small pool", 4) {
		c.Pool, c.PoolLowWater, c.PoolGrowth = d.Int("cm_pool", 1, 3), script.Choose(d, "cm_pool_low", 1, 0, 2), script.Choose(d, "cm_pool_growth", 1, 0, 2)
		c.PoolMax, c.PoolDelay = c.Pool+d.Int("room to grow", 0, 3), script.Choose(d, "cm_pool_delay", ms, 0, 20*ms)
	}
}

func (t *trial) configureRC(d script.Draws, c *rc.Config) {
	c.Timeout = script.Choose[wire.Timeout](d, "timeout", 8, 8, 14, 15, 17)
	if d.OneIn("odd queue pairs", 2) {
		c.MTU, c.SL = script.Choose(d, "mtu", 4096, 256, 1024), script.Choose[wire.SL](d, "sl", 0, 1, 15)
		c.Retry, c.RNRRetry = script.Choose(d, "retry", 7, 0, 2), script.Choose(d, "rnr_retry", 7, 0, 5)
		c.InitiatorDepth, c.ResponderResources = script.Choose(d, "max_rd_atomic", 16, 0, 3), script.Choose(d, "max_dest_rd_atomic", 16, 0, 5)
	}
	if t.forges { // no data is sent, so none can stray into the queue pair's next connection
		c.FirstPSN = script.Choose(d, "first_psn", 0, 1, wire.MaxPSN)
	}
}

// drawTime is mostly within a connect, or else about as long as a timer.
func drawTime(d script.Draws, name string) vtime.Duration {
	return script.Choose(d, name, 0, 0, 10*us, 40*us, 80*us, 200*us, ms, 5*ms, 50*ms)
}

// listen may close the listener for a while.
func (t *trial) listen(n *node, name string, open func() *script.Listener) {
	serve := func(request *script.Conn) {
		t.watch(request)
		t.start(request.String(), func() { t.serve(n, request) })
	}
	l := open()
	l.OnRequest(serve)
	if n.draws.OneIn(name+" closes", 6) {
		t.start(name+" of "+n.host.String(), func() {
			t.Sleep(drawTime(n.draws, name+" closes after"))
			l.Close()
			t.Sleep(drawTime(n.draws, name+" opens again after"))
			if !n.dead {
				open().OnRequest(serve)
				l.Close() // which must leave its successor alone
			}
		})
	}
}

func (t *trial) runClient(d script.Draws) {
	from, offset := d.Int("host", 0, 2), script.Choose(d, "server's offset", 1, 1, 1, 2, 2, 0)
	var n *node
	var qp script.QP
	for step := range t.Steps(d.String()+" attempt", 3) {
		step.Idle()
		if n != t.nodes[from] {
			n, qp = t.nodes[from], t.nodes[from].rc.NewQP()
		}
		to := (from + offset + script.Choose(step, "other server", 0, 0, 0, 0, 1)) % 3
		a := &attempt{Draws: step, id: byte(len(t.attempts)), to: t.nodes[to], verbose: step.OneIn("full private data", 4)}
		t.attempts = append(t.attempts, a)
		t.ask(a, n, qp)
	}
}

// private returns data that names the attempt and the message.
func (a *attempt) private(message string, most int) []byte {
	data := []byte{a.id, message[2]}
	if a.verbose {
		data = append(data, bytes.Repeat([]byte{0xA5}, most-len(data))...)
	}
	return data
}

func (t *trial) ask(a *attempt, from *node, qp script.QP) {
	service := script.Choose(a.Draws, "service", "connections", "connections", "connections", "connections", "connections", "connections",
		"datagrams by hand", "datagrams by hand", "datagrams", "no connections", "no datagrams")
	looksUp := (services[service] >= services["datagrams"]) != a.OneIn("wrong kind of service", 30)
	request := func(r *cm.Request) {
		r.ByHand, r.Turnaround = a.OneIn("confirms by hand", 2), script.Choose(a.Draws, "turnaround", 0, 0, 0, us, 20*ms)
		if !a.OneIn("asks the SA", 2) {
			r.To.GID = a.to.port.GID
			if a.OneIn("wrong GID", 16) {
				r.To.GID.GUID++
			}
		}
		if a.OneIn("other P_Key", 12) {
			r.PKey = script.Choose[wire.PKey](a.Draws, "P_Key", 0x7FFF, 0x8001)
		}
		r.Private = a.private("REQ", 92)
		if looksUp {
			r.Private = a.private("SIDR request", 216)
		}
	}
	if looksUp {
		a.conn = from.cm.Lookup(a.to.port.LID, services[service], request)
	} else {
		a.conn = from.cm.Connect(qp, a.to.port.LID, services[service], request)
	}
	t.watch(a.conn)
	t.disturb(a, "client", from, a.conn)
	a.conn.Await(cm.Replied)
	if a.conn.State() == cm.ReplyReceived {
		t.confirm(a)
	}
	maySend := !t.forges && t.Text("congestion") != "delay" // that control cannot govern RC
	if a.conn.Wait() == cm.Connected && maySend && a.OneIn("sends data", 2) {
		qp.Send(verbs.Message{ID: uint64(a.id), Len: 64})
	}
	t.finish(a, "client", a.conn)
	a.conn.Await(script.Choose(a.Draws, "next attempt once", cm.Released, cm.Released, cm.Released, cm.Disconnected, cm.Settled))
}

func (t *trial) confirm(a *attempt) {
	t.Sleep(drawTime(a.Draws, "client thinks"))
	switch {
	case a.conn.State() != cm.ReplyReceived:
	case a.OneIn("client rejects", 8):
		a.conn.Reject(a.private("REJ", 148))
	default:
		a.conn.Confirm(a.private("RTU", 224))
	}
}

func (t *trial) serve(n *node, request *script.Conn) {
	a := t.attempts[request.Private()[0]]
	a.requests = append(a.requests, request)
	t.disturb(a, "server", n, request)
	t.Sleep(drawTime(a.Draws, "server thinks"))
	switch {
	case request.State() == cm.LookupReceived:
		request.Answer(!a.OneIn("server rejects", 10), a.private("SIDR reply", 136))
	case request.State() != cm.RequestReceived:
	case a.OneIn("server rejects", 10):
		request.Reject(a.private("REJ", 148))
	default:
		if len(n.free) == 0 {
			n.free = append(n.free, n.rc.NewQP())
		}
		qp := n.free[0]
		n.free = n.free[1:]
		request.Accept(qp, a.private("REP", 196))
		t.finish(a, "server", request)
		if !n.reuses {
			request.Await(cm.Released)
		}
		n.free = append(n.free, qp)
	}
}

// disturb has an end crash, or get forged MADs, in whatever state it is then.
func (t *trial) disturb(a *attempt, side string, n *node, conn *script.Conn) {
	if a.OneIn(side+" is abandoned", 10) {
		t.After(drawTime(a.Draws, side+" is abandoned after"), conn.Abandon)
	}
	if t.forges && a.conn.Outcome() == cm.Pending && len(a.requests) <= 1 { // or else forged REQs could breed for ever
		t.start(fmt.Sprintf("the forger for %v", conn), func() {
			for d := range t.Steps(fmt.Sprintf("%v %s's forged MAD", a, side), 2) {
				t.Sleep(drawTime(d, "after"))
				t.forge(d, n, conn)
			}
		})
	}
}

// forge sends an end a message with its comm IDs, or its host a copy of one that it has had. Either may have a flaw.
func (t *trial) forge(d script.Draws, to *node, conn *script.Conn) {
	kinds := map[string]mad.Attribute{
		"REP": mad.AttrREP, "RTU": mad.AttrRTU, "MRA": mad.AttrMRA, "REJ": mad.AttrREJ, "DREQ": mad.AttrDREQ, "DREP": mad.AttrDREP, "SIDR reply": mad.AttrSIDRReply,
	}
	kind := script.Choose(d, "kind", "copy", "copy", "copy", "copy", "REP", "RTU", "MRA", "REJ", "REJ", "DREQ", "DREP", "SIDR reply")
	from, m := conn.Peer().LID, mad.New(mad.Connection, mad.Send, kinds[kind], 0)
	data := m.Data()
	binary.BigEndian.PutUint64(data, uint64(conn.IDs().Remote)<<32|uint64(conn.IDs().Local))
	switch {
	case kind == "copy" && len(to.heard) > 0:
		heard := to.heard[max(len(to.heard)-d.Int("MADs back", 0, 5)-1, 0)]
		from, *m = heard.from, heard.mad
	case kind == "MRA", kind == "REJ":
		data[8], data[11] = byte(d.Int("subject", 0, 1))<<6, byte(script.Choose(d, "reason", mad.RejectTimeout, mad.RejectStale))
	case kind == "DREQ" && conn.QP != script.QP{}:
		binary.BigEndian.PutUint32(data[8:], uint32(conn.QP.Address().QPN)<<8)
	case kind == "REP":
		data[14] = byte(d.Int("QPN", 1, 5))
	case kind == "SIDR reply":
		binary.BigEndian.PutUint64(data, uint64(conn.IDs().Local)<<32)
	}
	flaws := map[string]struct{ at, bits byte }{
		"sender's comm ID": {3, 0x40}, "receiver's comm ID": {7, 1}, "REQ's transport": {43, 2}, "REQ's MTU": {50, 0x80},
		"REQ's flow control": {43, 1}, "REQ's SRQ": {51, 8}, "REP's flow control": {26, 1}, "REP's SRQ": {27, 0x10},
	}
	if d.OneIn("has a flaw", 2) {
		flaw := flaws[script.Choose(d, "flaw", slices.Sorted(maps.Keys(flaws))...)]
		data[flaw.at] ^= flaw.bits
	}
	if d.OneIn("has an unknown version", 30) {
		m[2]++
	}
	sender := max(slices.IndexFunc(t.nodes[:], func(n *node) bool { return n.port.LID == from }), 0)
	if d.OneIn("from another host", 5) {
		sender = (sender + 1) % 3
	}
	t.nodes[sender].host.SendMAD(to.port.LID, m)
}

// finish closes on the stroke of the clock, so that the two ends' DREQs often cross.
func (t *trial) finish(a *attempt, side string, conn *script.Conn) {
	if conn.Wait() == cm.Connected {
		linger := script.Choose(a.Draws, side+" closes within", ms, ms, 20*ms, 2*second)
		t.Sleep(linger - vtime.Duration(t.Now())%linger)
		if a.OneIn(side+" crashes", 6) {
			conn.Abandon()
		}
	}
	conn.Disconnect()
}

func (t *trial) watch(conn *script.Conn) {
	var last cm.EventKind
	t.busy++
	conn.OnEvent(func(kind cm.EventKind) {
		t.Check("events come once, in order", kind > last, "%v: %v after %v", conn, kind, last)
		last = kind
		if kind == cm.Released {
			t.busy--
		}
	})
}

func (t *trial) complete(c verbs.Completion) {
	if c.Op == verbs.Recv && c.Status == verbs.Success {
		t.attempts[c.ID].greetings++
	}
}

func (t *trial) checkAgreement(a *attempt) {
	if t.forges {
		return
	}
	t.Check("a look-up finds the published queue pair", a.conn.Outcome() != cm.Resolved || a.to.dead || a.conn.Peer() == a.to.ud, "%v: %v", a.conn, a.conn.Peer())
	ends := slices.DeleteFunc(a.requests, func(c *script.Conn) bool { return c.Outcome() != cm.Connected })
	t.Check("a connect makes one connection at most, and a greeting needs it", a.greetings <= len(ends) && len(ends) <= 1, "%v", a.conn)
	t.Check("a client is connected only by a REP to its own REQ", a.conn.Outcome() != cm.Connected || bytes.HasPrefix(a.conn.Private(), a.private("REP", 196)), "%v", a.conn)
	for _, end := range ends {
		ids := a.conn.IDs()
		t.Check("a server that is connected has not given up", a.conn.Closure() != cm.PeerGaveUp, "%v", a.conn)
		t.Check("a server is connected only to its client", a.conn.Outcome() == cm.Connected && end.IDs() == mad.CommIDs{Local: ids.Remote, Remote: ids.Local} &&
			end.Peer().QPN == a.conn.QP.Address().QPN && a.conn.Peer().QPN == end.QP.Address().QPN, "%v and %v", end, a.conn)
	}
}
