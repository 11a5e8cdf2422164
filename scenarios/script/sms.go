package script

import (
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/internal/base/lookup"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/nodes/sm"
)

// SM is a subnet manager on a host or a switch.
type SM struct {
	Port
	sm *world.SM
}

func (r *Run) sm(s *world.SM) *SM {
	if s != nil && r.sms[s] == nil {
		r.sms[s] = &SM{r.port(s.Port), s}
	}
	return r.sms[s]
}

// SMs returns the subnet managers, dead ones too, in the order in which they were given.
func (r *Run) SMs() []*SM { return convert(r.whole().SMs.All(), r.sm) }

// SM returns the subnet manager on a node, or on the port written "node:2".
func (r *Run) SM(name string) *SM { return r.sm(must(lookup.One(name, r.whole().SMs.Find))) }

// AddSM starts one more subnet manager now, on a node or on the port written "node:2".
// Its priority is from 0 to 15, and its other settings are the run's.
func (r *Run) AddSM(name string, priority int) *SM {
	port := must(lookup.One(name, r.whole().Find.EndPorts))
	return r.sm(must(r.whole().SMs.Add(port, priority, r.Now())))
}

// Master returns the master SM, or nil if there is none. Of several, as in a split subnet, it returns the first.
func (r *Run) Master() *SM { return r.sm(r.whole().SMs.Master()) }

// OnSMEvent calls fn with each entry of each SM's event log, from now on. fn must only look:
// to act on an event, call After(0, ...) or finish a Task.
func (r *Run) OnSMEvent(fn func(*SM, sm.Event)) {
	r.whole().SMs.OnEvent(func(s *world.SM, e sm.Event) { fn(r.sm(s), e) })
}

// String returns the name by which Run.SM finds it.
func (s *SM) String() string { return s.sm.String() }

// Priority returns the SM's priority. The highest is master and, of equal ones, the lowest port GUID.
func (s *SM) Priority() int { return int(s.sm.Priority) }

// Role returns the SM's part in its subnet: mad.NotActive while it is not running.
func (s *SM) Role() mad.SMState { return s.sm.State() }

// IsMaster reports whether the SM holds itself to be the master.
func (s *SM) IsMaster() bool { return s.sm.IsMaster() }

// Running reports whether the SM has started, and neither it nor its node has been killed since.
func (s *SM) Running() bool { return s.sm.Running() }

// Stats returns the SM's counts so far, over all its lives.
func (s *SM) Stats() sm.Stats { return s.sm.Stats() }

// Kill ends the SM's process. Its node goes on, and the subnet stays as it was configured.
func (s *SM) Kill() { s.sm.Kill() }

// Restart starts the SM afresh, after killing it if it is alive. On a dead node it starts at the boot.
func (s *SM) Restart() { s.sm.Restart() }
