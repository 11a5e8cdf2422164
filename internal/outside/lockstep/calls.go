package lockstep

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/outside/process"
	"github.com/ibsim/ibsim/internal/outside/standin"
)

// serve carries out the request, unless that must wait.
func (s *strand) serve() (reply standin.Reply, done bool) {
	m, arguments := s.member, s.request.Arguments
	s.isExecuting = s.request.Call == standin.Exec
	switch call := s.request.Call; {
	case call == standin.Begin:
		return s.begin(standin.Take[greeting](&arguments)), true
	case !s.hasBegun:
		reply.Errno = syscall.EPROTO
	case call == standin.Wait:
		return s.serveWait()
	case call == standin.Exec:
	case call == standin.End:
		s.isEnding = true
	case call == standin.AddThread || call == standin.AddProcess:
		reply.Errno = s.addOffspring(call, int(standin.Take[int64](&arguments)))
	case call == standin.FindProcess:
		return s.run.findProcess(standin.Take[uint64](&arguments)), true
	case call == standin.Signalled:
		s.run.noteSignal(standin.Take[sentSignal](&arguments), m)
	case call == standin.Resolve:
		return m.resolve(standin.Take[text](&arguments)), true
	case call == standin.SharedMemory:
		return s.serveSharedMemory(standin.Take[sharedMemoryRequest](&arguments)), true
	case call == standin.ListHosts:
		for _, host := range s.run.hosts() {
			reply.Results = append(reply.Results, uint64(s.run.world.AddressOf(host)))
		}
	default:
		return m.device.Serve(&s.request), true
	}
	return reply, true
}

type greeting struct {
	IsProcess uint64
	PID, TID  int64
	Probe     wire.VirtAddr // some of its memory
}

// identity is the stand-in's, less the host's name.
type identity struct{ Run, Seed, PID, Address, Epoch, OutputInode uint64 }

func (s *strand) begin(g greeting) standin.Reply {
	m := s.member
	if s.hasBegun {
		m.startAnew(s)
	}
	s.hasBegun, s.tid = true, int(g.TID)
	if g.IsProcess == 0 {
		return standin.Reply{}
	}
	if err := m.Read(make([]byte, 1), g.Probe); errors.Is(err, syscall.EPERM) || errors.Is(err, syscall.ENOSYS) {
		s.run.world.Refuse(fmt.Errorf("cannot read the memory of %s: %w. Real programs need process_vm_readv, "+
			"which kernel.yama.ptrace_scope above 1 or a container's seccomp profile may forbid", m.program.Name, err))
	}

	const (
		beyondRealPIDs = 1<<22 + 1
		pidsPerRun     = 1 << 20
		someYear       = 1_750_000_000 // seconds since 1970
		secondsInAYear = 365 * 24 * 3600
		nameWords      = 9
	)
	shared, own := s.run.engine.Stream("programs"), s.run.engine.Stream(fmt.Sprint("process ", m.number))
	m.shownID = uint64(beyondRealPIDs + shared.IntN(pidsPerRun) + m.number)
	host := m.program.Host
	who := identity{
		Run: s.run.id, Seed: own.Uint64(), PID: m.shownID, Address: uint64(s.run.world.AddressOf(host.Port)),
		Epoch: uint64(someYear + shared.IntN(secondsInAYear)), OutputInode: m.program.child.Output.Inode(),
	}
	return standin.Reply{Results: append(standin.WordsOf(who), standin.TextWords(host.Name, nameWords)...)}
}

// addOffspring returns when the new thread or process waits for its first turn, so that it never runs beside its creator.
func (s *strand) addOffspring(call standin.Call, pid int) syscall.Errno {
	if len(s.request.FDs) != 1 {
		return syscall.EMFILE
	}
	channel, m := process.OpenChannel(s.request.FDs[0]), s.member
	s.request.FDs = nil
	if call == standin.AddThread {
		m.program.Watcher.Warn("has threads. They take turns, and change only in calls, so the run repeats but shows few of their races")
	} else {
		m = m.program.addProcess(pid)
	}
	child := m.addStrand(channel)
	if child.receive() && m.process == nil {
		hello := child.request.Arguments
		m.process = process.Open(int(standin.Take[greeting](&hello).PID))
	}
	return 0
}

func (r *Run) eachProcess(do func(*member)) {
	for _, p := range r.programs {
		for _, m := range p.processes {
			if m.process != nil {
				do(m)
			}
		}
	}
}

func (r *Run) findProcess(shownID uint64) standin.Reply {
	reply := standin.Reply{Errno: syscall.ESRCH}
	r.eachProcess(func(m *member) {
		if m.shownID == shownID {
			reply = standin.Reply{Results: standin.Words{uint64(m.process.PID)}}
		}
	})
	return reply
}

type sentSignal struct{ Target, Number int64 } // as kill takes them

// noteSignal wakes those that a signal is for, who take it in their turn. SIGKILL waits for no turn.
func (r *Run) noteSignal(sent sentSignal, sender *member) {
	var targets []*member
	r.eachProcess(func(m *member) {
		if group := m.process.Group(); m.process.PID == int(sent.Target) || group == -int(sent.Target) || sent.Target == 0 && group == sender.process.Group() {
			targets = append(targets, m)
		}
	})
	for _, m := range targets {
		switch {
		case syscall.Signal(sent.Number) != syscall.SIGKILL:
			m.rouse(release, nil)
		case !m.program.ended:
			m.exit()
		}
	}
}

type text struct {
	At    wire.VirtAddr
	Bytes uint64
}

func (m *member) text(at wire.VirtAddr, bytes uint64) string {
	const longest = 1024
	buffer := make([]byte, min(bytes, longest))
	if m.Read(buffer, at) != nil {
		return ""
	}
	return string(buffer)
}

func (m *member) resolve(name text) standin.Reply {
	world, wanted := m.program.run.world, m.text(name.At, name.Bytes)
	// A server's name stands for several ports, of which one with a program is meant.
	for _, p := range append([]*Program{m.program}, m.program.run.programs...) {
		if p.Host.Name == wanted {
			return standin.Reply{Results: standin.Words{uint64(world.AddressOf(p.Host.Port))}}
		}
	}
	host := world.HostNamed(wanted)
	if host == nil {
		return standin.Reply{Errno: syscall.ENOENT}
	}
	return standin.Reply{Results: standin.Words{uint64(world.AddressOf(host))}}
}
