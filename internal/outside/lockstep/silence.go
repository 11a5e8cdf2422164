package lockstep

import (
	"fmt"

	"github.com/ibsim/ibsim/internal/outside/process"
)

// silenceConnections keeps a program's TCP connections open until the run ends, since a host that dies sends no FIN.
func (p *Program) silenceConnections() {
	for _, m := range p.processes {
		if m.process == nil {
			continue
		}
		connections, err := m.process.CopyConnections()
		p.run.silenced = append(p.run.silenced, connections...)
		if err != nil {
			p.Watcher.Warn(fmt.Sprintf("closes its TCP connections as its host dies, which a real host would not. "+
				"Keeping them open needs Linux 5.6, and a seccomp profile that allows it (%v)", err))
		}
	}
}

func (r *Run) closeSilenced() {
	process.CloseFDs(r.silenced...)
	r.silenced = nil
}
