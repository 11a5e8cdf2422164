package process

import (
	"encoding/binary"
	"syscall"
)

// Readable is POLLIN.
const Readable = 1

// Watched is a descriptor and the events that a thread awaits on it: a struct pollfd.
type Watched struct {
	FD     int32
	Events int16
	Found  int16
}

// Look fills in what is Found, and reports whether there is anything.
func Look(fds []Watched) bool { return len(fds) > 0 && poll(fds, 0) > 0 }

// CloseFDs closes descriptors that a thread has passed.
func CloseFDs(fds ...int) {
	for _, fd := range fds {
		_ = syscall.Close(fd) // nothing of ours is lost
	}
}

// Flag is an eventfd that a program can wait for.
type Flag int

// Set makes the descriptor readable, or not.
func (f Flag) Set(raised bool) {
	count := binary.NativeEndian.AppendUint64(nil, 1)
	switch isRaised := Look([]Watched{{FD: int32(f), Events: Readable}}); {
	case raised && !isRaised:
		_, _ = syscall.Write(int(f), count) // only what is no eventfd refuses
	case isRaised && !raised:
		_, _ = syscall.Read(int(f), count)
	}
}
