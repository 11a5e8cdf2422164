package lockstep

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/internal/outside/device"
	"github.com/ibsim/ibsim/internal/outside/process"
	"github.com/ibsim/ibsim/sim/vtime"
)

// member is one process of a program. It implements device.Process.
type member struct {
	program *Program
	process *process.Process // nil until it has said who it is
	number  int              // among the run's
	shownID uint64           // what getpid tells it; 0 until it has begun
	strands []*strand
	device  *device.Session
	news    uint64
	stored  *engine.Timer // fires when what the adapter has written is in memory
}

// addProcess takes 0 for a PID that is not known yet.
func (p *Program) addProcess(pid int) *member {
	m := &member{program: p, number: p.run.processes}
	p.run.processes++
	m.stored = p.run.engine.NewTimer(func() { m.rouse(attention, nil) })
	m.openDevice()
	p.processes = append(p.processes, m)
	if pid != 0 {
		m.process = process.Open(pid)
	}
	return m
}

func (m *member) openDevice() {
	m.device = device.Open(m.program.Host, m, m.program.run.world, m.program.Watcher)
}

func (m *member) isFirst() bool { return m == m.program.processes[0] }

// startAnew follows an exec, which ends the other threads and all use of the device.
func (m *member) startAnew(survivor *strand) {
	for _, s := range slices.Clone(m.strands) {
		if s != survivor {
			s.close()
		}
	}
	m.device.Close()
	m.openDevice()
}

func (m *member) close() {
	m.device.Close()
	m.stored.Stop()
	if m.process != nil {
		m.process.Close()
	}
	for _, s := range slices.Clone(m.strands) {
		s.close()
	}
	m.program.processes = slices.DeleteFunc(m.program.processes, func(other *member) bool { return other == m })
}

// exit follows the end of the process.
func (m *member) exit() {
	p := m.program
	if m.isFirst() {
		p.exit()
		return
	}
	m.close()
	for _, other := range p.processes {
		other.rouse(release, nil)
	}
}

// rouse gives the threads a reason to wake, but for the one that has caused it.
func (m *member) rouse(why reasons, cause *strand) {
	for _, s := range m.strands {
		if s != cause {
			s.rouse(why)
		}
	}
}

// memory is reached through a thread that is alive, which the first need not be.
func (m *member) memory() process.Memory {
	for _, s := range m.strands {
		if s.hasBegun && !s.isEnding {
			return process.Memory(s.tid)
		}
	}
	return process.Memory(m.process.PID)
}

func (m *member) Read(to []byte, at wire.VirtAddr) error { return m.memory().Read(to, uint64(at)) }

func (m *member) Write(from []byte, at wire.VirtAddr) error {
	return m.memory().Write(from, uint64(at))
}

func (m *member) NoteStore(takes vtime.Duration) {
	if !m.stored.Pending() {
		m.stored.Set(m.program.run.engine.Now().Add(takes))
	}
}

func (m *member) NoteCompletion() {
	m.news++
	m.rouse(attention, nil)
}

func (m *member) NoteEvent() { m.program.run.watchers.lookSoon() }
