package rdmep_test

import (
	"testing"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/testing/toywire"
	"github.com/ibsim/ibsim/internal/transport/rdmep"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

const (
	mtu       = 256
	us        = vtime.Microsecond
	ms        = vtime.Millisecond
	roundTrip = toywire.RoundTrip
)

type end struct {
	*toywire.End
	*rdmep.Endpoint
}

// Post lets the toy wire send plain messages.
func (e end) Post(to wire.Address, m workq.Posted) error {
	return e.Endpoint.Post(to, &rdmep.Request{Posted: m, Verb: wirefmt.RDMMessage})
}

// open is stranger for an end that starts past its handshakes.
func open(t *testing.T, w *toywire.Wire, seed uint64, changes ...func(*rdm.Config)) end {
	t.Helper()
	e := stranger(t, w, seed, changes...)
	for lid := range wire.LID(3) {
		e.SkipHandshake(wire.Address{LID: lid + 1, QPN: e.Address.QPN})
	}
	return e
}

// stranger adds an end that has the default settings, but for the MTU and any changes.
func stranger(t *testing.T, w *toywire.Wire, seed uint64, changes ...func(*rdm.Config)) end {
	t.Helper()
	config := rdmep.DefaultConfig()
	config.MTU = mtu
	for _, change := range changes {
		change(&config)
	}
	if err := rdmep.CheckConfig(config); err != nil {
		t.Fatal(err)
	}
	e := end{w.Add(config.Receiver), new(rdmep.Endpoint)}
	e.Init(&config, &e.Context, 0, sim.NewStream(seed, e.Address.String()))
	e.Machine, e.Unordered, e.Context.Memory = e, true, new(workq.Memory)
	return e
}

// progress is one whole pass of a provider that is driven by hand.
func (e end) progress(now vtime.Time) {
	e.ReadCompletions(now)
	e.ResendQueued(now)
	e.Collect()
}

// pair is two ends with the same settings, of which a sends to b.
type pair struct {
	*toywire.Wire
	a, b end
}

func newPair(t *testing.T, changes ...func(*rdm.Config)) pair {
	w := toywire.New(t)
	return pair{w, open(t, w, 1, changes...), open(t, w, 1, changes...)}
}

func newStrangers(t *testing.T, changes ...func(*rdm.Config)) pair {
	w := toywire.New(t)
	return pair{w, stranger(t, w, 1, changes...), stranger(t, w, 1, changes...)}
}

func (p pair) send(lengths ...int) { p.a.Send(p.b.End, lengths...) }

func (p pair) peer() rdm.PeerState { return p.a.Peer(p.b.Address) }

// message matches the data packets of one message.
func message(id uint64) toywire.Match {
	return func(p *wire.Packet) bool { return toywire.Data(p) && p.Part.ID == id }
}

// kind matches the packets of one kind.
func kind(k wirefmt.RDMKind) toywire.Match {
	return func(p *wire.Packet) bool { return !p.IsAnswer() && wirefmt.RDM(p).Kind == k }
}

func noBuffers(c *rdm.Config)       { c.ByHand = true }
func noDeviceRetries(c *rdm.Config) { c.RNRRetry = 0 }
func manualProgress(c *rdm.Config)  { c.ManualProgress = true }

func backoff(first, most vtime.Duration) func(*rdm.Config) {
	return func(c *rdm.Config) { c.FirstBackoff, c.MaxBackoff = first, most }
}
