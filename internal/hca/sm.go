package hca

import (
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/internal/mgmt/subnetmgr"
	"github.com/ibsim/ibsim/nodes/sm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// SM is an SM that is installed on an adapter. Like a system service, it starts
// again when its node boots, unless it was killed.
type SM struct {
	adapter    *Adapter
	machine    *subnetmgr.Manager
	timer      *engine.Timer
	launch     *engine.Timer
	enabled    bool // it runs whenever its node has power
	running    bool
	ups        int // the "SUBNET UP"s that have been reported
	news       engine.Drain
	prefetcher smpPrefetcher
}

// StartSM runs an SM here from a given time on. An adapter has at most one. onUp is called at each "SUBNET UP".
func (a *Adapter) StartSM(at vtime.Time, config subnetmgr.Config, onUp func()) *SM {
	config.GUID = a.port.GUID
	engine := a.subnet.engine
	m := &SM{adapter: a, machine: subnetmgr.New(config), news: a.newDrain(onUp)}
	m.machine.CountIn(&a.subnet.transitions)
	m.timer = a.newTimer(func() {
		m.machine.HandleTimeout(engine.Now())
		m.drive()
	})
	m.launch = a.newTimer(m.Restart)
	m.launch.Set(at)
	a.sm = m
	return m
}

// Kill ends the SM, as its process would end. Its adapter goes on.
func (m *SM) Kill() {
	m.launch.Stop()
	m.enabled = false
	m.halt("killed")
}

// Restart starts the SM afresh: at once or, on a dead node, when that boots.
func (m *SM) Restart() {
	m.Kill()
	m.enabled = true
	m.resume()
}

// halt and resume do nothing where there is no SM.
func (m *SM) halt(how string) {
	if m.Running() {
		m.running = false
		m.timer.Stop()
		m.machine.Stop(m.now(), how)
		m.adapter.capabilitiesChanged()
	}
}

func (m *SM) resume() {
	if m != nil && m.enabled && m.adapter.alive() {
		m.running = true
		m.machine.Start(m.now())
		m.timer.Set(m.machine.Deadline())
		m.adapter.capabilitiesChanged()
	}
}

// Running reports whether the SM's process is alive. It is false for a nil Manager.
func (m *SM) Running() bool { return m != nil && m.running }

// State returns the SM's part in its subnet: mad.NotActive while it is not running.
func (m *SM) State() mad.SMState { return m.machine.State() }

// Stats returns the SM's counts so far, over all its lives.
func (m *SM) Stats() sm.Stats { return m.machine.Stats() }

func (m *SM) now() vtime.Time { return m.adapter.subnet.engine.Now() }

// takeResponse reports whether the SM was waiting for it.
func (m *SM) takeResponse(response *mad.MAD) bool {
	if !m.Running() || !m.machine.HandleResponse(m.now(), response) {
		return false
	}
	m.drive()
	return true
}

// serve answers a request that is for the SM, and reports whether it was.
func (m *SM) serve(from wire.LID, request *mad.MAD) bool {
	if !m.Running() || !m.machine.HandleRequest(m.now(), request) {
		return false
	}
	m.adapter.SendMAD(from, request)
	m.drive()
	return true
}

func (m *SM) drive() {
	for smp, to := m.machine.NextSMP(m.now()); smp != nil; smp, to = m.machine.NextSMP(m.now()) {
		m.adapter.SendMAD(to, smp)
		m.prefetcher.noteSent(m)
	}
	m.timer.Set(m.machine.Deadline())
	if ups := m.machine.Stats().SubnetUps; ups > m.ups {
		m.ups = ups
		m.news.MarkDirty()
	}
}
