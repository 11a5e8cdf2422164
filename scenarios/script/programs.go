package script

import (
	"cmp"

	"github.com/ibsim/ibsim/internal/outside/device"
	"github.com/ibsim/ibsim/internal/world"
)

// Device is the kind of RDMA device that a real program finds.
type Device string

// The devices.
const (
	IB  = Device(device.IB)  // RC, UD and the CM
	EFA = Device(device.EFA) // SRD and UD, for libfabric's EFA provider
)

// Command is a real program: a binary or a script that uses libibverbs, librdmacm or libfabric.
type Command struct {
	Name   string   // what checks and messages call it; by default its file and its host
	Words  []string // the first is found in PATH or, if it has a slash, from Dir
	Env    []string // KEY=value, on top of ibsim's own environment
	Dir    string   // its working folder; empty for the current one
	Device Device   // IB if empty
}

// Program is a real program that runs on a host, in virtual time. That it exits with 0 is a check of the run.
// One that is still running when the run ends is killed, and has no check.
type Program struct {
	run     *Run
	program *world.RealProgram
}

// Start starts a real program, once the subnet is up. It begins when the one before it first waits, so start servers first.
func (h *Host) Start(c Command) *Program { return must(h.TryStart(c)) }

// TryStart is Start, but returns an error where that would stop the run.
func (h *Host) TryStart(c Command) (*Program, error) {
	command := world.RealCommand{Name: c.Name, Words: c.Words, Env: c.Env, Dir: c.Dir, Device: device.Kind(cmp.Or(c.Device, IB))}
	p, err := h.run.whole().Real.Start(h.port, command)
	if err != nil {
		return nil, err
	}
	return &Program{h.run, p}, nil
}

// Task returns what finishes when the program has ended.
func (p *Program) Task() *Task { return &Task{p.run, p.program.Task} }

// OnEnd has fn called when it has ended. fn must not wait.
func (p *Program) OnEnd(fn func()) { p.program.OnEnd = fn }

// Kill ends it as SIGKILL does. It then has no check.
func (p *Program) Kill() {
	p.run.whole()
	p.program.Kill()
}

// LostPeer is empty until a transport of the program has given up for want of an answer, or the program has found
// its port not active. It then says when, and on what.
func (p *Program) LostPeer() string { return p.program.Loss }

// OnLostPeer has fn called then, before the program can know. fn must not wait.
func (p *Program) OnLostPeer(fn func()) { p.program.OnLostPeer = fn }

// Excuse lets the program exit with any status. A crash still fails its check.
func (p *Program) Excuse() { p.program.Excused = true }

// Result returns what is known of it now.
func (p *Program) Result() ProgramResult { return resultOfProgram(p.program) }

// IsHunted reports whether the run is one to which a hunt adds faults.
func (r *Run) IsHunted() bool { return r.world.IsHunted() }

// ProgramResult is what has become of a real program.
type ProgramResult struct {
	Name    string   `json:"name"`
	Host    string   `json:"host"`
	Command []string `json:"command"`
	Exit    int      `json:"exit"` // 128 plus the number of a signal that ended it; -1 if it has not ended
	Signal  string   `json:"signal,omitempty"`
	Output  string   `json:"output"` // its standard output and error, at most 1 MiB
	// Repeatable is false if real time has steered it, as when it spins on memory.
	Repeatable bool `json:"repeatable"`
}

func resultOfProgram(p *world.RealProgram) ProgramResult {
	result := ProgramResult{Name: p.Name(), Host: p.Host, Command: p.Words, Exit: -1, Output: p.Output(), Repeatable: p.Repeatable}
	if p.End != nil {
		result.Exit = p.End.Exit
	}
	if p.End != nil && p.End.Signal != 0 {
		result.Signal = p.End.Signal.String()
	}
	return result
}

func programsOf(w *world.World) []ProgramResult { return convert(w.Real.All(), resultOfProgram) }
