package traffic

import (
	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Pattern says who sends to whom, among n hosts numbered from 0.
type Pattern string

// The patterns.
const (
	AllToAll    Pattern = "alltoall"    // each to each other one
	Shift       Pattern = "shift"       // i to i + n/2
	Incast      Pattern = "incast"      // all others to the first
	Pair        Pattern = "pair"        // the first to the last
	Uniform     Pattern = "uniform"     // each message to another host, drawn at random
	Permutation Pattern = "permutation" // each to one other, and from one other, drawn at random
	PingPong    Pattern = "pingpong"    // the first and the last by turns, each when it has the other's message
)

// hostIndex is a place in Spec.Hosts.
type hostIndex uint32

type pair struct{ from, to hostIndex }

// pairs counts, under Uniform, the hosts.
func (p Pattern) pairs(hosts int) (count int, known bool) {
	count, known = map[Pattern]int{AllToAll: hosts * (hosts - 1), Shift: hosts, Permutation: hosts, Incast: hosts - 1, Pair: 1, Uniform: hosts, PingPong: 2}[p]
	return count, known
}

// spreads reports whether each host sends to all others alike.
func (p Pattern) spreads() bool { return p == AllToAll || p == Uniform }

// pairOf returns the ends of a flow, under any pattern but Uniform and PingPong.
func (f *Flows) pairOf(flow int) pair {
	hosts := len(f.spec.Hosts)
	from, to := 0, hosts-1
	switch f.spec.Pattern {
	case AllToAll:
		// Each host starts with its neighbour, or all would fall on host 0 at once.
		from = flow / (hosts - 1)
		to = from + 1 + flow%(hosts-1)
	case Shift:
		from, to = flow, flow+hosts/2
	case Permutation:
		if f.permutation == nil {
			f.permutation = derangement(f.run.Random("permutation"), hosts)
		}
		from, to = flow, f.permutation[flow]
	case Incast:
		from, to = flow+1, 0
	}
	return pair{hostIndex(from), hostIndex(to % hosts)}
}

// derangement returns an order of two numbers or more that leaves none in its place. All such orders are equally likely.
func derangement(stream *sim.Stream, count int) []int {
	order := make([]int, count)
	for inPlace := true; inPlace; {
		for i := range order {
			j := stream.IntN(i + 1)
			order[i] = order[j]
			order[j] = i
		}
		inPlace = false
		for i, to := range order {
			inPlace = inPlace || i == to
		}
	}
	return order
}

// pairsPerSender is above 1 where a host's arrivals are dealt to its peers in turn.
func (s *Spec) pairsPerSender() int {
	if s.Load > 0 && s.Pattern == AllToAll {
		return len(s.Hosts) - 1
	}
	return 1
}

func (f *Flows) startPattern() {
	hosts, pattern, each := len(f.spec.Hosts), f.spec.Pattern, f.spec.pairsPerSender()
	pairs, _ := pattern.pairs(hosts)
	f.senders, f.flows = make([]sender, 0, pairs/each), make([]flow, 0, pairs)
	if f.spec.KeepTimes {
		f.records = make([]record, 0, pairs)
	}
	for i := range pairs {
		if pattern == Uniform {
			f.peers = append(f.peers, f.newDrawnPeers(hostIndex(i)))
			f.drawPeer(f.addSender(0, pair{from: hostIndex(i)}, f.spec.Messages))
		} else if id := f.addFlow(f.pairOf(i)); i%each == 0 {
			f.addSender(id, f.pairOf(i), each*f.spec.Messages)
		}
	}
	if f.spec.Load > 0 {
		f.startLoad()
	} else if f.spec.Messages > f.spec.Window {
		f.freed = make([]queues.Ring[vtime.Time], len(f.senders))
	}
	// Round by round, so that a host's port serves all its peers from the start.
	for more := true; more; {
		more = false
		for i := range f.senders {
			more = f.post(senderID(i)) || more
		}
	}
}

// advance settles where and when a sender's next message goes.
func (f *Flows) advance(index senderID) {
	s := &f.senders[index]
	switch each := f.spec.pairsPerSender(); {
	case f.spec.Pattern == Uniform:
		f.drawPeer(index)
	case each > 1:
		posted := each*f.spec.Messages - s.unposted
		f.turnTo(index, int(s.next.flow()+1)%each, uint32(posted/each))
	default:
		s.next++
	}
	if f.arrivals != nil {
		f.drawArrival(index)
	}
}

// turnTo aims a sender that deals its messages to all peers at one of them.
func (f *Flows) turnTo(index senderID, peer int, number uint32) {
	id := int(index)*f.spec.pairsPerSender() + peer
	s := &f.senders[index]
	s.next, s.pair = idOf(flowID(id), number), f.pairOf(id)
}

// drawnPeers is those that a sender has come upon under Uniform.
// Its kth peer has the flow k×hosts + sender, so no ID depends on another host.
type drawnPeers struct {
	stream *sim.Stream             // its own, so that its destinations do not depend on losses
	latest map[hostIndex]messageID // the last that it has drawn for each
}

func (f *Flows) newDrawnPeers(host hostIndex) drawnPeers {
	return drawnPeers{f.run.Random("destinations of " + f.spec.Hosts[host].ID()), map[hostIndex]messageID{}}
}

func (f *Flows) drawPeer(index senderID) {
	s, peers, hosts := &f.senders[index], &f.peers[index], len(f.hosts)
	s.to = hostIndex((int(index) + 1 + peers.stream.IntN(hosts-1)) % hosts)
	if latest, known := peers.latest[s.to]; known {
		s.next = latest + 1
	} else {
		s.next = idOf(flowID(len(peers.latest)*hosts+int(index)), 0)
		f.carrier.connect(s.next.flow(), s.pair)
	}
	peers.latest[s.to] = s.next
}
