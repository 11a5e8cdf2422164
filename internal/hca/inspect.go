package hca

import (
	"iter"
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/observe/seam"
	"github.com/ibsim/ibsim/sim/vtime"
)

// This file is what checks may ask of the adapters, between two events. It changes nothing.

// Inspected is a UD, RC or RDM endpoint as checks see it.
type Inspected interface {
	Identity() *seam.Endpoint
	// HoldsWork reports whether it has an operation under way, or a completion for the program.
	HoldsWork() bool
	// RecountRNR says where its counts of packets that met RNR differ from its queues, if they do.
	RecountRNR() error
	Retriers() []Retrier
	// Starved returns those of its addresses at which only the program can bring a receive buffer about.
	Starved() []wire.Address
	// WaitsForTime reports whether it has a completion for its core to take, or a send that is held for later.
	WaitsForTime() bool

	base() *endpoint
}

// Retrier is a sender with one pending timer, by which it resends without limit after RNR NAKs.
type Retrier struct {
	From wire.Address
	To   []wire.Address
}

// Endpoints yields all that have been opened, dead ones too.
func (s *Subnet) Endpoints() iter.Seq[Inspected] {
	return func(yield func(Inspected) bool) {
		for _, r := range s.resources {
			if e, ok := r.(Inspected); ok && !yield(e) {
				return
			}
		}
	}
}

// Waiting describes what unfinished sends wait for.
func (s *Subnet) Waiting() []string {
	var waits []string
	for _, r := range s.resources {
		waits = append(waits, r.waiting()...)
	}
	return waits
}

// Idle reports whether no packet is in the fabric, or waits at a host to be sent.
func (s *Subnet) Idle() bool {
	if s.engine.IsSplit() { // its parts have moved on from the time that the caller means
		return false
	}
	for _, a := range s.adapters {
		for vl := range a.senders {
			if !a.senders[vl].isEmpty() {
				return false
			}
		}
	}
	return s.network.InFlight() == 0 && !s.HostsAreBusy()
}

// HostsAreBusy reports whether a post may be on its way to an adapter, or a completion to a program.
func (s *Subnet) HostsAreBusy() bool { return s.alarms.Pending() > 0 }

// HostsCatchUpBy returns a time by which the posts and the completions that are on their way now have arrived.
func (s *Subnet) HostsCatchUpBy() vtime.Time {
	by := s.engine.Now()
	for e := range s.Endpoints() {
		by = max(by, e.base().context.CaughtUpBy(s.engine.Now()))
	}
	return by
}

// UnusualTimers counts the pending timers, less those that run in any subnet: the SMs' and the network's.
func (s *Subnet) UnusualTimers() int {
	count := s.engine.PendingTimers()
	for _, a := range s.adapters {
		if a.sm != nil && a.sm.timer.Pending() {
			count--
		}
	}
	if s.network.Watchdog().Pending() {
		count--
	}
	return count
}

// Identity implements Inspected.
func (e *endpoint) Identity() *seam.Endpoint { return &e.context.Seam }

func (e *endpoint) base() *endpoint { return e }

// RecountRNR implements Inspected for a transport that keeps no such count.
func (e *endpoint) RecountRNR() error { return nil }

// HoldsWork implements Inspected.
func (u *UD) HoldsWork() bool { return u.context.Completions.Len()+u.sends.Len() > 0 }

// WaitsForTime implements Inspected.
func (u *UD) WaitsForTime() bool { return u.HoldsWork() }

// Retriers implements Inspected.
func (u *UD) Retriers() []Retrier { return nil }

// Starved implements Inspected. A datagram that finds no buffer is dropped, so nobody waits for one.
func (u *UD) Starved() []wire.Address { return nil }

// HoldsWork implements Inspected.
func (e *RC) HoldsWork() bool { return e.context.Completions.Len()+len(e.waiting()) > 0 }

// WaitsForTime implements Inspected. The fetch before a resend does not count.
func (e *RC) WaitsForTime() bool {
	soon := e.engine.Now().Add(e.context.Core.FetchTime(wire.MaxMTU))
	return e.context.Completions.Len() > 0 || slices.ContainsFunc(e.qps, func(q *QP) bool {
		due := q.machine.PacketDue()
		return due > soon && due != vtime.Never
	})
}

// Retriers implements Inspected.
func (e *RC) Retriers() (all []Retrier) {
	for _, q := range e.qps {
		if q.timer.Pending() && q.machine.RetriesForEver() {
			all = append(all, Retrier{q.Address(), []wire.Address{q.Peer()}})
		}
	}
	return all
}

// Starved implements Inspected.
func (e *RC) Starved() (addresses []wire.Address) {
	for _, q := range e.qps {
		if q.machine.Starved() {
			addresses = append(addresses, q.Address())
		}
	}
	return addresses
}

// HoldsWork implements Inspected.
func (e *RDM) HoldsWork() bool { return e.context.Completions.Len()+len(e.waiting()) > 0 }

// WaitsForTime implements Inspected.
func (e *RDM) WaitsForTime() bool { return e.context.Completions.Len() > 0 || e.machine.HasHolds() }

// RecountRNR implements Inspected.
func (e *RDM) RecountRNR() error { return e.machine.RecountRNR() }

// Retriers implements Inspected.
func (e *RDM) Retriers() []Retrier {
	if peers := e.machine.RetriedForEver(); e.timer.Pending() && len(peers) > 0 {
		return []Retrier{{e.Address(), peers}}
	}
	return nil
}

// Starved implements Inspected.
func (e *RDM) Starved() []wire.Address {
	if e.context.Buffers.Exhausted() {
		return []wire.Address{e.slot.address()}
	}
	return nil
}
