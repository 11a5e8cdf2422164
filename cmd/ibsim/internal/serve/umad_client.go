package serve

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/internal/outside"
)

type client struct {
	id         outside.Client
	slot       int
	pid        uint32
	node       string
	claimsSM   bool
	authorized bool
	ctl        unix.Sockaddr
	out        socket
	asked      []*control // requests that await their outputs, in order
	backlog    []*datagram
}

func (s *Server) connect(r received, request *control) {
	pid, isSM, node := request.connectRequest()
	ctl, in, plausible := s.address.peer(r.from, pid)
	if !plausible {
		return
	}
	if r.unauthorized {
		s.warnf("pid %d is another user's, and was refused; --any-user would let it attach", pid)
		s.refuse(ctl, request)
		return
	}
	s.reap() // an SM that was just killed must not be in the way of its successor
	for _, old := range s.slots {
		if old != nil && nameOf(old.ctl) == nameOf(ctl) {
			s.drop(old, "a new process has its address")
		}
	}
	c, err := s.openSlot(in)
	if err != nil {
		s.warnf("pid %d was refused: %v", pid, err)
		s.refuse(ctl, request)
		return
	}
	s.lastID++
	c.id, c.pid, c.ctl, c.asked = s.lastID, pid, ctl, []*control{request}
	s.slots[c.slot], s.byID[c.id] = c, c
	s.inputs = append(s.inputs, outside.Input{Action: outside.Attach, Client: c.id, Text: strings.ToValidUTF8(node, "?"), IsSM: isSM})
}

func (s *Server) openSlot(in unix.Sockaddr) (*client, error) {
	for slot := range maxClients {
		if slot == len(s.slots) {
			s.slots = append(s.slots, nil)
		}
		if s.slots[slot] != nil {
			continue
		}
		out, err := s.address.bind(s.address.own(fmt.Sprint("out", slot), 1+slot))
		if errors.Is(err, unix.EADDRINUSE) {
			continue
		} else if err != nil {
			return nil, err
		}
		if err := unix.Connect(int(out), in); err != nil {
			out.close()
			return nil, fmt.Errorf("its socket for MADs: %w", err)
		}
		return &client{slot: slot, out: out}, nil
	}
	return nil, fmt.Errorf("there are %d clients already", maxClients)
}

func (s *Server) drop(c *client, why string) {
	s.debugf("client %d (pid %d) detached: %s", c.slot, c.pid, why)
	c.out.close()
	s.slots[c.slot] = nil
	delete(s.byID, c.id)
	s.inputs = append(s.inputs, outside.Input{Action: outside.Detach, Client: c.id})
}

// probeOtherSMs drops a dead SM on a client's node. Over UDP, only a datagram that bounces tells of a death.
func (s *Server) probeOtherSMs(c *client) {
	for _, rival := range s.slots {
		if s.address.UDP.IsValid() && rival != nil && rival != c && rival.claimsSM && rival.node == c.node {
			_, _ = rival.out.write(nil) // the library skips an empty one
			s.service(rival, unix.POLLIN)
		}
	}
}

func (c *client) pollFor() unix.PollFd {
	switch {
	case c == nil:
		return unix.PollFd{Fd: -1}
	case len(c.backlog) >= maxBacklog/2: // it asks for more than it reads, so it must wait
		return unix.PollFd{Fd: int32(c.out), Events: unix.POLLOUT}
	case len(c.backlog) > 0:
		return unix.PollFd{Fd: int32(c.out), Events: unix.POLLIN | unix.POLLOUT}
	}
	return unix.PollFd{Fd: int32(c.out), Events: unix.POLLIN}
}

// service takes one MAD only. Its answer then keeps the client at work while the run is on the next.
func (s *Server) service(c *client, events int16) {
	if events&^unix.POLLOUT != 0 {
		if err := s.takeMAD(c); err != nil && !isBusy(err) {
			s.drop(c, err.Error())
			return
		}
	}
	s.flush(c)
}

// drainClient reads what a client has sent before it leaves, such as a trap, for which it awaits no answer.
func (s *Server) drainClient(c *client) {
	for range maxBacklog {
		if s.takeMAD(c) != nil {
			return
		}
	}
}

// takeMAD makes an input of a client's next datagram, if that is whole and authorized.
func (s *Server) takeMAD(c *client) error {
	var d datagram
	r, err := s.receiveFrom(c, &d)
	if err == nil && r.whole && !r.unauthorized {
		s.inputs = append(s.inputs, d.input(c.id, s.newMAD()))
		s.lastSender = c.id
	}
	return err
}

// receiveFrom asks who has sent only once: the socket is connected, so all else comes from the same.
func (s *Server) receiveFrom(c *client, d *datagram) (r received, err error) {
	if !c.authorized {
		r, err = s.address.receive(c.out, d[:])
		c.authorized = err == nil && !r.unauthorized
		if c.authorized {
			_ = passCredentials(int(c.out), false) // they would only cost time
		}
		return r, err
	}
	var oneMore [len(d) + 1]byte
	size, err := c.out.read(oneMore[:])
	copy(d[:], oneMore[:])
	return received{whole: size == len(d)}, err
}

func isBusy(err error) bool {
	return errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) || errors.Is(err, unix.ENOBUFS)
}

func (s *Server) newMAD() (m *mad.MAD) {
	last := len(s.freeMADs) - 1
	if last < 0 {
		return new(mad.MAD)
	}
	m, s.freeMADs = s.freeMADs[last], s.freeMADs[:last]
	return m
}

func (s *Server) send(c *client, out outside.Output) {
	var d datagram
	d.fill(out)
	if len(s.freeMADs) < maxSpares {
		s.freeMADs = append(s.freeMADs, out.MAD)
	}
	if (len(c.backlog) > 0 || !s.write(c, &d)) && len(c.backlog) < maxBacklog {
		c.backlog = append(c.backlog, new(d))
	}
}

func (s *Server) flush(c *client) {
	for len(c.backlog) > 0 && s.write(c, c.backlog[0]) {
		c.backlog = c.backlog[1:]
	}
}

func (s *Server) write(c *client, d *datagram) (written bool) {
	_, err := c.out.write(d[:])
	if err != nil && !isBusy(err) {
		s.drop(c, err.Error())
	}
	return err == nil
}

// attached lists the clients that are alive.
func (s *Server) attached() []*client {
	s.reap()
	return slices.DeleteFunc(slices.Clone(s.slots), func(c *client) bool { return c == nil })
}

// disconnect reports whether the slot had a client.
func (s *Server) disconnect(slot int) bool {
	if slot < 0 || slot >= len(s.slots) || s.slots[slot] == nil {
		return false
	}
	s.drop(s.slots[slot], "the console said so")
	return true
}
