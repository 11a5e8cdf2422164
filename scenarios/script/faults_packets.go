package script

import (
	"errors"
	"fmt"

	"github.com/ibsim/ibsim/errprofile"
)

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

// spoilPackets lays an error profile over some ports.
func (r *Run) spoilPackets(f *timedFault) error {
	ports, err := r.SelectPorts(f.values.text("ports"))
	f.values.must("ports", err)
	profile, err := faultProfile(f.values, f.verb.key)
	f.start = func() {
		for _, p := range ports {
			must(r.network.SetProfile(p.id(), f.layer, profile))
		}
	}
	f.end = func() {
		for _, p := range ports {
			r.network.RemoveLayer(p.id(), f.layer)
		}
	}
	return err
}

func faultProfile(v *values, verb string) (errprofile.Profile, error) {
	verdicts := map[string]errprofile.Verdict{
		"drop": errprofile.Lose, "corrupt": errprofile.Corrupt, "duplicate": errprofile.Duplicate,
		"delay": errprofile.Delay(v.duration("by")), "reorder": errprofile.Reorder(v.duration("by")),
	}
	choosers := map[string]errprofile.Profile{
		"ber":   errprofile.BitErrors{Rate: v.float("ber")},
		"every": errprofile.EveryNth{N: v.int("every")},
		"nth":   errprofile.Nth{N: v.int("nth")},
	}
	effect, profile := v.text("as"), choosers[verb]
	if profile == nil {
		effect, profile = verb, errprofile.Drop{Rate: v.float(verb), Burst: v.float("burst")}
	}
	switch late := effect == "delay" || effect == "reorder"; {
	case late && v.duration("by") == 0:
		return nil, fmt.Errorf("%s needs by, a time above 0", effect)
	case !late && v.isSet("by"):
		return nil, errors.New("by goes only with delay and reorder")
	}
	if effect != "drop" {
		profile = errprofile.Instead(verdicts[effect], profile)
	}
	return errprofile.Only(v.packetKinds("on"), profile), nil
}

// idleProfiles tells of the error profiles that met no packet to act on.
func (r *Run) idleProfiles() []string {
	var notes []string
	for _, aim := range r.network.IdleAims() {
		if aim.Layer > len(r.faults) { // a probe's, or the console's
			continue
		}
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
