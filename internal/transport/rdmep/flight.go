package rdmep

import (
	"iter"

	"github.com/ibsim/ibsim/fabric/wire"
)

// flight is the packets to a peer that have a PSN and that the device is not done with, in the order of their PSNs.
type flight struct {
	first, last *packet
	states      [resumed + 1]uint16 // how many are in each
}

type packetState uint8

const (
	unanswered packetState = iota
	lost                   // to be sent again
	paused                 // after an RNR NAK
	resumed                // to be sent again, after that pause
)

func (f *flight) count() int {
	return int(f.states[unanswered] + f.states[lost] + f.states[paused] + f.states[resumed])
}

func (f *flight) hasResend() bool { return f.states[lost]+f.states[resumed] > 0 }

// add takes a packet that is leaving under a new PSN.
func (f *flight) add(k *packet) {
	k.next, k.state = nil, unanswered
	f.states[unanswered]++
	if f.last == nil {
		f.first = k
	} else {
		f.last.next = k
	}
	f.last = k
}

// find returns the packet that has a PSN, or nil; and the one before it, for remove.
func (f *flight) find(psn wire.PSN) (k, previous *packet) {
	k = f.first
	for k != nil && k.psn != psn {
		previous, k = k, k.next
	}
	return k, previous
}

// remove takes out a packet. previous is nil for the first.
func (f *flight) remove(k, previous *packet) {
	f.states[k.state]--
	if previous == nil {
		f.first = k.next
	} else {
		previous.next = k.next
	}
	if f.last == k {
		f.last = previous
	}
}

func (f *flight) move(k *packet, to packetState) {
	f.states[k.state]--
	f.states[to]++
	k.state = to
}

// oldestResend returns the packet that hasResend promises.
func (f *flight) oldestResend() *packet {
	k := f.first
	for k.state != lost && k.state != resumed {
		k = k.next
	}
	return k
}

func (f *flight) oldestUnanswered() *packet {
	k := f.first
	for k != nil && k.state != unanswered {
		k = k.next
	}
	return k
}

// all yields the packets, which must stay in the flight meanwhile.
func (f *flight) all() iter.Seq[*packet] {
	return func(yield func(*packet) bool) {
		for k := f.first; k != nil; k = k.next {
			if !yield(k) {
				return
			}
		}
	}
}
