package world

import (
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/check/udoracle"
	"github.com/ibsim/ibsim/internal/observe/seam"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Datagrams returns the watch over protocols on UD, and starts it if there is none.
func (v *Invariants) Datagrams() *udoracle.Watch {
	if w := v.world; v.datagrams == nil {
		v.datagrams = udoracle.New(v.panel(), udoracle.Fabric{
			After: w.Programs.After, HeldUntil: w.heldUntil, LMC: func(p *topo.Port) uint8 { return w.Network.LMC(w.Network.ID(p)) },
		})
		w.Threads.Tie()
		w.Subnet.Observe(seam.OnPackets(udoracle.Happenings, v.datagrams.Hear))
	}
	return v.datagrams
}

// NoteUD is told of each UD endpoint that a scenario opens. At invariants=all a failure then tells of its last datagrams.
func (v *Invariants) NoteUD() {
	if v.judgesProtocols {
		v.Datagrams()
	}
}

func (w *World) heldUntil(a, b *topo.Port) vtime.Time {
	until := w.Network.HeldUntil()
	for _, host := range []*topo.Port{a, b} {
		if host != nil {
			until = max(until, w.Subnet.Adapter(host).PausedUntil())
		}
	}
	return until
}
