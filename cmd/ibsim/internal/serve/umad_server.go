package serve

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/internal/outside"
)

const (
	maxClients = 1024
	maxBacklog = 8192 // MADs for a client that does not read
	readsInRow = 16   // from one socket, before the others get their turn
	maxSpares  = 16
	reapPeriod = time.Second
	// shortPoll is beyond the kernel's next tick. A shorter timeout would set the hardware's timer for each MAD.
	shortPoll = 10 * time.Millisecond
)

// Server turns datagrams into a run's inputs, and its outputs into datagrams. It never waits for a client.
type Server struct {
	// warnf logs what went wrong, and debugf the clients as they come and go.
	warnf, debugf func(format string, args ...any)

	address  Address
	ctl      socket
	slots    []*client // nil where free
	byID     map[outside.Client]*client
	lastID   outside.Client
	inputs   []outside.Input
	nextReap time.Time
	polled   []unix.PollFd
	freeMADs []*mad.MAD // the MADs of outputs, reused for inputs, since fresh memory is never in the CPU's cache

	lastSender outside.Client // of a MAD since the last poll of all sockets, or 0
	streak     int            // the reads from it since then
}

// Listen binds the control socket. Clients wait there until poll is called.
func Listen(a Address) (*Server, error) {
	ctl, err := a.bind(a.own("ctl", 0))
	if errors.Is(err, unix.EADDRINUSE) {
		err = errors.New("another simulator is using it")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %v: %w", a, err)
	}
	_ = unix.SetsockoptInt(int(ctl), unix.SOL_SOCKET, unix.SO_SNDBUF, 8<<20) // replies that nobody reads count against it
	return &Server{address: a, ctl: ctl, byID: map[outside.Client]*client{}}, nil
}

// Close frees the sockets.
func (s *Server) Close() {
	for _, c := range s.byID {
		s.drop(c, "the server ends")
	}
	s.ctl.close()
}

// poll returns what the clients have sent. Without any, it waits that long at most, or until the descriptor wake can be read.
// The list holds until the next call of any method; the MADs change hands.
func (s *Server) poll(wait time.Duration, wake int) (inputs []outside.Input, woken bool) {
	gotOne := s.readAgain()
	if !gotOne {
		woken = s.pollAll(wait, wake)
	}
	inputs, s.inputs = s.inputs, s.inputs[:0]
	return inputs, woken
}

// readAgain tries the client that has sent last. An SM has several MADs under way, so this mostly spares a poll of all sockets.
func (s *Server) readAgain() (gotOne bool) {
	c := s.byID[s.lastSender]
	if c == nil || len(c.backlog) > 0 || s.streak == readsInRow {
		return false
	}
	s.streak++
	before := len(s.inputs)
	s.service(c, unix.POLLIN)
	return len(s.inputs) > before
}

func (s *Server) pollAll(wait time.Duration, wake int) (woken bool) {
	s.lastSender, s.streak = 0, 0
	s.polled = append(s.polled[:0], unix.PollFd{Fd: int32(wake), Events: unix.POLLIN}, unix.PollFd{Fd: int32(s.ctl), Events: unix.POLLIN})
	for _, c := range s.slots {
		s.polled = append(s.polled, c.pollFor())
	}
	if len(s.inputs) > 0 {
		wait = 0
	}
	if s.await(wait) {
		for slot, p := range s.polled[2:] {
			if p.Revents != 0 {
				s.service(s.slots[slot], p.Revents)
			}
		}
		for range readsInRow {
			if s.polled[1].Revents == 0 || !s.readControl() {
				break
			}
		}
		woken = s.polled[0].Revents != 0
	}
	if now := time.Now(); now.After(s.nextReap) {
		s.nextReap = now.Add(reapPeriod)
		s.reap()
	}
	return woken
}

func (s *Server) await(wait time.Duration) (ready bool) {
	ready = pollBriefly(s.polled, wait)
	if ready || wait <= shortPoll {
		return ready
	}
	count, _ := unix.Poll(s.polled, int((min(wait, reapPeriod) - shortPoll).Milliseconds())) // a signal may end it early
	return count > 0
}

func (s *Server) reap() {
	for _, c := range s.slots {
		if c != nil && s.address.isGone(c.ctl) {
			s.drainClient(c)
			s.drop(c, "it has died")
		}
	}
}

func (s *Server) readControl() (more bool) {
	var request control
	r, err := s.address.receive(s.ctl, request[:])
	switch {
	case err != nil:
		return false
	case !r.whole || !request.valid():
	case request.kind() == connect:
		s.connect(r, &request)
	case r.unauthorized || request.slot() >= uint32(len(s.slots)):
	default:
		if c := s.slots[request.slot()]; c != nil && nameOf(c.ctl) == nameOf(r.from) {
			s.control(c, &request)
		}
	}
	return true
}

// reply may fail, but only for a client that is gone or does not read.
func (s *Server) reply(to unix.Sockaddr, c *control) { _ = unix.Sendto(int(s.ctl), c[:], 0, to) }

func (s *Server) refuse(to unix.Sockaddr, c *control) {
	c.setKind(refused)
	s.reply(to, c)
}

func (s *Server) control(c *client, request *control) {
	in := outside.Input{Action: outside.Ask, Client: c.id, MAD: request.question()}
	switch {
	case request.kind() == disconnect:
		s.drainClient(c)
		s.reply(c.ctl, request)
		s.drop(c, "it said so")
		return
	case request.kind() == setIsSM:
		in.Action, in.IsSM = outside.SetSM, native.Uint32(request.data()) != 0
		c.claimsSM = in.IsSM
		if in.IsSM {
			s.probeOtherSMs(c)
		}
	case in.MAD == nil:
		s.refuse(c.ctl, request)
		return
	}
	c.asked = append(c.asked, request)
	s.inputs = append(s.inputs, in)
}

// deliver passes an output on to its client, if that is still there. Its MAD changes hands.
func (s *Server) deliver(out outside.Output) {
	c := s.byID[out.Client]
	if c == nil {
		return
	}
	if out.Action == outside.Send {
		s.send(c, out)
		return
	}
	request := c.asked[0]
	c.asked = c.asked[1:]
	switch {
	case out.Error != "":
		s.warnf("client %d (pid %d) was refused: %s", c.slot, c.pid, out.Error)
		s.refuse(c.ctl, request)
		if out.Action == outside.Attach {
			s.drop(c, "it was refused")
		}
		return
	case out.Action == outside.Attach:
		c.node = out.Text
		request.acceptConnect(c.slot, c.node)
		s.debugf("client %d (pid %d) attached at %q", c.slot, c.pid, c.node)
	case out.Action == outside.Ask:
		request.answer(out.MAD)
	}
	s.reply(c.ctl, request)
}
