package traffic

import (
	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/nodes/ud"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
)

// datagrams follows each one to its delivery or its loss, since no sender hears of either.
type datagrams struct {
	senders map[wire.Address]bool
	doubled measure.Copies[messageID]
}

type udCarrier struct{ endpoints[script.UD] }

func (u carrierUser) newUDCarrier(d *datagrams) carrier {
	return udCarrier{newEndpoints(u, func(i hostIndex) *script.UD {
		e := u.hosts[i].OpenUD(func(c *ud.Config) { c.Receiver, c.SL = u.receiver, u.sl })
		u.adopt(i, &e.Endpoint)
		d.senders[e.Address()] = true
		return e
	})}
}

func (c udCarrier) send(_ flowID, ends pair, m verbs.Message) bool {
	c.byHost[ends.from].Send(c.byHost[ends.to].Address(), m)
	return true
}

func (f *Flows) followDatagrams() *datagrams {
	d := &datagrams{map[wire.Address]bool{}, measure.Copies[messageID]{}}
	f.world.NoteMishaps(func(e fabric.Event) {
		p := e.Packet
		switch m := messageID(p.Part.ID); {
		case p.Opcode != wire.UDSend || !d.senders[p.Source()]: // a CNP, or not of this traffic
		case e.What == fabric.Duplicated:
			f.inFlight++
			d.doubled.Add(m)
		default:
			f.loseCopy(m)
			f.land()
		}
	})
	return d
}

func (f *Flows) loseCopy(m messageID) {
	if f.datagrams.doubled.Drop(m) {
		f.timeLoss(m)
	}
}

func (f *Flows) enterDatagram(c *completion) {
	switch m := messageID(c.ID); {
	case c.Op == verbs.Recv && c.Status != verbs.Success: // its host has died with it
		f.loseCopy(m)
	case c.Op != verbs.Recv || f.datagrams.doubled.Deliver(m):
		f.enterMessage(c)
	}
	if c.Op == verbs.Recv || c.Status != verbs.Success { // a send that failed never left
		f.inFlight--
	}
}
