package udoracle

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Duty is something that an end must achieve within a bound. The bound starts anew whenever the fabric harms the exchange.
type Duty struct {
	end   *End
	rule  oracle.Rule
	from  vtime.Time
	time  vtime.Duration // 0 for any
	timer sim.Timer

	mostPackets int // 0 for any number
	packets     int // sent since countedFrom
	countedFrom vtime.Time
}

// Expect gives the end a duty.
func (e *End) Expect(rule oracle.Rule, time vtime.Duration, packets int) *Duty {
	d := &Duty{end: e, rule: rule, from: e.party.Now(), time: time, mostPackets: packets}
	if time > 0 {
		d.timer = e.watch.fabric.After(time, d.expire)
	}
	e.duties = append(e.duties, d)
	return d
}

// Met ends the duty. It may be called again.
func (d *Duty) Met() {
	if d.timer != nil {
		d.timer.Stop()
	}
	d.end.duties = slices.DeleteFunc(d.end.duties, func(other *Duty) bool { return other == d })
}

func (e *End) dropDuties() {
	for len(e.duties) > 0 {
		e.duties[0].Met()
	}
}

// calmFrom returns from when on nothing excuses the end. That may be still to come.
func (d *Duty) calmFrom() vtime.Time {
	party := d.end.party
	var peer *topo.Port
	if party.Peer != nil {
		peer = party.Peer.Port()
	}
	return max(d.from, d.end.disturbedAt, d.end.watch.fabric.HeldUntil(party.Port(), peer))
}

func (d *Duty) expire() {
	if d.end.isDead() {
		return
	}
	calm := d.calmFrom()
	if due := calm.Add(d.time); due > d.end.party.Now() {
		d.timer.Set(due)
		return
	}
	d.end.party.Breachf(d.rule, "not within %v, though no datagram has been lost or held up since %v", d.time, calm)
}

// chargeDuties counts a datagram that leaves.
func (e *End) chargeDuties() {
	for _, d := range e.duties {
		if calm := d.calmFrom(); calm != d.countedFrom || calm > e.party.Now() {
			d.packets, d.countedFrom = 0, calm
		}
		d.packets++
		if d.mostPackets > 0 && d.packets > d.mostPackets {
			e.party.Breachf(d.rule, "not within %d datagrams, though none has been lost or held up since %v", d.mostPackets, d.countedFrom)
		}
	}
}
