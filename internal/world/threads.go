package world

import (
	"runtime"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/crew"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/internal/network"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Threads decides when a run is played on several threads.
//
// A run is whole, on one thread, whenever the scenario, a timed fault or a MAD has work. Between those times
// it may be split into parts for a stretch. A stretch gives just what one thread would have, so the wall clock may decide on it.
type Threads struct {
	world     *World
	parts     []*engine.Part // nil if it has one thread
	most      int
	always    bool           // it is split whenever it can be, whether or not that pays
	lookahead vtime.Duration // 0 if it cannot be split
	tied      bool           // see Tie
	latches   []*Latch

	pace   crew.Pace
	counts StepCounts
}

// StepCounts says how much of a run's work could be done side by side. A step is an event, a timer or a round of drains.
type StepCounts struct {
	All     int // with those that only a split run takes
	BringUp int // those before the first post, to within some dozens if the run has Instruments.Parts
	// InTurn counts the steps of the whole run, and in each window those of its busiest part.
	InTurn    int
	Notes     int // which are taken in turn too, but are far shorter
	Stretches int
}

// LongestWindow is less than the shortest head-of-queue lifetime. What a note sets in train so much later finds the run whole.
const LongestWindow = 4 * vtime.Microsecond

// leastHostsPerPart gives a thread enough to do between two barriers.
const leastHostsPerPart = 64

func divideAmongThreads(w *World, o Options) *Threads {
	t := &Threads{world: w, most: max(o.Threads, 1), always: o.Parts > 0}
	t.tied = w.Config.usesOwnPolicy() && !w.Config.own.AreConfined
	count := o.Parts
	if !t.always {
		count = min(t.most, runtime.GOMAXPROCS(0), len(w.Hosts)/leastHostsPerPart)
	}
	if count < 2 || o.Outside != nil || o.Probe != nil || w.Invariants.judgesProtocols {
		return t
	}
	partOf, count := partition(w.Topology, w.Hosts, min(count, network.MaxParts))
	if count < 2 {
		return t
	}
	for range count {
		t.parts = append(t.parts, w.Engine.NewPart())
	}
	w.Subnet.Divide(t.parts, func(p *topo.Port) int { return partOf[ownerOf(p).Index] })
	t.pace.Jobs = count
	t.lookahead = min(w.Network.Lookahead(), LongestWindow)
	return t
}

// Tie keeps the run whole from now on. It is for code that the data path calls, and that may touch more than one host.
func (t *Threads) Tie() { t.tied = true }

// advance has the engine handle up to so many events. If that has gone well, it then plays a stretch.
func (t *Threads) advance(limit vtime.Time, budget int) (atLimit bool) {
	e := t.world.Engine
	if t.always {
		const fewEvents = 64
		budget = min(budget, fewEvents)
	}
	if t.world.Subnet.Totals().Posted == 0 {
		t.counts.BringUp = e.Steps()
	}
	if t.lookahead == 0 || t.tied || budget == 1 {
		return e.Run(limit, budget)
	}
	burst := crew.Time(func(burst *crew.Effort) {
		from, steps := e.Now(), e.Steps()
		atLimit = e.Run(limit, budget)
		burst.Steps = e.Steps() - steps
		burst.Rounds = int(min(e.Now().Sub(from)/t.lookahead, vtime.Duration(burst.Steps))) + 1
	})
	if atLimit || !t.always && !t.pace.IsWorthTrying(burst) {
		return atLimit
	}
	if s := t.planStretch(limit); s != nil {
		t.counts.Stretches++
		t.pace.Review(crew.Time(s.play))
	}
	return false
}

// planStretch returns nil if the run must stay whole for now.
func (t *Threads) planStretch(limit vtime.Time) *stretch {
	w := t.world
	switch {
	case t.tied, w.Ending.isOver(), w.Engine.IsDraining(), !w.Programs.areAllAsleep(), len(w.Invariants.own) > 0:
		return nil
	case w.Subnet.Totals().Posted == 0: // the first post restarts the totals of all queues
		return nil
	}
	s := &stretch{Threads: t, until: limit}
	for _, l := range t.latches {
		if !l.matters() {
			continue
		}
		if s.latch != nil || !l.isHeld() { // with two, no part might be sure that it can go first
			return nil
		}
		s.latch = l
	}
	if !w.Network.CanSplit() {
		return nil
	}
	for _, l := range t.latches {
		s.until = min(s.until, l.horizon())
	}
	if s.until <= w.Now() {
		return nil
	}
	return s
}

func (t *Threads) stepCounts() StepCounts {
	counts := t.counts
	counts.All += t.world.Engine.Steps()
	counts.InTurn += t.world.Engine.Steps()
	return counts
}
