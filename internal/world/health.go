package world

import (
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Health returns nil if each island that has a running SM is in order, and otherwise says what is amiss.
func (m *Managers) Health() error { return m.health(true) }

func (m *Managers) health(withRoutes bool) error {
	for port, ends := range m.islands {
		if err := m.islandHealth(ends, withRoutes); err != nil {
			return fmt.Errorf("in the part with the SM on %v: %w", endPortName(port), err)
		}
	}
	return nil
}

// islands yields the end ports of each part that has a running SM, with the port of the first such SM.
func (m *Managers) islands(yield func(*topo.Port, []*topo.Port) bool) {
	var running, seen []*topo.Port
	for _, s := range m.all {
		if s.Running() {
			running = append(running, s.Port)
		}
	}
	for _, port := range append(running, m.world.served.smPorts()...) {
		if slices.Contains(seen, port) {
			continue
		}
		ends := m.world.Subnet.Reachable(port)
		seen = append(seen, ends...)
		if len(ends) > 0 && !yield(port, ends) {
			return
		}
	}
}

func (m *Managers) islandHealth(ends []*topo.Port, withRoutes bool) error {
	w := m.world
	if len(ends) == 1 && ends[0].Num != 0 && w.State(ends[0]) == wire.Down {
		return m.checkUp(ends) // a host whose link is down has nothing to be the master of
	}
	var masters []string
	for _, s := range m.all {
		if s.IsMaster() && slices.Contains(ends, s.Port) {
			masters = append(masters, s.String())
		}
	}
	// A real SM's role cannot be seen, so it may be the master.
	hasOutsideSM := slices.ContainsFunc(w.served.smPorts(), func(p *topo.Port) bool { return slices.Contains(ends, p) })
	if len(masters) > 1 || len(masters) == 0 && !hasOutsideSM {
		return fmt.Errorf("there are %d masters %v", len(masters), masters)
	}
	if err := m.checkUp(ends); err != nil {
		return err
	}
	if err := m.checkLIDs(ends); err != nil || !withRoutes {
		return err
	}
	report, err := w.Subnet.TraceAll(slices.DeleteFunc(slices.Clone(ends), func(p *topo.Port) bool { return !p.IsHost() }))
	if err == nil && report.Broken > 0 {
		return fmt.Errorf("the switches route round a break that no SM has mended: %w", report.FirstBroken)
	}
	return err
}

func (m *Managers) checkUp(ends []*topo.Port) error {
	if names := m.notUpAmong(ends); len(names) > 0 {
		return fmt.Errorf("these ports are not Active: %s", phrase.List(names))
	}
	return nil
}

func (m *Managers) checkLIDs(ends []*topo.Port) error {
	owners := map[wire.LID]*topo.Port{}
	for _, end := range ends {
		d := m.world.Subnet.Adapter(end)
		if d.LID() == 0 {
			return fmt.Errorf("%v has no LID", end)
		}
		for lid := d.LID(); lid < d.LID()+1<<d.LMC(); lid++ {
			if owners[lid] != nil {
				return fmt.Errorf("both %v and %v have LID %d", owners[lid], end, lid)
			}
			owners[lid] = end
		}
	}
	return nil
}

// AwaitHealth waits until Health returns nil. It looks now, and whenever there is news of an SM.
func (m *Managers) AwaitHealth() {
	for m.Health() != nil {
		if m.news == nil || m.news.Done() {
			m.news = m.world.Programs.NewTask("the subnet to heal", nil)
		}
		m.world.Programs.Await(m.news)
	}
}

// announce wakes those who wait for news of an SM.
func (m *Managers) announce() {
	if m.news != nil {
		m.news.Finish()
	}
}

// managedPorts returns the end ports that a running SM could discover now or, if none runs, that the first could.
func (m *Managers) managedPorts() (ends []*topo.Port) {
	for _, island := range m.islands {
		ends = append(ends, island...)
	}
	if ends == nil {
		return m.world.Subnet.Reachable(m.firstPort)
	}
	return ends
}

// judgeUp follows a sweep, and counts the subnet as up only if all is well after it. Under loss an SM also
// reports success for a subnet that it has seen only in part, or beside a master that it has missed.
func (m *Managers) judgeUp() {
	w := m.world
	if m.up.Done() || m.health(w.router.routesAnyFabric()) != nil {
		return
	}
	postponed := w.faults.postponeUp() || w.faults.strikeBeforeJob()
	if postponed {
		return
	}
	w.lids.confirmAll()
	m.upAt = w.Now()
	for _, end := range m.managedPorts() {
		m.upLIDs += 1 << w.Subnet.Adapter(end).LMC()
	}
	w.faults.armAfterUp()
	m.up.Finish()
}

// portsNotUp lists the ports that an SM could reach, and that are not Active.
func (m *Managers) portsNotUp() []string { return m.notUpAmong(m.managedPorts()) }

// notUpAmong also counts a link that is training: the SM may have reset it, and so lost sight of what is beyond.
func (m *Managers) notUpAmong(ends []*topo.Port) (names []string) {
	check := func(p *topo.Port) {
		if state := m.world.State(p); state != wire.Active && m.world.isUpOrTraining(p) {
			names = append(names, fmt.Sprintf("%v (%v)", p, state))
		}
	}
	for _, end := range ends {
		if end.Num != 0 {
			check(end)
			continue
		}
		for p := range end.Node.Cabled() {
			check(p)
		}
	}
	return names
}

// AwaitUp waits until, for the first time, an SM has configured the subnet and Health holds.
func (m *Managers) AwaitUp() { m.world.Programs.Await(m.up) }

// AwaitUpWithin is AwaitUp with a limit of its own, after which the run counts as stuck.
func (m *Managers) AwaitUpWithin(limit vtime.Duration) {
	deadline := m.world.Programs.After(limit, func() {
		m.world.giveUp(fmt.Sprintf("stuck: the subnet did not come up within %v of virtual time", limit))
	})
	defer deadline.Stop()
	m.AwaitUp()
}
