package rcqp_test

import (
	"errors"
	"testing"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/testing/toywire"
	"github.com/ibsim/ibsim/internal/transport/rcqp"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

const (
	mtu       = 256
	roundTrip = toywire.RoundTrip
	timeout   = 67_108_864 * vtime.Nanosecond // the default: 4.096 µs × 2^14
	rnrPause  = 640 * vtime.Microsecond       // the default: code 12
)

// machine is a queue pair as the toy wire drives it.
type machine struct{ *rcqp.QP }

func (m machine) Post(_ wire.Address, posted workq.Posted) error {
	return m.Send(posted)
}

type end struct {
	*toywire.End
	qp *rcqp.QP
}

func connect(t *testing.T, w *toywire.Wire, configA, configB rc.Config) (a, b end) {
	a.End, b.End = w.Add(configA.Receiver), w.Add(configB.Receiver)
	open := func(e, peer *end, config, peerConfig *rc.Config) {
		e.qp = new(rcqp.New(config, &e.Context))
		err := errors.Join(rcqp.CheckConfig(*config), e.qp.ToInit(verbs.AllowAll),
			e.qp.ToRTR(config.Receiving(peer.Address, peerConfig.FirstPSN)), e.qp.ToRTS(config.Sending()))
		if err != nil {
			t.Fatal(err)
		}
		e.Machine = machine{e.qp}
	}
	open(&a, &b, &configA, &configB)
	open(&b, &a, &configB, &configA)
	return a, b
}

// pair is a connection on which a sends to b.
type pair struct {
	*toywire.Wire
	a, b end
}

// newPair connects two ends that have the default settings, but for the MTU and any changes.
func newPair(t *testing.T, changes ...func(*rc.Config)) pair {
	config := rcqp.DefaultConfig()
	config.MTU = mtu
	for _, change := range changes {
		change(&config)
	}
	p := pair{Wire: toywire.New(t)}
	p.a, p.b = connect(t, p.Wire, config, config)
	return p
}

func (p pair) send(lengths ...int) { p.a.Send(p.b.End, lengths...) }

func noBuffers(c *rc.Config) { c.ByHand = true }

// inMemory returns a message, or a buffer, that has real bytes.
func inMemory(bytes uint32, memory iov.Locals) workq.Posted {
	m := workq.Posted{Len: bytes}
	m.Vector = workq.VectorOf(memory)
	return m
}
