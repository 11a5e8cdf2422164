package process

import (
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/ibsim/ibsim/internal/outside/standin"
)

// mailboxes is memory that a thread shares with ibsim, as calls.h lays it out. A message for a side that is awake goes there.
type mailboxes struct {
	request, reply mailbox
	hasComputed    uint64
}

type mailbox struct {
	state atomic.Uint64
	count uint64
	cpu   uint64
	words [1021]uint64
}

const (
	unused = iota
	awaited
	full
)

const mailboxBytes = int(unsafe.Sizeof(mailboxes{}))

// mapMailboxes returns nil unless it is given one descriptor of such memory.
func mapMailboxes(fds []int) *mailboxes {
	var status syscall.Stat_t
	if len(fds) != 1 || syscall.Fstat(fds[0], &status) != nil || status.Size != int64(mailboxBytes) {
		return nil
	}
	memory, err := syscall.Mmap(fds[0], 0, mailboxBytes, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return nil
	}
	return (*mailboxes)(unsafe.Pointer(&memory[0]))
}

func (m *mailboxes) unmap() {
	if m != nil {
		_ = syscall.Munmap(unsafe.Slice((*byte)(unsafe.Pointer(m)), mailboxBytes)) // it is what Mmap returned
	}
}

// fill reports whether the reader is awake, and has the message.
func (b *mailbox) fill(message standin.Words) bool {
	if len(message) > len(b.words) {
		b.state.Store(unused)
		return false
	}
	b.count, b.cpu = uint64(copy(b.words[:], message)), currentCPU()
	return b.state.CompareAndSwap(awaited, full)
}

// read trusts no count, since the program can write anything here.
func (b *mailbox) read(to standin.Words) int {
	return copy(to, b.words[:min(b.count, uint64(len(b.words)))])
}

// Pace decides whether ibsim and a run's programs stay awake while they wait for each other. It changes no result.
//
// To wake an idle core takes ten times as long as a call, so it pays to yield in a loop for a moment. But where other work
// wants the cores, each yield gives a whole time slice away, and waking is cheap. The zero value starts awake.
type Pace struct {
	asleepFor int // calls
	backOff   int // what asleepFor becomes next
}

func (p *Pace) staysAwake() bool {
	p.asleepFor = max(p.asleepFor-1, 0)
	return p.asleepFor == 0
}

// linger yields for a moment, if a request is awaited. It reports whether that has come by the mailbox.
func (p *Pace) linger(boxes *mailboxes) bool {
	const (
		spinMicroseconds  = 20
		awakeMicroseconds = 100
		sliceMicroseconds = 500 // a wait that long has met other work
		leastBackOff      = 16
		mostBackOff       = 1 << 14
	)
	var waited int64
	box := &boxes.request
	isElsewhere := box.cpu != boxes.reply.cpu
	for from := wallMicroseconds(); box.state.Load() == awaited; {
		if !isElsewhere || waited > spinMicroseconds {
			yield()
		}
		waited = wallMicroseconds() - from
		if waited > awakeMicroseconds {
			box.state.CompareAndSwap(awaited, unused)
		}
	}
	switch {
	case waited > sliceMicroseconds:
		p.backOff = min(max(2*p.backOff, leastBackOff), mostBackOff)
		p.asleepFor = p.backOff
	case p.asleepFor == 0:
		p.backOff = max(p.backOff-1, 0)
	}
	return box.state.CompareAndSwap(full, unused)
}

func wallMicroseconds() int64 {
	var now syscall.Timeval
	_ = syscall.Gettimeofday(&now) // it fails only for a bad pointer
	return now.Nano() / 1e3
}
