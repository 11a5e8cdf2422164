package collective

import (
	"math"

	"github.com/ibsim/ibsim/internal/hardware"
	"github.com/ibsim/ibsim/scenarios/traffic/internal/opgraph"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Algorithm is the shape in which a collective's data travels.
type Algorithm string

// The algorithms. Only an all-reduce has a choice: Ring or Tree.
const (
	Auto  Algorithm = "auto"
	Ring  Algorithm = "ring"
	Tree  Algorithm = "tree"
	Chain Algorithm = "chain" // along a ring, from or to a root
	Pairs Algorithm = "pairs"
)

// Protocol is what one of NCCL's protocols costs under one algorithm, beyond the time on the way.
type Protocol struct {
	Name   string
	Launch vtime.Duration // before a member's first step
	// The time from the arrival of a message until its receiver has used it, within a server and between two.
	localHop, fabricHop vtime.Duration
	channelRate         hardware.Bandwidth // at which the receiver then works through it
	payload, line       int64              // so many bytes of data take so many, with their flags
}

// noProtocol costs nothing.
var noProtocol = Protocol{payload: 1, line: 1}

// WireBytes returns the length of a message with so much data.
func (p *Protocol) WireBytes(bytes int64) int64 {
	if !p.hasFlags() {
		return bytes
	}
	return (bytes + p.payload - 1) / p.payload * p.line
}

// Hop returns the time from the arrival of a message until its receiver can send its data on.
func (p *Protocol) Hop(bytes int64, isLocal bool) vtime.Duration {
	work := p.channelRate.Time(int(bytes))
	switch {
	case !isLocal:
		return p.fabricHop + work
	case p.hasFlags():
		return p.localHop
	}
	return p.localHop + work
}

// hasFlags reports whether each line of data says that it has come. A receiver in the same server
// then works on a message as it arrives, and a ring has no need to cut its chunks into slices.
func (p *Protocol) hasFlags() bool { return p.payload != p.line }

// ringSlices returns the messages for a chunk of a ring.
func (p *Protocol) ringSlices(chunkBytes int64) int64 {
	if p.hasFlags() {
		return divideUp(chunkBytes, stepBytes)
	}
	return min(divideUp(chunkBytes, leastSliceBytes), 2)
}

const tenths = vtime.Microsecond / 10

// The times are those by which NCCL 2.30 itself chooses, for NVLink: see its src/graph/tuning.cc.
var (
	ringProtocols = []Protocol{
		{Name: "Simple", Launch: 84 * tenths, localHop: 34 * tenths, fabricHop: 140 * tenths, payload: 1, line: 1},
		{Name: "LL128", Launch: 140 * tenths, localHop: 19 * tenths, fabricHop: 40 * tenths, payload: 120, line: 128},
		{Name: "LL", Launch: 66 * tenths, localHop: 6 * tenths, fabricHop: 27 * tenths, payload: 8, line: 16},
	}
	treeProtocols = []Protocol{
		{Name: "Simple", Launch: 84 * tenths, localHop: 40 * tenths, fabricHop: 140 * tenths, payload: 1, line: 1},
		{Name: "LL128", Launch: 140 * tenths, localHop: 125 * tenths / 10, fabricHop: 85 * tenths, payload: 120, line: 128},
		{Name: "LL", Launch: 68 * tenths, localHop: 6 * tenths, fabricHop: 50 * tenths, payload: 8, line: 16},
	}
)

// These are from the same table.
const (
	llRate          hardware.Bandwidth = 160  // the most that all channels together reach under LL
	treeEfficiency                     = 0.92 // of a tree's bandwidth, beside a ring's
	directLLBytes                      = 16 << 10
	channelRate     hardware.Bandwidth = 160 // of one channel on an A100, which comes with HDR
	fastChannelRate hardware.Bandwidth = 294 // on an H100, which comes with NDR
	fastLink        hardware.Bandwidth = 400
)

// fabricLatency is about what a message takes between two servers. It only serves the choice.
const fabricLatency = 2 * vtime.Microsecond

// Tuning is what the choice of an algorithm and a protocol goes by.
type Tuning struct {
	Algorithm          Algorithm // of an all-reduce
	Ideal              bool      // the library takes no time, and Auto means Ring
	Link, Interconnect hardware.Bandwidth
}

// channels returns how many rings or trees it takes to keep a group's links busy. One channel works at about the rate of HDR.
func (t Tuning) channels(g *Group) int {
	const least = 4
	switch {
	case t.Ideal:
		return 2 * len(g.rings)
	case len(g.servers) == 1:
		return max(2*int(math.Ceil(float64(t.Interconnect/t.channelRate()))), least)
	}
	return max(t.channelsPerRail()*len(g.rings), least)
}

func (t Tuning) channelsPerRail() int {
	const hdr = 200
	return 2 * int(math.Ceil(float64(t.Link/hdr)))
}

// directChannels returns over how many connections a member sends to each peer. With many peers, one is enough.
func (t Tuning) directChannels(g *Group) int {
	wanted := len(g.members[0].Adapters)
	if !t.Ideal {
		wanted *= t.channelsPerRail()
	}
	return max(min(wanted, pairLanes/max(g.Size()-1, 1)), 1)
}

func (t Tuning) channelRate() hardware.Bandwidth {
	if t.Link >= fastLink {
		return fastChannelRate
	}
	return channelRate
}

func (t Tuning) isFabricBound(g *Group) bool {
	return t.Interconnect == 0 || len(g.servers) > 1 && t.Link*hardware.Bandwidth(len(g.rings)) < t.Interconnect
}

// choose returns the algorithm and the protocol with the least estimated time.
func (t Tuning) choose(p *Plan) (Algorithm, Protocol) {
	algorithms := t.candidates(p.call.Operation)
	switch {
	case t.Ideal:
		return algorithms[0], noProtocol
	case algorithms[0] == Pairs && p.call.Bytes <= directLLBytes*int64(p.group.Size()):
		return Pairs, t.protocols(p.group, Pairs)[2]
	case algorithms[0] == Pairs:
		return Pairs, t.protocols(p.group, Pairs)[0]
	}
	best, least := *p, math.Inf(1)
	for _, algorithm := range algorithms {
		for _, protocol := range t.protocols(p.group, algorithm) {
			candidate := *p
			candidate.Algorithm, candidate.Protocol = algorithm, protocol
			if estimate := t.estimate(&candidate); estimate < least {
				best, least = candidate, estimate
			}
		}
	}
	return best.Algorithm, best.Protocol
}

func (t Tuning) candidates(op opgraph.Operation) []Algorithm {
	switch {
	case op == opgraph.AllReduce && t.Algorithm == Auto:
		return []Algorithm{Ring, Tree}
	case op == opgraph.AllReduce:
		return []Algorithm{t.Algorithm}
	case op == opgraph.AllGather, op == opgraph.ReduceScatter:
		return []Algorithm{Ring}
	case op == opgraph.Broadcast, op == opgraph.Reduce:
		return []Algorithm{Chain}
	}
	return []Algorithm{Pairs}
}

func (t Tuning) protocols(g *Group, a Algorithm) (all []Protocol) {
	for i, p := range ringProtocols {
		if a == Tree {
			p = treeProtocols[i]
		} else if len(g.servers) == g.Size() { // with one member in a server, nothing hides the fabric's part
			p.fabricHop = treeProtocols[i].fabricHop
		}
		p.channelRate = t.channelRate()
		all = append(all, p)
	}
	return all
}

// estimate returns about how many picoseconds a plan takes on an idle fabric.
func (t Tuning) estimate(p *Plan) float64 {
	g, protocol := p.group, &p.Protocol
	n, servers := float64(g.Size()), float64(len(g.servers))
	whole := float64(t.rate(p).Time(int(p.call.Bytes)))
	sliceBytes := min(p.call.Bytes/int64(p.channels), leastSliceBytes)
	if p.Algorithm == Ring {
		sliceBytes = min(p.call.Bytes/int64(p.channels*g.Size()), ringChunkBytes)
		sliceBytes /= protocol.ringSlices(sliceBytes)
	}
	local := float64(protocol.Hop(sliceBytes, true))
	remote := float64(protocol.Hop(sliceBytes, false) + fabricLatency + t.Link.Time(int(protocol.WireBytes(sliceBytes))))
	if servers == 1 {
		remote = local
	}
	launch, rounds := float64(protocol.Launch), float64(p.Rounds())
	hops := rounds / n * ((n-servers)*local + servers*remote)
	switch p.Algorithm {
	case Tree:
		return launch + 2*((n/servers-1)*local+math.Ceil(math.Log2(servers))*remote) + 2*whole/treeEfficiency
	case Chain:
		return launch + hops + whole
	}
	// All of a ring's members work at once, so the longer of the two times sets the pace. Near a tie both hold it up.
	const sharpness = 4
	return launch + math.Pow(math.Pow(hops, sharpness)+math.Pow(whole*rounds/n, sharpness), 1.0/sharpness)
}

// rate returns that of a plan's data through a server.
func (t Tuning) rate(p *Plan) hardware.Bandwidth {
	g, protocol := p.group, &p.Protocol
	rate := protocol.channelRate * hardware.Bandwidth(p.channels)
	share := hardware.Bandwidth(protocol.payload) / hardware.Bandwidth(protocol.line)
	if len(g.servers) > 1 {
		rate = min(rate, t.Link*hardware.Bandwidth(min(len(g.rings), p.channels))*share)
	}
	if len(g.servers) < g.Size() && t.Interconnect > 0 {
		rate = min(rate, t.Interconnect*share)
	}
	if protocol.Name == "LL" {
		rate = min(rate, llRate)
	}
	return rate
}
