package world

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/ibsim/ibsim/fabric/forward"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/hardware"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Ways sorts pairs of hosts into a few classes, in each of which a flow that is alone takes the same time.
// It goes by the switches' tables and the topology's rates, so it sees no link that is down or slowed.
type Ways struct {
	world  *World
	links  []link   // the distinct ones, which are few
	linkOf []uint32 // by network.PortID: its place in links
	// plain means that all links between switches are alike, and as fast as any host's. One path is then as good as many.
	plain bool
	// isRegular means that a built-in engine routes, whose routes to the hosts of one switch are equally long.
	isRegular             bool
	isGrouped, isAdaptive bool // the switches choose among ports; and do so for each packet

	byClass map[wayClass]WayID
	all     []*excerpt
	best    map[heading]choice
	answers []answer // the latest for each last switch, by its index
}

// WayID names a class of pairs.
type WayID uint32

// Way is a pair's class, and how the pair differs from the one that stands for the class.
type Way struct {
	ID WayID // 0 if the tables lead nowhere
	// longer is the picoseconds by which the pair's cables delay a packet more. It is small, and may be negative.
	longer float32
}

// Longer returns what to add to a time that was taken on the class's own pair.
func (w Way) Longer() vtime.Duration { return vtime.Duration(w.longer) }

// Turns says at how many places a sender may be in its round over its peer's LIDs, on the way there and on the way back.
// Each is 1 if the LIDs' paths are alike.
type Turns struct{ There, Back int }

// Turns returns those of a class.
func (ws *Ways) Turns(id WayID) Turns { return ws.all[id-1].turns }

// link is what a cable, in one direction, means to a lone flow.
type link struct {
	kind   shape // what sets its throughput
	delay  vtime.Duration
	gbps   float64  // the less of its rate, and of what its credits allow
	access accessID // of a host's port
}

// accessID is the same for the hosts whose cables are alike in both directions.
type accessID int

// shape is a hash of some links' kinds.
type shape uint64

func (s shape) then(next shape) shape {
	const oddMixer = 0x9e3779b97f4a7c15
	return shape(bits.RotateLeft64(uint64(s^next)*oddMixer+1, 29))
}

// wayClass is what the pairs of a class share.
type wayClass struct {
	shape     shape
	roundTrip vtime.Duration // rounded
}

// roughly keeps the first 7 bits of a time, so that two times which it makes equal differ by less than 1.6%.
func roughly(d vtime.Duration) vtime.Duration {
	unused := max(bits.Len64(uint64(d))-7, 0)
	return d >> unused << unused
}

// NewWays is for a subnet that is up.
func NewWays(w *World) *Ways {
	ws := &Ways{world: w, plain: true, byClass: map[wayClass]WayID{}, best: map[heading]choice{}}
	ws.isGrouped, ws.isAdaptive = w.Forwarding() != staticForwarding, w.isAdaptive()
	ws.isRegular = w.router.routesAnyFabric() && w.served == nil
	ws.answers = make([]answer, len(w.Topology.Nodes))
	accesses := map[[2]link]accessID{}
	ws.links = []link{{}} // for the ports with no cable
	places := map[link]uint32{}
	var between link
	var fastestHost float64
	for _, p := range w.Ports() {
		l := w.linkAt(p)
		switch {
		case p.IsHost():
			fastestHost = max(fastestHost, l.gbps)
			cable := [2]link{l, w.linkAt(p.Peer)}
			accesses[cable] = cmp.Or(accesses[cable], accessID(len(accesses)+1))
			l.access = accesses[cable]
		case p.Node.Type == wire.Switch && p.Peer.Node.Type == wire.Switch:
			between = cmp.Or(between, l)
			ws.plain = ws.plain && l == between
		}
		place, known := places[l]
		if !known {
			place = uint32(len(ws.links))
			places[l] = place
			ws.links = append(ws.links, l)
		}
		id := int(w.Network.ID(p))
		ws.linkOf = queues.Extend(ws.linkOf, max(len(ws.linkOf), id+1))
		ws.linkOf[id] = place
	}
	ws.plain = ws.plain && (between == link{} || between.gbps >= fastestHost)
	return ws
}

func (w *World) linkAt(p *topo.Port) link {
	id := w.Network.ID(p)
	l := link{delay: w.Network.Delay(id), gbps: p.Rate.Gbps()}
	l.kind = l.kind.then(shape(p.Rate.Width)).then(shape(p.Rate.Speed))
	l.kind = l.kind.then(shape(hardware.GenerationOf(p))).then(shape(hardware.GenerationOf(p.Peer)))
	// Two packets' worth of the buffer may be lost to rounding, and to the packet that is on the wire.
	usable := max(w.profileAt(p.Peer).BufferBytes-2*w.Config.mtu, 1)
	roundTrip := w.Network.CreditRoundTrip(id)
	if hardware.Bandwidth(l.gbps).Time(usable) < roundTrip {
		l.gbps *= float64(hardware.Bandwidth(l.gbps).Time(usable)) / float64(roundTrip)
		l.kind = l.kind.then(shape(roughly(roundTrip)))
	}
	return l
}

func (ws *Ways) link(p *topo.Port) *link { return &ws.links[ws.linkOf[ws.world.Network.ID(p)]] }

// Spraying says how a transport's packets may come to take several paths.
type Spraying uint8

// The ways of spraying.
const (
	IfAdaptersAllow   Spraying = iota // by adaptive switches, if both adapters take packets out of order
	BySwitches                        // by adaptive switches
	BySwitchesAndLIDs                 // also by the sender, over the LIDs of its peer
)

// Between classes two hosts as the tables stand.
func (ws *Ways) Between(from, to *topo.Port, spraying Spraying) Way {
	if !ws.plain || !ws.isRegular || to.Peer == nil {
		return ws.trace(from, to, spraying)
	}
	if from.Peer == nil {
		return Way{}
	}
	// An all-to-all asks for the hosts of one switch in a row.
	asked := question{ws.world.Now(), from.Peer.Node, ws.link(from).access, ws.link(to).access}
	known := &ws.answers[to.Peer.Node.Index]
	if known.question != asked || known.way.ID == 0 {
		*known = answer{asked, ws.trace(from, to, spraying)}
	}
	return known.way
}

// question is all that a way depends on besides its last switch, in a plain fabric with regular tables.
type question struct {
	at       vtime.Time
	first    *topo.Node
	from, to accessID
}

type answer struct {
	question
	way Way
}

func (ws *Ways) trace(from, to *topo.Port, spraying Spraying) Way {
	t := tracing{Ways: ws, lids: 1}
	if !ws.plain && ws.isGrouped {
		w := ws.world
		t.adaptive = ws.isAdaptive && (spraying != IfAdaptersAllow || w.profileAt(from).OutOfOrder && w.profileAt(to).OutOfOrder)
		t.byGroups = t.adaptive || !ws.isAdaptive
	}
	if spraying == BySwitchesAndLIDs && !ws.plain && !t.byGroups {
		t.lids <<= ws.world.Network.LMC(ws.world.Network.ID(to))
	}
	class, there, arrives := t.bothWays(from, to)
	if !arrives {
		return Way{}
	}
	id := ws.byClass[class]
	if id == 0 {
		turns := Turns{t.turns(from, to), t.turns(to, from)}
		t.excerpt = newExcerpt(ws.world, from, to, there, t.lids)
		t.excerpt.turns = turns
		t.excerpt.adaptive = t.adaptive || ws.plain && ws.isAdaptive
		t.bothWays(from, to)
		ws.all = append(ws.all, t.excerpt)
		id = WayID(len(ws.all))
		ws.byClass[class] = id
	}
	return Way{id, float32(there - ws.all[id-1].delay)}
}

// tracing follows the packets of one pair.
type tracing struct {
	*Ways
	lids     int      // how many of each host's LIDs are sent to
	byGroups bool     // the choice within a group matters
	adaptive bool     // and is made for each packet
	excerpt  *excerpt // gets the links that are met, unless it is nil
}

// leg is a path in one direction.
type leg struct {
	shape shape
	delay vtime.Duration
}

// bothWays also returns the delay of the way there.
func (t *tracing) bothWays(from, to *topo.Port) (class wayClass, delay vtime.Duration, arrives bool) {
	for offset := t.lids - 1; offset >= 0; offset-- {
		there, isThere := t.follow(from, to, wire.LID(offset))
		back, isBack := t.follow(to, from, wire.LID(offset))
		if !isThere {
			return class, 0, false
		}
		if !isBack { // datagrams need no way back
			back = leg{}
		}
		class.shape = class.shape.then(there.shape).then(back.shape)
		class.roundTrip += there.delay + back.delay
		delay = there.delay
	}
	class.roundTrip = roughly(class.roundTrip)
	return class, delay, true
}

// turns returns after how many of a host's LIDs their paths repeat.
func (t *tracing) turns(from, to *topo.Port) int {
	legs := make([]leg, t.lids)
	for offset := range legs {
		legs[offset], _ = t.follow(from, to, wire.LID(offset))
	}
	for half := len(legs) / 2; half > 0 && slices.Equal(legs[:half], legs[half:]); half /= 2 {
		legs = legs[:half]
	}
	return len(legs)
}

func (t *tracing) follow(from, to *topo.Port, offset wire.LID) (l leg, arrives bool) {
	if from.Peer == nil || to.Peer == nil {
		return l, false
	}
	net := t.world.Network
	lid := net.LID(net.ID(to)) + offset
	if t.byGroups {
		l.shape = t.spread(from, to, lid)
	}
	for out, hops := from, 0; out != nil && hops <= len(t.world.Topology.Nodes); hops++ {
		crossed := t.link(out)
		l.shape, l.delay = l.shape.then(crossed.kind), l.delay+crossed.delay
		if t.excerpt != nil {
			t.excerpt.addExit(out, to, offset)
		}
		switch sw := out.Peer.Node; {
		case out.Peer == to:
			return l, true
		case sw.Type != wire.Switch:
			return l, false
		case t.byGroups && sw != to.Peer.Node:
			out = t.choose(sw, to, lid).out
		default:
			out = cabled(sw, net.Egress(sw, lid))
		}
	}
	return l, false
}

// cabled returns nil if the switch has no such port, or no cable there.
func cabled(sw *topo.Node, num wire.PortNum) *topo.Port {
	if int(num) >= len(sw.Ports) || sw.Ports[num].Peer == nil {
		return nil
	}
	return &sw.Ports[num]
}

// heading is a switch on the way, and the switch of the destination. The hosts of one switch are taken to have the same groups.
type heading struct{ at, last *topo.Node }

// choice is the best that a switch's group offers: the path with the fastest slowest link, and of those the shortest.
type choice struct {
	out   *topo.Port // nil if no path arrives
	gbps  float64
	delay vtime.Duration
	all   shape // of every path from here
}

func (ws *Ways) choose(sw *topo.Node, to *topo.Port, lid wire.LID) choice {
	key := heading{sw, to.Peer.Node}
	best, known := ws.best[key]
	if known {
		return best
	}
	ws.best[key] = best // which ends a loop
	var all shape
	for _, out := range ws.exits(sw, lid) {
		rest := choice{out: out, gbps: math.Inf(1)}
		if next := out.Peer.Node; next != key.last {
			rest = ws.choose(next, to, lid)
		}
		if rest.out == nil {
			continue
		}
		l := ws.link(out)
		all += rest.all.then(l.kind) // a sum, so that the order of the ports does not matter
		c := choice{out: out, gbps: min(l.gbps, rest.gbps), delay: l.delay + rest.delay}
		if best.out == nil || c.gbps > best.gbps || c.gbps == best.gbps && c.delay < best.delay {
			best = c
		}
	}
	best.all = all
	ws.best[key] = best
	return best
}

// exits returns the ports by which a switch may send a LID on to another switch.
func (ws *Ways) exits(sw *topo.Node, lid wire.LID) (ports []*topo.Port) {
	group := ws.world.Network.Group(sw, lid)
	if len(group) == 0 {
		group = []wire.PortNum{ws.world.Network.Egress(sw, lid)}
	}
	for _, num := range group {
		if out := cabled(sw, num); out != nil && out.Peer.Node.Type == wire.Switch {
			ports = append(ports, out)
		}
	}
	return ports
}

// spread returns the shape of all the paths between two hosts if a flow gains by taking several, and else 0.
func (t *tracing) spread(from, to *topo.Port, lid wire.LID) shape {
	first := from.Peer.Node
	if !t.adaptive || first.Type != wire.Switch || first == to.Peer.Node {
		return 0
	}
	best := t.choose(first, to, lid)
	if best.gbps >= min(t.link(from).gbps, t.link(to.Peer).gbps) {
		return 0
	}
	if t.excerpt != nil {
		t.addAllPaths(first, lid, map[*topo.Node]bool{to.Peer.Node: true})
	}
	return best.all
}

func (t *tracing) addAllPaths(sw *topo.Node, lid wire.LID, seen map[*topo.Node]bool) {
	if seen[sw] {
		return
	}
	seen[sw] = true
	for _, out := range t.exits(sw, lid) {
		t.excerpt.addCable(out)
		t.addAllPaths(out.Peer.Node, lid, seen)
	}
}

// isAdaptive reports whether the packets of one flow may take several paths.
func (w *World) isAdaptive() bool {
	name := w.Forwarding()
	_, keepsOrder := w.Config.own.Choosers[name].(forward.FlowPolicy)
	return name != staticForwarding && name != "hash" && !keepsOrder
}
