package world

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/internal/transport/ownep"
	"github.com/ibsim/ibsim/nodes/transport"
	"github.com/ibsim/ibsim/nodes/ud"
	"github.com/ibsim/ibsim/nodes/verbs"
)

func builtInTransports() []string { return []string{"rc", "rdm", "ud"} }

// OwnTransports returns the names of the scenario's own, sorted.
func (w *World) OwnTransports() []string { return slices.Sorted(maps.Keys(w.Config.own.Transports)) }

// OpenTransport opens an endpoint of one of the scenario's own transports.
func (w *World) OpenTransport(name string, at *topo.Port, params transport.Params, config ud.Config, complete func(verbs.Completion)) *hca.Own {
	w.Threads.Tie()
	policy := w.Config.own.Transports[name]
	if policy == nil {
		Stopf("the scenario's Transports have no %q, but %q", name, w.OwnTransports())
	}
	judge := referee{w, name, at}
	e, err := w.Subnet.Adapter(at).OpenOwn(hca.OwnTransport{Policy: policy, Params: params, Referee: judge}, config, complete)
	if err != nil {
		judge.Refuse(err)
	}
	w.Sends.transports.endpoints = append(w.Sends.transports.endpoints, e)
	return e
}

// referee watches one endpoint of a scenario's own transport. It implements ownep.Referee.
type referee struct {
	world *World
	name  string
	at    *topo.Port
}

func (r referee) String() string { return fmt.Sprintf("transport %s on %v", r.name, r.at) }

func (r referee) Refuse(cause error) { Stopf("%v, at %v: %w", r, r.world.Now(), cause) }

func (r referee) Breach(rule ownep.Rule, detail string) {
	r.world.Invariants.breach(string(rule), fmt.Sprintf("%v: %s", r, detail))
}

// The calls that own transports may take in all while none makes progress: so many, and so many more for each endpoint.
const (
	idleCallsInAll       = 5_000_000
	idleCallsPerEndpoint = 100_000
)

// Idled finds a protocol that resends or spins for ever, long before the run's limit.
func (r referee) Idled() (stuck bool) {
	w, watch := r.world, &r.world.Sends.transports
	watch.idleCalls += ownep.IdleCalls
	if watch.idleCalls < idleCallsInAll+idleCallsPerEndpoint*len(watch.endpoints) || w.Ending.isOver() {
		return w.Ending.isOver()
	}
	var progress uint64
	for _, e := range watch.endpoints {
		progress += e.Progress()
	}
	if progress != watch.progress {
		watch.progress, watch.idleCalls = progress, 0
		return false
	}
	w.giveUp(fmt.Sprintf("stuck at %v: %v keeps running, but in %d calls no segment was acknowledged or delivered anywhere; "+
		"a sender that gets no answer must back off, or Fail", w.Now(), r, watch.idleCalls))
	return true
}

// transportWatch follows the endpoints of the scenario's own transports.
type transportWatch struct {
	endpoints []*hca.Own
	progress  uint64 // of them all, when it last looked
	idleCalls int    // since then
}

// undelivered says what holds up the segments that have arrived.
func (t *transportWatch) undelivered() (waits []string) {
	for _, e := range t.endpoints {
		waits = append(waits, e.Undelivered()...)
	}
	return waits
}
