// Package rank carries out the command ibsim rank. It surveys which cables or switches a job depends on, sweeps a
// fault over those, and orders them by the job's slowdown.
package rank

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Each is the kind of thing that is ranked.
type Each string

// The kinds.
const (
	Cable  Each = "cable"
	Switch Each = "switch"
)

// ParseEach also takes the plural, and link for a cable.
func ParseEach(text string) (Each, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "cable", "cables", "link", "links":
		return Cable, nil
	case "switch", "switches":
		return Switch, nil
	}
	return "", errors.New("expected cable or switch")
}

// OnlyUsed stands in place of a list of names, for all that carry the job's packets.
const OnlyUsed = "used"

// Question is what a ranking answers. Its texts are as they were typed.
type Question struct {
	Each Each
	// At most one of these is set. With none, each thing is lost.
	Degrade, BER, Drop string
	// During is when the fault strikes, counted from the subnet's bring-up. It is empty for before the job.
	During string
	Metric string // empty for the job's own
	Only   string // a list of names, or OnlyUsed; empty for all
	All    bool   // play every one, whatever could be proved of it
}

// faultName is that of the fault which goes from one thing to the next.
const faultName = "ranked"

func (q Question) isLoss() bool { return q.Degrade+q.BER+q.Drop == "" }

// takesLinksDown reports whether the fault makes the SM route anew. A link that is slow from the start does not.
func (q Question) takesLinksDown() bool { return q.isLoss() || q.Degrade != "" && q.During != "" }

func (q Question) isOnlyUsed() bool { return strings.EqualFold(q.Only, OnlyUsed) }

// fault returns the key that names the thing, and the settings of the fault's other keys.
func (q Question) fault() (axis string, others []script.Setting) {
	set := func(key, value, flag string) {
		others = append(others, script.Setting{Key: world.FaultKey(faultName, key), Value: value, Origin: flag})
	}
	axis = "cable"
	switch {
	case q.Degrade != "":
		axis = "retrain"
		set("to", q.Degrade, "--degrade")
	case q.BER != "":
		set("ber", q.BER, "--ber")
	case q.Drop != "":
		set("drop", q.Drop, "--drop")
	case q.Each == Switch:
		axis = "kill"
	default:
		axis = "link_down"
	}
	switch {
	case q.During != "":
		set("after_up", q.During, "--during")
	case q.isLoss():
		set("before_job", "true", "")
	case q.Degrade == "": // so that it loses none of the packets of bring-up
		set("after_up", "0", "")
	}
	return world.FaultKey(faultName, axis), others
}

// slows reports whether the fault does anything to a link of some rate.
func (q Question) slows(rate wire.Rate) bool {
	if q.Degrade == "" {
		return true
	}
	to, err := world.ParseRate(strings.TrimSpace(q.Degrade), rate)
	return err == nil && to != rate && to.Width <= rate.Width && to.Speed <= rate.Speed
}

// String completes "What if each cable ...".
func (q Question) String() string {
	var harm string
	switch onCables := map[Each]string{Switch: " on all its cables"}[q.Each]; {
	case q.Degrade != "":
		harm = "runs at " + q.Degrade + onCables
	case q.BER != "":
		harm = "has a bit error rate of " + q.BER + onCables
	case q.Drop != "":
		harm = "drops " + q.Drop + " of the packets" + onCables
	case q.During == "":
		return "is lost, and the SM has routed round it"
	}
	if q.During == "" {
		return harm
	}
	return fmt.Sprintf("%s, from %s into the job", cmp.Or(harm, "is lost"), q.During)
}
