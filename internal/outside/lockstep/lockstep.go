// Package lockstep runs real programs as parts of a run. One thread of one program runs at a time, inside an event
// of the engine, until it makes a call. The call is carried out when virtual time has come to the thread's own.
//
// program.go has a program's life, strand.go the turns of its threads, waits.go what wakes them, and calls.go the calls
// that are not for the device. Those that are go to package device.
package lockstep

import (
	"math/rand/v2"
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/internal/outside/device"
	"github.com/ibsim/ibsim/internal/outside/process"
	"github.com/ibsim/ibsim/sim/vtime"
)

// World is what programs need of their run.
type World interface {
	device.Fabric
	// Patience returns the wall time that a thread may take between two calls.
	Patience() vtime.Duration
	// KeepWaiting is called now and then while a thread has its turn. It reports whether the run goes on.
	KeepWaiting() bool
	// Refuse ends the run as bad input.
	Refuse(cause error)
}

// Run is the real programs of one run.
type Run struct {
	world  World
	engine *engine.Engine
	id     uint64 // keeps its sockets apart from those of other runs. No program sees it

	programs  []*Program
	begun     int           // how many of them have had their start
	starter   *engine.Timer // of the next
	processes int           // so far
	pauses    map[*topo.Port]int
	watchers  watchers
	pace      process.Pace
	shared    sharedMemory
	silenced  []int // the connections of hosts that have died
}

// NewRun returns one with no programs.
func NewRun(e *engine.Engine, w World) *Run {
	r := &Run{world: w, engine: e, id: rand.Uint64(), pauses: map[*topo.Port]int{}}
	r.starter = e.NewTimer(r.beginNext)
	r.watchers.timer = e.NewTimer(r.watchers.look)
	return r
}

// Programs returns all, in the order of Start.
func (r *Run) Programs() []*Program { return r.programs }

// headStart is the longest that a program waits for the one before it to settle.
const headStart = vtime.Millisecond

// beginNext gives programs their start one by one, as a person starts a server and then its client.
func (r *Run) beginNext() {
	if r.begun == len(r.programs) {
		return
	}
	p := r.programs[r.begun]
	r.begun++
	r.starter.Set(r.engine.Now().Add(headStart))
	if p.Ended() {
		r.noteSettled(p)
		return
	}
	p.begin()
}

// noteSettled follows a program's first wait, or its end.
func (r *Run) noteSettled(p *Program) {
	if r.starter.Pending() && r.begun > 0 && r.programs[r.begun-1] == p {
		r.starter.Set(r.engine.Now())
	}
}

// Pause gives the programs of a host no turn, until the returned function is called. Their adapter works on.
func (r *Run) Pause(host *topo.Port) (resume func()) {
	r.pauses[host]++
	return func() {
		r.pauses[host]--
		for _, p := range r.programs {
			p.eachStrand((*strand).resume)
		}
	}
}

// Waiting says what each thread waits for.
func (r *Run) Waiting() (waits []string) {
	for _, p := range r.programs {
		p.eachStrand(func(s *strand) { waits = append(waits, p.Name+" "+s.describe()) })
	}
	return waits
}

// IdleTimers counts the pending timers that only give a thread another look for what has not come.
func (r *Run) IdleTimers() (count int) {
	for _, p := range r.programs {
		p.eachStrand(func(s *strand) {
			if s.wait != nil && (s.wait.Kind == polling || s.wait.Kind == spinning) && s.reasons == 0 && s.turn.Pending() {
				count++
			}
		})
	}
	return count
}

// Close kills the programs that are still running. They get no End.
func (r *Run) Close() {
	for _, p := range r.programs {
		p.release()
	}
	r.shared.close()
	r.closeSilenced()
}

// hosts returns those that have a program, each once.
func (r *Run) hosts() (hosts []*topo.Port) {
	for _, p := range r.programs {
		if !slices.Contains(hosts, p.Host.Port) {
			hosts = append(hosts, p.Host.Port)
		}
	}
	return hosts
}
