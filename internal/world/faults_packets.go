package world

import (
	"errors"
	"fmt"

	"github.com/ibsim/ibsim/errprofile"
)

// planProfile lays an error profile over some ports.
func (f *timedFault) planProfile() error {
	w := f.world
	ports := f.selectPorts()
	profile, err := f.profile()
	f.start = func() {
		for _, p := range ports {
			w.SetProfile(p, f.layer, profile)
		}
	}
	f.end = func() {
		for _, p := range ports {
			w.Network.RemoveLayer(w.Network.ID(p), int(f.layer))
		}
	}
	return err
}

func (f *timedFault) profile() (errprofile.Profile, error) {
	verdicts := map[string]errprofile.Verdict{
		"corrupt": errprofile.Corrupt, "duplicate": errprofile.Duplicate, "delay": errprofile.Delay(f.by), "reorder": errprofile.Reorder(f.by),
		"replay": errprofile.Duplicate.And(errprofile.Reorder(f.by)), // the copy leaves on time
	}
	choosers := map[string]errprofile.Profile{
		"ber": errprofile.BitErrors{Rate: f.share}, "raw_ber": errprofile.RawBitErrors{Rate: f.share},
		"every": errprofile.EveryNth{N: f.count}, "nth": errprofile.Nth{N: f.count},
	}
	effect, profile := f.as, choosers[f.verb.key]
	if profile == nil {
		effect, profile = f.verb.key, errprofile.Drop{Rate: f.share, Burst: f.burst}
	}
	switch late := effect == "delay" || effect == "reorder" || effect == "replay"; {
	case late && f.by == 0:
		return nil, fmt.Errorf("%s needs by, a time above 0", effect)
	case !late && f.params.IsSet("by"):
		return nil, errors.New("by goes only with delay, reorder and replay")
	}
	corruptsAlready := f.verb.key == "ber" && effect == "corrupt"
	isBitErrors := f.verb.key == "ber" || f.verb.key == "raw_ber"
	if effect == "drop" && isBitErrors && f.params.IsSet("as") {
		profile = errprofile.Instead(errprofile.Lose, profile)
	} else if effect != "drop" && !corruptsAlready {
		profile = errprofile.Instead(verdicts[effect], profile)
	}
	return errprofile.Only(f.on, profile), nil
}

func (t *timedFaults) nameOf(layer Layer) string {
	if layer == ScenarioLayer {
		return "an error profile"
	}
	return t.all[layer-1].String()
}

// idleProfiles tells of the error profiles that met no packet to act on.
func (t *timedFaults) idleProfiles() (notes []string) {
	for _, aim := range t.world.Network.IdleAims() {
		layer := Layer(aim.Layer)
		if layer >= t.probeLayer() {
			continue
		}
		var kinds string
		if aim.Kinds != errprofile.All {
			kinds = fmt.Sprintf(" of its kinds (%v)", aim.Kinds)
		}
		notes = append(notes, fmt.Sprintf("%s had no effect: no packet%s left its ports while it was in place", t.nameOf(layer), kinds))
	}
	return notes
}
