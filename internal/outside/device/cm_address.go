package device

import (
	"encoding/binary"
	"fmt"
	"slices"
	"syscall"

	"github.com/ibsim/ibsim/fabric/mad"
)

// portSpace is an rdma_port_space.
type portSpace uint64

const (
	spaceIPoIB portSpace = 0x0002
	spaceTCP   portSpace = 0x0106
	spaceUDP   portSpace = 0x0111
	spaceIB    portSpace = 0x013f
)

func (p portSpace) service(port uint64) mad.ServiceID { return mad.ServiceID(uint64(p)<<16 | port) }

// socketAddress is a sockaddr_in, in the order of the host's bytes. Its family is 0 if there is none.
type socketAddress struct{ Family, Host, Port uint64 }

var anyAddress = socketAddress{Family: syscall.AF_INET}

// isLocal reports whether the address names no interface, but only the host that uses it.
func (a socketAddress) isLocal() bool {
	const loopbackNet = 127
	return a.Host == 0 || a.Host>>24 == loopbackNet
}

func (a socketAddress) check() syscall.Errno {
	switch {
	case a.Family == syscall.AF_INET6:
		return syscall.EAFNOSUPPORT
	case a.Family != syscall.AF_INET || a.Host>>32 != 0 || a.Port>>16 != 0:
		return syscall.EINVAL
	}
	return 0
}

func (s *Session) ownAddress() uint64 { return uint64(s.fabric.AddressOf(s.host.Port)) }

func (id *cmID) bind(to socketAddress) (none, syscall.Errno) {
	if errno := to.check(); errno != 0 {
		return none{}, errno
	}
	s := id.session
	ports := id.network().host(s.host.Port)
	switch {
	case id.stage != unbound:
		return none{}, syscall.EINVAL
	case !to.isLocal() && to.Host != s.ownAddress():
		return none{}, syscall.EADDRNOTAVAIL
	case to.Port == 0:
		to.Port = ports.freePort(id.space)
	}
	service := id.space.service(to.Port)
	excludes := func(owner *cmID) bool { return !owner.reusesAddress || !id.reusesAddress }
	switch {
	case to.Port == 0:
		return none{}, syscall.EADDRNOTAVAIL
	case slices.ContainsFunc(ports.owners[service], excludes):
		return none{}, syscall.EADDRINUSE
	}
	ports.owners[service] = append(ports.owners[service], id)
	id.stage, id.local, id.hasDevice = bound, to, !to.isLocal()
	return none{}, 0
}

// freePort returns the next port of Linux's ephemeral range that has no owner, or 0.
func (h *cmHost) freePort(space portSpace) uint64 {
	const first, last = 32768, 60999
	for range last - first + 1 {
		h.lastPort++
		if h.lastPort < first || h.lastPort > last {
			h.lastPort = first
		}
		if len(h.owners[space.service(h.lastPort)]) == 0 {
			return h.lastPort
		}
	}
	return 0
}

// bindIfUnbound takes an address of no family for any address.
func (id *cmID) bindIfUnbound(to socketAddress) syscall.Errno {
	if id.stage != unbound {
		return 0
	}
	if to.Family == 0 {
		to = anyAddress
	}
	_, errno := id.bind(to)
	return errno
}

// describePeer names the other end for a message.
func (id *cmID) describePeer() string {
	if host := id.session.fabric.HostAt(Address(id.peer.Host)); host != nil {
		return fmt.Sprintf("%v port %d", host.Node, id.peer.Port)
	}
	return fmt.Sprint("port ", id.peer.Port)
}

// ipHeader is what the private data of a REQ or a SIDR request begins with. The service ID has the port that is asked for.
type ipHeader []byte

const (
	ipHeaderBytes = 36
	ipVersion4    = 4 << 4
)

// Each address has 16 bytes, of which IPv4 takes the last four.
func newIPHeader(from, to socketAddress) ipHeader {
	h, be := make(ipHeader, ipHeaderBytes), binary.BigEndian
	h[1] = ipVersion4
	be.PutUint16(h[2:], uint16(from.Port))
	be.PutUint32(h[16:], uint32(from.Host))
	be.PutUint32(h[32:], uint32(to.Host))
	return h
}

func (h ipHeader) isValid() bool { return h[0] == 0 && h[1]&0xf0 == ipVersion4 }

func (h ipHeader) source() socketAddress {
	return socketAddress{syscall.AF_INET, uint64(binary.BigEndian.Uint32(h[16:])), uint64(binary.BigEndian.Uint16(h[2:]))}
}

func (h ipHeader) destinationHost() uint64 { return uint64(binary.BigEndian.Uint32(h[32:])) }
