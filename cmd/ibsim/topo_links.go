package main

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

// linksOf returns one end of each cable: the switch's, if just one is on a switch.
func linksOf(t *topo.Topology) []*topo.Port {
	return t.Ports(func(p *topo.Port) bool {
		if p.Peer == nil {
			return false
		}
		if isSwitch(p.Node) != isSwitch(p.Peer.Node) {
			return isSwitch(p.Node)
		}
		return cmp.Or(cmp.Compare(p.Node.Index, p.Peer.Node.Index), cmp.Compare(p.Num, p.Peer.Num)) < 0
	})
}

func isSwitch(n *topo.Node) bool { return n.Type == wire.Switch }

// linkKind groups the links that should run alike.
type linkKind struct {
	betweenSwitches bool
	devices         [2]uint64 // vendor and device IDs of the ends, in order; zero for any
}

func kindsOf(l *topo.Port) []linkKind {
	device := func(n *topo.Node) uint64 { return uint64(n.VendorID)<<16 | uint64(n.DeviceID) }
	a, b := device(l.Node), device(l.Peer.Node)
	between := isSwitch(l.Node) && isSwitch(l.Peer.Node)
	return slices.Compact([]linkKind{{betweenSwitches: between}, {between, [2]uint64{min(a, b), max(a, b)}}})
}

// usualRates has the commonest rate of each kind of link. A dump does not tell what
// a port could do, so a link is measured against its like.
type usualRates map[linkKind]wire.Rate

func usualRatesOf(links []*topo.Port) usualRates {
	counts := map[linkKind]map[wire.Rate]int{}
	for _, l := range links {
		if l.Node == l.Peer.Node || l.Peer.Node.Type == wire.CA && !l.Peer.IsHost() {
			continue // a loopback or an aggregation node shows what one switch can do, not what its peers can
		}
		for _, kind := range kindsOf(l) {
			if counts[kind] == nil {
				counts[kind] = map[wire.Rate]int{}
			}
			counts[kind][l.Rate]++
		}
	}
	usual := usualRates{}
	for kind, count := range counts {
		usual[kind] = slices.MaxFunc(slices.Collect(maps.Keys(count)), func(a, b wire.Rate) int {
			return cmp.Or(cmp.Compare(count[a], count[b]), compareRates(a, b))
		})
	}
	return usual
}

// of returns the best usual rate among a link's kinds, or its own if it carries as much.
// The hosts' links count for every link, or a lone uplink could never be slow.
func (u usualRates) of(l *topo.Port) wire.Rate {
	best := l.Rate
	for _, kind := range append(kindsOf(l), linkKind{}) {
		if rate, found := u[kind]; found && rate.Gbps() > best.Gbps() {
			best = rate
		}
	}
	return best
}

func compareRates(a, b wire.Rate) int {
	return cmp.Or(cmp.Compare(a.Gbps(), b.Gbps()), cmp.Compare(a.Speed, b.Speed))
}
