package network

import (
	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/engine"
)

// mishaps is what has gone wrong anywhere in the fabric. Verdicts on a run read it at all times, so it is kept by notes.
type mishaps struct {
	dropped   uint64
	disturbed uint64
	aims      map[Aim]bool // whether a packet of its kinds has come
	onChange  func()
	onSpoil   func(from *topo.Port, unspoiled uint64)
	shown     wire.Packet // lent to the observers, so that a drop allocates nothing

	drops        *engine.Notes[drop]
	spoils       *engine.Notes[spoil]
	disturbances *engine.Notes[struct{}]
	metAims      *engine.Notes[Aim]
}

type drop struct {
	at     PortID
	cause  fabric.Cause
	packet wire.Packet
}

type spoil struct {
	from      PortID
	unspoiled uint64
}

func (n *Network) watchMishaps() {
	m := &mishaps{aims: map[Aim]bool{}, onChange: func() {}, onSpoil: func(*topo.Port, uint64) {}}
	m.drops = engine.NewNotes(n.engine, func(d drop) {
		m.dropped++
		p := &n.ports[d.at]
		if p.errors == nil {
			p.errors = new(errorCounts)
		}
		p.errors[d.cause]++
		if n.observed&fabric.Dropped != 0 {
			m.shown = d.packet
			n.notify(fabric.Dropped, d.at, &m.shown, d.cause)
		}
	})
	m.spoils = engine.NewNotes(n.engine, func(s spoil) { m.onSpoil(n.ports[s.from].topo, s.unspoiled) })
	m.disturbances = engine.NewNotes(n.engine, func(struct{}) { m.disturbed++ })
	m.metAims = engine.NewNotes(n.engine, func(aim Aim) { m.aims[aim] = true })
	n.mishaps = m
}

// Drop counts a packet that an endpoint received and could not use.
func (n *Network) Drop(at PortID, p *wire.Packet, cause fabric.Cause) {
	n.record(fabric.Dropped, at, p, cause)
	delete(n.landing, p)
	n.mishaps.drops.Add(n.engine, drop{at, cause, *p})
}

func (n *Network) discard(at PortID, id packetID, cause fabric.Cause) {
	if (cause == fabric.Expired || cause == fabric.Outage) && n.packets.transits[id].lane != managementLane {
		n.countUnsent(at, id)
	}
	n.Drop(at, n.packets.body(id), cause)
	n.packets.release(id)
	n.ended++
}

// OnSpoil tells fn of each packet that a port's error profile loses or garbles, with what Unspoiled was before that.
func (n *Network) OnSpoil(fn func(from *topo.Port, unspoiled uint64)) { n.mishaps.onSpoil = fn }

func (n *Network) noteSpoiled(out PortID) {
	n.mishaps.spoils.Add(n.engine, spoil{out, n.Unspoiled(out)})
}

// Lost returns how many packets were lost at a port for one cause.
func (n *Network) Lost(id PortID, cause fabric.Cause) uint64 { return n.ports[id].errors.of(cause) }

// Disturbed returns how many packets error profiles have corrupted, duplicated or held back, once for each link.
func (n *Network) Disturbed() uint64 { return n.mishaps.disturbed }

// Drops returns how many packets were lost, anywhere and for any cause.
func (n *Network) Drops() uint64 { return n.mishaps.dropped }
