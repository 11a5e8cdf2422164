package rdm_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/ibsim/ibsim/nodes/internal/toywire"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// group is three ends with random settings, any of which may be driven by hand.
type group struct {
	toywire.Trial
	ends []end
}

func newGroup(t toywire.Trial, giveUp vtime.Duration) group {
	g := group{Trial: t}
	for range 3 {
		g.ends = append(g.ends, open(t.T, t.Wire, t.Random.Uint64(), func(c *rdm.Config) {
			c.Receiver, c.GiveUp = t.Receiver(), giveUp
			c.Window = toywire.Pick(t, 1, 4, 64)
			c.MinTimeout = toywire.Pick(t, us, 20*us)
			c.FirstTimeout = toywire.Pick(t, us, ms) // at 1us, shorter than the round trip
			c.RNRRetry, c.RNRDelay = toywire.Pick(t, 0, 0, 3, 7), toywire.Pick(t, 30*us, 500*us)
			c.MaxBackoff = toywire.Pick(t, 100*us, 2*ms)
			c.ManualProgress = t.Random.IntN(4) == 0
		}))
	}
	g.SetNoise(toywire.Noise{
		Loss: toywire.Pick(t, 0, 0.01, 0.1, 0.25), Duplication: toywire.Pick(t, 0, 0.1),
		Delay: toywire.Pick(t, 0, 0.3), MaxDelay: toywire.Pick(t, us, 50*us, 5*ms),
	}, t.Random)
	return g
}

func (g group) run(span vtime.Duration) {
	g.Wire.Run(span)
	for _, e := range g.ends {
		e.progress(g.Now)
		queued := 0
		for _, peer := range g.ends {
			state := e.Peer(peer.Address)
			flagged := slices.DeleteFunc(state.Packets, func(k rdm.PacketState) bool { return !k.Retransmit })
			toywire.Equal(g, "flagged packets", len(flagged), state.Queued)
			queued += state.Queued
		}
		toywire.Equal(g, "the endpoint's count", e.Queued(), queued)
		g.Note("a queued packet", queued > 0)
	}
}

func (g group) sendAtRandom() {
	from := g.Random.IntN(3)
	err := g.ends[from].TrySend(g.ends[(from+1+g.Random.IntN(2))%3].End, g.Length(mtu))
	if err != nil && !errors.Is(err, rdm.ErrAgain) {
		g.Fatal(err)
	}
	g.Note("a send refused in back-off", err != nil)
	g.run(g.Pause())
}

// finish runs until all is at rest, and returns how the sends ended.
func (g group) finish() (statuses []verbs.Status) {
	for pause := us; slices.ContainsFunc(g.ends, func(e end) bool { return len(e.Waiting()) > 0 }); pause += pause / 8 {
		if g.run(pause); g.Now > vtime.Time(24*vtime.Hour) {
			g.Fatal("a send never completed")
		}
	}
	for range 12 { // a pass reads 50 arrivals, and 12 messages have fewer than 600 packets
		g.run(ms)
	}
	g.Settle()
	for _, e := range g.ends {
		toywire.Equal(g, "buffers held", e.HeldBuffers(), 0)
		toywire.Equal(g, "a packet to send", e.HasPacket(), false)
		for _, peer := range g.ends {
			if state := e.Peer(peer.Address); state.Queued+len(state.Packets) > 0 || state.BackingOff || state.Backoff > 0 {
				g.Errorf("%v still holds %+v", e.Address, state)
			}
		}
		statuses = append(statuses, e.Statuses()...)
	}
	return statuses
}

func TestEverySendSucceedsUnderNoise(t *testing.T) {
	toywire.Property(t, func(t toywire.Trial) {
		g := newGroup(t, vtime.Hour)
		for range 1 + t.Random.IntN(12) {
			g.sendAtRandom()
		}
		for _, status := range g.finish() {
			toywire.Equal(t, "status", status, verbs.Success)
		}

		var counted uint64
		for _, e := range g.ends {
			counted += e.Stats.DataPackets
			t.Note("a timeout", e.Stats.Timeouts > 0)
		}
		toywire.Equal(t, "data packets", int(counted), len(t.Sent(toywire.Data)))
		fired := t.Fired()
		t.Note("loss, duplication and delay at once", min(fired.Lost, fired.Duplicated, fired.Delayed) > 0)
	})
}

func TestDeliveryAcrossOutages(t *testing.T) {
	toywire.Property(t, func(t toywire.Trial) {
		g := newGroup(t, toywire.Pick(t, 30*us, 3*ms))
		for range 1 + t.Random.IntN(12) {
			t.Cut = t.Random.IntN(4) == 0
			g.sendAtRandom()
		}
		t.Cut = false
		statuses := g.finish()
		for _, status := range []verbs.Status{verbs.Success, verbs.Unreachable, verbs.Unresponsive} {
			t.Note(status.String(), slices.Contains(statuses, status))
		}
	})
}
