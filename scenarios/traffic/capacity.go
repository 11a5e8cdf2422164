package traffic

import (
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// demand is what a Load asks of the hosts, and of the links on its present routes. It counts only what
// every message costs, so a resource that is asked for more than all its time is certain to saturate.
type demand struct {
	link, host bottleneck     // the busiest of each kind
	wireBytes  float64        // the bytes of one message, with its headers
	trip       vtime.Duration // the time of one message, on the slowest route, with nothing in its way
}

// busiest returns the one that limits the load.
func (d demand) busiest() bottleneck {
	if d.host.share > d.link.share {
		return d.host
	}
	return d.link
}

// demandSum adds up the routes.
type demandSum struct {
	demand
	gbps      map[script.Port]float64 // on the wire
	pools     map[trunks]*pool
	crossings vtime.Duration // how often a message's packets must cross the fabric, one after another
	sprayed   bool           // packets take other routes than the one that is traced
}

// trunks is all the cables between a switch and other switches, in one direction.
type trunks struct {
	at        script.Node
	direction resource
}

// pool is what is asked of some trunks, and their rates together.
type pool struct{ asked, gbps float64 }

// offer is what arrives at the senders.
type offer struct {
	pattern Pattern
	bytes   int // in a message, or the mean
	senders []senderOffer
}

type senderOffer struct {
	pair         // under a pattern that spreads, only its source counts
	gbps float64 // of payload
	rate float64 // messages a picosecond
}

func (o offer) gbps() (sum float64) {
	for _, s := range o.senders {
		sum += s.gbps
	}
	return sum
}

func (f *Flows) offerOfLoad() offer {
	o := offer{pattern: f.spec.Pattern, bytes: f.spec.Bytes}
	for i, p := range f.arrivals {
		o.senders = append(o.senders, senderOffer{f.senders[i].pair, p.gbps, 1 / p.meanGap})
	}
	return o
}

func (f *Flows) findDemand(o offer) demand {
	d := f.findLinkDemand(o)
	_, d.host = f.model.busiest(f.offeredToHosts(o), 1)
	var slowest vtime.Duration
	for host := range hostIndex(len(f.spec.Hosts)) {
		slowest = max(slowest, f.model.delay(host, o.bytes))
	}
	d.trip += slowest + f.run.Duration("switch_delay") // one more switch, as a margin
	return d
}

// offeredToHosts returns what is asked of each host in one picosecond.
func (f *Flows) offeredToHosts(o offer) []usage {
	byHost := make([]usage, len(f.spec.Hosts))
	var total float64
	for _, s := range o.senders {
		total += s.rate
	}
	for _, s := range o.senders {
		received := s.rate
		if o.pattern.spreads() { // each host is a sender, and gets its share of what the others send
			s.to, received = s.from, (total-s.rate)/float64(len(byHost)-1)
		}
		byHost[s.from].add(f.model.toSend(s.from, o.bytes), s.rate)
		byHost[s.to].add(f.model.toReceive(s.to, o.bytes), received)
	}
	return byHost
}

func (f *Flows) findLinkDemand(o offer) demand {
	hosts := f.spec.Hosts
	t := demandSum{
		demand: demand{wireBytes: float64(f.model.wireBytes(o.bytes))}, gbps: map[script.Port]float64{}, pools: map[trunks]*pool{},
		crossings: 1, sprayed: f.spec.spraying() == world.BySwitchesAndLIDs && hosts[0].LMC() > 0 || f.run.Text("forwarding") != "static",
	}
	if needsRendezvous(o.bytes, f.spec.Rendezvous) {
		t.crossings = 3 // the RTS, the read's request and its response
	}
	offered := make([]float64, len(o.senders))
	for i, s := range o.senders {
		offered[i] = s.gbps * t.wireBytes / float64(o.bytes)
		t.addPort(hosts[s.from].Port, offered[i])
	}
	if o.pattern.spreads() {
		t.spread(hosts, offered)
		return t.demand
	}
	for i, s := range o.senders {
		t.addRoute(hosts[s.from], hosts[s.to], offered[i])
	}
	return t.demand
}

// busiest is that of the demand, with the ACKs and further headers that the senders' ports have really carried.
func (f *Flows) busiest(p *period) bottleneck {
	const fewestMessages = 500 // for each sender: those under way must not matter
	d := f.steady.demand
	if p == nil || p.posted < fewestMessages*p.senders {
		return d.busiest()
	}
	measured := float64(p.wireBytes) / float64(p.posted)
	if measured > d.wireBytes+float64(wirefmt.MostHeaders*f.packetsPerMessage()) {
		return d.busiest() // that is more than headers and ACKs: resends, or other traffic
	}
	d.link.share *= max(measured/d.wireBytes, 1)
	return d.busiest()
}

// sentBytes returns all that has left a port.
func sentBytes(p script.Port) uint64 {
	const wordBytes, vcrcBytes = 4, 2
	c := p.Counters()
	return wordBytes*c.PortXmitData + vcrcBytes*c.PortXmitPkts
}

func (f *Flows) packetsPerMessage() int { return f.model.packets(f.spec.Bytes) }

// spread shares each host's offer among all others. The hosts of one switch have
// the same routes from there on, so one trace serves them all.
func (t *demandSum) spread(hosts []*script.Host, offered []float64) {
	var switches []script.Node
	members, total := map[script.Node][]*script.Host{}, map[script.Node]float64{}
	for i, h := range hosts {
		at := h.Remote().Node()
		if members[at] == nil {
			switches = append(switches, at)
		}
		members[at] = append(members[at], h)
		total[at] += offered[i]
	}
	for _, at := range switches {
		group, all := members[at], total[at]
		for i, to := range hosts {
			from, gbps := group[0], all
			if to.Remote().Node() == at {
				gbps -= offered[i]
			}
			if from == to {
				from = group[len(group)-1]
			}
			t.addRoute(from, to, gbps/float64(len(hosts)-1))
		}
	}
}

// addRoute leaves out the sender's own port.
func (t *demandSum) addRoute(from, to *script.Host, gbps float64) {
	path, err := from.PathTo(to)
	if err != nil {
		return // what is sent there is lost, and queues nowhere
	}
	var delay vtime.Duration
	for _, port := range path {
		delay += port.Delay()
	}
	for i, port := range path {
		sending := vtime.Duration(8000 * t.wireBytes / port.Rate().Gbps())
		t.trip = max(t.trip, sending+t.crossings*delay)
		if i > 0 && (!t.sprayed || i == len(path)-1) {
			t.addPort(port, gbps)
		}
	}
	if t.sprayed && len(path) > 2 {
		t.addTrunks(path[1], trunksOut, gbps)
		t.addTrunks(path[len(path)-1], trunksIn, gbps)
	}
}

// addTrunks is for packets that may take any route: whichever they take, they leave their first switch and enter their last.
func (t *demandSum) addTrunks(ofSwitch script.Port, direction resource, gbps float64) {
	key := trunks{ofSwitch.Node(), direction}
	p := t.pools[key]
	if p == nil {
		p = new(pool)
		for _, port := range key.at.Ports() {
			if port.Remote().Node().IsSwitch() {
				p.gbps += port.Rate().Gbps()
			}
		}
		t.pools[key] = p
	}
	p.asked += gbps
	if share := p.asked / p.gbps; share > t.link.share {
		t.link = bottleneck{ofSwitch, direction, share}
	}
}

func (t *demandSum) addPort(port script.Port, gbps float64) {
	sum := t.gbps[port] + gbps
	t.gbps[port] = sum
	if share := sum / port.Rate().Gbps(); share > t.link.share {
		t.link = bottleneck{port, linkOut, share}
	}
}
