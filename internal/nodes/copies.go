package nodes

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/fabric"
	"github.com/ibsim/ibsim/sim/vtime"
)

// datagramCopies follows the datagrams that a fault has copied. A program gets each copy, but the totals count one.
type datagramCopies map[datagramID]copyCount

type datagramID struct {
	from   wire.Address
	psn    wire.PSN
	posted vtime.Time
}

type copyCount struct {
	spare     int // under way, besides one
	delivered bool
}

func idOfDatagram(p *wire.Packet) datagramID { return datagramID{p.Source(), p.PSN, p.Part.Posted} }

func (s *Subnet) followCopies() {
	s.copies = datagramCopies{}
	s.network.Observe(fabric.Duplicated|fabric.Dropped, func(e fabric.Event) {
		switch id := idOfDatagram(e.Packet); {
		case e.Packet.Opcode != wire.UDSend || e.Packet.IsMAD():
		case e.What == fabric.Duplicated:
			s.copies[id] = copyCount{s.copies[id].spare + 1, s.copies[id].delivered}
		default:
			s.copies.end(e.Packet, false)
		}
	})
}

// end takes the fate of a datagram, and reports whether a copy of it was delivered before.
func (d datagramCopies) end(p *wire.Packet, delivered bool) (repeated bool) {
	id := idOfDatagram(p)
	before := d[id]
	if delete(d, id); before.spare > 0 {
		d[id] = copyCount{before.spare - 1, before.delivered || delivered}
	}
	return before.delivered
}
