package world

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/sim/vtime"
)

// lossRuns follows each port's losses in a row, to find the links that are up and carry nothing.
type lossRuns struct {
	world  *World
	latest map[*topo.Port]*lossRun
	// longestEnded is the longest run after which a packet got through. It shows what chance does on these links.
	longestEnded int
}

type lossRun struct {
	since  vtime.Time
	lost   int
	passed uint64 // packets that had left unharmed before the first of these losses
}

// leastLossRun is the tries of one SMP.
const leastLossRun = 4

func watchLossRuns(w *World) *lossRuns {
	runs := &lossRuns{world: w, latest: map[*topo.Port]*lossRun{}}
	w.Network.OnSpoil(runs.count)
	return runs
}

func (runs *lossRuns) count(from *topo.Port, passed uint64) {
	run := runs.latest[from]
	if run == nil {
		run = new(lossRun)
		runs.latest[from] = run
	}
	if run.lost == 0 || run.passed != passed {
		runs.longestEnded = max(runs.longestEnded, run.lost)
		*run = lossRun{since: runs.world.Now(), passed: passed}
	}
	run.lost++
}

func (runs *lossRuns) passedBy(p *topo.Port) uint64 {
	return runs.world.Network.Unspoiled(runs.world.Network.ID(p))
}

// blackHoles names the silent links that routes may use.
func (runs *lossRuns) blackHoles() []string {
	return runs.silentLinks(wire.Active, "black hole: these links lose every packet, but they are Active and no SM has routed round them: ")
}

// neverAnswered names the silent links that wait for an SM.
func (runs *lossRuns) neverAnswered() []string {
	return runs.silentLinks(wire.Init, "these links lose every packet, so no SM can look beyond them: ")
}

// silentLinks lists, after a lead, the ports in some state whose packets are still all lost, in a run far longer than chance explains.
func (runs *lossRuns) silentLinks(state wire.PortState, lead string) []string {
	chance := runs.longestEnded
	var ongoing []*topo.Port
	for _, p := range runs.world.Topology.Ports(func(p *topo.Port) bool { return p.Peer != nil && runs.latest[p] != nil }) {
		if run := runs.latest[p]; run.passed != runs.passedBy(p) {
			chance = max(chance, run.lost)
		} else if runs.world.State(p) == state {
			ongoing = append(ongoing, p)
		}
	}
	var silent []string
	for _, p := range ongoing {
		if run := runs.latest[p]; run.lost >= leastLossRun*(1+chance) {
			silent = append(silent, fmt.Sprintf("%v to %v (all %d packets since %v)", p, p.Peer, run.lost, run.since))
		}
	}
	if silent == nil {
		return nil
	}
	return []string{lead + phrase.List(silent)}
}
