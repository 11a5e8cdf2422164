package cmoracle_test

import (
	"strings"
	"testing"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/cmoracle"
	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/internal/transport/connmgr"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/sim/vtime"
)

const (
	service = 7
	peerLID = 2
)

var (
	self = cm.Port{LID: 1, GID: mad.GID{GUID: 0x100}}
	req  = connmgr.REQ{LocalID: 9, Service: service, CA: 0x200, QPN: 5, MTU: 1024, PKey: wire.DefaultPKey, RemoteGID: self.GID, LocalCMTimeout: 10, MaxCMRetries: 8}
)

// flaw makes a sound CM look faulty, by lying to it or about it. The zero value is no flaw.
type flaw struct {
	config   func(*cm.Config)
	arrival  func(b *bench, m *mad.MAD)
	sent     func(*mad.MAD)
	census   func(*cmoracle.Census)
	sending  func(*rc.Sending)
	lateness vtime.Duration
}

// bench is a CM under its oracle, whose peer is the test.
type bench struct {
	flaw
	t        *testing.T
	now      vtime.Time
	machine  *connmgr.Manager
	monitor  *cmoracle.Monitor
	panel    *oracle.Panel
	request  *connmgr.Endpoint
	qpState  rc.State
	rule     oracle.Rule
	headline string
}

func apply[T any](change func(*T), to *T) {
	if change != nil {
		change(to)
	}
}

func newBench(t *testing.T, f flaw) *bench {
	b, config, pkeys := &bench{flaw: f, t: t}, connmgr.DefaultConfig(), wire.PKeyTable{wire.DefaultPKey}
	b.panel = oracle.NewPanel(func() vtime.Time { return b.now }, func(rule oracle.Rule, detail string) {
		b.rule = rule
		b.headline, _, _ = strings.Cut(detail, "\n")
	})
	port := &topo.Port{Node: &topo.Node{ID: "H0"}}
	b.monitor = cmoracle.New(b.panel, cmoracle.Settings{Config: config, Port: port, FirstID: 1, MonitorAt: func(wire.LID) *cmoracle.Monitor { return nil }})
	b.monitor.Addressed(self, pkeys)
	apply(f.config, &config)
	b.machine = connmgr.New(config, connmgr.Local{Port: self, PKeys: pkeys})
	l, err := b.machine.Listen(cm.Service{ID: service})
	testkit.Must(t, err)
	b.monitor.Listened(cm.Service{ID: service}, l)
	return b
}

type conn struct{ *connmgr.Endpoint }

func (c conn) View() cmoracle.View {
	peer := c.PeerOffer()
	return cmoracle.View{
		State: c.State(), Outcome: c.Outcome(), Closure: c.Closure(), Reason: c.Reason(), IDs: c.IDs(), Service: c.Service(), PKey: c.PKey(),
		PeerLID: c.Peer().LID, PeerOffer: cmoracle.Offer{QPN: peer.QPN, MTU: peer.MTU}, Resends: c.Resends(),
	}
}

func (b *bench) drive() {
	for event, ok := b.machine.NextEvent(); ok; event, ok = b.machine.NextEvent() {
		b.monitor.Raised(event.Kind, conn{event.Endpoint})
		b.follow(event)
	}
	for out, ok := b.machine.NextMAD(); ok; out, ok = b.machine.NextMAD() {
		apply(b.sent, out.MAD)
		b.monitor.Sent(out.To, out.SL, out.MAD)
	}
	census := cmoracle.Census(b.machine.Census())
	apply(b.census, &census)
	b.monitor.Rest(b.machine.Deadline().Add(b.lateness), b.machine.Stats(), census)
}

func (b *bench) follow(event connmgr.Event) {
	switch e := event.Endpoint; {
	case event.Kind == cm.Requested:
		b.request = e
	case e == b.request && e.State() == cm.Established:
		var sending rc.Sending
		apply(b.sending, &sending)
		b.monitor.ReadiedToSend(e.IDs().Local, sending)
		b.qpState = rc.RTS
	case e == b.request:
		b.qpState = rc.Error
	}
}

func (b *bench) receive(message connmgr.Message) {
	m := connmgr.NewMAD(1, message)
	b.monitor.Received(peerLID, m)
	if b.arrival != nil {
		b.arrival(b, m)
	}
	b.machine.HandleMAD(b.now, peerLID, m)
	b.drive()
}

func (b *bench) runOut() {
	for b.machine.Deadline() != vtime.Never {
		b.now = b.machine.Deadline()
		b.machine.HandleTimeout(b.now)
		b.monitor.TimerFired()
		b.drive()
	}
}

// connectInVain sends REQs that nobody answers.
func (b *bench) connectInVain() {
	r := cm.Request{To: cm.Port{LID: peerLID, GID: mad.GID{GUID: 0x200}}, Service: service}
	e, err := b.machine.Connect(b.now, r, connmgr.Offer{QPN: 3, MTU: 1024})
	testkit.Must(b.t, err)
	b.monitor.Connected(conn{e}, r, cmoracle.Offer{QPN: 3, MTU: 1024}, nil)
	b.drive()
	b.runOut()
}

// serve accepts a connection, gets its REQ again a minute later, and then its DREQ.
func (b *bench) serve() {
	b.receive(req)
	testkit.Must(b.t, b.machine.Accept(b.now, b.request, connmgr.Offer{QPN: 3}, nil))
	qp := &cmoracle.QP{State: func() rc.State { return b.qpState }, Partition: b.request.PKey}
	b.monitor.Accepted(1, cmoracle.Offer{QPN: 3}, qp, nil)
	b.qpState = rc.RTR
	b.drive()
	ids := mad.CommIDs{Local: req.LocalID, Remote: 1}
	b.receive(connmgr.RTU{CommIDs: ids})
	b.runOut()
	b.now = b.now.Add(vtime.Minute)
	b.receive(req)
	b.receive(connmgr.DREQ{CommIDs: ids, RemoteQPN: 3})
	b.runOut()
}

func TestASoundCMPasses(t *testing.T) {
	const reqsAndREJ, mraREPAndDREP = 9 + 1, 3
	for mads, story := range map[int]func(*bench){reqsAndREJ: (*bench).connectInVain, mraREPAndDREP: (*bench).serve} {
		b := newBench(t, flaw{})
		story(b)
		b.panel.Review()
		if sent := b.machine.Stats().MADs; b.rule != "" || sent != mads {
			t.Errorf("it sent %d of %d MADs, with the breach %q: %s", sent, mads, b.rule, b.headline)
		}
	}
}

// hideMaxRetries has a REQ claim the default of 8 resends.
func hideMaxRetries(m *mad.MAD) {
	if m.Attribute() == mad.AttrREQ {
		m.Data()[51] = 8 << 4
	}
}

func TestEachFlawIsNamed(t *testing.T) {
	for name, c := range map[string]struct {
		flaw
		story func(*bench)
		rule  oracle.Rule
		says  string
	}{
		"it gives up too soon": {
			flaw{config: func(c *cm.Config) { c.RequestRetries-- }, sent: hideMaxRetries}, (*bench).connectInVain, cmoracle.RuleCause,
			"the REQ has been sent 8 times, not counting answers to duplicates, and cm_req_retry is 8, which allows 9 sends",
		},
		"it gives up too late": {
			flaw{config: func(c *cm.Config) { c.RequestRetries++ }, sent: hideMaxRetries}, (*bench).connectInVain, cmoracle.RuleCause,
			"the CM has sent REQ. It should have sent REJ 4 (timeout), given up as timed out and released the end",
		},
		"a field is wrong": {
			flaw{config: func(c *cm.Config) { c.RequestRetries-- }}, (*bench).connectInVain, cmoracle.RuleFields,
			"REQ has 7 as its max CM retries, where it should have 8",
		},
		"its timer is late": {flaw{lateness: 1}, (*bench).connectInVain, cmoracle.RuleOnTime, "Its wait of 4.295s"},
		"its TimeWait is short": {
			flaw{config: func(c *cm.Config) { c.Lifetime-- }}, (*bench).serve, cmoracle.RuleOnTime,
			"on a DREQ, the CM has left the end's timer set for 62.153s. Its wait of 4.295s",
		},
		"a duplicate closes the connection": {
			flaw{arrival: func(b *bench, m *mad.MAD) {
				if b.now > 0 && m.Attribute() == mad.AttrREQ {
					m.Data()[3]++
				}
			}}, (*bench).serve, cmoracle.RuleCause,
			"on a duplicate REQ, the CM has sent REJ 10 (stale connection), sent DREQ and closed the connection (stale). It should have done nothing",
		},
		"it ignores a DREQ": {
			flaw{arrival: func(_ *bench, m *mad.MAD) {
				if m.Attribute() == mad.AttrDREQ {
					m.Data()[10]++
				}
			}}, (*bench).serve, cmoracle.RuleOnTime, "on a DREQ, the CM has done nothing. It should have sent DREP",
		},
		"its average is wrong": {
			flaw{config: func(c *cm.Config) { c.MinTurnaround = c.Turnaround }}, (*bench).serve, cmoracle.RuleAccount,
			"average turnaround is 60ms, where it should be 48.281ms", // 103/128 of it, as the accept took no time
		},
		"it remembers the peer": {
			flaw{census: func(c *cmoracle.Census) { c.PeerQueuePairs = 1 }}, (*bench).serve, cmoracle.RuleLeft,
			"on the end of TimeWait, the CM keeps an entry that it should have dropped: its count of PeerQueuePairs is 1, where it should be 0",
		},
		"the queue pair's terms are wrong": {
			flaw{sending: func(s *rc.Sending) { s.RNRRetry = 7 }}, (*bench).serve, cmoracle.RuleQP, "to RTS, but RNRRetry is 7, where it should be 0",
		},
	} {
		b := newBench(t, c.flaw)
		c.story(b)
		if b.rule != c.rule || !strings.Contains(b.headline, c.says) {
			t.Errorf("if %s, the breach is %q: %s", name, b.rule, b.headline)
		}
	}
}

func TestAReviewFindsATimerThatHasNotFired(t *testing.T) {
	b := newBench(t, flaw{})
	b.receive(req)
	testkit.Must(t, b.machine.Accept(b.now, b.request, connmgr.Offer{QPN: 3}, nil))
	b.monitor.Accepted(1, cmoracle.Offer{QPN: 3}, nil, nil)
	b.drive()
	b.monitor.Paused(vtime.Time(vtime.Second))
	for _, c := range []struct {
		now  vtime.Time
		want oracle.Rule
	}{{vtime.Time(vtime.Second), ""}, {vtime.Time(vtime.Second) + 1, cmoracle.RuleOnTime}} {
		b.now = c.now
		b.panel.Review()
		if b.rule != c.want {
			t.Errorf("at %v the breach is %q, want %q", c.now, b.rule, c.want)
		}
	}
}
