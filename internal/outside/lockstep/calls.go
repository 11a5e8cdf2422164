package lockstep

import (
	"fmt"
	"syscall"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/outside/process"
	"github.com/ibsim/ibsim/internal/outside/standin"
)

// serve carries out the request, unless that must wait.
func (s *strand) serve() (reply standin.Reply, done bool) {
	m, arguments := s.member, s.request.Arguments
	switch call := s.request.Call; {
	case call == standin.Begin:
		return s.begin(standin.Take[greeting](&arguments)), true
	case !s.hasBegun:
		reply.Errno = syscall.EPROTO
	case call == standin.Wait:
		return s.serveWait()
	case call == standin.End:
		s.isEnding = true
	case call == standin.AddThread || call == standin.AddProcess:
		reply.Errno = s.addOffspring(call)
	case call == standin.FindProcess:
		return s.run.findProcess(standin.Take[uint64](&arguments)), true
	case call == standin.Signalled:
		s.noteSignal(int(standin.Take[int64](&arguments)))
	case call == standin.Resolve:
		return m.resolve(standin.Take[text](&arguments)), true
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
	if m.process == nil {
		m.process = process.Open(int(g.PID))
	}
	if err := m.Read(make([]byte, 1), g.Probe); err != nil {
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

func (s *strand) addOffspring(call standin.Call) syscall.Errno {
	if len(s.request.FDs) != 1 {
		return syscall.EMFILE
	}
	channel, p := process.OpenChannel(s.request.FDs[0]), s.member.program
	s.request.FDs = nil
	if call == standin.AddProcess {
		p.addProcess(channel)
		return 0
	}
	p.Watcher.Threaded()
	s.member.addStrand(channel)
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

// noteSignal wakes those that a kill has been aimed at. One that dies of it is found gone at its turn.
func (s *strand) noteSignal(pid int) {
	s.run.eachProcess(func(m *member) {
		if m.process.PID == pid || pid <= 0 && m.program == s.member.program {
			m.rouse(signal, s)
		}
	})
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
