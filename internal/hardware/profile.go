// Package hardware has the profiles of adapters, hosts, switches and links, generation by generation.
//
// A profile is a few figures with physical meanings. The built-in ones are the files in profiles/.
// Package network applies those of switches, links and the PCIe bus, and package hca those of the host.
package hardware

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Profile describes the equipment at one port.
type Profile struct {
	Name string
	Host Host

	SwitchDelay vtime.Duration // from a packet's first bit in to its first bit out, at the least
	BufferBytes int            // of input, for each port and data VL

	FEC       FEC
	FECDelay  vtime.Duration // what the code adds to each crossing of a cable
	LinkRetry bool           // the link itself resends what its FEC cannot correct

	AgentDelay vtime.Duration // for a node's agent to answer each MAD, one at a time, or to send a trap
	MinTimeout wire.Timeout   // the adapter takes any shorter ACK timeout of RC for this one; 0 for no floor
	OutOfOrder bool           // the adapter takes RC's packets in any order, so switches may spray them
}

// Host is an adapter, its PCIe bus and the core that drives an endpoint. The zero value takes no time.
type Host struct {
	Post       vtime.Duration // the core's time to post an operation
	Completion vtime.Duration // the core's time to take a completion
	Copy       Bandwidth      // the core's speed of copying memory
	// Registration is the core's time to find a buffer's registration and to handle its key, at each end of a rendezvous.
	Registration vtime.Duration

	InlineBytes int            // the longest message that goes to the adapter with its doorbell
	PCIeLatency vtime.Duration // one way
	PCIeRead    Bandwidth      // from memory to the adapter
	PCIeWrite   Bandwidth      // from the adapter to memory

	AdapterDelay   vtime.Duration // for a packet to pass through the adapter, in either direction
	MaxMessageRate float64        // packets a second that the adapter sends, and as many that it takes; 0 for no limit

	// Interconnect is what a rank sends to the others in its server, and as much as it takes from them.
	Interconnect Bandwidth

	// softwareDelay is the part of a measured latency that a fit lays to software. It does not occupy the core.
	softwareDelay vtime.Duration
}

// Bandwidth is in Gb/s. 0 means no limit.
type Bandwidth float64

// Time returns how long some bytes take.
func (b Bandwidth) Time(bytes int) vtime.Duration {
	if b == 0 {
		return 0
	}
	const picosecondsPerByteAtOneGbps = 8000
	return vtime.Duration(float64(bytes) * picosecondsPerByteAtOneGbps / float64(b))
}

// Doorbell returns the time from the end of a post until its packet can leave, if that needs nothing from memory.
func (h *Host) Doorbell() vtime.Duration { return h.softwareDelay + h.PCIeLatency + h.AdapterDelay }

// Fetch returns the time that the adapter takes to read one packet's payload from memory.
func (h *Host) Fetch(bytes int) vtime.Duration { return 2*h.PCIeLatency + h.PCIeRead.Time(bytes) }

// Store returns the time until a packet's payload, and then its completion, are in memory for the core to see.
func (h *Host) Store(bytes int) vtime.Duration {
	return h.PCIeLatency + h.PCIeWrite.Time(bytes) + h.softwareDelay
}

// PacketGap returns the least time between two packets through the adapter.
func (h *Host) PacketGap() vtime.Duration { return period(h.MaxMessageRate) }

// period returns the time between events that come at a rate a second, or 0 for a rate of 0.
func period(rate float64) vtime.Duration {
	if rate == 0 {
		return 0
	}
	return vtime.Duration(float64(vtime.Second) / rate)
}
