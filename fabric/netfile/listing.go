package netfile

import (
	"cmp"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

// listing gathers the cables of a format that lists each at both its ends.
type listing struct {
	ends   []portLine
	byPort map[*topo.Port]int // index into ends
}

// portLine is one end of a cable, whose other end may come later in the file.
type portLine struct {
	cableEnd
	peerID   string
	peerPort int
	enabled  linkMasks
}

// reserve begins a listing that is likely to have so many ends.
func (l *listing) reserve(ends int) {
	l.ends = make([]portLine, 0, ends)
	l.byPort = make(map[*topo.Port]int, ends)
}

func (l *listing) list(end portLine) error {
	if earlier, listed := l.byPort[end.port]; listed {
		return usedTwice(end.port, end.at, l.ends[earlier].at)
	}
	l.byPort[end.port] = len(l.ends)
	l.ends = append(l.ends, end)
	return nil
}

// unlist forgets the line of a port, if it has one.
func (l *listing) unlist(port *topo.Port) {
	if i, listed := l.byPort[port]; listed {
		l.ends[i].port = nil
		delete(l.byPort, port)
	}
}

// layCables joins the ends, which must name each other.
func (l *listing) layCables(f *draft) error {
	for _, end := range l.ends {
		if end.port == nil {
			continue // it was unlisted
		}
		node := f.topology.ByID(end.peerID)
		if node == nil {
			return end.at.errorf("%v is cabled to the unknown node %q: is the file cut off?", end.port, end.peerID)
		}
		peer, err := node.Port(end.peerPort)
		if err != nil {
			return end.at.errorf("%w", err)
		}
		i, listed := l.byPort[peer]
		if !listed {
			return end.at.errorf("%v is cabled to %v, but that node (%s) does not list the port", end.port, peer, f.nodeAt[node.Index].from(end.at))
		}
		other := l.ends[i]
		if other.peerID != end.port.Node.ID || other.peerPort != int(end.port.Num) {
			return end.at.errorf("%v is cabled to %v, but %s cables that to %s:%d", end.port, peer, other.at.from(end.at), other.peerID, other.peerPort)
		}
		if peer == end.port {
			f.warnf(end.at, "%v is cabled to itself, as by a loopback plug; it was left with no cable", peer)
		} else if end.port.Peer == nil {
			if err := f.join(end, other); err != nil {
				return err
			}
		}
	}
	return nil
}

// join is connect, after the masks have given a rate to an end whose comment states none.
func (f *draft) join(a, b portLine) error {
	end, other := &a, &b
	if end.rate.Valid() {
		end, other = other, end
	}
	if !end.rate.Valid() {
		peer := other.enabled
		if other.rate.Valid() {
			peer = linkMasks{} // a port's comment overrides its own masks
		}
		best, err := negotiate(end.enabled, peer, end.port)
		if err != nil {
			return a.at.errorf("%w", err)
		}
		end.rate = wire.Rate{Width: cmp.Or(end.rate.Width, best.Width), Speed: cmp.Or(end.rate.Speed, best.Speed)}
		// The classic ibsim's examples offer "w=4" as if it were a number of lanes.
		if end.enabled.width == 4 || peer.width == 4 {
			f.warnf(end.at, "the width mask 4 means 8x; for 4x, write 2")
		}
	}
	return f.connect(a.cableEnd, b.cableEnd)
}
