package traffic

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios/script"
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
	if j.others == nil { // or the losses may be another job's
		j.warnOfUnmetTimeouts()
	}
	byHost, share := make([]usage, len(j.ports)), float64(j.iterations)/float64(j.played)
	for i, p := range j.ports {
		host := hostIndex(i)
		byHost[i].add(j.model.toSend(host, p.sent.bytes/max(p.sent.messages, 1)), share*float64(p.sent.messages))
		byHost[i].add(j.model.toReceive(host, p.received.bytes/max(p.received.messages, 1)), share*float64(p.received.messages))
	}
	j.model.warnIfHostBound(j.run, byHost, j.Time())
}

func (j *Job) warnf(format string, args ...any) {
	warning := j.spec.prefix() + fmt.Sprintf(format, args...)
	j.warnings = append(j.warnings, warning)
	j.run.Warnf("%s", warning)
}

// Warnings returns those that the job has given the run at its end.
func (j *Job) Warnings() []string { return slices.Clone(j.warnings) }

// noteDeath fails the job if one of its hosts has died. Its ranks might otherwise go on computing, or sending within their server.
func (j *Job) noteDeath(n script.Node) {
	if j.isOver || !slices.ContainsFunc(j.hosts, func(h *script.Host) bool { return h.Node() == n }) {
		return
	}
	j.failf("%v has died", n)
}

// warnOfIdleRails names the servers that hold a collective to fewer rails than the others have.
func (j *Job) warnOfIdleRails() {
	if j.spec.Graph != nil || j.calls[0].plan.Algorithm == collective.Pairs {
		return
	}
	g := j.calls[0].group
	short, most := g.layout.Short()
	var names []string
	for _, place := range short {
		names = append(names, j.servers[j.ranks[g.members[place]].server])
	}
	if names != nil {
		j.warnf("the collective uses only %d of the %d rails, since it takes as many as each server has, and these have no more: %s", g.layout.Rings(), most, phrase.List(names))
	}
}

// warnOfUnmetTimeouts is for a job that has lost packets at random, but too few to have lost one that no other follows on its connection.
// RC learns of such a loss only by its timer, which is so long that a few of them can set the pace of a long job.
//
// It goes by the mean number of losses, so that all seeds of a sweep give the same warning.
func (j *Job) warnOfUnmetTimeouts() {
	hits, meanHits := j.world.RandomHits()
	drops, packets := float64(j.world.Network.Drops()), float64(j.world.Subnet.Totals().DataPackets)
	if j.spec.Transport != RC || hits == 0 || packets == 0 {
		return
	}
	losses := meanHits * min(drops/float64(hits), 1)
	perIteration := losses * min(float64(j.tailsPerIteration())/packets, 1/float64(j.iterations))
	timeout := float64(j.world.RCTimeoutAt(j.ranks[0].code))
	cost := perIteration * timeout / float64(max(j.quickest, 1))
	const worthTelling = 0.01
	if cost < worthTelling || perIteration*float64(j.iterations) >= world.EnoughHits {
		return
	}
	needed := math.Ceil(world.EnoughHits / perIteration)
	lasts := min(needed*float64(j.quickest)*(1+cost), float64(vtime.MaxDuration))
	j.warnf("the run was too short for its rarest losses. A lost packet that is the last on its connection costs a timeout of %v, and those may make "+
		"a long job up to %s times as slow. To meet %d it must last %v, or %d iterations",
		world.Roughly(timeout), roughFactor(1+cost), world.EnoughHits, world.Roughly(lasts), int64(world.Roughly(needed)))
}

// roughFactor keeps two digits of what a factor has above 1.
func roughFactor(factor float64) string {
	const scale = 1e6
	return strconv.FormatFloat((scale+float64(world.Roughly((factor-1)*scale)))/scale, 'f', -1, 64)
}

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
	text := fmt.Sprintf("%s on %s with %s", phrase.Count(len(j.ranks), "rank"), phrase.Count(len(j.servers), "server"), phrase.Count(len(j.hosts), "adapter"))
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
