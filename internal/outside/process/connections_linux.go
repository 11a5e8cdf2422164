package process

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// CopyConnections returns descriptors of the process's connections on the private network, which so outlive it.
// Those that it has yet to accept are among them. Its listeners are not, so their ports become free.
func (p *Process) CopyConnections() (connections []int, err error) {
	for _, number := range p.sockets() {
		fd, err := p.copyFD(number)
		if err != nil {
			return connections, err
		}
		switch {
		case !isPrivateStream(fd):
			CloseFDs(fd)
		case socketOption(fd, syscall.SO_ACCEPTCONN) != 0:
			connections = append(connections, acceptAll(fd)...)
			CloseFDs(fd)
		case isConnected(fd):
			connections = append(connections, fd)
		default:
			CloseFDs(fd)
		}
	}
	return connections, nil
}

func (p *Process) sockets() (numbers []int) {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.PID)) // the pattern is valid
	for _, link := range links {
		target, _ := os.Readlink(link) // what is gone is no socket
		if number, err := strconv.Atoi(filepath.Base(link)); err == nil && strings.HasPrefix(target, "socket:") {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func (p *Process) copyFD(number int) (int, error) {
	const sysPIDFDGetFD = 438
	fd, _, errno := syscall.Syscall(sysPIDFDGetFD, uintptr(p.handle), uintptr(number), 0)
	if errno != 0 {
		return -1, os.NewSyscallError("pidfd_getfd", errno)
	}
	return int(fd), nil
}

func socketOption(fd, option int) int {
	value, _ := syscall.GetsockoptInt(fd, syscall.SOL_SOCKET, option) // every socket has those that we ask for
	return value
}

func isPrivateStream(fd int) bool {
	const prefix = "@ibsim-"              // of the names in the stand-in's ports.c
	address, _ := syscall.Getsockname(fd) // an error comes with no address
	name, isUnix := address.(*syscall.SockaddrUnix)
	return isUnix && strings.HasPrefix(name.Name, prefix) && socketOption(fd, syscall.SO_TYPE) == syscall.SOCK_STREAM
}

func isConnected(fd int) bool {
	_, err := syscall.Getpeername(fd)
	return err == nil
}

func acceptAll(listener int) (connections []int) {
	control(listener, syscall.F_SETFL, syscall.O_NONBLOCK)
	for {
		fd, _, err := syscall.Accept4(listener, syscall.SOCK_CLOEXEC)
		if err != nil {
			return connections
		}
		connections = append(connections, fd)
	}
}
