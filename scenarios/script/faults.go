package script

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Fault is laid over any scenario for a time, as a run file does. Its keys are at or after_up, for, and one of:
//
//	drop (with burst), corrupt, duplicate, delay or reorder (with by)    with ports and on
//	ber, every or nth (with as and by)                                   with ports and on
//	link_down, flap (with down and period), retrain (with to)            which name links
//	kill, kill_sm, stall                                                 which name nodes
type Fault struct {
	Origin   string // for messages; may be empty
	Settings []Setting
}

func faultParams() []Param {
	return []Param{
		Duration("at", 0, ""), Duration("after_up", 0, ""), Duration("for", vtime.MaxDuration, ""),
		Text("ports", "all", ""), PacketKinds("on", ""),
		Probability("drop", 0, ""), Float("burst", 0, 0, errprofile.MaxBurst, ""), Probability("ber", 0, ""),
		Probability("corrupt", 0, ""), Probability("duplicate", 0, ""), Probability("delay", 0, ""), Probability("reorder", 0, ""),
		Choice("as", []string{"drop", "corrupt", "duplicate", "delay", "reorder"}, ""),
		within(Duration("by", 0, ""), 0, errprofile.MaxDelay),
		Int("every", 1, 1, math.MaxInt, ""), Int("nth", 1, 1, math.MaxInt, ""),
		Text("link_down", "", ""), Text("flap", "", ""), Text("retrain", "", ""), Text("kill", "", ""), Text("kill_sm", "", ""), Text("stall", "", ""),
		Duration("down", 0, ""), within(Duration("period", vtime.Second, ""), minFlapPeriod, vtime.MaxDuration), Text("to", "", ""),
	}
}

// faultVerb is a key that says what a fault does.
type faultVerb struct {
	key   string
	takes string                        // the keys that go with it, besides those of time
	plan  func(*Run, *timedFault) error // fills in start and end
}

func faultVerbs() []faultVerb {
	spoil := (*Run).spoilPackets
	return []faultVerb{
		{"drop", "ports on burst", spoil}, {"corrupt", "ports on", spoil}, {"duplicate", "ports on", spoil},
		{"delay", "ports on by", spoil}, {"reorder", "ports on by", spoil},
		{"ber", "ports on as by", spoil}, {"every", "ports on as by", spoil}, {"nth", "ports on as by", spoil},
		{"link_down", "", (*Run).planLinkDown}, {"flap", "down period", (*Run).planFlap}, {"retrain", "to", (*Run).planRetrain},
		{"kill", "", (*Run).planKill}, {"kill_sm", "", (*Run).planKillSM}, {"stall", "", (*Run).planStall},
	}
}

func (verb faultVerb) goesWith(key string) bool {
	return slices.Contains(strings.Fields(verb.takes), key)
}

// verbKeys lists the verbs that match.
func verbKeys(match func(faultVerb) bool) (keys []string) {
	for _, verb := range faultVerbs() {
		if match(verb) {
			keys = append(keys, verb.key)
		}
	}
	return keys
}

type timedFault struct {
	layer      int // its own, so that it replaces and ends no other fault
	values     *values
	verb       faultVerb
	start, end func()
	review     func() string // may be nil; says why a fault that has started missed its point, if it did
	started    bool
	heldUp     bool  // it has kept the subnet from counting as up
	over       *Task // nil if it has no end
}

func (f *timedFault) afterUp() bool { return f.values.isSet("after_up") }

// schedule checks all of a fault before the run begins.
func (r *Run) schedule(layer int, fault Fault) {
	v, err := newValues(faultParams())
	must(err)
	must(v.set(fault.Settings))
	f := &timedFault{layer: layer, values: v}
	if err = f.readVerb(); err == nil {
		err = f.verb.plan(r, f)
	}
	if err != nil && fault.Origin != "" {
		stopf("%s: %w", fault.Origin, err)
	} else if err != nil {
		stopf("fault %d: %w", layer, err)
	}
	if v.isSet("for") {
		f.over = r.NewTask(fmt.Sprintf("fault %d to end", layer), nil)
	}
	if r.faults = append(r.faults, f); !f.afterUp() {
		r.arm(f)
	}
}

// readVerb also refuses the keys that do not fit together.
func (f *timedFault) readVerb() error {
	v := f.values
	given := slices.DeleteFunc(faultVerbs(), func(verb faultVerb) bool { return !v.isSet(verb.key) })
	switch {
	case len(given) == 0:
		return fmt.Errorf("a fault needs exactly one of %s", strings.Join(verbKeys(func(faultVerb) bool { return true }), ", "))
	case len(given) > 1:
		return fmt.Errorf("a fault does exactly one thing, but this has both %s and %s: make it two faults", given[0].key, given[1].key)
	case v.isSet("at") && f.afterUp():
		return errors.New("a fault starts either at a time or after_up, not both")
	case v.duration("for") == 0:
		v.must("for", errors.New("for must be above 0; leave it out for a fault that lasts to the end"))
	}
	f.verb = given[0]
	for _, key := range sortedKeys(v.byName) {
		takers := verbKeys(func(verb faultVerb) bool { return verb.goesWith(key) })
		if v.isSet(key) && len(takers) > 0 && !f.verb.goesWith(key) {
			v.must(key, fmt.Errorf("%s goes only with %s", key, strings.Join(takers, ", ")))
		}
	}
	return nil
}

func (r *Run) startFaultsAfterUp() {
	for _, f := range r.faults {
		if f.afterUp() {
			r.arm(f)
		}
	}
}

func (r *Run) arm(f *timedFault) {
	start := func() {
		f.started = true
		if f.over != nil { // first, so that it comes before a flap of that instant
			r.after(f.values.duration("for"), func() {
				f.end()
				if f.over.Finish(); f.heldUp {
					r.noteSubnetUp()
				}
			})
		}
		f.start()
	}
	if delay := f.values.duration("at") + f.values.duration("after_up"); delay == 0 {
		start() // before the first packet of this instant
	} else {
		r.after(delay, start)
	}
}

// nextFault returns when a timed fault next starts or ends, in a subnet that is up.
func (r *Run) nextFault() vtime.Time {
	next := vtime.Never
	for _, f := range r.faults {
		change := vtime.Time(f.values.duration("at"))
		if f.afterUp() {
			change = r.upAt.Add(f.values.duration("after_up"))
		}
		if f.started {
			change = change.Add(f.values.duration("for"))
		}
		if change >= r.Now() {
			next = min(next, change)
		}
	}
	return next
}

// idleFaults tells of the faults that the run was too short for, and of those that found nothing to act on.
func (r *Run) idleFaults() []string {
	var notes []string
	for _, f := range r.faults {
		if !f.started {
			notes = append(notes, fmt.Sprintf("fault %d never started: the run ended at %v", f.layer, r.Now()))
		} else if f.review != nil && f.review() != "" {
			notes = append(notes, fmt.Sprintf("fault %d %s", f.layer, f.review()))
		}
	}
	return slices.Concat(notes, r.idleProfiles(), r.outages.flaps.notes())
}

// faultsUsed returns each fault with the keys that apply to it, so that it could be given again.
func (r *Run) faultsUsed() []map[string]Value {
	var all []map[string]Value
	for _, f := range r.faults {
		implied := map[string]bool{"at": !f.afterUp(), "ports": f.verb.goesWith("ports"), "on": f.verb.goesWith("on"), "burst": f.verb.goesWith("burst")}
		used := f.values.export()
		maps.DeleteFunc(used, func(key string, _ Value) bool { return !f.values.isSet(key) && !implied[key] })
		all = append(all, used)
	}
	return all
}
