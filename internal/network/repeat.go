package network

import (
	"math"

	"github.com/ibsim/ibsim/internal/base/countdown"
	"github.com/ibsim/ibsim/sim/vtime"
)

// OnChange tells fn of each change that may make the fabric treat the same traffic otherwise: of a link, a table or a profile.
func (n *Network) OnChange(fn func()) { n.mishaps.onChange = fn }

func (n *Network) noteChange() { n.mishaps.onChange() }

// Usage is what some traffic has done to the ports' counters, and to the countdowns of their faults.
type Usage struct {
	ports []portUsage
	spent map[*countdown.Countdown]float64
	blind bool // a profile cannot foresee its hits
}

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
	u := &Usage{ports: make([]portUsage, len(n.ports)), spent: map[*countdown.Countdown]float64{}}
	for id := range PortID(len(n.ports)) {
		out, in, queue := n.sent(id), n.ports[id].received.plus(n.inlets[id].received), n.QueueTotals(id)
		u.ports[id] = portUsage{
			sentPackets: float64(out.packets), sentWords: float64(out.words), receivedPackets: float64(in.packets), receivedWords: float64(in.words),
			stalledTime: float64(queue.Stalled), waitingByteTimes: queue.Waiting,
		}
	}
	for f := range n.allFaults {
		u.blind = u.blind || f.countdowns.Blind
		for _, c := range f.countdowns.All {
			spent, _ := c.Tally()
			u.spent[c] = float64(spent)
		}
	}
	return u
}

// AddSpan adds what has happened from one reading to a later one. The zero Usage is empty.
func (u *Usage) AddSpan(from, until *Usage) {
	if u.ports == nil {
		u.ports, u.spent = make([]portUsage, len(until.ports)), map[*countdown.Countdown]float64{}
	}
	for id := range u.ports {
		for count := range usageCounts {
			u.ports[id][count] += until.ports[id][count] - from.ports[id][count]
		}
	}
	for c, spent := range until.spent {
		if spent > from.spent[c] {
			u.spent[c] += spent - from.spent[c]
		}
	}
	u.blind = u.blind || until.blind
}

// QuietShare returns how many times over the traffic of a Usage can be sent before a fault hits it. It looks no further than most.
func (n *Network) QuietShare(u *Usage, most float64) float64 {
	if u.blind {
		return 0
	}
	for f := range n.allFaults {
		for _, c := range f.countdowns.All {
			if spent := u.spent[c]; spent > 0 {
				wanted := int64(min(math.Ceil(most*spent), float64(countdown.Never)))
				most = min(most, float64(c.Quiet(wanted))/spent)
			}
		}
	}
	return most
}

// Repeat counts the traffic of a Usage, so many times over, as if it had been sent. It returns the link crossings.
func (n *Network) Repeat(u *Usage, times float64) (hops uint64) {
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
		c.Pass(int64(math.Round(spent * times)))
	}
	return hops
}

// allFaults yields the profiles that are in place, with nothing lent out of their countdowns.
func (n *Network) allFaults(yield func(*fault) bool) {
	for id := range n.ports {
		p := &n.ports[id]
		for i := range p.faults {
			p.takeBackPasses(&n.channels[id])
			if !yield(&p.faults[i]) {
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
	for f := range n.allFaults {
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
	for f := range n.allFaults {
		for _, c := range f.countdowns.All {
			c.RestartTally()
		}
	}
}
