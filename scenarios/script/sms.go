package script

import (
	"fmt"

	"github.com/ibsim/ibsim/nodes"
)

// SM is a subnet manager on a host or a switch.
type SM struct {
	Port
	manager *nodes.Manager
}

// SMs returns the subnet managers, dead ones too.
func (r *Run) SMs() []*SM { return []*SM{{Port{r, r.smPort}, r.manager}} }

// SM returns the subnet manager on a node, or on the port written "node:2".
func (r *Run) SM(name string) *SM {
	s, err := r.findSM(name)
	must(err)
	return s
}

func (r *Run) findSM(name string) (*SM, error) {
	p, err := r.findEndPort(name)
	if err != nil {
		return nil, err
	}
	for _, s := range r.SMs() {
		if s.port == p {
			return s, nil
		}
	}
	return nil, fmt.Errorf("no SM runs on %q", name)
}

// Master returns the master SM, or nil if there is none.
func (r *Run) Master() *SM { return r.SMs()[0] }

// Kill ends the SM's process. Its node goes on, and the subnet stays as it was configured.
func (s *SM) Kill() { s.manager.Kill() }

// Restart starts the SM afresh, after killing it if it is alive.
func (s *SM) Restart() {
	r := s.run
	s.Kill()
	r.manager = r.subnet.Device(s.port).StartSM(r.Now(), r.smConfig(), r.noteSubnetUp)
	s.manager = r.manager
}
