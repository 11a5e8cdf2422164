package process

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// keptBytes is how much of an output's start is kept, and how much of its end. Both and the note between them fit a MiB.
const keptBytes = 1<<19 - 64

// Output is what a program has written to its standard output and error.
type Output struct {
	pipe       *os.File
	fd         int
	head, tail []byte
	total      int
}

func newOutput(pipe *os.File) Output {
	o := Output{pipe: pipe, fd: int(pipe.Fd())}
	_ = syscall.SetNonblock(o.fd, true) // a pipe allows it
	widenPipe(o.fd)
	return o
}

// Inode returns the number by which a program can tell the pipe from others.
func (o *Output) Inode() uint64 {
	var status syscall.Stat_t
	_ = syscall.Fstat(o.fd, &status) // it is open while the program runs
	return status.Ino
}

// Drain takes what has been written, so that the program can write more.
func (o *Output) Drain() {
	const mostReads = 64 // a program may write for ever
	var buffer [1 << 16]byte
	for reads := 0; reads < mostReads && o.pipe != nil; reads++ {
		count, _ := syscall.Read(o.fd, buffer[:]) // an empty pipe is the only error
		if count <= 0 {
			return
		}
		o.add(buffer[:count])
	}
}

func (o *Output) add(text []byte) {
	o.total += len(text)
	early := min(len(text), keptBytes-len(o.head))
	o.head = append(o.head, text[:early]...)
	o.tail = append(o.tail, text[early:]...)
	o.tail = o.tail[max(len(o.tail)-keptBytes, 0):]
}

func (o *Output) close() {
	o.Drain()
	files{o.pipe}.close()
	o.pipe = nil
}

// Text returns the output so far, as valid UTF-8. Of a long one it leaves the middle out.
func (o *Output) Text() string {
	o.Drain()
	var gap string
	if missing := o.total - len(o.head) - len(o.tail); missing > 0 {
		gap = fmt.Sprintf("\n[%d bytes are left out]\n", missing)
	}
	return strings.ToValidUTF8(string(o.head)+gap+string(o.tail), "?")
}
