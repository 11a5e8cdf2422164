package traffic

import (
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/traffic/internal/collective"
	"github.com/ibsim/ibsim/scenarios/traffic/internal/opgraph"
	"github.com/ibsim/ibsim/sim/vtime"
)

// jobBooks is what a job measures. It is kept by notes.
type jobBooks struct {
	deliveries world.Notes[vtime.Duration]
	rankEnds   world.Notes[struct{}]

	latency measure.Times // of the iterations that have ended
	current measure.Times // of the one that is under way
	typical measure.Times // of the one that stands for those that are skipped
	skipped int           // messages in those

	stalls         int
	timeoutsBefore uint64 // the run's, when the iteration began
	wasAlone       bool
	warnings       []string

	isSkipping bool
	isOver     bool // the last iteration has ended
	endedAt    vtime.Time
	sendsLeft  int // once it is over
	turnsSeen  int // by the watchdog
}

// jobPort is what one host has carried of a job's payload.
type jobPort struct {
	counter        measure.Counter
	sent, received carried
}

type carried struct{ messages, bytes int }

func (p *jobPort) countPost(bytes int) {
	p.counter.CountPost()
	p.sent = carried{p.sent.messages + 1, p.sent.bytes + bytes}
}

func (p *jobPort) countCompletion(c *verbs.Completion) {
	p.counter.CountCompletion(c)
	if c.Op == verbs.Recv {
		p.received = carried{p.received.messages + 1, p.received.bytes + c.Len}
	}
}

func (j *Job) openBooks() {
	j.deliveries = world.NewNotes(j.world, func(took vtime.Duration) { j.current.Add(took) })
	j.rankEnds = world.NewNotes(j.world, func(struct{}) { j.endRank() })
}

func (j *Job) closeIteration(isTypical bool) {
	j.latency.AddRepeated(&j.current, 1)
	if isTypical {
		j.typical = j.current
	}
	j.current = measure.Times{}
}

func (j *Job) countStall(took vtime.Duration) {
	hasTimedOut := j.world.Subnet.Totals().Timeouts > j.timeoutsBefore
	if j.spec.Transport == RC && hasTimedOut && took >= j.world.RCTimeoutAt(j.ranks[0].code) {
		j.stalls++
	}
}

func (j *Job) enterSkipped(iterations int) {
	j.latency.AddRepeated(&j.typical, iterations)
	j.skipped += iterations * j.typical.Happened()
}

// shareDone is for the progress bar. Within an iteration it goes by the ops that have ended.
func (j *Job) shareDone() float64 {
	left := j.sum(func(r *rank) int { return j.progress.Left(r.id) })
	iterations := float64(j.iterations) + 1 - float64(left)/float64(max(len(j.graph.Ops), 1))
	share := iterations / float64(j.spec.Iterations)
	if j.spec.Duration > 0 {
		share = max(share, float64(j.Time())/float64(j.spec.Duration))
	}
	return min(share, 1)
}

// timedJob is a Job as the run's metrics see it.
type timedJob Job

func (t *timedJob) Figures(ending measure.Ending) measure.Figures {
	j := (*Job)(t)
	j.closeIteration(false)
	posted := j.sum(func(r *rank) int { return r.posted }) + j.skipped
	wanted := posted
	if !j.isOver && (j.err != nil || ending == measure.CutShort) {
		iterations := j.spec.Iterations
		if j.spec.Duration > 0 {
			iterations = j.iterations + 1
		}
		wanted = int(min(float64(iterations)*float64(j.messagesPerIteration()), endless)) // an int may not hold them all
	}
	if ending != measure.InFlight || j.err != nil {
		j.latency.Never = max(wanted-j.latency.Happened(), 0)
	}
	return measure.Figures{Latency: &j.latency, Posted: posted}
}

// messagesPerIteration counts those that cross the fabric.
func (j *Job) messagesPerIteration() (count int) {
	byCall := map[*call]int{}
	for _, c := range j.calls {
		if _, known := byCall[c]; !known {
			byCall[c] = j.messagesOf(c)
		}
		count += byCall[c]
	}
	for _, op := range j.graph.Ops {
		if op.Kind == opgraph.Send && j.ranks[op.Rank].server != j.ranks[op.Peer].server {
			count++
		}
	}
	return count
}

func (j *Job) messagesOf(c *call) (count int) {
	var step collective.Step
	for place, member := range c.group.members {
		for _, s := range c.plan.Strands(collective.Place(place)) {
			for s.Next(&step) {
				for _, peer := range step.To {
					if j.ranks[c.group.members[peer.Place]].server != j.ranks[member].server {
						count++
					}
				}
			}
		}
	}
	return count
}
