package rdmep_test

import (
	"testing"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/testing/toywire"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

func TestHandshakeForARemovedPeerWaitsForTheNextContact(t *testing.T) {
	w := toywire.New(t)
	p := pair{w, stranger(t, w, 1, noBuffers), stranger(t, w, 1, noDeviceRetries, backoff(100*us, ms))}
	p.send(1)
	p.Run(50 * us) // b's handshake has met RNR twice, and waits
	toywire.Equal(t, "removing", p.b.Remove(p.Now, p.a.Address), nil)
	toywire.Equal(t, "b's deadline", p.b.Deadline(), vtime.Never)

	p.a.Context.Buffers.Post(1)
	p.b.Insert(p.a.Address)
	p.send(1)
	p.Drain()
	toywire.Equal(t, "a handshake", p.peer().Handshake, true)
}

// Message 3 is whole, and beyond the window. Its abort comes when the window has moved on to it.
func TestAbortSparesAWholeMessageBeyondTheReorderWindow(t *testing.T) {
	p := newPair(t, func(c *rdm.Config) { c.ReorderWindow = 3 })
	for _, lost := range []uint64{0, 1, 2} {
		p.Lose(1, message(lost))
	}
	p.send(1, 1, 1, 1)
	p.Run(roundTrip) // message 3 has arrived, and its ACK has not
	toywire.Equal(t, "messages beyond the window", p.b.Peer(p.a.Address).Overflow, 1)
	toywire.Equal(t, "removing", p.a.Remove(p.Now, p.b.Address), nil)
	p.a.Insert(p.b.Address)
	p.Delay(func(k *wire.Packet) bool { return kind(wirefmt.RDMAbort)(k) && wirefmt.RDM(k).Message == 2 }, us/2)
	p.b.Send(p.a.End, 1) // a contact, which lets the aborts go
	p.Drain()

	toywire.Want(t, "messages received", toywire.Each(p.b.Recvs, func(c verbs.Completion) uint64 { return c.ID }), 3)
}

// The peer drops a send whose ACK never comes. That send needs no abort, and must not hold up the next.
func TestSendSucceedsAfterOneThatWasDroppedAndNeverAcknowledged(t *testing.T) {
	p := newPair(t, postedReceives)
	p.Lose(1, toywire.Ack)
	p.send(1)
	p.Run(roundTrip)
	toywire.Equal(t, "b's removing", p.b.Remove(p.Now, p.a.Address), nil)
	p.b.Insert(p.a.Address)
	p.b.Send(p.a.End, 1) // a contact, after which b says that it has dropped the send
	p.Run(4 * roundTrip)
	toywire.Equal(t, "a's removing", p.a.Remove(p.Now, p.b.Address), nil)
	p.a.Insert(p.b.Address)
	p.send(1)
	p.Run(ms)

	toywire.Want(t, "statuses", p.a.Statuses(), verbs.Aborted, verbs.Success)
}

func TestPauseStopsTheProviderButNotTheDevice(t *testing.T) {
	for _, every := range []vtime.Duration{0, 10 * us} {
		p := newPair(t, func(c *rdm.Config) {
			c.PollEvery, c.Buffers, c.RNRRetry, c.RNRDelay = every, 1, rdm.RetryForEver, 100*us
		})
		p.b.Pause(vtime.Time(ms))
		p.send(1, 1)
		p.Run(ms / 2)
		p.b.progress(p.Now)
		toywire.Want(t, "sends and receives in the pause", []int{len(p.a.Sends), len(p.b.Recvs)}, 1, 0)
		p.Settle()

		toywire.Equal(t, "the first receive", toywire.Times(p.b.Recvs)[0], ms)
		toywire.Want(t, "statuses", p.a.Statuses(), verbs.Success, verbs.Success)
	}
}
