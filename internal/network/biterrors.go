package network

import (
	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/sim/vtime"
)

// bitErrorCounts is what bit errors have done at one port.
type bitErrorCounts struct {
	sent, received uint64 // packets that were garbled on its cable
	retries        uint64
}

// retry keeps a port busy for the retries of the packet that is leaving, and returns for how long.
// The link goes back N: all that it sends from a bad block on is void, until the peer's complaint has come back.
func (n *Network) retry(out PortID, verdict errprofile.Verdict) vtime.Duration {
	times, _ := verdict.Retries()
	if times == 0 {
		return 0
	}
	p, c := &n.ports[out], &n.channels[out]
	each := c.byteTime.Of(p.link.BlockBits())/8 + 2*c.flight
	wasted := vtime.Duration(times) * each
	p.bitErrors.retries += uint64(times)
	c.freeAt = c.freeAt.Add(wasted)
	return wasted
}

func (n *Network) countGarbled(out PortID) {
	n.noteSpoiled(out)
	n.ports[out].bitErrors.sent++
	n.ports[n.channels[out].peer].bitErrors.received++
}

// Spoiled returns how many packets a port's error profile has lost or garbled.
func (n *Network) Spoiled(id PortID) uint64 {
	return n.Lost(id, fabric.Injected) + n.ports[id].bitErrors.sent
}

// Unspoiled returns how many other packets the port has sent.
func (n *Network) Unspoiled(id PortID) uint64 {
	return n.sent(id).packets - n.ports[id].bitErrors.sent
}

// Retries returns how many times a link has gone back and resent, anywhere.
func (n *Network) Retries() (sum uint64) {
	for id := range n.ports {
		sum += n.ports[id].bitErrors.retries
	}
	return sum
}
