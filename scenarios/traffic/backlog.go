package traffic

import (
	"math"

	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/sim/vtime"
)

// messageCounts counts a sender's messages under a Load.
type messageCounts struct {
	posted    int
	ended     int // delivered, lost or failed
	lastEnded vtime.Time
	// longestGap is the longest time in which none ended. A backlog that this one stall explains is being caught up.
	longestGap vtime.Duration
}

// snapshot is how traffic with a Load stood at some time.
type snapshot struct {
	at        vtime.Time
	intake    measure.Intake
	wireBytes uint64 // bytes that have left the senders' ports
	posted    int
	setbacks  measure.Setbacks
	arrived   []float64 // messages that have arrived at each sender
	ended     []int     // messages of each sender that were delivered, lost or failed
}

func (f *Flows) takeSnapshot() *snapshot {
	s := &snapshot{at: f.run.Now(), intake: f.intakeOfLoad(), posted: f.posted, setbacks: f.measured.Setbacks()}
	for i, p := range f.arrivals {
		s.arrived = append(s.arrived, float64(p.posted)+f.queued(senderID(i), f.began))
		s.ended = append(s.ended, p.ended)
		s.wireBytes += sentBytes(f.hostOf(senderID(i)).Port)
	}
	return s
}

// intakeOfLoad counts a message of one packet when it is delivered, since none is ever received in part.
func (f *Flows) intakeOfLoad() measure.Intake {
	if f.packetsPerMessage() == 1 {
		return measure.Intake{Accepted: uint64(f.delivered) * uint64(f.spec.Bytes)}
	}
	return f.intake()
}

// queued returns how many messages have arrived at a sender since some time, and wait to be posted.
// Only the first has been drawn, so the rest are as many as are to be expected.
func (f *Flows) queued(index senderID, since vtime.Time) float64 {
	waited := min(f.run.Now(), f.lastArrival).Sub(max(f.due[index], since))
	if waited < 0 || f.senders[index].unposted == 0 {
		return 0
	}
	return 1 + float64(waited)/f.arrivals[index].meanGap
}

// period is what happened between two snapshots.
type period struct {
	measure.Throughput
	wireBytes         uint64
	posted            int
	expected, arrived float64 // messages
	growth            float64 // messages by which the backlog grew: those that arrived and did not end
	excess            float64 // the part of growth that no single stall of each sender explains
	drops             uint64
	senders           int
	behind            int // senders whose backlog has grown by more than chance explains
	stalled           int // senders that wait out a timeout, which says nothing of their rate
}

// periodBetween must be given a snapshot of the present as its end.
func (f *Flows) periodBetween(from, to *snapshot) period {
	p := period{Throughput: measure.Throughput{Bytes: to.intake.Since(from.intake), Over: to.at.Sub(from.at)}, senders: len(f.arrivals)}
	p.wireBytes, p.posted = to.wireBytes-from.wireBytes, to.posted-from.posted
	p.drops = to.setbacks.Drops - from.setbacks.Drops
	// Without a setback, a sender that gets nothing through is only waiting for its turn.
	mayStall := to.setbacks != f.steady.setbacksBefore
	for i, sender := range f.arrivals {
		silence := to.at.Sub(sender.lastEnded)
		arrived := to.arrived[i] - from.arrived[i]
		growth := arrived - float64(to.ended[i]-from.ended[i])
		p.expected += float64(p.Over) / sender.meanGap
		p.arrived += arrived
		p.growth += growth
		excess := growth
		if mayStall && growth > 0 {
			excess = max(growth-float64(max(sender.longestGap, silence))/sender.meanGap, 0)
		}
		p.excess += excess
		switch {
		case mayStall && silence > p.Over/8 && beyondChance(growth, arrived, 1):
			p.stalled++
		case beyondChance(excess, arrived, 1):
			p.behind++
		}
	}
	return p
}

func (f *Flows) periodSince(from *snapshot) period { return f.periodBetween(from, f.takeSnapshot()) }

func (p period) ended() float64 { return p.arrived - p.growth }

// beyondChance tells a growth of some queues that no stable ones would show. A queue that is only just
// stable wanders by the root of its arrivals: this allows each of them that, and four standard deviations in all.
func beyondChance(growth, arrived float64, queues int) bool {
	return growth > (math.Sqrt(float64(queues))+4)*math.Sqrt(max(arrived, 1))
}

// A period is steady if its backlog and its arrivals keep within these shares of what
// is offered. Goodput then differs from the offered load by no more than their sum.
const (
	growthTolerance  = 0.01
	arrivalTolerance = 0.015
)

// goodputTolerance is how far a goodput may be off and still count as settled.
const goodputTolerance = 0.03

func (p period) isSteady() bool {
	return p.behind+p.stalled == 0 && math.Abs(p.growth) <= growthTolerance*p.expected &&
		math.Abs(p.arrived-p.expected) <= arrivalTolerance*p.expected
}

// isConclusive reports whether so many messages have arrived that chance cannot explain a growth of growthTolerance.
func (p period) isConclusive() bool {
	const perSender, inAll = 4000, 160_000
	return p.expected >= max(perSender*float64(p.senders), inAll)
}

func (p period) isSaturated() bool {
	switch {
	case p.growth > p.arrived/2 && beyondChance(p.growth, p.arrived, p.senders):
		return true
	case p.stalled > 0:
		return false
	}
	return p.behind > 0 || beyondChance(p.excess, p.arrived, p.senders) || p.isConclusive() && p.excess > growthTolerance*p.arrived
}

// hasLongBacklog reports whether so much is queued that sending it would take far longer than the run has so far.
func (f *Flows) hasLongBacklog() bool { return f.backlogSince(f.began) > f.longBacklog() }

func (f *Flows) longBacklog() float64 {
	const most = 100_000
	return float64(max(min(f.budget(), most), mostWarmUp*len(f.senders)))
}

// beforeLongBacklog returns a time up to which the backlog stays short, even if nothing more is posted.
func (f *Flows) beforeLongBacklog() vtime.Time {
	room := f.longBacklog() - f.backlogSince(f.began) - float64(len(f.senders))
	return f.run.Now().Add(vtime.Duration(min(max(room, 0)/f.steady.rate, float64(vtime.MaxDuration)/2)))
}

// hasSwampedAHost is hasLongBacklog for a host that is the bottleneck. Short messages may be offered a thousand times as fast as it takes them.
func (f *Flows) hasSwampedAHost() bool {
	return f.steady.demand.busiest().isInHost() && f.backlogSince(f.began) > float64(max(f.budget(), mostWarmUp*len(f.senders)))
}

func (f *Flows) backlogSince(since vtime.Time) (messages float64) {
	for i := range f.senders {
		messages += f.queued(senderID(i), since)
	}
	return messages
}

// abandonBacklog ends a load whose queues would grow for ever. The messages in them count as infinitely late.
func (f *Flows) abandonBacklog() {
	f.steady.abandoned = int(f.backlogSince(f.warmUpEnd))
	f.StopArrivals()
	for i := range f.senders {
		f.dropUnposted(senderID(i))
	}
	f.finishIfDone()
}
