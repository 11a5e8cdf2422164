package hca_test

import (
	"testing"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/internal/testing/rig"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/internal/testing/toywire"
	"github.com/ibsim/ibsim/internal/transport/connmgr"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/sim/vtime"
)

const cmService = 7

// cmRig is a client and a server whose ends are real programs', under the oracle. The test answers each request.
type cmRig struct {
	*rig.Rig
	t              *testing.T
	panel          *oracle.Panel
	client, server *hca.CM
	requests       []*hca.Conn
}

// newCMRig has CMs that send nothing twice, and wait 68 ms for an answer.
func newCMRig(t *testing.T) *cmRig {
	r := &cmRig{Rig: rig.Up(t, "star:hosts=3"), t: t}
	r.panel = oracle.NewPanel(r.Engine.Now, func(rule oracle.Rule, detail string) { t.Errorf("%s: %s", rule, detail) })
	r.Judge(r.panel)
	t.Cleanup(r.panel.Review)
	r.client, r.server = r.open("H1"), r.open("H2")
	_, err := r.server.ListenFor(func(conn *hca.Conn, kind cm.EventKind) {
		if kind == cm.Requested {
			r.requests = append(r.requests, conn)
		}
	}, cm.Service{ID: cmService, Turnaround: ms})
	testkit.Must(t, err)
	return r
}

func (r *cmRig) open(host string) *hca.CM {
	config := connmgr.DefaultConfig()
	config.RequestRetries, config.Lifetime = 0, 0
	c, err := r.Host(host).SharedCM(config)
	testkit.Must(r.t, err)
	return c
}

func cmOffer(qpn wire.QPN) connmgr.Offer {
	return connmgr.Offer{QPN: qpn, MTU: 1024, Traits: connmgr.Traits{SRQ: true}}
}

func (r *cmRig) connect(qpn wire.QPN) *hca.Conn {
	request := cm.Request{To: cm.Port{LID: r.Host("H2").LID(), GID: r.Host("H2").GID()}, Service: cmService, ByHand: true}
	conn, err := r.client.ConnectFor(func(*hca.Conn, cm.EventKind) {}, request, cmOffer(qpn))
	testkit.Must(r.t, err)
	return conn
}

func (r *cmRig) accept(request int) {
	testkit.Must(r.t, r.requests[request].AcceptWith(cmOffer(wire.QPN(20+request)), nil))
}

func TestAPausedCMSendsAtThePausesEndAndWaitsFromThen(t *testing.T) {
	r := newCMRig(t)
	sent, until := r.Watch(r.Port("H1"), rig.MAD(mad.Send, mad.AttrREQ)), r.Engine.Now().Add(vtime.Second)
	r.Host("H1").Pause(until)
	conn := r.connect(2)
	r.Run(vtime.Second - us)
	toywire.Equal(t, "REQs sent in the pause", len(*sent), 0)
	r.Run(68 * ms)
	toywire.Equal(t, "REQs sent after it", len(*sent), 1)
	toywire.Equal(t, "just before the timeout", conn.Outcome(), cm.Pending)
	r.Run(2 * us)
	toywire.Equal(t, "just after it", conn.Outcome(), cm.TimedOut)
}

func TestAPausedCMTakesTheMADsThatWaitedBeforeItsTimeouts(t *testing.T) {
	r := newCMRig(t)
	answered, ignored := r.connect(2), r.connect(3)
	r.Run(ms)
	r.Host("H1").Pause(r.Engine.Now().Add(vtime.Second))
	r.accept(0)
	r.Lose(r.Port("H2"), 1, rig.MAD(mad.Send, mad.AttrREJ)) // with which the server gives up meanwhile
	r.Run(vtime.Second - us)
	toywire.Want(t, "in the pause", []cm.State{answered.State(), ignored.State()}, cm.RequestSent, cm.RequestSent)
	r.Run(2 * us)
	toywire.Want(t, "after it", []cm.State{answered.State(), ignored.State()}, cm.ReplyReceived, cm.Idle)
}

func TestARestartedCMTakesNoAnswerToItsPredecessor(t *testing.T) {
	r := newCMRig(t)
	r.connect(2)
	r.Run(ms)
	r.Restart(r.Port("H1").Node)
	r.client = r.open("H1")
	conn := r.connect(3)
	r.Run(ms)
	r.accept(0)
	r.Run(ms)
	toywire.Equal(t, "after the REP to the old REQ", conn.State(), cm.RequestSent)
	toywire.Equal(t, "the old request", r.requests[0].Reason(), mad.RejectCommID)
	r.accept(1)
	r.Run(ms)
	toywire.Equal(t, "the peer's queue pair", conn.Peer().QPN, 21)
}

// Only real programs destroy an end, so no hunt of a scenario shows these rules to the oracle.
func TestEitherEndMayBeDestroyedAtEachStep(t *testing.T) {
	const steps = 5
	for taken := range steps + 1 {
		for _, side := range []string{"client", "server"} {
			r := newCMRig(t)
			near := r.connect(2)
			r.Run(ms)
			far := r.requests[0]
			for _, step := range []func(){
				func() { r.accept(0) },
				func() { r.Run(ms) },
				func() { testkit.Must(t, near.Confirm(nil)) },
				func() { r.Run(ms) },
				func() { testkit.Must(t, near.Disconnect()) },
			}[:taken] {
				step()
			}
			map[string]*hca.Conn{"client": near, "server": far}[side].Destroy()
			r.Run(ms)
			near.Destroy()
			far.Destroy()
			r.Run(vtime.Second)
			if left := r.client.Stats().Endpoints + r.server.Stats().Endpoints; left != 0 {
				t.Errorf("%d ends are left if the %s goes after %d steps", left, side, taken)
			}
		}
	}
}
