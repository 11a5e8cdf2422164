package counters

import (
	"cmp"
	"fmt"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/sim/vtime"
)

// The states of a port, as the tools print them.
const (
	active = "Active"
	down   = "Down"
)

const (
	// flapDown is our assumption, as no counter tells how long a link was down.
	flapDown = vtime.Second
	// leastFlapPeriod leaves a link the time to train.
	leastFlapPeriod = 250 * vtime.Millisecond
)

// linkOf returns the state of a cable, from either end; nil if no tool gave it.
func (d *deriver) linkOf(p *topo.Port) *linkInfo {
	return cmp.Or(d.after.link(p), d.after.link(p.Peer))
}

// deriveState compares a cable's present state with the topology, and reports whether the link is down.
func (d *deriver) deriveState(p *topo.Port) bool {
	link := d.linkOf(p)
	switch {
	case link == nil:
		return false
	case link.state == down:
		d.add(p, Fault{Kind: LinkDown, Evidence: "the link is down"})
		return true
	case link.state != active:
		d.warn("the link of %v is in the state %s, and carries no data; a run makes it Active", p, link.state)
	}
	switch {
	case !link.rate.Valid():
		d.warn("the tool did not know the rate of the link of %v, so it stays at %v", p, p.Rate)
	case link.rate.Width > p.Rate.Width || link.rate.Speed > p.Rate.Speed:
		d.warn("the link of %v runs at %v, which no fault can make of the topology's %v: take a new dump", p, link.rate, p.Rate)
	case link.rate != p.Rate:
		d.add(p, Fault{Kind: Retrain, to: link.rate, Evidence: fmt.Sprintf("the link runs at %v, and the topology has %v", link.rate, p.Rate)})
	case link.couldBe != "":
		d.warn("the link of %v needs no fault, as the topology has its low rate of %v already; the tool says %q", p, p.Rate, link.couldBe)
	}
	return false
}

// deriveFlaps explains the times that a link went down, which both its ends count.
func (d *deriver) deriveFlaps(p *topo.Port) {
	here, there := site{port: p}, site{port: p.Peer}
	downs, why := d.timesDown(here, there)
	switch {
	case downs.n == 0 && why == "":
		return
	case why != "":
	case downs.n == 1:
		why = downedOnce
	case downs.span == lifetime:
		why = noStart
	case d.period == 0:
		why = noPeriod
	case float64(d.period)/float64(downs.n) < float64(leastFlapPeriod):
		why = tooFast
	}
	if why != "" {
		d.leave(here, why, linkDowned)
		d.leave(there, why, linkDowned)
		return
	}
	perHour := estimate(downs, func(n float64) float64 { return n / d.period.Seconds() * vtime.Hour.Seconds() })
	if downs.span == sinceClear {
		perHour.bound("the errors were cleared between the snapshots")
	}
	every := d.period / vtime.Duration(downs.n) / vtime.Millisecond * vtime.Millisecond
	evidence := fmt.Sprintf("down %s in %v; each is assumed to last %v", phrase.Count(int(downs.n), "time"), d.period, timeDown(every))
	d.add(p, Fault{Kind: Flap, Rate: perHour, every: every, Evidence: evidence})
	d.use(here, linkDowned, d.count(here, linkDowned).n)
	d.use(there, linkDowned, d.count(there, linkDowned).n)
}

// timesDown takes the greater of two ends' counts. But a switch also counts each reboot of a host, whose adapter then starts from 0.
func (d *deriver) timesDown(a, b site) (count, reason) {
	if a.port.Node.Type == wire.Switch {
		a, b = b, a
	}
	ofA, ofB := d.count(a, linkDowned), d.count(b, linkDowned)
	isAdapter := a.port.Node.Type != wire.Switch
	switch {
	case isAdapter && ofA.isKnown() && ofA.n == 0 && ofA.slack == 0 && ofB.n > 0:
		return count{}, rebooted
	case isAdapter && ofA.n > 0 && ofA.span == wholePeriod:
		return ofA, ""
	case ofA.n > 0 && (ofB.n == 0 || ofA.span > ofB.span || ofA.span == ofB.span && ofA.n > ofB.n):
		return ofA, ""
	}
	return ofB, ""
}

func timeDown(period vtime.Duration) vtime.Duration { return min(flapDown, period/4) }
