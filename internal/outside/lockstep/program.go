package lockstep

import (
	"slices"
	"syscall"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/outside/device"
	"github.com/ibsim/ibsim/internal/outside/process"
)

// Spec is a program to run.
type Spec struct {
	Name    string
	Command process.Command
	Host    *device.Host
	Watcher Watcher
}

// Watcher hears what becomes of a program.
type Watcher interface {
	device.Reporter
	Began()
	// Unrepeatable says why the run may go another way next time. The reason follows the program's name.
	Unrepeatable(reason string)
	Ended(End)
}

// End is how a program has ended.
type End struct {
	Exit   int            // as a shell has it: 128 plus the signal, if there is one
	Signal syscall.Signal // 0 for none
	// Killed says why ibsim has killed it, if it has. Blameless is set if that was no fault of the program's.
	Killed    string
	Blameless bool
	// Computed is set if it has run for long with no call, as in a spin that counts its turns.
	Computed bool
}

// Program is a real program, with all its processes.
type Program struct {
	Spec
	run       *Run
	child     *process.Child // nil until its start
	processes []*member      // the first is the child
	failure   string         // why it could not start
	ended     bool
	computed  bool
}

// Start adds a program. It begins when the one before it first waits.
func (r *Run) Start(spec Spec) *Program {
	p := &Program{Spec: spec, run: r}
	r.programs = append(r.programs, p)
	if !r.starter.Pending() {
		r.starter.Set(r.engine.Now())
	}
	spec.Host.Adapter.Watch((*hostWatch)(p))
	return p
}

func (p *Program) begin() {
	const cannotExecute = 126
	p.Watcher.Began()
	child, channel, err := process.Start(p.Command)
	if err != nil {
		p.failure = err.Error()
		p.end(End{Exit: cannotExecute})
		return
	}
	p.child = child
	p.addProcess(child.PID).addStrand(channel)
}

// Ended reports whether the program has ended.
func (p *Program) Ended() bool { return p.ended }

// Output returns what it has written so far.
func (p *Program) Output() string {
	if p.child == nil {
		return p.failure
	}
	return p.child.Output.Text()
}

// Kill ends the program, unless it has ended. reason completes "was killed ...".
func (p *Program) Kill(reason string) { p.kill(reason, true) }

func (p *Program) kill(reason string, blameless bool) {
	if !p.ended {
		p.release()
		p.end(End{Exit: signalled + int(syscall.SIGKILL), Signal: syscall.SIGKILL, Killed: reason, Blameless: blameless})
	}
}

const signalled = 128

// exit follows the end of its first process.
func (p *Program) exit() {
	if len(p.processes) > 1 {
		p.Watcher.Warn("left other processes running, which were killed when it ended")
	}
	if status := p.release(); status.Signaled() {
		p.end(End{Exit: signalled + int(status.Signal()), Signal: status.Signal()})
	} else {
		p.end(End{Exit: status.ExitStatus()})
	}
}

// release ends all that is left of it.
func (p *Program) release() (status syscall.WaitStatus) {
	if len(p.processes) == 0 {
		return 0
	}
	for _, m := range slices.Backward(slices.Clone(p.processes)) {
		m.close()
	}
	return p.child.Finish()
}

func (p *Program) end(how End) {
	p.ended, how.Computed = true, p.computed
	p.run.engine.Record(uint64(slices.Index(p.run.programs, p)), uint64(how.Exit))
	p.run.noteSettled(p)
	p.run.watchers.lookSoon()
	p.Watcher.Ended(how)
}

func (p *Program) eachStrand(do func(*strand)) {
	for _, m := range p.processes {
		for _, s := range m.strands {
			do(s)
		}
	}
}

// hostWatch is a Program as its adapter sees it. It implements hca.Watcher.
type hostWatch Program

func (w *hostWatch) PowerLost() {
	p := (*Program)(w)
	// Its end may call the scenario, which the adapter must not.
	p.run.engine.NewTimer(p.dieWithHost).Set(p.run.engine.Now())
}

func (p *Program) dieWithHost() {
	p.run.shared.forgetHost(p.Host.Name)
	if !p.ended {
		p.Watcher.Warn("was killed with its host, so its exit is not checked")
		p.silenceConnections()
		p.Kill("with its host")
	}
}

func (w *hostWatch) PortChanged(state wire.PortState) {
	for _, m := range w.processes {
		m.device.PortChanged(state)
	}
}
