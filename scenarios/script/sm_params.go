package script

import (
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/sm"
	"github.com/ibsim/ibsim/sim/vtime"
)

func smParams() []Param {
	manager := sm.DefaultConfig()
	return []Param{
		within(Duration("agent_delay", 0, "time for an agent to answer a MAD*"), 0, vtime.Hour),

		Text("sm", "auto", "the node that runs the SM; auto is the first host"),
		Int("lmc", int(manager.LMC), 0, wire.MaxLMC, "each host gets 2^lmc LIDs, routed over different paths"),
		Duration("sm_start", 0, "when the SM starts"),
		zeroOr(within(Duration("sm_sweep", manager.Sweep, "between sweeps; 0 for the first only"), vtime.Millisecond, vtime.MaxDuration)),
		within(Duration("sm_timeout", manager.Timeout, "for the answer to an SMP"), vtime.Microsecond, vtime.Hour),
		Int("sm_retries", manager.Retries, 0, 1000, "resends of an SMP"),
		Int("sm_outstanding", manager.Outstanding, 1, 1000, "SMPs on the wire at once"),
	}
}

func (r *Run) smConfig() sm.Config {
	lmc := uint8(r.Int("lmc"))
	r.Refuse("lmc", sm.CheckLIDs(topo.Reachable(r.smPort), lmc))
	return sm.Config{
		Routing: r.routing(), Sweep: r.Duration("sm_sweep"), Timeout: r.Duration("sm_timeout"),
		Retries: r.Int("sm_retries"), Outstanding: r.Int("sm_outstanding"), LMC: lmc,
	}
}
