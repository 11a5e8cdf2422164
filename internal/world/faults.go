package world

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/internal/param"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Fault is a timed fault, as a run file gives it.
type Fault struct {
	Origin   string // for messages; may be empty
	Settings []param.Setting
}

// timedFaults is the faults that are laid over a scenario.
type timedFaults struct {
	world *World
	all   []*timedFault
}

type timedFault struct {
	faultKeys
	world *World
	layer Layer
	verb  faultVerb

	start, end  func()
	review      func() string // may be nil; says why a fault that has started missed its point, if it did
	started     bool
	startedAt   vtime.Time
	postponedUp bool  // it has kept the subnet from counting as up
	over        *Task // nil if it has no end
}

// String calls the fault by its name, or else by its number.
func (f *timedFault) String() string { return "fault " + cmp.Or(f.name, fmt.Sprint(f.layer)) }

func (f *timedFault) isAfterUp() bool { return f.params.IsSet("after_up") }

func (f *timedFault) hasYetToEnd() bool { return f.over != nil && !f.over.Done() }

// isOutageBegun reports whether the fault has started, and takes more away than packets.
func (f *timedFault) isOutageBegun() bool { return f.started && !f.verb.goesWith("ports") }

func (t *timedFaults) probeLayer() Layer { return Layer(len(t.all)) + 1 }

func (t *timedFaults) consoleLayer() Layer { return t.probeLayer() + 1 }

// schedule checks all of a fault before the run begins.
func (t *timedFaults) schedule(fault Fault) {
	f := &timedFault{world: t.world, layer: Layer(len(t.all)) + 1}
	f.declare()
	Must(f.params.Apply(fault.Settings...))
	err := f.readVerb()
	if err == nil && f.actsNowhere() {
		return
	}
	if err == nil {
		err = f.verb.plan(f)
	}
	if err != nil {
		Stopf("%s: %w", cmp.Or(fault.Origin, f.String()), err)
	}
	if f.params.IsSet("for") {
		f.over = t.world.Programs.NewTask(f.String()+" to end", nil)
	}
	t.all = append(t.all, f)
	if !f.isAfterUp() && !f.beforeJob {
		f.arm()
	}
}

func (t *timedFaults) armAfterUp() {
	for _, f := range t.all {
		if f.isAfterUp() {
			f.arm()
		}
	}
}

func (f *timedFault) arm() {
	if delay := f.at + f.afterUp; delay == 0 {
		f.begin() // before the first packet of this instant
	} else {
		f.world.Programs.faultAfter(delay, f.begin)
	}
}

func (f *timedFault) begin() {
	f.started, f.startedAt = true, f.world.Now()
	if f.over != nil { // first, so that its end comes before a flap of that instant
		f.world.Programs.faultAfter(f.lasts, f.finish)
	}
	f.start()
}

func (f *timedFault) finish() {
	f.end()
	f.over.Finish()
	if f.postponedUp {
		f.world.SMs.judgeUp()
	}
}

// nextChange returns when a fault next starts or ends, in a subnet that is up.
func (t *timedFaults) nextChange() vtime.Time {
	next := vtime.Never
	for _, f := range t.all {
		change := vtime.Time(f.at)
		if f.isAfterUp() {
			change = t.world.SMs.upAt.Add(f.afterUp)
		}
		if f.started {
			change = change.Add(f.lasts)
		}
		if change >= t.world.Now() {
			next = min(next, change)
		}
	}
	return next
}

// idle tells of the faults that the run was too short for, and of those that found nothing to act on.
func (t *timedFaults) idle() (notes []string) {
	for _, f := range t.all {
		if !f.started {
			notes = append(notes, fmt.Sprintf("%v never started: the run ended at %v", f, t.world.Now()))
		} else if f.review != nil && f.review() != "" {
			notes = append(notes, fmt.Sprintf("%v %s", f, f.review()))
		}
	}
	return slices.Concat(notes, t.idleProfiles(), t.unmetProfiles())
}

// Faults returns the keys that apply to each timed fault, so that it could be given again.
func (w *World) Faults() (all [][]*param.Param) {
	for _, f := range w.faults.all {
		implied := map[string]bool{
			"at": !f.isAfterUp() && !f.beforeJob, "ports": f.verb.goesWith("ports") && !f.params.IsSet("cable"), "on": f.verb.goesWith("on"), "burst": f.verb.goesWith("burst"),
		}
		all = append(all, slices.DeleteFunc(slices.Clone(f.params.All()), func(p *param.Param) bool { return p.Given == nil && !implied[p.Name] }))
	}
	return all
}
