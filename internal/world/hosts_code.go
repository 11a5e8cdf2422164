package world

import (
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Host runs the programs and the callbacks that are confined to one host. They may run beside those of other hosts.
type Host struct {
	world    *World
	port     *topo.Port
	part     *engine.Part
	running  bool // code of its own
	programs Scheduler
}

// HostSlot is how a workload reaches the Host behind a script's, which embeds one under an unexported name.
type HostSlot struct{ host *Host }

func (s *HostSlot) slot() *HostSlot { return s }

// HostOf returns that of a script's host.
func HostOf(host interface{ slot() *HostSlot }) *Host { return host.slot().host }

// NewHost returns that of a host's port, which must have only one.
func (w *World) NewHost(port *topo.Port) HostSlot {
	id := w.Network.ID(port)
	h := &Host{world: w, port: port, part: w.Network.PartOf(id)}
	h.programs = Scheduler{world: w, host: h, clock: h.part, place: engine.Place(id)}
	h.programs.turnsDue = h.part.NewDrain(h.programs.place, h.programs.runOnHost)
	return HostSlot{h}
}

// World returns the run.
func (h *Host) World() *World { return h.world }

// BuiltRate returns the rate of the host's link in the topology, whatever a fault has made of it.
func (h *Host) BuiltRate() wire.Rate { return h.port.Rate }

// Now returns the virtual time.
func (h *Host) Now() vtime.Time {
	if h.running {
		return h.part.Now()
	}
	return h.world.Records().Now()
}

// IsRunning reports whether the caller is confined to this host.
func (h *Host) IsRunning() bool { return h.running }

// Programs returns the scheduler of the host's own code.
func (h *Host) Programs() *Scheduler { return &h.programs }

// Caller returns the scheduler of code that uses the host, and stops the run if that code may not.
func (h *Host) Caller() *Scheduler {
	if h.running {
		return &h.programs
	}
	if h.world.scope == onHost && !h.world.Threads.tied {
		Stopf("code that is confined to another host uses %v", h.port)
	}
	return h.world.Whole().Programs
}

// Entry is what Leave must restore.
type Entry struct {
	running bool
	scope   scope
}

// Enter confines the code up to Leave to the host.
func (h *Host) Enter() Entry {
	before := Entry{h.running, h.world.scope}
	h.running = true
	if !h.part.IsPart() { // in a stretch, all code is confined
		h.world.scope = onHost
	}
	return before
}

// Leave undoes Enter.
func (h *Host) Leave(before Entry) {
	h.running = before.running
	if !h.part.IsPart() {
		h.world.scope = before.scope
	}
}

// Confine runs fn as the host's own code. The callbacks that it sets are confined too.
func (h *Host) Confine(fn func()) {
	before := h.Enter()
	fn()
	h.Leave(before)
}

// After calls fn, confined to the host, d from now. Within an instant that comes before the packets.
func (h *Host) After(d vtime.Duration, fn func()) sim.Timer {
	h.Caller()
	return h.programs.After(d, func() { h.Confine(fn) })
}

// GoOnHosts starts a program on each of some hosts, and returns a task that finishes when all have ended.
func (w *World) GoOnHosts(name string, hosts []*Host, program func(index int)) *Task {
	left := len(hosts)
	task := w.Programs.NewTask(name+" to end", nil)
	latch := w.Threads.NewLatch(task, nil)
	finishIfLast := func() {
		if left == 0 {
			latch.Close()
			task.FinishWithInstant()
		}
	}
	for i, h := range hosts {
		latch.Hold(h)
		w.Programs.adoptHost(h)
		h.programs.Go(name+" on "+h.port.String(), func() {
			program(i)
			latch.Release(h)
			h.Note(func() {
				left--
				finishIfLast()
			})
		})
	}
	finishIfLast()
	return task
}
