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
func (c *Channel) Receive() (standin.Request, error) {
	bytes, rightsBytes, _, _, err := syscall.Recvmsg(c.fd, c.request.Bytes(), c.rights, closeOnExec)
	switch {
	case errors.Is(err, syscall.EINTR):
		return c.Receive()
	case errors.Is(err, syscall.EAGAIN):
		return standin.Request{}, ErrSilent
	case err != nil || bytes == 0:
		return standin.Request{}, io.EOF
	}
	words := c.request[:bytes/8]
	header := standin.Take[struct {
		Call  standin.Call
		Now   vtime.Time
		Stirs standin.Stirs
	}](&words)
	request := standin.Request{Call: header.Call, Now: header.Now, Stirs: header.Stirs, Arguments: words}
	if messages, _ := syscall.ParseSocketControlMessage(c.rights[:rightsBytes]); len(messages) > 0 {
		request.FDs, _ = syscall.ParseUnixRights(&messages[0]) // any other message passes none
	}
	return request, nil
}

// Send answers the latest request. news counts the completions of the thread's process.
func (c *Channel) Send(r standin.Reply, now vtime.Time, news uint64) {
	c.reply = append(c.reply[:0], uint64(r.Errno), uint64(now), uint64(r.Cost), news)
	c.reply = append(c.reply, r.Results...)
	_ = syscall.Sendto(c.fd, c.reply.Bytes(), syscall.MSG_DONTWAIT|noSignal, nil) // the next Receive finds a thread that has gone
}

// Close ends the thread's process at its next call. A nil Channel does nothing.
func (c *Channel) Close() {
	if c != nil {
		CloseFDs(c.fd)
	}
}
