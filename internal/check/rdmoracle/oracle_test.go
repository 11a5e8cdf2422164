package rdmoracle_test

import (
	"strings"
	"testing"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/internal/check/rdmoracle"
	"github.com/ibsim/ibsim/internal/testing/toywire"
	"github.com/ibsim/ibsim/internal/transport/rdmep"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

const (
	mtu    = 256
	us, ms = vtime.Microsecond, vtime.Millisecond
)

// flaw makes a sound endpoint look faulty, by lying to it or about it. The zero value is no flaw.
type flaw struct {
	config       func(*rdm.Config)    // changes the endpoint's settings, but not the oracle's
	policy       rdm.ResendPolicy     // likewise
	sent         func(p *wire.Packet) // changes its packets and answers
	completed    func(*verbs.Completion)
	keepsBackoff bool
}

// end is an endpoint under its oracle.
type end struct {
	*toywire.End
	*rdmep.Endpoint
	flaw
	oracle *rdmoracle.End
}

func (e *end) Post(to wire.Address, m workq.Posted) error {
	r := &rdmep.Request{Posted: m, Verb: wirefmt.RDMMessage}
	e.oracle.Begin()
	err := e.Endpoint.Post(to, r)
	e.oracle.Posted(to, (*rdmoracle.Request)(r), err)
	return err
}

func (e *end) NextPacket(now vtime.Time, out *wire.Packet) bool {
	e.oracle.BeginPull()
	filled := e.Endpoint.NextPacket(now, out)
	if filled && e.sent != nil {
		e.sent(out)
	}
	e.oracle.Pulled(out, filled)
	return filled
}

func (e *end) HandlePacket(now vtime.Time, in, reply *wire.Packet) bool {
	e.oracle.Begin()
	replied := e.Endpoint.HandlePacket(now, in, reply)
	if replied && e.sent != nil {
		e.sent(reply)
	}
	if done := &e.Context.Completions; done.Len() > 0 && e.completed != nil {
		e.completed(done.At(done.Len() - 1))
	}
	e.oracle.Arrived(in, reply, replied)
	return replied
}

func (e *end) HandleTimeout(now vtime.Time) {
	e.oracle.Begin()
	e.Endpoint.HandleTimeout(now)
	e.oracle.Expired()
}

func (e *end) remove(now vtime.Time, address wire.Address) {
	e.oracle.Begin()
	e.oracle.Removed(address, e.Remove(now, address))
}

func (e *end) Backoff(address wire.Address) (last vtime.Duration, running bool) {
	last, running = e.Endpoint.Backoff(address)
	if e.keepsBackoff && e.Peer(address).Unfinished == 0 {
		return 50 * us, true
	}
	return last, running
}

// bench is two ends, of which a may have a flaw. It keeps the first breach.
type bench struct {
	*toywire.Wire
	a, b     *end
	panel    *oracle.Panel
	rule     oracle.Rule
	headline string
}

func newBench(t *testing.T, f flaw, receiver verbs.Receiver) *bench {
	b := &bench{Wire: toywire.New(t)}
	b.panel = oracle.NewPanel(func() vtime.Time { return b.Now }, func(rule oracle.Rule, detail string) {
		b.rule = rule
		b.headline, _, _ = strings.Cut(detail, "\n")
	})
	directory := new(rdmoracle.Directory)
	b.a, b.b = b.open(t, directory, f, verbs.Receiver{}), b.open(t, directory, flaw{}, receiver)
	return b
}

func (b *bench) open(t *testing.T, directory *rdmoracle.Directory, f flaw, receiver verbs.Receiver) *end {
	e := &end{End: b.Add(receiver), Endpoint: new(rdmep.Endpoint), flaw: f}
	told := rdmep.DefaultConfig()
	told.MTU, told.Receiver, told.Window, told.Credits, told.MaxMedium, told.FirstBackoff = mtu, receiver, 8, 4, 4*mtu, 50*us
	own, random := told, sim.NewStream(1, "back-offs")
	if f.config != nil {
		f.config(&own)
	}
	e.Init(&own, &e.Context, 0, random)
	if f.policy != nil {
		toywire.Equal(t, "the policy's error", e.UseResendPolicy(f.policy, random), nil)
	}
	e.Machine, e.Unordered, e.Context.Memory = e, true, new(workq.Memory)
	host, err := new(topo.Topology).Add(wire.CA, "H", 1)
	toywire.Equal(t, "the host's error", err, nil)
	e.oracle = rdmoracle.Follow(rdmoracle.Setup{
		Panel: b.panel, Directory: directory, Port: &host.Ports[1], Address: func() wire.Address { return e.Address },
		Machine: e, Config: &told, Host: &e.Context, Random: *random,
	})
	return e
}

// fixedTimer ignores the round trip, and never resends but after a probe.
type fixedTimer struct{}

func (p fixedTimer) Start(rdm.Device, *sim.Stream) (func() rdm.Resender, error) {
	return func() rdm.Resender { return p }, nil
}

func (fixedTimer) Timeout(int) vtime.Duration             { return ms }
func (fixedTimer) Expired(vtime.Time, []rdm.Transmission) {}

func (fixedTimer) Answered(answer rdm.Answer, overtaken []rdm.Transmission) {
	for i := range overtaken {
		overtaken[i].Lost = answer.Kind == rdm.ToProbe
	}
}

func sends(lengths ...int) func(*bench) {
	return func(b *bench) {
		b.a.Send(b.b.End, lengths...)
		b.Run(10 * ms)
	}
}

// losesThree leaves no sample of the round trip before the answer that shows the losses.
func losesThree(b *bench) {
	b.Lose(3, toywire.Data)
	sends(1, 1, 1, 1)(b)
}

func meetsSilence(b *bench) {
	b.Cut = true
	sends(1)(b)
	b.Run(3 * vtime.Second)
}

func removesInBackoff(b *bench) {
	sends(1)(b)
	b.a.remove(b.Now, b.b.Address)
}

func TestFlawsAreNamed(t *testing.T) {
	set := func(change func(*rdm.Config)) flaw { return flaw{config: change} }
	starved := verbs.Receiver{ByHand: true}
	for name, c := range map[string]struct {
		flaw     flaw
		receiver verbs.Receiver
		story    func(*bench)
		rule     oracle.Rule
		says     string
	}{
		"a timer that ignores the round trip": {flaw: flaw{policy: fixedTimer{}}, story: sends(1, 1), rule: rdmoracle.TimerInTime, says: "the resend timer must run for 752us"},
		"no fast resend":                      {flaw: flaw{policy: fixedTimer{}}, story: losesThree, rule: rdmoracle.PacketInTime, says: "3 call for a fast resend"},
		"an early timer": {
			flaw: set(func(c *rdm.Config) { c.FirstTimeout /= 2 }), story: meetsSilence, rule: rdmoracle.TimerInTime, says: "500us too soon: the resend timer must run for 1ms",
		},
		"an early give-up": {
			flaw: set(func(c *rdm.Config) { c.GiveUp = 1500 * ms }), story: meetsSilence, rule: rdmoracle.GivesUpForCause, says: "gives the peer up after 1.5s of silence",
		},
		"a late give-up": {
			flaw: set(func(c *rdm.Config) { c.GiveUp++ }), story: meetsSilence, rule: rdmoracle.TimerInTime, says: "must be given up at 2s",
		},
		"an RNR retry too few": {
			flaw: set(func(c *rdm.Config) { c.RNRRetry-- }), receiver: starved, story: sends(1), rule: rdmoracle.GivesUpForCause, says: "RNR NAK number 3, but rdm_rnr_retry=3 allows it exactly 4 sends",
		},
		"no back-off": {
			flaw: set(func(c *rdm.Config) { c.ImmediateResend = true }), receiver: starved, story: sends(1), rule: rdmoracle.RightBackoff, says: "has met RNR for the second time",
		},
		"a back-off that does not double": {
			flaw: set(func(c *rdm.Config) { c.MaxBackoff = 50 * us }), receiver: starved, story: sends(1), rule: rdmoracle.RightBackoff, says: "is 50us, but must be 100us",
		},
		"a back-off after a removal": {
			flaw: flaw{keepsBackoff: true}, receiver: starved, story: removesInBackoff, rule: rdmoracle.NothingLeft, says: "its address has been removed, which must end its back-off",
		},
		"a wide window": {
			flaw: set(func(c *rdm.Config) { c.Window++ }), story: sends(4*mtu, 4*mtu, 4*mtu), rule: rdmoracle.PacketHasCause, says: "8 packets are in flight already",
		},
		"a narrow window": {
			flaw: set(func(c *rdm.Config) { c.Window-- }), story: sends(4*mtu, 4*mtu), rule: rdmoracle.PacketInTime, says: "the window has room",
		},
		"the wrong protocol": {
			flaw: set(func(c *rdm.Config) { c.MinReadSend = 8 * mtu }), story: sends(8 * mtu), rule: rdmoracle.PacketHasCause, says: "no operation's protocol depends on",
		},
		"a needless EAGAIN": {
			flaw: set(func(c *rdm.Config) { c.TxSize = 1 }), rule: rdmoracle.RightAdmission, says: "gets EAGAIN, but the peer is not in back-off",
			story: func(b *bench) { _, _ = b.a.TrySend(b.b.End, 1), b.a.TrySend(b.b.End, 1) },
		},
		"a wrong lag": {
			flaw: flaw{sent: func(p *wire.Packet) { wirefmt.RDM(p).Lag = 0 }}, story: sends(1, 1), rule: rdmoracle.RightFields, says: "0, which must be 1",
		},
		"a needless RNR NAK": {
			flaw: flaw{sent: func(p *wire.Packet) {
				if p.IsAnswer() {
					p.Syndrome = wire.RNRNak(0)
				}
			}}, story: sends(1), rule: rdmoracle.RightAnswer, says: "must get ACK: it is new, and finds a buffer",
		},
		"a wrong status": {
			flaw: flaw{completed: func(c *verbs.Completion) { c.Status = verbs.Aborted }}, story: sends(1), rule: rdmoracle.RightCompletion, says: `but owes "success"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			sound := newBench(t, flaw{}, c.receiver)
			c.story(sound)
			sound.panel.Review()
			toywire.Equal(t, "the breach without the flaw", sound.headline, "")

			flawed := newBench(t, c.flaw, c.receiver)
			c.story(flawed)
			if flawed.rule != c.rule || !strings.Contains(flawed.headline, c.says) {
				t.Errorf("got %q: %s\nwant %q, saying %q", flawed.rule, flawed.headline, c.rule, c.says)
			}
		})
	}
}
