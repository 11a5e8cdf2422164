package traffic

// Pattern says who sends to whom, among n hosts numbered from 0.
type Pattern string

// The patterns.
const (
	AllToAll Pattern = "alltoall" // each to each other one
	Shift    Pattern = "shift"    // i to i + n/2
	Incast   Pattern = "incast"   // all others to the first
	Pair     Pattern = "pair"     // the first to the last
	Uniform  Pattern = "uniform"  // each message to another host, drawn at random
)

// hostIndex is a place in Spec.Hosts.
type hostIndex uint32

type pair struct{ from, to hostIndex }

func (p Pattern) senders(hosts int) (count int, known bool) {
	count, known = map[Pattern]int{AllToAll: hosts * (hosts - 1), Shift: hosts, Incast: hosts - 1, Pair: 1, Uniform: hosts}[p]
	return count, known
}

// pair returns the ends of a sender's flow, under any pattern but Uniform.
func (p Pattern) pair(sender, hosts int) pair {
	from, to := 0, hosts-1
	switch p {
	case AllToAll:
		// Each host starts with its neighbour, or all would fall on host 0 at once.
		from = sender / (hosts - 1)
		to = from + 1 + sender%(hosts-1)
	case Shift:
		from, to = sender, sender+hosts/2
	case Incast:
		from, to = sender+1, 0
	}
	return pair{hostIndex(from), hostIndex(to % hosts)}
}

func (f *Flows) addSenders() {
	hosts, pattern := len(f.spec.Hosts), f.spec.Pattern
	count, _ := pattern.senders(hosts)
	f.senders, f.flows = make([]sender, count), make([]flow, 0, count)
	for i := range f.senders {
		s := &f.senders[i]
		if s.unposted = int32(f.spec.Messages); pattern == Uniform {
			s.next = f.drawFlow(uint32(i))
		} else {
			s.next = f.addFlow(uint32(i), pattern.pair(i, hosts))
		}
	}
}

func (f *Flows) addFlow(sender uint32, ends pair) flowID {
	f.flows = append(f.flows, flow{pair: ends, sender: sender})
	f.carrier.connect(ends)
	return flowID(len(f.flows) - 1)
}

// drawFlow gives each sender its own stream, so that its destinations do not depend on losses.
func (f *Flows) drawFlow(sender uint32) flowID {
	hosts := f.spec.Hosts
	if int(sender) == len(f.streams) {
		f.streams = append(f.streams, f.run.Random("destinations of "+hosts[sender].String()))
	}
	ends := pair{hostIndex(sender), hostIndex((int(sender) + 1 + f.streams[sender].IntN(len(hosts)-1)) % len(hosts))}
	id, known := f.drawn[ends]
	if !known {
		id = f.addFlow(sender, ends)
		f.drawn[ends] = id
	}
	return id
}
