package scenarios

import (
	"errors"
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/sm"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// SMFailover kills the master SM, and times how long a standby takes to notice and take over.
func SMFailover() script.Scenario {
	return script.Scenario{
		Name:     "sm-failover",
		About:    "kill the master SM, and time the takeover by a standby",
		Topology: "fattree:k=4",
		Params: []script.Param{
			script.Choice("kill", []string{"sm", "node"}, "what dies: the master's process, or its whole node"),
			script.Duration("kill_after", 15*vtime.Second, "from bring-up to its death"),
			script.Duration("revive_after", 0, "from the takeover to its return; 0 for never"),
		},
		Defaults: map[string]string{"sm": "2", "sm_log": "true"},
		// An outage can take away the master that it is to kill, or bring that back unasked.
		Withstands: []string{"loss", "burst", "corrupt", "duplicate", "delay", "reorder"},
		Play:       playSMFailover,
	}
}

func playSMFailover(r *script.Run) {
	if len(r.SMs()) < 2 {
		r.Refuse("sm", errors.New("a failover needs two SMs or more"))
	}
	r.AwaitSubnetUp()
	r.Sleep(r.Duration("kill_after"))
	r.AwaitHealth()
	lids := map[*script.Host]wire.LID{}
	for _, h := range r.Hosts() {
		lids[h] = h.LID()
	}

	old, died := r.Master(), r.Now()
	if old == nil {
		r.Stopf("no SM is the master at %v, so there is none to kill", died)
	}
	others := slices.DeleteFunc(r.SMs(), func(s *script.SM) bool { return s == old || s.IsMaster() }) // a master has another subnet
	kill, revive := old.Kill, old.Restart
	if r.Text("kill") == "node" {
		kill, revive = old.Node().Kill, old.Node().Boot
	}
	kill()
	r.Metric("takeover_us", awaitReign(r, "a standby", others...).Sub(died).Microseconds())
	r.Metric("recovery_us", r.Now().Sub(died).Microseconds())
	r.Logf("%v has taken over from %v, and all its hosts reach each other", r.Master(), old)

	if wait := r.Duration("revive_after"); wait > 0 {
		r.Sleep(wait)
		revived := r.Now()
		revive()
		awaitReign(r, "the SM that is back", old)
		r.Metric("handback_us", r.Now().Sub(revived).Microseconds())
	}
	changed := 0
	for h, lid := range lids {
		// A host that boots has lost its LID, and a master that never saw it cannot know which it had.
		if booted := h.Node() == old.Node() && r.Text("kill") == "node"; h.LID() != lid && !booted {
			changed++
		}
	}
	r.Metric("lids_changed", float64(changed))
	r.Check("the hosts that stayed up kept their LIDs", changed == 0, "%d changed", changed)
}

// awaitReign waits until one of the SMs has taken over and configured a healthy subnet. It returns when that became the master.
func awaitReign(r *script.Run, who string, sms ...*script.SM) (since vtime.Time) {
	up := r.NewTask(who+" to take over", nil)
	r.OnSMEvent(func(s *script.SM, e sm.Event) {
		switch {
		case up.Done() || !slices.Contains(sms, s):
		case e.Kind == sm.StateChanged && e.State == mad.Master:
			since = e.At
		case e.Kind == sm.SubnetUp:
			up.Finish()
		}
	})
	r.Await(up)
	r.AwaitHealth()
	return since
}
