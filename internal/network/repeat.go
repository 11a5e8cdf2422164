package network

import (
	"math"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/countdown"
	"github.com/ibsim/ibsim/sim/vtime"
)

// OnChange tells fn of each change that may make the fabric treat the same traffic otherwise: of a link, a table or a profile.
func (n *Network) OnChange(fn func()) { n.mishaps.onChange = fn }

func (n *Network) noteChange() { n.mishaps.onChange() }

// Usage is what some traffic has done to the ports' counters, and to the countdowns of their faults.
type Usage struct {
	ports []portUsage
	spent map[*countdown.Countdown]spending
	spans int  // that have been added
	blind bool // a profile cannot foresee its hits
}

// spending is the units of a countdown that some spans have spent.
type spending struct{ all, least, most float64 }

// portUsage has floats, so that it can be a mean.
type portUsage [usageCounts]float64

const (
	sentPackets = iota
	sentWords
	receivedPackets
	receivedWords
	stalledTime
	waitingByteTimes
	usageCounts
)

// Usage returns that of all traffic so far.
func (n *Network) Usage() *Usage {
	u := &Usage{ports: make([]portUsage, len(n.ports)), spent: map[*countdown.Countdown]spending{}}
	for id := range PortID(len(n.ports)) {
		out, in, queue := n.sent(id), n.ports[id].received.plus(n.inlets[id].received), n.QueueTotals(id)
		u.ports[id] = portUsage{
			sentPackets: float64(out.packets), sentWords: float64(out.words), receivedPackets: float64(in.packets), receivedWords: float64(in.words),
			stalledTime: float64(queue.Stalled), waitingByteTimes: queue.Waiting,
		}
	}
	for _, f := range n.allFaults {
		u.blind = u.blind || f.countdowns.Blind
		for _, c := range f.countdowns.All {
			spent, _ := c.Tally()
			u.spent[c] = spending{all: float64(spent)}
		}
	}
	return u
}

// AddSpan adds what has happened from one reading to a later one. The zero Usage is empty.
func (u *Usage) AddSpan(from, until *Usage) {
	if u.ports == nil {
		u.ports, u.spent = make([]portUsage, len(until.ports)), map[*countdown.Countdown]spending{}
	}
	for id := range u.ports {
		for count := range usageCounts {
			u.ports[id][count] += until.ports[id][count] - from.ports[id][count]
		}
	}
	for c, reading := range until.spent {
		spent, sum := reading.all-from.spent[c].all, u.spent[c]
		if u.spans == 0 {
			sum.least = spent
		}
		u.spent[c] = spending{sum.all + spent, min(sum.least, spent), max(sum.most, spent)}
	}
	u.spans++
	u.blind = u.blind || until.blind
}

// QuietSpans returns how many more spans like those of a Usage can be sent before a fault hits one. It looks no further than most.
func (n *Network) QuietSpans(u *Usage, most int) int {
	if u.blind {
		return 0
	}
	for id, f := range n.allFaults {
		for _, c := range f.countdowns.All {
			if spent := u.spent[c]; spent.all > 0 {
				each := spent.all / float64(u.spans)
				margin := n.margin(id, spent, each)
				wanted := int64(min(math.Ceil(float64(most)*each+margin), float64(countdown.Never)))
				most = int(min(float64(most), max(float64(c.Quiet(wanted))-margin, 0)/each))
			}
		}
	}
	return most
}

// margin returns how many units to stop short of a hit, where spans differ by chance. Without it, a hit would
// never lie beyond a span's mean length, and so would spare the last packets, whose loss costs the most.
func (n *Network) margin(id PortID, spent spending, each float64) float64 {
	const (
		ranges          = 8   // a few spans show only a part of the spread
		leastWithGroups = 0.1 // and they may be equal by chance
	)
	margin := min(ranges*(spent.most-spent.least), each)
	isChosen := n.UsesGroups() && n.channels[id].toSwitch && n.ports[id].topo.Node.Type == wire.Switch
	if isChosen {
		margin = max(margin, leastWithGroups*each)
	}
	return margin
}

// Repeat counts so many spans like those of a Usage as if they had been sent. It returns the link crossings.
func (n *Network) Repeat(u *Usage, spans int) (hops uint64) {
	times := float64(spans) / float64(u.spans)
	for id, used := range u.ports {
		if used == (portUsage{}) {
			continue
		}
		p := &n.ports[id]
		count := func(what int) uint64 { return uint64(math.Round(used[what] * times)) }
		p.sent = traffic{p.sent.packets + count(sentPackets), p.sent.words + count(sentWords)}
		p.received = traffic{p.received.packets + count(receivedPackets), p.received.words + count(receivedWords)}
		n.channels[id].stalledFor += vtime.Duration(count(stalledTime))
		n.queueOffset(PortID(id)).waiting += used[waitingByteTimes] * times
		hops += count(sentPackets)
	}
	for c, spent := range u.spent {
		c.Pass(int64(math.Round(spent.all * times)))
	}
	return hops
}

// allFaults yields the profiles that are in place, with nothing lent out of their countdowns.
func (n *Network) allFaults(yield func(PortID, *fault) bool) {
	for id := range n.ports {
		p := &n.ports[id]
		for i := range p.faults {
			p.takeBackPasses(&n.channels[id])
			if !yield(PortID(id), &p.faults[i]) {
				return
			}
		}
	}
}

// Exposure is what the profiles of one layer have met since the first post, or since they were set.
type Exposure struct {
	Hits     int64
	Expected float64 // the mean number of hits for that traffic
}

// Exposures returns that of each layer that is in place.
func (n *Network) Exposures() map[int]Exposure {
	byLayer := map[int]Exposure{}
	for _, f := range n.allFaults {
		sum := byLayer[f.layer]
		for _, c := range f.countdowns.All {
			if spent, hits := c.Tally(); spent > 0 {
				sum = Exposure{sum.Hits + hits, sum.Expected + c.Rate*float64(spent)}
			}
		}
		byLayer[f.layer] = sum
	}
	return byLayer
}

func (n *Network) restartExposure() {
	for _, f := range n.allFaults {
		for _, c := range f.countdowns.All {
			c.RestartTally()
		}
	}
}
