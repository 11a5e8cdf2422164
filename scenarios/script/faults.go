package script

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Fault is an error profile that is laid over any scenario for a time, as a run file does.
// Its keys are at or after_up, for, ports, on, and one of drop (with burst), corrupt, duplicate,
// delay and reorder (with by), or of ber, every and nth (with as).
type Fault struct {
	Origin   string // for messages; may be empty
	Settings []Setting
}

// PacketKinds declares a choice among all, data, ack, mad and (RDM's) control. Run.PacketKinds reads it.
func PacketKinds(name, help string) Param {
	return Choice(name, []string{"all", "data", "ack", "mad", "control"}, help)
}

// PacketKinds returns a parameter declared by PacketKinds. NAKs count as acks.
func (r *Run) PacketKinds(name string) errprofile.Kind { return r.params.packetKinds(name) }

func (v *values) packetKinds(name string) errprofile.Kind {
	kinds, known := map[string]errprofile.Kind{
		"all": errprofile.All, "data": errprofile.Data, "ack": errprofile.Answers, "mad": errprofile.MAD, "control": errprofile.Control,
	}[v.text(name)]
	if !known {
		stopf("parameter %q was not declared by PacketKinds", name)
	}
	return kinds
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
	}
}

type timedFault struct {
	layer        int
	values       *values
	ports        []Port
	profile      errprofile.Profile
	afterUp      bool
	delay, lasts vtime.Duration
	started      bool
}

// schedule gives a fault a layer of its own, so that it replaces no other profile.
func (r *Run) schedule(layer int, fault Fault) {
	v, err := newValues(faultParams())
	must(err)
	must(v.set(fault.Settings))
	f := &timedFault{layer: layer, values: v, afterUp: v.isSet("after_up"), delay: v.duration("at") + v.duration("after_up"), lasts: v.duration("for")}
	f.ports, err = r.SelectPorts(v.text("ports"))
	v.must("ports", err)
	if f.profile, err = faultProfile(v); err != nil && fault.Origin != "" {
		stopf("%s: %w", fault.Origin, err)
	} else if err != nil {
		stopf("fault %d: %w", layer, err)
	}
	if r.faults = append(r.faults, f); !f.afterUp {
		r.arm(f)
	}
}

func faultProfile(v *values) (errprofile.Profile, error) {
	verdicts := map[string]errprofile.Verdict{
		"drop": errprofile.Lose, "corrupt": errprofile.Corrupt, "duplicate": errprofile.Duplicate,
		"delay": errprofile.Delay(v.duration("by")), "reorder": errprofile.Reorder(v.duration("by")),
	}
	choosers := map[string]errprofile.Profile{
		"ber":   errprofile.BitErrors{Rate: v.float("ber")},
		"every": errprofile.EveryNth{N: v.int("every")},
		"nth":   errprofile.Nth{N: v.int("nth")},
	}
	given := slices.DeleteFunc(append(sortedKeys(verdicts), sortedKeys(choosers)...), func(key string) bool { return !v.isSet(key) })
	if len(given) != 1 {
		return nil, errors.New("a fault needs exactly one of drop, corrupt, duplicate, delay, reorder, ber, every and nth")
	}
	effect, profile := v.text("as"), choosers[given[0]]
	if profile == nil {
		effect, profile = given[0], errprofile.Drop{Rate: v.float(given[0]), Burst: v.float("burst")}
	}
	switch late := effect == "delay" || effect == "reorder"; {
	case v.isSet("as") && choosers[given[0]] == nil:
		return nil, errors.New("as goes only with ber, every and nth")
	case v.isSet("burst") && !v.isSet("drop"):
		return nil, errors.New("burst goes only with drop")
	case late && v.duration("by") == 0:
		return nil, fmt.Errorf("%s needs by, a time above 0", effect)
	case !late && v.isSet("by"):
		return nil, errors.New("by goes only with delay and reorder")
	case v.isSet("at") && v.isSet("after_up"):
		return nil, errors.New("a fault starts either at a time or after_up, not both")
	case v.duration("for") == 0:
		return nil, errors.New("for must be above 0; leave it out for a fault that lasts to the end")
	}
	if effect != "drop" {
		profile = errprofile.Instead(verdicts[effect], profile)
	}
	return errprofile.Only(v.packetKinds("on"), profile), nil
}

func (r *Run) startFaultsAfterUp() {
	for _, f := range r.faults {
		if f.afterUp {
			r.arm(f)
		}
	}
}

func (r *Run) arm(f *timedFault) {
	apply := func(profile errprofile.Profile) {
		for _, p := range f.ports {
			must(r.network.SetProfile(p.id(), f.layer, profile))
		}
	}
	start := func() {
		f.started = true
		apply(f.profile)
		r.After(f.lasts, func() { apply(nil) })
	}
	if f.delay == 0 {
		start() // before the first packet of this instant
	} else {
		r.After(f.delay, start)
	}
}

// idleFaults tells of the faults that the run was too short for, and of those that met no packet to act on.
func (r *Run) idleFaults() []string {
	var notes []string
	for _, f := range r.faults {
		if !f.started {
			notes = append(notes, fmt.Sprintf("fault %d never started: the run ended at %v", f.layer, r.Now()))
		}
	}
	for _, aim := range r.network.IdleAims() {
		who, kinds := "an error profile", ""
		if aim.Layer > 0 {
			who = fmt.Sprint("fault ", aim.Layer)
		}
		if aim.Kinds != errprofile.All {
			kinds = fmt.Sprintf(" of its kinds (%v)", aim.Kinds)
		}
		notes = append(notes, fmt.Sprintf("%s had no effect: no packet%s left its ports while it was in place", who, kinds))
	}
	return notes
}
