package device

import (
	"cmp"
	"errors"
	"fmt"
	"syscall"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
)

type resolveArguments struct{ From, To socketAddress }

// resolveAddress finds the GID for an IP address. There is no IPoIB, so it sends no ARP.
func (id *cmID) resolveAddress(a resolveArguments) (none, syscall.Errno) {
	if errno := a.To.check(); errno != 0 {
		return none{}, errno
	}
	if errno := id.bindIfUnbound(a.From); errno != 0 {
		return none{}, errno
	}
	if id.stage != bound {
		return none{}, syscall.EINVAL
	}
	id.stage, id.peer = seekingAddress, a.To
	if a.To.isLocal() {
		id.resolveLocalhost()
	} else {
		id.takePeer(id.session.fabric.HostAt(Address(a.To.Host)))
	}
	return none{}, 0
}

// resolveLocalhost serves a test that is written for one machine. If this host has no such port, another's will do.
func (id *cmID) resolveLocalhost() {
	own, network := id.session.host.Port, id.network()
	server := func() *topo.Port { return network.localServer(own, id.space.service(id.peer.Port)) }
	isReady := func() bool { return id.peer.Port == 0 || server() != nil }
	network.awaitServer(id, isReady, func() { id.takePeer(cmp.Or(server(), own)) })
}

func (id *cmID) takePeer(host *topo.Port) {
	s := id.session
	if host == nil {
		id.stage = bound
		id.post(failure(addressError, syscall.EHOSTUNREACH))
		return
	}
	if host != s.host.Port || id.peer.Host == 0 {
		id.peer.Host = uint64(s.fabric.AddressOf(host))
	}
	id.local.Host = s.ownAddress()
	if id.peer.isLocal() {
		id.local.Host = id.peer.Host
	}
	id.stage, id.hasDevice, id.peerGID = addressKnown, true, s.gidOf(host.GUID)
	id.post(cmEvent{Type: addressResolved})
}

func (s *Session) gidOf(guid wire.GUID) mad.GID {
	return mad.GID{Prefix: s.host.Adapter.GID().Prefix, GUID: guid}
}

// pkey returns the key of the id's partition, as its port has that.
func (id *cmID) pkey() wire.PKey {
	s := id.session
	key := cmp.Or(s.fabric.RCSettings(s.host.Port).PKey, wire.DefaultPKey)
	if id.path != nil {
		key = id.path.PKey
	}
	return cmp.Or(s.host.Adapter.PKeys().Own(key), key)
}

func (id *cmID) resolveRoute(none) (none, syscall.Errno) {
	if id.stage != addressKnown {
		return none{}, syscall.EINVAL
	}
	s := id.session
	s.fabric.Use("SA")
	id.stage = seekingRoute
	like := mad.PathRecord{
		Service: id.space.service(id.peer.Port), SGID: s.host.Adapter.GID(), DGID: id.peerGID, PKey: id.pkey(), Reversible: true, NumPaths: 1,
	}
	s.host.Adapter.AskSA(mad.NewSA(mad.Get, like, like.Given()), id.takePath)
	return none{}, 0
}

func (id *cmID) takePath(records [][]byte, err error) {
	s := id.session
	if id.stage == destroyed || errors.Is(err, mad.ErrHostDown) {
		return
	}
	if err == nil {
		id.stage, id.path = routeKnown, new(mad.ReadPathRecord(records[0]))
		id.path.MTU = min(id.path.MTU, s.fabric.MTU())
		id.post(cmEvent{Type: routeResolved})
		return
	}
	id.stage = addressKnown
	// A refusal is an outage too: the SM is not running, or has lost sight of a port.
	s.reporter.LostPeer(fmt.Sprintf("got no path to %s from the SA: %v", id.describePeer(), err))
	if errors.Is(err, mad.ErrNoAnswer) {
		id.post(failure(routeError, syscall.ETIMEDOUT))
	} else {
		id.post(failure(routeError, syscall.EINVAL))
	}
}

// routeFacts is the stand-in's struct route_facts.
type routeFacts struct {
	Local, Peer                              socketAddress
	HasDevice, PKey                          uint64
	OwnGID, PeerGID                          mad.GID
	HasPath                                  uint64
	OwnLID, PeerLID, SL, MTU, Rate, Lifetime uint64
}

func (id *cmID) queryRoute(none) (routeFacts, syscall.Errno) {
	facts := routeFacts{Local: id.local, Peer: id.peer}
	if id.hasDevice {
		facts.HasDevice, facts.PKey = 1, uint64(id.pkey())
		facts.OwnGID, facts.PeerGID = id.session.host.Adapter.GID(), id.peerGID
	}
	if p := id.path; p != nil {
		facts.HasPath, facts.OwnLID, facts.PeerLID, facts.SL = 1, uint64(p.SLID), uint64(p.DLID), uint64(p.SL)
		facts.MTU, facts.Rate, facts.Lifetime = uint64(wirefmt.MTUCode(p.MTU)), uint64(p.Rate), uint64(p.Lifetime)
	}
	return facts, 0
}
