package network

import (
	"github.com/ibsim/ibsim/sim/vtime"
)

// mail is the packets and the credits that one part sends to the others. They are not due before the next window.
type mail struct {
	// boxes has one box for each other part. Odd and even windows use them by turns, so that one is filled while the other is emptied.
	boxes [2][]mailbox
	due   vtime.Time // of the first in this window, or earlier
}

type mailbox struct {
	heads   []mailedHead
	credits []mailedCredit
	_       [16]byte // fills the cache line
}

type mailedHead struct {
	due vtime.Time
	at  PortID
	parcel
}

type mailedCredit struct {
	left vtime.Time // it has its cable still to cross
	credit
}

// parcel is a packet that is in no pool.
type parcel struct {
	transit   transit
	checkedAt vtime.Time
}

func newMail(parts int) mail {
	return mail{boxes: [2][]mailbox{make([]mailbox, parts), make([]mailbox, parts)}, due: vtime.Never}
}

func (n *Network) wrap(id packetID) parcel {
	p := parcel{transit: n.packets.transits[id]}
	if p.transit.marks&corrupt != 0 {
		p.checkedAt = n.checkedAt[id]
	}
	return p
}

func (n *Network) unwrap(p parcel) packetID {
	id := n.packets.adopt(p.transit)
	if p.transit.marks&corrupt != 0 {
		n.checkedAt[id] = p.checkedAt
	}
	return id
}

// boxFor returns where to put what is due at another part's port, no sooner than some time.
func (n *Network) boxFor(id PortID, soonest vtime.Time) *mailbox {
	n.mail.due = min(n.mail.due, soonest)
	return &n.mail.boxes[n.division.round%2][n.owners[id]]
}

func (n *Network) mailHead(due vtime.Time, at PortID, id packetID) {
	box := n.boxFor(at, due)
	box.heads = append(box.heads, mailedHead{due, at, n.wrap(id)})
	n.packets.handOver(id)
}

func (n *Network) mailCredit(left vtime.Time, c credit) {
	box := n.boxFor(c.to, left)
	box.credits = append(box.credits, mailedCredit{left, c})
}

// TakeMail schedules what the other parts have sent to this one before the latest Gather.
func (n *Network) TakeMail() {
	for _, from := range n.division.views {
		box := &from.mail.boxes[(n.division.round+1)%2][n.owner]
		if len(box.heads)+len(box.credits) == 0 {
			continue
		}
		for i := range box.heads {
			h := &box.heads[i]
			n.engine.Schedule(h.due, n.onHead, pack(h.at, n.unwrap(h.parcel)))
		}
		for _, c := range box.credits {
			n.sendCredit(c.left, c.credit)
		}
		box.heads, box.credits = box.heads[:0], box.credits[:0]
	}
}
