package lockstep

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/internal/outside/process"
	"github.com/ibsim/ibsim/internal/outside/standin"
	"github.com/ibsim/ibsim/sim/vtime"
)

// strand is a thread in lockstep.
type strand struct {
	member  *member
	run     *Run
	channel *process.Channel // nil once it has gone
	turn    *engine.Timer

	request     standin.Request
	asking      bool  // the request has had no reply
	wait        *wait // of the request, once that has begun
	reasons     reasons
	paused      bool // its turn has come while its host was paused
	hasBegun    bool
	tid         int // once it has begun
	isEnding    bool
	isExecuting bool // its last call was before an exec
	awaitsStore bool // its wait has been drawn out
}

func (m *member) addStrand(channel *process.Channel) *strand {
	s := &strand{member: m, run: m.program.run, channel: channel}
	s.turn = s.run.engine.NewTimer(s.takeTurn)
	s.turn.Set(s.now())
	m.strands = append(m.strands, s)
	return s
}

func (s *strand) now() vtime.Time { return s.run.engine.Now() }

func (s *strand) close() {
	s.endWait()
	process.CloseFDs(s.request.FDs...)
	s.member.program.computed = s.member.program.computed || s.channel.HasComputed()
	s.channel.Close()
	s.channel, s.request = nil, standin.Request{}
	s.turn.Stop()
	s.member.strands = slices.DeleteFunc(s.member.strands, func(other *strand) bool { return other == s })
}

func (s *strand) resume() {
	if s.paused {
		s.turn.Set(s.now())
	}
}

// takeTurn serves the thread's calls, until one is for a later time or must wait.
func (s *strand) takeTurn() {
	s.paused = s.run.pauses[s.member.program.Host.Port] > 0
	if s.paused {
		return
	}
	defer s.run.watchers.look() // the thread may have written to any descriptor
	for calls := 1; s.asking || s.receive(); calls++ {
		if !s.mayGoOn(calls) {
			return
		}
		if s.request.Now > s.now() {
			s.turn.Set(s.request.Now)
			return
		}
		s.stirOthers()
		reply, done := s.serve()
		if !done || s.channel == nil { // the call may have set off the scenario, and that have killed the program
			return
		}
		process.CloseFDs(s.request.FDs...)
		s.request.FDs, s.asking, s.reasons = nil, false, 0
		s.channel.Send(reply, s.now(), s.member.news, &s.run.pace)
	}
}

// mayGoOn ends a loop of calls that take no time.
func (s *strand) mayGoOn(calls int) bool {
	const callsPerReport, mostCalls = 1 << 10, 1 << 19
	if calls > mostCalls {
		s.member.program.kill("since it loops without letting virtual time pass", false)
		return false
	}
	return calls%callsPerReport != 0 || s.run.world.KeepWaiting()
}

func (s *strand) stirOthers() {
	if s.request.Stirs&standin.Acted != 0 {
		s.member.rouse(attention, s)
	}
	if s.request.Stirs&standin.Released != 0 {
		s.member.rouse(release, s)
	}
	s.request.Stirs = 0
}

// receive lets the thread run until its next call. It reports whether there is one.
func (s *strand) receive() bool {
	var err error
	inTime := s.await(func() bool {
		s.request, err = s.channel.Receive(&s.run.pace)
		return !errors.Is(err, process.ErrSilent) || s.member.process != nil && s.member.process.HasEnded(0)
	})
	s.asking = err == nil
	if inTime && !s.asking {
		s.leave()
	}
	return s.asking
}

// await tries something that takes a slice of wall time, until it succeeds. It kills a program that takes too long.
func (s *strand) await(try func() bool) (inTime bool) {
	p, patience := s.member.program, s.run.world.Patience()
	for waited := vtime.Duration(0); !try(); waited += process.SliceMilliseconds * vtime.Millisecond {
		p.child.Output.Drain()
		if s.hasBegun {
			s.member.process.Prod(s.tid)
		}
		if !s.run.world.KeepWaiting() {
			return false
		}
		if waited >= patience {
			p.Watcher.Unrepeatable("was killed by the wall clock")
			p.kill(fmt.Sprintf("since it made no call in %v of wall time (program_patience). It spins with a counter, "+
				"computes for long, or blocks in a call that ibsim does not know", patience), false)
			return false
		}
	}
	return true
}

// leave follows the closing of the channel. Unless the thread has said that it ends, its whole process does.
func (s *strand) leave() {
	m := s.member
	switch {
	case len(m.strands) > 1 && (s.isEnding || !s.hasBegun):
		s.close()
	case m.process == nil: // it could not be started
		m.exit()
	case s.await(func() bool { return m.process.HasEnded(process.SliceMilliseconds) }):
		if m.shownID == 0 || s.isExecuting {
			m.program.Watcher.Unrepeatable("ran a file that never loaded the stand-in for libibverbs: that is linked statically, or lacks a library")
		}
		m.exit()
	}
}
