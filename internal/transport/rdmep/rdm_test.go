package rdmep_test

import (
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/testing/toywire"
	"github.com/ibsim/ibsim/internal/transport/rdmep"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

func TestMessagesAreCutAtTheMTU(t *testing.T) {
	p := newPair(t)
	p.send(0, mtu, mtu+1, 2*mtu)
	p.Settle()

	lengths := toywire.Each(p.Sent(toywire.Data), func(c toywire.Crossing) uint16 { return c.Len })
	toywire.Want(t, "payloads", lengths, 0, mtu, mtu/2+1, mtu/2, mtu, mtu) // a medium message in nearly equal parts
	toywire.Want(t, "ACKs", p.PSNs(toywire.Ack), 0, 1, 2, 3, 4, 5)
	toywire.Equal(t, "stats", p.a.Stats, workq.Stats{DataPackets: 6})
}

func TestSendCompletesWithItsLastAck(t *testing.T) {
	p := newPair(t)
	p.send(3 * mtu)
	p.Settle()

	const lastLeaves = 2 * toywire.Spacing
	toywire.Want(t, "delivery", toywire.Times(p.b.Recvs), lastLeaves+toywire.Latency)
	toywire.Want(t, "completion", toywire.Times(p.a.Sends), lastLeaves+roundTrip)
}

func TestWindowIs64PacketsForEachPeer(t *testing.T) {
	p := newPair(t)
	c := open(t, p.Wire, 1)
	p.Cut = true
	p.send(100 * mtu)
	p.a.Send(c.End, 100*mtu)
	p.Run(ms - 1)

	toywire.Equal(t, "packets to b", len(p.Sent(message(0))), 64)
	toywire.Equal(t, "packets to c", len(p.Sent(message(1))), 64)
	p.Cut = false
	p.Settle()
	toywire.Want(t, "statuses", p.a.Statuses(), verbs.Success, verbs.Success)
}

func TestPeersTakeTurns(t *testing.T) {
	p := newPair(t)
	c := open(t, p.Wire, 1)
	p.send(3 * mtu)
	p.a.Send(c.End, 2*mtu)
	p.Settle()

	ids := toywire.Each(p.Sent(toywire.Data), func(c toywire.Crossing) uint64 { return c.Part.ID })
	toywire.Want(t, "messages", ids, 0, 1, 0, 1, 0)
}

func TestOneProgressPassReads50Completions(t *testing.T) {
	p := newPair(t, manualProgress)
	p.send(make([]int, 60)...)
	p.Run(100 * us)

	for _, want := range []int{50, 60} {
		p.a.progress(p.Now)
		p.b.progress(p.Now)
		toywire.Want(t, "sends and receives", []int{len(p.a.Sends), len(p.b.Recvs)}, want, want)
	}
	p.Settle()
}

func TestWaitingNamesTheCause(t *testing.T) {
	for cause, test := range map[string]struct {
		change func(*rdm.Config)
		run    vtime.Duration
	}{
		"an ACK":             {noDeviceRetries, toywire.Latency},
		"a receive buffer":   {noBuffers, ms},
		"a call to Progress": {manualProgress, ms},
	} {
		p := newPair(t, test.change)
		p.send(1)
		p.Run(test.run)
		if waits := p.a.Waiting(); len(waits) != 1 || !strings.Contains(waits[0], "waits for "+cause) {
			t.Errorf("got %q, want a wait for %s", waits, cause)
		}
	}
}

func TestValidateRefusesBadSettings(t *testing.T) {
	for name, change := range map[string]func(*rdm.Config){
		"no window":         func(c *rdm.Config) { c.Window = 0 },
		"huge window":       func(c *rdm.Config) { c.Window = rdmep.MaxWindow + 1 },
		"eight retries":     func(c *rdm.Config) { c.RNRRetry = 8 },
		"negative retries":  func(c *rdm.Config) { c.RNRRetry = -1 },
		"no RNR delay":      func(c *rdm.Config) { c.RNRDelay = 0 },
		"no least timeout":  func(c *rdm.Config) { c.MinTimeout = 0 },
		"endless patience":  func(c *rdm.Config) { c.GiveUp = 2 * vtime.Hour },
		"negative back-off": backoff(-us, ms),
		"no back-off cap":   backoff(us, 0),
		"odd MTU":           func(c *rdm.Config) { c.MTU = 1500 },
		"SL 16":             func(c *rdm.Config) { c.SL = 16 },
		"negative buffers":  func(c *rdm.Config) { c.Buffers = -1 },
	} {
		config := rdmep.DefaultConfig()
		if change(&config); rdmep.CheckConfig(config) == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func TestAnIdlePeerHasNothingFromThePools(t *testing.T) {
	p := newStrangers(t)
	p.send(0, 3*mtu, 400*mtu)
	toywire.Equal(t, "parts after the posts", p.a.Borrowed(), 1)
	p.Settle()

	toywire.Want(t, "statuses", p.a.Statuses(), verbs.Success, verbs.Success, verbs.Success)
	toywire.Equal(t, "the sender's parts", p.a.Borrowed(), 0)
	toywire.Equal(t, "the receiver's parts", p.b.Borrowed(), 0)
}
