package nodes

import (
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/sm"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Manager is an SM that runs on a device.
type Manager struct {
	device  *Device
	machine *sm.Manager
	timer   *sim.Timer
	ups     int
	onUp    func()
}

// StartSM runs an SM here from a given time on. onUp is called at each "SUBNET UP".
func (d *Device) StartSM(at vtime.Time, config sm.Config, onUp func()) *Manager {
	m := &Manager{device: d, machine: sm.New(at, config), onUp: onUp}
	m.timer = d.subnet.engine.NewTimer(func() {
		m.machine.HandleTimeout(d.subnet.engine.Now())
		m.drive()
	})
	m.timer.Set(at)
	d.manager = m
	return m
}

// Kill ends the SM, as its process would end. Its device goes on.
func (m *Manager) Kill() {
	if m.timer.Stop(); m.device.manager == m {
		m.device.manager = nil
	}
}

// Stats returns the SM's counts so far.
func (m *Manager) Stats() sm.Stats { return m.machine.Stats() }

func (m *Manager) handle(response *mad.MAD) bool {
	if !m.machine.HandleResponse(m.device.subnet.engine.Now(), response) {
		return false
	}
	m.drive()
	return true
}

func (m *Manager) drive() {
	now := m.device.subnet.engine.Now()
	for smp := m.machine.NextSMP(now); smp != nil; smp = m.machine.NextSMP(now) {
		m.device.SendMAD(wire.PermissiveLID, smp)
	}
	m.timer.Set(m.machine.Deadline())
	if ups := m.machine.Stats().SubnetUps; ups > m.ups {
		m.ups = ups
		m.onUp()
	}
}
