package rdmep_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/testing/toywire"
	"github.com/ibsim/ibsim/internal/transport/rdmep"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
)

func postedReceives(c *rdm.Config) { c.PostedReceives = true }

func TestSizeChoosesTheProtocol(t *testing.T) {
	for bytes, want := range map[int]wirefmt.RDMProtocol{
		0: wirefmt.Eager, 4096: wirefmt.Eager, 4097: wirefmt.Medium, 65536: wirefmt.Medium, 65537: wirefmt.LongCTS, 1<<20 - 1: wirefmt.LongCTS, 1 << 20: wirefmt.LongRead,
	} {
		p := newStrangers(t, func(c *rdm.Config) { c.MTU = 4096 })
		p.send(bytes)
		p.Settle()
		toywire.Equal(t, "protocol", wirefmt.RDM(&p.Sent(kind(wirefmt.RDMRequest))[0]).Protocol, want)
	}
}

func TestLongReadNeedsBothDevices(t *testing.T) {
	w, soon := toywire.New(t), func(c *rdm.Config) { c.MinReadSend, c.MaxMedium = 1000, 0 }
	p := pair{w, stranger(t, w, 1, soon), stranger(t, w, 1, soon, func(c *rdm.Config) { c.RDMA = false })}
	p.send(1000)
	p.b.Send(p.a.End, 1000)
	p.Settle()

	protocols := toywire.Each(p.Sent(kind(wirefmt.RDMRequest)), func(c toywire.Crossing) wirefmt.RDMProtocol { return wirefmt.RDM(&c).Protocol })
	toywire.Want(t, "protocols", protocols, wirefmt.LongCTS, wirefmt.LongCTS)
}

func TestAGrantIsFor32Packets(t *testing.T) {
	p := newPair(t, func(c *rdm.Config) { c.MaxMedium = 0 })
	p.send(70 * mtu)
	p.Settle()

	ends := toywire.Each(p.Sent(kind(wirefmt.RDMGrant)), func(c toywire.Crossing) uint32 { return c.Part.Offset })
	toywire.Want(t, "grants", ends, 33*mtu, 65*mtu, 70*mtu)
}

// EFA's protocol has 8 bytes for an eager header, 24 for a medium one, 8 for a tag, and 40 for a raw address or else 4.
func TestHeadersShrinkAtTheHandshake(t *testing.T) {
	p := newStrangers(t)
	for _, r := range []rdmep.Request{{}, {}, {Options: rdm.Options{Tagged: true}}, {Posted: workq.Posted{Len: 2 * mtu}}} {
		r.Verb, r.At = wirefmt.RDMMessage, p.Now
		toywire.Equal(t, "posting", p.a.Endpoint.Post(p.b.Address, &r), nil)
		p.Run(ms)
	}
	toywire.Want(t, "headers", toywire.Each(p.Sent(toywire.Data), func(c toywire.Crossing) uint8 { return wirefmt.RDM(&c).Bytes }), 48, 12, 20, 28, 28)
}

func TestOnly16OperationsWaitForAHandshake(t *testing.T) {
	p := newStrangers(t)
	for i := range 17 {
		err := p.a.Endpoint.Post(p.b.Address, &rdmep.Request{Verb: wirefmt.RDMRead})
		toywire.Equal(t, "EAGAIN", errors.Is(err, rdm.ErrAgain), i == 16)
	}
	_, early := p.a.NextReady()
	p.Drain()

	ready, _ := p.a.NextReady()
	toywire.Equal(t, "ready before the handshake", early, false)
	toywire.Equal(t, "ready after it", ready, p.b.Address)
	toywire.Want(t, "statuses", p.a.Statuses(), slices.Repeat([]verbs.Status{verbs.Success}, 16)...)
}

func TestOneStuckPeerCanStarveTheRest(t *testing.T) {
	p := newPair(t, noBuffers, func(c *rdm.Config) { c.TxSize = 2 })
	other := open(t, p.Wire, 1)
	p.send(1, 1)
	p.Run(ms)
	toywire.Equal(t, "a send to another peer", p.a.TrySend(other.End, 1), rdm.ErrAgain)
	p.b.Context.Buffers.Post(2)
	p.Settle()
	toywire.Equal(t, "the same, later", p.a.TrySend(other.End, 1), nil)
}

func TestMessagesBeyondTheReorderWindowOverflow(t *testing.T) {
	p := newPair(t, func(c *rdm.Config) { c.FirstMessage = 5 })
	p.Lose(1, toywire.Data.PSN(0))
	p.send(make([]int, 20)...)
	p.Run(3 * us)

	held := p.b.Peer(p.a.Address)
	toywire.Want(t, "held, beyond and delivered", []int{held.Held, held.Overflow, len(p.b.Recvs)}, 15, 4, 0)
	p.Settle()
	toywire.Equal(t, "deliveries", len(p.b.Recvs), 20)
}

func TestUnexpectedMessagesKeepTheirBuffersUnlessCopied(t *testing.T) {
	for copied, want := range map[bool]int{true: 3, false: 2} {
		p := newPair(t, postedReceives, func(c *rdm.Config) { c.Buffers, c.CopyUnexpected = 2, copied })
		p.send(1, 1, 1)
		p.Run(ms)
		toywire.Equal(t, "unexpected", p.b.State().Unexpected, want)
		toywire.Equal(t, "RNR", p.b.Stats.RNRNaks > 0, !copied)
	}
}

func TestBuffersAreRepostedEightAtATime(t *testing.T) {
	p := newPair(t, manualProgress, func(c *rdm.Config) { c.Buffers = 20 })
	for sent := 1; sent <= 17; sent++ {
		p.send(1)
		p.Run(roundTrip)
		p.b.progress(p.Now)
		toywire.Equal(t, "buffers not posted", p.b.HeldBuffers(), sent%8)
	}
}

func TestAPollingProgramSeesThingsAtItsPasses(t *testing.T) {
	p := newPair(t, func(c *rdm.Config) { c.PollEvery, c.ReadsPerPass = 10*us, 2 })
	p.Run(25 * us)
	p.send(1, 1, 1)
	p.Settle()

	toywire.Want(t, "deliveries", toywire.Times(p.b.Recvs), 30*us, 30*us, 40*us)
	toywire.Want(t, "completions", toywire.Times(p.a.Sends), 30*us, 30*us, 40*us)
}

func TestAFullReceiveQueueGivesEAGAIN(t *testing.T) {
	p := newPair(t, postedReceives, func(c *rdm.Config) { c.RxSize = 1 })
	toywire.Want(t, "receives", []error{p.b.Recv(workq.Posted{}, rdm.Match{}), p.b.Recv(workq.Posted{}, rdm.Match{})}, nil, rdm.ErrAgain)
}

func TestAddressVectorReusesTheLowestIndex(t *testing.T) {
	e, at := newPair(t).a, func(lid wire.LID) wire.Address { return wire.Address{LID: lid, QPN: 2} }
	toywire.Want(t, "indexes", []rdm.AddressIndex{e.Insert(at(7)), e.Insert(at(8)), e.Insert(at(7))}, 0, 1, 0)
	toywire.Equal(t, "removing", e.Remove(0, at(7)), nil)
	_, err := e.Lookup(0)
	toywire.Want(t, "unknown", []bool{errors.Is(err, rdm.ErrUnknownPeer), errors.Is(e.Remove(0, at(7)), rdm.ErrUnknownPeer)}, true, true)
	toywire.Equal(t, "the next index", e.Insert(at(9)), 0)
	found, _ := e.Lookup(0)
	toywire.Equal(t, "its address", found, at(9))
}

func TestRemovingAPeerTakesItsPacketsOffTheCounts(t *testing.T) {
	p := newPair(t, noBuffers, manualProgress)
	p.send(1)
	p.Run(ms)
	p.a.ReadCompletions(p.Now)
	p.wantQueue(t, "before", 1, true)
	toywire.Equal(t, "removing", p.a.Remove(p.Now, p.b.Address), nil)
	p.Settle()

	p.wantQueue(t, "after", 0)
	toywire.Want(t, "statuses", p.a.Statuses(), verbs.Flushed)
}

func inMemory(memory iov.Locals) workq.Posted {
	m := workq.Posted{Len: uint32(memory.Len())}
	m.Vector = workq.VectorOf(memory)
	return m
}

func TestBadRequestsAreRefusedAndChangeNothing(t *testing.T) {
	p := newPair(t)
	for name, r := range map[string]rdmep.Request{
		"no verb":              {},
		"a tag but not Tagged": {Verb: wirefmt.RDMMessage, Options: rdm.Options{Tag: 1}},
		"a tagged write":       {Verb: wirefmt.RDMWrite, Options: rdm.Options{Tagged: true}},
		"five local segments":  {Verb: wirefmt.RDMMessage, Posted: inMemory(make(iov.Locals, 5))},
		"two remote segments":  {Verb: wirefmt.RDMRead, Remote: make(iov.Remotes, 2)},
		"unequal lengths":      {Verb: wirefmt.RDMRead, Remote: iov.Remotes{{Len: 1}}},
		"a bad descriptor":     {Verb: wirefmt.RDMMessage, Posted: inMemory(iov.Locals{{Data: []byte{1}, Desc: 9}})},
	} {
		if err := p.a.Endpoint.Post(p.b.Address, &r); err == nil || errors.Is(err, rdm.ErrAgain) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	p.send(1)
	p.Settle()
	toywire.Equal(t, "the first message ID", wirefmt.RDM(&p.Sent(toywire.Data)[0]).Message, 0)
}
