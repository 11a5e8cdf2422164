package rdmep_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/ibsim/ibsim/internal/testing/toywire"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// wantQueue checks the endpoint's count, the peer's count and the flag of each unfinished packet.
func (p pair) wantQueue(t *testing.T, when string, count int, flags ...bool) {
	t.Helper()
	toywire.Want(t, "counts "+when, []int{p.a.State().Queued, p.peer().Queued}, count, count)
	toywire.Want(t, "flags "+when, toywire.Each(p.peer().Packets, func(k rdm.PacketState) bool { return k.Retransmit }), flags...)
}

// This is the story of libfabric's efa_unit_test_rnr.c.
func TestQueueAndResendByHand(t *testing.T) {
	p := newPair(t, noBuffers, manualProgress, func(c *rdm.Config) { c.MTU = 4096 })
	p.send(4096)
	p.Run(ms)
	toywire.Equal(t, "the device's tries", len(p.Sent(toywire.RNRNak)), 4)
	p.wantQueue(t, "before progress", 0, false)

	p.a.ReadCompletions(p.Now)
	p.wantQueue(t, "after queueing", 1, true)
	toywire.Equal(t, "back-off at the first RNR", p.peer().BackingOff, false)
	p.Run(ms)
	p.wantQueue(t, "without progress", 1, true)

	p.b.Context.Buffers.Post(1)
	p.a.ResendQueued(p.Now)
	p.wantQueue(t, "after the resend", 0, false)

	p.Run(roundTrip)
	toywire.Equal(t, "completions without progress", len(p.a.Sends)+len(p.b.Recvs), 0)
	p.a.progress(p.Now)
	p.b.progress(p.Now)
	p.Settle()
	p.wantQueue(t, "at the end", 0)
	toywire.Want(t, "statuses", p.a.Statuses(), verbs.Success)
	toywire.Equal(t, "stats", p.a.Stats, workq.Stats{DataPackets: 5, Retransmits: 4, AfterRNR: 4})
	toywire.Equal(t, "refusals", p.b.Stats.RNRNaks, 4)
}

func TestEndpointCountSumsThePeers(t *testing.T) {
	p := newPair(t, noBuffers, manualProgress)
	c := open(t, p.Wire, 1, noBuffers)
	p.send(2 * mtu)
	p.a.Send(c.End, 1)
	p.Run(ms)
	p.a.ReadCompletions(p.Now)

	toywire.Want(t, "counts", []int{p.a.State().Queued, p.peer().Queued, p.a.Peer(c.Address).Queued}, 3, 2, 1)
}

func TestDeviceRetriesBeforeTheProviderHears(t *testing.T) {
	const gap = roundTrip + 10*us
	for retries := range 7 {
		p := newPair(t, noBuffers, manualProgress, func(c *rdm.Config) { c.RNRRetry = retries })
		p.send(1)
		p.Run(ms)
		p.a.ReadCompletions(p.Now)

		toywire.Want(t, "gaps", p.Gaps(toywire.Data), slices.Repeat([]vtime.Duration{gap}, retries)...)
		p.wantQueue(t, "after the last", 1, true)
	}
}

func TestSevenDeviceRetriesAreForEver(t *testing.T) {
	p := newPair(t, noBuffers, func(c *rdm.Config) {
		c.RNRRetry, c.RNRDelay = 7, 10*ms-roundTrip
		c.OnRNR = func(e rdm.RNREvent) { t.Errorf("the provider took step %d", e.Step) }
	})
	p.send(1)
	p.Run(3*vtime.Second - 1) // longer than a silent peer is given
	p.b.Context.Buffers.Post(1)
	p.Settle()

	toywire.Equal(t, "refusals", p.b.Stats.RNRNaks, 300)
	toywire.Want(t, "statuses", p.a.Statuses(), verbs.Success)
}

// pauses returns the time from each refusal of a message to its next try.
func (p pair) pauses(id uint64) []vtime.Duration {
	return toywire.Each(p.Gaps(message(id)), func(gap vtime.Duration) vtime.Duration { return gap - roundTrip })
}

func TestBackoffDoublesUpToOneSecond(t *testing.T) {
	p := newPair(t, noBuffers, noDeviceRetries, func(c *rdm.Config) { c.FirstBackoff = 100 * us })
	p.send(1)
	p.Run(4 * vtime.Second)
	p.b.Context.Buffers.Post(1)
	p.Settle()

	want := []vtime.Duration{0} // the first RNR has it resent at once
	for wait := 100 * us; wait < vtime.Second; wait *= 2 {
		want = append(want, wait)
	}
	toywire.Want(t, "pauses", p.pauses(0), append(want, vtime.Second, vtime.Second, vtime.Second)...)
	toywire.Want(t, "statuses", p.a.Statuses(), verbs.Success)
}

func TestCapSparesTheFirstBackoff(t *testing.T) {
	p := newPair(t, noBuffers, noDeviceRetries, backoff(500*us, 200*us))
	p.send(1)
	p.Run(ms)

	toywire.Want(t, "pauses", p.pauses(0), 0, 500*us, 200*us, 200*us)
}

func TestSuccessStartsTheDoublingOver(t *testing.T) {
	p := newPair(t, noBuffers, noDeviceRetries, backoff(100*us, ms))
	for id := range uint64(2) {
		p.send(1)
		p.Run(500 * us)
		toywire.Equal(t, "stored wait", p.peer().Backoff, 400*us)
		p.b.Context.Buffers.Post(1)
		p.Settle()
		toywire.Want(t, "pauses", p.pauses(id), 0, 100*us, 200*us, 400*us)
	}
}

func TestRNRDuringBackoffRestartsItUndoubled(t *testing.T) {
	p := newPair(t, noBuffers, noDeviceRetries, backoff(100*us, ms))
	p.send(1, 1)
	p.Run(500 * us)

	toywire.Want(t, "pauses of the second", p.pauses(1), 0, 100*us+toywire.Spacing, 200*us+toywire.Spacing)
	toywire.Want(t, "pauses of the first", p.pauses(0), 0, 100*us+toywire.Spacing, 200*us+toywire.Spacing)
}

func TestBackoffEndsInTheFirstPassAfterItsTime(t *testing.T) {
	p := newPair(t, noBuffers, noDeviceRetries, manualProgress, backoff(100*us, ms))
	p.send(1)
	for range 2 {
		p.Run(roundTrip)
		p.a.progress(p.Now)
	}
	p.Run(100*us - 1)
	p.a.progress(p.Now)
	p.wantQueue(t, "just before the end", 1, true)

	p.Run(1)
	toywire.Equal(t, "backing off without a pass", p.peer().BackingOff, true)
	p.a.progress(p.Now)
	p.wantQueue(t, "at the end", 0, false)
	toywire.Equal(t, "backing off", p.peer().BackingOff, false)
	toywire.Equal(t, "stored wait", p.peer().Backoff, 100*us)
}

func TestBackoffRefusesSendsToThatPeerOnly(t *testing.T) {
	p := newPair(t, noBuffers, noDeviceRetries, backoff(100*us, ms))
	c := open(t, p.Wire, 1)
	p.send(1)
	p.Run(10 * us)
	if err := p.a.TrySend(p.b.End, 1); !errors.Is(err, rdm.ErrAgain) {
		t.Errorf("a send in back-off returned %v, want ErrAgain", err)
	}
	p.a.Send(c.End, 1)
	p.b.Context.Buffers.Post(1)
	p.Settle()

	toywire.Want(t, "delivery to the other peer", toywire.Times(c.Recvs), 10*us+toywire.Latency)
}

// libfabric draws max(40, r mod 120) µs.
func TestFirstBackoffIsDrawnAsInLibfabric(t *testing.T) {
	const draws, chanceOf40 = 3000, 41.0 / 120
	counts := map[vtime.Duration]float64{}
	for seed := range uint64(draws) {
		w := toywire.New(t)
		p := pair{w, open(t, w, seed, noDeviceRetries), open(t, w, seed, noBuffers)}
		p.send(1)
		p.Run(2 * roundTrip)
		counts[p.peer().Backoff]++
	}
	for wait := 40 * us; wait < 120*us; wait += us {
		if counts[wait] == 0 {
			t.Errorf("%v was never drawn", wait)
		}
	}
	toywire.Equal(t, "distinct waits", len(counts), 80)
	if sigma := math.Sqrt(draws * chanceOf40 * (1 - chanceOf40)); math.Abs(counts[40*us]-draws*chanceOf40) > 4*sigma {
		t.Errorf("40us was drawn %v times in %d, want 41 in 120", counts[40*us], draws)
	}
}

func TestObserverSeesEachStep(t *testing.T) {
	var events []rdm.RNREvent
	p := newPair(t, noBuffers, noDeviceRetries, backoff(100*us, ms), func(c *rdm.Config) {
		c.OnRNR = func(e rdm.RNREvent) { events = append(events, e) }
	})
	p.send(1)
	p.Run(10 * us)
	p.b.Context.Buffers.Post(1)
	p.Settle()

	step := func(at vtime.Duration, step rdm.RNRStep, wait vtime.Duration) rdm.RNREvent {
		return rdm.RNREvent{Time: vtime.Time(at), Step: step, Peer: p.b.Address, Kind: "request", Backoff: wait}
	}
	toywire.Want(t, "events", events, step(2*us, rdm.Queued, 0), step(2*us, rdm.Resent, 0),
		step(4*us, rdm.Queued, 0), step(4*us, rdm.BackedOff, 100*us), step(104*us, rdm.Resent, 100*us))
}

func TestQueueKeepsAMessagesPacketsTogether(t *testing.T) {
	p := newPair(t, noBuffers, noDeviceRetries, manualProgress)
	p.Delay(toywire.Data.PSN(1), 3*toywire.Spacing/2) // refused after the second message
	p.send(2*mtu, 1)
	p.Run(10 * us)
	p.a.progress(p.Now)
	p.Run(us)

	ids := toywire.Each(p.Sent(toywire.Data), func(c toywire.Crossing) uint64 { return c.Part.ID })
	toywire.Want(t, "refusals", p.PSNs(toywire.RNRNak)[:3], 0, 2, 1)
	toywire.Want(t, "messages", ids, 0, 0, 1, 0, 0, 1)
}

func TestStragglerOfARepostedPacketIsNotTaken(t *testing.T) {
	p := newPair(t, noBuffers, noDeviceRetries, manualProgress)
	p.Delay(toywire.Data, 0, 10*us)
	p.send(1)
	p.Run(5 * us)
	p.b.Context.Buffers.Post(2)
	p.Run(10 * us)
	for range 2 {
		p.a.progress(p.Now)
		p.b.progress(p.Now)
		p.Run(roundTrip)
	}
	p.Settle()

	toywire.Want(t, "ACKs", p.PSNs(toywire.Ack), 1)
}

func TestLossNeverSurfacesAsRNR(t *testing.T) {
	p := newPair(t, noDeviceRetries, func(c *rdm.Config) {
		c.OnRNR = func(e rdm.RNREvent) { t.Errorf("the provider took step %d", e.Step) }
	})
	p.Lose(8, toywire.Data)
	p.send(1)
	p.Settle()

	toywire.Want(t, "statuses", p.a.Statuses(), verbs.Success)
}

func TestGivingUpEmptiesTheQueue(t *testing.T) {
	p := newPair(t, noBuffers, noDeviceRetries, manualProgress)
	p.send(1, 1)
	p.Run(toywire.Latency) // only the first has been refused
	p.Cut = true
	p.Run(us)
	p.a.ReadCompletions(p.Now)
	p.wantQueue(t, "while the peer is silent", 1, true, false)

	p.Run(3 * vtime.Second)
	p.a.progress(p.Now)
	p.Settle()
	p.wantQueue(t, "after giving up", 0)
	toywire.Want(t, "statuses", p.a.Statuses(), verbs.Unresponsive, verbs.Unresponsive)
}

// libfabric hands the device every packet of a send as that is posted.
func TestNeitherResendsNorABackoffHoldUpWhatHasBeenPosted(t *testing.T) {
	const count = 20
	p := newPair(t, noBuffers, noDeviceRetries, backoff(ms, ms), func(c *rdm.Config) { c.Window = 2 })
	p.send(slices.Repeat([]int{10}, count)...)
	p.Run(ms / 2)
	sent := toywire.Each(p.Sent(toywire.Data), func(c toywire.Crossing) uint64 { return c.Part.ID })
	first := sent[:min(len(sent), count)]
	toywire.Equal(t, "each send has left before the first resend", slices.IsSorted(first) && len(slices.Compact(first)) == count, true)
	toywire.Equal(t, "the packets that have met RNR", p.a.State().Queued, count)
	toywire.Equal(t, "backing off", p.peer().BackingOff, true)
}
