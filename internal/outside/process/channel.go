package process

import (
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/ibsim/ibsim/internal/outside/standin"
	"github.com/ibsim/ibsim/sim/vtime"
)

// SliceMilliseconds is how long a Receive waits.
const SliceMilliseconds = 20

// ErrSilent says that a thread has made no call for a slice of wall time.
var ErrSilent = errors.New("no call yet")

// Channel is ibsim's end of the socket of one thread.
type Channel struct {
	fd      int
	request standin.Words
	rights  []byte
	reply   standin.Words
	boxes   *mailboxes // may be nil
}

func newChannel() (ours *Channel, theirs *os.File, err error) {
	ends, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	return OpenChannel(ends[0]), os.NewFile(uintptr(ends[1]), "channel"), nil
}

// OpenChannel takes over a socket that a thread has passed.
func OpenChannel(fd int) *Channel {
	const mostWords = 2 * standin.MostPassedFDs
	slice := syscall.NsecToTimeval(SliceMilliseconds * 1e6)
	_ = syscall.SetsockoptTimeval(fd, syscall.SOL_SOCKET, syscall.SO_RCVTIMEO, &slice) // what is no socket fails in Receive
	return &Channel{fd: fd, request: make(standin.Words, mostWords), rights: make([]byte, syscall.CmsgSpace(4*standin.MostPassedFDs))}
}

// Receive returns the thread's next request, whose arguments last until the one after; or ErrSilent; or io.EOF.
func (c *Channel) Receive(pace *Pace) (standin.Request, error) {
	if c.boxes != nil && pace.linger(c.boxes) {
		return requestOf(c.request[:c.boxes.request.read(c.request)]), nil
	}
	bytes, rightsBytes, _, _, err := syscall.Recvmsg(c.fd, c.request.Bytes(), c.rights, closeOnExec)
	switch {
	case errors.Is(err, syscall.EINTR):
		return c.Receive(pace)
	case errors.Is(err, syscall.EAGAIN):
		return standin.Request{}, ErrSilent
	case err != nil || bytes == 0:
		return standin.Request{}, io.EOF
	}
	request := requestOf(c.request[:bytes/8])
	if messages, _ := syscall.ParseSocketControlMessage(c.rights[:rightsBytes]); len(messages) > 0 {
		request.FDs, _ = syscall.ParseUnixRights(&messages[0]) // any other message passes none
	}
	if request.Call == standin.Begin {
		c.boxes.unmap()
		c.boxes = mapMailboxes(request.FDs)
	}
	return request, nil
}

func requestOf(words standin.Words) standin.Request {
	header := standin.Take[struct {
		Call  standin.Call
		Now   vtime.Time
		Stirs standin.Stirs
	}](&words)
	return standin.Request{Call: header.Call, Now: header.Now, Stirs: header.Stirs, Arguments: words}
}

// Send answers the latest request. news counts the completions of the thread's process.
func (c *Channel) Send(r standin.Reply, now vtime.Time, news uint64, pace *Pace) {
	var stayAwake uint64
	if c.boxes != nil && pace.staysAwake() {
		stayAwake = 1
		c.boxes.request.state.Store(awaited)
	}
	c.reply = append(c.reply[:0], uint64(r.Errno), uint64(now), uint64(r.Cost), news, stayAwake)
	c.reply = append(c.reply, r.Results...)
	if c.boxes == nil || !c.boxes.reply.fill(c.reply) {
		_ = syscall.Sendto(c.fd, c.reply.Bytes(), syscall.MSG_DONTWAIT|noSignal, nil) // the next Receive finds a thread that has gone
	}
}

// HasComputed reports whether the thread has used some milliseconds of CPU time between two calls.
func (c *Channel) HasComputed() bool { return c.boxes != nil && c.boxes.hasComputed != 0 }

// Close ends the thread's process at its next call. A nil Channel does nothing.
func (c *Channel) Close() {
	if c != nil {
		CloseFDs(c.fd)
		c.boxes.unmap()
	}
}
