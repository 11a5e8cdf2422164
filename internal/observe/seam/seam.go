// Package seam is the one way by which traces, reports and invariants learn what happens in a run.
//
// The data path announces each happening, and keeps no record for those who listen. An Observer names the
// happenings that it wants, and joins by hca.Subnet.Observe. It must only look.
package seam

import (
	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// Happening is a set of things that can happen to the work of endpoints. Those of packets are fabric.Happening.
type Happening uint32

// The happenings, with the fields of Event that each sets besides What. The other fields mean nothing.
const (
	// To an operation: Port, Endpoint and Work.
	Posted    Happening = 1 << iota // a transport has accepted it
	Completed                       // the program is about to get its completion
	Discarded                       // a reset has ended it with no completion

	// To a message: Port, Endpoint, and Work with its contents.
	SendQueued       // RC or RDM has put it behind the sender's earlier ones; with QP on RC
	SendFailed       // its RDM send has completed in error; with Serial
	Matched          // it is next in order at its RDM receiver; with Serial
	Assembled        // it is whole at its RDM receiver; with Serial
	DatagramSent     // with PSN
	DatagramReceived // with PSN

	// To a packet that leaves a host: Port and Packet.
	SentRNRNak
	Resent

	// To a queue pair: Port, Endpoint and QP.
	TimedOut       // its timer has found answers overdue; with Timeouts
	ReadyToReceive // it is to enter RTR; with Peer, and the PSN at which that starts
	ReadyToSend    // it is to enter RTS; with the PSN at which it starts
	QPReset        // with Peer
	QPClosed
	PeerRemoved // from the address vector of RDM; with Peer

	// To the subnet: no field.
	Readdressed // an address that was in use has moved, or come round again
	Rerouted    // a table, a lane or a cable has changed, so packets may overtake others
)

// Event is one happening. It is only lent.
type Event struct {
	What     Happening
	Port     *topo.Port
	Endpoint *Endpoint
	Work     verbs.Completion // an operation in the form of its completion, even if it has had none
	Packet   *wire.Packet
	QP, Peer wire.Address
	PSN      wire.PSN
	Serial   uint32 // a message's place among those from its sender to its receiver, from 0
	Timeouts uint64 // how many the timer has counted
}

// Observer says what it wants to hear of.
type Observer struct {
	Packets  fabric.Happening
	OnPacket func(fabric.Event)
	// Work may be changed at any time. A happening that nobody wants costs next to nothing.
	Work   Happening
	OnWork func(*Event)
	// NumberMessages has each operation given a number, as Completion.Traced.
	NumberMessages bool
}

// OnPackets returns an observer of packets alone.
func OnPackets(what fabric.Happening, fn func(fabric.Event)) *Observer {
	return &Observer{Packets: what, OnPacket: fn}
}

// Observers is those of a run that want to hear of work.
type Observers struct {
	all       []*Observer
	numbering bool
	numbered  uint32 // operations so far
	event     Event  // reused, so that announcing allocates nothing
}

// Add has an observer told of work from now on.
func (s *Observers) Add(o *Observer) {
	s.all = append(s.all, o)
	s.numbering = s.numbering || o.NumberMessages
}

// Wants reports whether any observer would hear of a happening. Observers may be nil.
func (s *Observers) Wants(what Happening) bool {
	if s == nil {
		return false
	}
	for _, o := range s.all {
		if o.Work&what != 0 {
			return true
		}
	}
	return false
}

// Wanted returns the happenings that any observer would hear of.
func (s *Observers) Wanted() (all Happening) {
	for _, o := range s.all {
		all |= o.Work
	}
	return all
}

// Announce tells the observers that want it.
func (s *Observers) Announce(e Event) {
	s.event = e
	s.tell()
}

func (s *Observers) tell() {
	for _, o := range s.all {
		if o.Work&s.event.What != 0 {
			o.OnWork(&s.event)
		}
	}
}

// NextNumber returns the number of an operation that is being posted, or 0 if nobody wants one.
func (s *Observers) NextNumber() uint32 {
	if !s.numbering {
		return 0
	}
	s.numbered++
	return s.numbered
}

// Endpoint is a UD, RC or RDM endpoint as observers know it. The zero value has none, and Wants nothing.
type Endpoint struct {
	Observers *Observers
	Port      *topo.Port
	Address   func() wire.Address // nil on RC, where each queue pair has its own
	Number    int32               // unique within the run, and small
	Dead      bool                // its host has died
}

// IsRC reports whether it is a set of reliable connections.
func (p *Endpoint) IsRC() bool { return p.Address == nil }

// Wants reports whether any observer would hear of a happening.
func (p *Endpoint) Wants(what Happening) bool { return p.Observers.Wants(what) }

// AnnounceWork is Announce for the happenings to an operation. Every message has several, so it copies no whole Event.
func (p *Endpoint) AnnounceWork(what Happening, work *verbs.Completion) {
	e := &p.Observers.event
	e.What, e.Port, e.Endpoint = what, p.Port, p
	e.Work = *work
	p.Observers.tell()
}

// Announce tells the observers of a happening at this endpoint.
func (p *Endpoint) Announce(e Event) {
	e.Port, e.Endpoint = p.Port, p
	p.Observers.Announce(e)
}
