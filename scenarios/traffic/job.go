package traffic

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic/internal/opgraph"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Job is a job under way. An iteration starts when the one before has ended on all ranks.
//
// The ranks play their ops in job_ranks.go and job_collectives.go, and send by job_links.go. That code is confined
// to their hosts, unless a server has several. This file and job_books.go have the run whole, or go by notes.
type Job struct {
	run    *script.Run
	world  *world.World
	spec   JobSpec
	others []*Job // those that were started with it

	graph    *opgraph.Graph
	progress *opgraph.Progress
	ranks    []rank
	calls    []*call  // by the graph's calls
	vectors  *vectors // nil without Payload
	wiring

	done     *world.Task
	latch    *world.Latch
	watchdog sim.Timer
	repeater *world.Repeater // nil unless it may skip

	dueAt, began, lastEnd vtime.Time
	isRunning             bool
	iterations            int // that have ended, played or not
	played                int
	quickest, slowest     vtime.Duration
	ranksLeft             int // in this iteration
	err                   error
	jobBooks
}

// StartJobs starts jobs side by side, on a subnet that is up. A spec that makes no sense stops the run.
func StartJobs(r *script.Run, specs ...JobSpec) []*Job {
	jobs := make([]*Job, len(specs))
	for i, spec := range specs {
		seats, err := spec.settle(r)
		if err := cmp.Or(err, spec.checkLimit(r)); err != nil {
			r.Stopf("%s%w", spec.prefix(), err)
		}
		jobs[i] = newJob(r, spec, seats)
	}
	for i, j := range jobs {
		j.others = append(append(j.others, jobs[:i]...), jobs[i+1:]...)
	}
	for _, j := range jobs {
		if j.spec.Start == 0 {
			j.start()
		} else {
			r.After(j.spec.Start, j.start)
		}
	}
	return jobs
}

// prefix opens a message about the job.
func (s *JobSpec) prefix() string {
	if s.Name == "" {
		return ""
	}
	return "job " + s.Name + ": "
}

func newJob(r *script.Run, spec JobSpec, seats []seat) *Job {
	j := &Job{run: r, spec: spec, graph: spec.graph(len(seats)), dueAt: r.Now().Add(spec.Start)}
	j.progress = opgraph.NewProgress(j.graph)
	j.world = world.HostOf(spec.Servers[0].Hosts[0]).World()
	j.seatRanks(seats)
	j.openBooks()
	j.openCarrier()
	j.planCalls()
	j.connectSends()
	r.OnKill(j.noteDeath)
	j.done = j.world.Programs.NewTask(spec.prefix()+"the job to end", j.shareDone)
	if spec.Skip && !spec.Payload && spec.Iterations > 1 {
		j.repeater = j.world.NewRepeater()
	}
	return j
}

func (j *Job) start() {
	if j.err != nil {
		return
	}
	j.isRunning, j.began, j.lastEnd = true, j.run.Now(), j.run.Now()
	j.latch = j.world.Threads.NewLatch(nil, nil)
	j.watchdog = j.run.Every(watchdogPeriod, j.failIfStill)
	j.iterate()
}

func (j *Job) iterate() {
	if j.spec.Payload {
		j.vectors = newVectors(j.spec.Op, len(j.ranks), j.spec.Bytes, j.iterations)
	}
	if j.repeater != nil {
		j.repeater.Begin()
	}
	j.timeoutsBefore = j.world.Subnet.Totals().Timeouts
	j.progress.Reset()
	j.ranksLeft = len(j.ranks)
	for i := range j.ranks {
		j.ranks[i].reset()
	}
	for i := range j.ranks {
		j.ranks[i].advance()
	}
}

// endRank takes the note that a rank has ended its last op.
func (j *Job) endRank() {
	j.ranksLeft--
	if j.ranksLeft == 0 {
		j.run.After(0, j.endIteration) // when the run is whole
	}
}

func (j *Job) endIteration() {
	if j.err != nil {
		return
	}
	if j.vectors != nil {
		if wrong := j.vectors.firstWrong(); wrong >= 0 {
			j.failf("%v holds a wrong result", &j.ranks[wrong])
			return
		}
	}
	took := j.run.Now().Sub(j.lastEnd)
	j.countStall(took)
	j.closeIteration(j.endRepeater())
	j.iterations++
	j.played++
	j.lastEnd, j.quickest, j.slowest = j.run.Now(), min(cmp.Or(j.quickest, took), took), max(j.slowest, took)
	isTimeUp := j.spec.Duration > 0 && (j.lastEnd.Sub(j.began) >= j.spec.Duration || took == 0)
	if j.iterations == j.spec.Iterations || isTimeUp {
		j.drain()
		return
	}
	j.skipOrIterate()
}

// endRepeater reports whether the iteration that has ended will stand for skipped ones.
func (j *Job) endRepeater() (isLearned bool) {
	if j.repeater == nil {
		return false
	}
	hasBacklog := slices.ContainsFunc(j.links, func(l *link) bool { return l.unposted > 0 })
	if hasBacklog || j.hadCompany(j.lastEnd) {
		j.repeater.Forget()
		return false
	}
	return j.repeater.End()
}

// hadCompany reports whether another job has run since some time.
func (j *Job) hadCompany(since vtime.Time) bool {
	return slices.ContainsFunc(j.others, func(other *Job) bool { return other.isRunning || other.endedAt > since })
}

// skipOrIterate always plays the last iteration, so that the run ends as it would have.
func (j *Job) skipOrIterate() {
	before := vtime.Never
	if j.spec.Duration > 0 {
		before = j.began.Add(j.spec.Duration)
	}
	for _, other := range j.others {
		if !other.done.Done() {
			before = min(before, max(other.dueAt, j.run.Now()))
		}
	}
	j.isSkipping = j.repeater != nil && j.repeater.Skip(j.spec.Iterations-j.iterations-1, before, j.endSkip)
	if !j.isSkipping {
		j.iterate()
	}
}

func (j *Job) endSkip(skipped int) {
	if j.err != nil {
		return
	}
	j.iterations += skipped
	j.lastEnd = j.run.Now()
	j.enterSkipped(skipped)
	j.skipOrIterate()
}

// drain waits for the last sends to be acknowledged, which is no part of the job's time.
func (j *Job) drain() {
	j.isOver, j.wasAlone = true, !j.hadCompany(j.began)
	j.review()
	j.sendsLeft = j.sum(func(r *rank) int { return r.openSends })
	j.finishIfDrained()
}

func (j *Job) endLastSend() {
	j.sendsLeft--
	j.finishIfDrained()
}

func (j *Job) finishIfDrained() {
	if j.sendsLeft == 0 && j.err == nil {
		j.finish()
	}
}

func (j *Job) finish() {
	for i := range j.ranks {
		j.ranks[i].isStopped = true
	}
	if j.isRunning {
		j.watchdog.Stop()
		j.latch.Close()
	}
	j.isRunning, j.endedAt = false, j.run.Now()
	j.done.Finish()
}

// failf keeps the first failure. The ranks take a while to hear of it.
func (j *Job) failf(format string, args ...any) {
	if j.err != nil {
		return
	}
	progress := phrase.Count(j.iterations, "iteration")
	if j.spec.Iterations != endless {
		progress = fmt.Sprintf("%d of %d iterations", j.iterations, j.spec.Iterations)
	}
	j.err = fmt.Errorf("after %s, %s", progress, fmt.Sprintf(format, args...))
	j.run.After(world.LongestWindow, j.finish)
}

func (j *Job) sum(count func(*rank) int) (sum int) {
	for i := range j.ranks {
		sum += count(&j.ranks[i])
	}
	return sum
}

// Wait waits for the last iteration to end, or returns what cut the job short: a failed send, a wrong result or a deadlock.
func (j *Job) Wait() error {
	j.world.Whole().Programs.Await(j.done)
	return j.err
}

// HasEnded reports whether all iterations have ended, with no failure.
func (j *Job) HasEnded() bool {
	j.world.Records()
	return j.isOver && j.err == nil
}

// Iterations returns how many have ended so far.
func (j *Job) Iterations() int {
	j.world.Records()
	return j.iterations
}

// Played returns how many of those were not skipped.
func (j *Job) Played() int { return j.played }

// Time returns how long those iterations took together.
func (j *Job) Time() vtime.Duration { return j.lastEnd.Sub(j.began) }

// IterationTime returns their mean time, or 0 with none.
func (j *Job) IterationTime() vtime.Duration {
	return j.Time() / vtime.Duration(max(j.Iterations(), 1))
}

// SlowestIteration returns the longest of their times.
func (j *Job) SlowestIteration() vtime.Duration { return j.slowest }

// Stalls returns how many of them waited for one of RC's timeouts.
func (j *Job) Stalls() int { return j.stalls }

// WasAlone reports whether a job that has ended had the fabric to itself from its start on.
func (j *Job) WasAlone() bool { return j.wasAlone }

// Ranks returns how many the job has.
func (j *Job) Ranks() int { return len(j.ranks) }

// Gbps returns a collective's bandwidths as nccl-tests defines them: the vector's size over
// IterationTime, and that scaled to what each rank sends. Both are 0 for a graph.
func (j *Job) Gbps() (algorithm, bus float64) {
	if took := j.IterationTime(); took > 0 && j.spec.Graph == nil {
		algorithm = 8000 * float64(j.spec.Bytes) / float64(took)
	}
	return algorithm, algorithm * j.spec.Op.busFactor(len(j.ranks))
}
