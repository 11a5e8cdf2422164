package traffic

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios/traffic/internal/collective"
	"github.com/ibsim/ibsim/scenarios/traffic/internal/opgraph"
	"github.com/ibsim/ibsim/sim/vtime"
)

// watchdogPeriod is long beside any wait of a message that has been acknowledged.
const watchdogPeriod = 10 * vtime.Second

// failIfStill ends a job whose ranks wait for each other, with nothing under way. Only wildcards
// or a dead host can bring that about, since a graph is checked when it is read.
func (j *Job) failIfStill() {
	turns, before := j.sum(func(r *rank) int { return r.turns }), j.turnsSeen
	j.turnsSeen = turns
	underWay := j.sum(func(r *rank) int { return r.openSends + r.agenda.Len() })
	if turns != before || underWay > 0 || j.isSkipping || j.isOver {
		return
	}
	waiting := j.progress.Waiting()
	const shown = 8
	var lines []string
	for _, op := range waiting[:min(len(waiting), shown)] {
		lines = append(lines, j.graph.Describe(op))
	}
	j.failf("nothing is under way, and the job waits for ever at %s:\n%s", phrase.Count(len(waiting), "operation"), strings.Join(lines, "\n"))
}

// review warns of what makes a job's time say less than it seems to.
func (j *Job) review() {
	j.warnOfIdleRails()
	j.warnOfUnmetTimeouts()
	byHost, share := make([]usage, len(j.ports)), float64(j.iterations)/float64(j.played)
	for i, p := range j.ports {
		host := hostIndex(i)
		byHost[i].add(j.model.toSend(host, p.sent.bytes/max(p.sent.messages, 1)), share*float64(p.sent.messages))
		byHost[i].add(j.model.toReceive(host, p.received.bytes/max(p.received.messages, 1)), share*float64(p.received.messages))
	}
	j.model.warnIfHostBound(j.run, byHost, j.Time())
}

func (j *Job) warnf(format string, args ...any) {
	j.run.Warnf("%s%s", j.spec.prefix(), fmt.Sprintf(format, args...))
}

// warnOfIdleRails names the servers that hold a collective to fewer rails than the others have.
func (j *Job) warnOfIdleRails() {
	if j.spec.Graph != nil || j.calls[0].plan.Algorithm == collective.Pairs {
		return
	}
	rings, most := j.calls[0].group.layout.Rings(), 0
	var short []string
	for _, s := range j.spec.Servers {
		most = max(most, len(s.Hosts))
		if len(s.Hosts) == rings {
			short = append(short, s.Name)
		}
	}
	if short != nil && rings < most && j.spec.Placement != Listed {
		j.warnf("the collective uses only %d of the %d rails, since it takes as many as each server has, and these have no more: %s", rings, most, phrase.List(short))
	}
}

// setbacks counts those of the whole run.
type setbacks struct{ drops, timeouts, packets uint64 }

func (j *Job) setbacks() setbacks {
	totals := j.world.Subnet.Totals()
	return setbacks{j.world.Network.Drops(), totals.Timeouts, totals.DataPackets}
}

// warnOfUnmetTimeouts is for a job that has lost packets at random, but too few to have lost one that no other follows on its connection.
// RC learns of such a loss only by its timer, which is so long that a few of them can set the pace of a long job.
func (j *Job) warnOfUnmetTimeouts() {
	now, before := j.setbacks(), j.setbacksBefore
	drops, packets := float64(now.drops-before.drops), float64(now.packets-before.packets)
	timeouts, timeout := now.timeouts-before.timeouts, j.world.RCTimeoutAt(j.ranks[0].code)
	if j.spec.Transport != RC || drops == 0 || packets == 0 || timeouts >= world.EnoughHits || !j.world.HasRandomHits() {
		return
	}
	lastPackets := float64(j.iterations * j.tailsPerIteration())
	expected := drops * min(lastPackets/packets, 1)
	// The time is taken without the timeouts that the job did meet.
	calm := max(float64(j.Time())-float64(timeouts)*float64(timeout), float64(j.iterations)*float64(j.quickest))
	cost := expected * float64(timeout) / calm
	const worthTelling = 0.01
	if cost < worthTelling || expected >= world.EnoughHits {
		return
	}
	needed := math.Ceil(float64(j.iterations) * world.EnoughHits / expected)
	j.warnf("the run was too short for its rarest losses. A lost packet that is the last on its connection costs a timeout of %v. At this loss rate "+
		"that comes about once in %s iterations, and makes a long job about %.3g times as slow; this run met %d. It takes about %s iterations to meet %d",
		world.Roughly(float64(timeout)), twoDigits(needed/world.EnoughHits), 1+cost, timeouts, twoDigits(needed), world.EnoughHits)
}

func twoDigits(count float64) string { return fmt.Sprint(int64(world.Roughly(math.Ceil(count)))) }

// tailsPerIteration returns about how many messages have no other behind them on their connection.
func (j *Job) tailsPerIteration() (tails int) {
	for _, op := range j.graph.Ops {
		switch {
		case op.Kind == opgraph.Send && !j.ranks[op.Rank].links[sendKey(op.Peer, &op)].isLocal:
			tails++
		case op.Kind == opgraph.Collective:
			c, r := j.calls[op.Call], &j.ranks[op.Rank]
			peers := c.plan.Receivers(c.group.places[r.id])
			tails += len(slices.DeleteFunc(peers, func(p collective.Peer) bool { return r.links[c.group.key(p)].isLocal }))
		}
	}
	return tails
}

// Describe says how many ranks the job has and where, and how its collective runs.
func (j *Job) Describe() string {
	var servers int
	for i := range j.ranks {
		servers = max(servers, j.ranks[i].server+1)
	}
	text := fmt.Sprintf("%s on %s with %s", phrase.Count(len(j.ranks), "rank"), phrase.Count(servers, "server"), phrase.Count(len(j.hosts), "adapter"))
	if j.spec.Graph != nil {
		return text
	}
	plan := j.calls[0].plan
	text += fmt.Sprintf("; %s as %s", j.spec.Op, plan.Algorithm)
	if plan.Algorithm != collective.Pairs {
		text += " on " + phrase.Count(plan.Channels(), "channel")
	}
	if plan.Protocol.Name != "" {
		text += ", protocol " + plan.Protocol.Name
	}
	return text
}
