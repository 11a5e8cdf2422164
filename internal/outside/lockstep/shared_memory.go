package lockstep

import (
	"os"
	"syscall"

	"github.com/ibsim/ibsim/internal/outside/process"
	"github.com/ibsim/ibsim/internal/outside/standin"
)

// sharedMemory has the objects of shm_open. Each is a memfd, so none outlives ibsim.
type sharedMemory struct{ fds map[objectName]int }

type objectName struct{ host, name string }

// objectUse is the use of c/shared_memory.c.
type objectUse uint64

const (
	_ objectUse = iota // to open what exists
	openOrCreateObject
	createObject
	unlinkObject
)

type sharedMemoryRequest struct {
	Name text
	Use  objectUse
}

// serveSharedMemory tells a thread where in /proc it can open an object.
func (s *strand) serveSharedMemory(request sharedMemoryRequest) standin.Reply {
	shared := &s.run.shared
	name := objectName{s.member.program.Host.Name, s.member.text(request.Name.At, request.Name.Bytes)}
	_, exists := shared.fds[name]
	switch use := request.Use; {
	case exists && use == createObject:
		return standin.Reply{Errno: syscall.EEXIST}
	case exists && use == unlinkObject:
		shared.remove(name)
		return standin.Reply{}
	case exists:
	case use != createObject && use != openOrCreateObject:
		return standin.Reply{Errno: syscall.ENOENT}
	case len(s.request.FDs) != 1:
		return standin.Reply{Errno: syscall.EMFILE}
	default:
		shared.add(name, s.request.FDs[0])
		s.request.FDs = nil
	}
	return standin.Reply{Results: standin.Words{uint64(os.Getpid()), uint64(shared.fds[name])}}
}

func (m *sharedMemory) add(name objectName, fd int) {
	if m.fds == nil {
		m.fds = map[objectName]int{}
	}
	m.fds[name] = fd
}

func (m *sharedMemory) remove(name objectName) {
	process.CloseFDs(m.fds[name])
	delete(m.fds, name)
}

func (m *sharedMemory) forgetHost(host string) {
	for name := range m.fds {
		if name.host == host {
			m.remove(name)
		}
	}
}

func (m *sharedMemory) close() {
	for name := range m.fds {
		m.remove(name)
	}
}
