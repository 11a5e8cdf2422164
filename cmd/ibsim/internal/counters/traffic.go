package counters

import (
	"fmt"
	"math"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/phrase"
)

// traffic is what a port received while it counted some errors.
type traffic struct {
	bits    float64 // 0 if that is unknown
	packets float64 // likewise
	// atMost, unless it is empty, says why the true traffic may be less.
	atMost string
}

const bitsPerWord = 32

func (t traffic) String() string {
	switch {
	case t.packets == 0:
		return phrase.Size(t.bits / 8)
	case t.bits == 0:
		return fmt.Sprintf("%.0f packets", t.packets)
	}
	return fmt.Sprintf("%.0f packets (%s)", t.packets, phrase.Size(t.bits/8))
}

// estimate gives a rate that has this traffic as its divisor.
func (t traffic) estimate(events count, rate func(events float64) float64) *Estimate {
	e := estimate(events, rate)
	if t.atMost != "" {
		e.bound(t.atMost)
	}
	return e
}

// bitErrorRate returns the rate at which so many packets are hit. A packet counts once, however many of its bits are hit.
func (t traffic) bitErrorRate(hit float64) float64 {
	if t.packets == 0 {
		return min(1, hit/t.bits)
	}
	return -math.Expm1(math.Log1p(-min(1, hit/t.packets)) * t.packets / t.bits)
}

// trafficInto returns the best figure for a port's traffic in the span of its errors: the port's own, or its peer's,
// or what the link could have carried.
func (d *deriver) trafficInto(p *topo.Port, errors span) traffic {
	here, there := site{port: p}, site{port: p.Peer}
	if errors == lifetime {
		return trafficOf(d.total(here, rcvData), d.total(here, rcvPkts))
	}
	var best traffic
	consider := func(t traffic, atMost string) {
		t.atMost = atMost
		if t.isBetter(best) {
			best = t
		}
	}
	line := d.lineBits(p)
	for _, end := range []struct {
		at            site
		data, packets counter
	}{{here, rcvData, rcvPkts}, {there, xmitData, xmitPkts}} {
		words := d.count(end.at, end.data)
		t := trafficOf(words, d.count(end.at, end.packets))
		switch {
		case d.before == nil && line > 0 && t.bits > line:
			consider(t, "the traffic counters are older than --period")
		case words.span == errors && (end.at == here || errors == wholePeriod):
			consider(t, "")
		case words.span == wholePeriod:
			consider(t, "the errors were cleared between the snapshots")
		case words.span == lifetime:
			consider(t, "the first snapshot lacks the port's traffic, so all since its last reset counts; add ibqueryerrors --counters to each")
		}
	}
	consider(traffic{bits: line}, "the link is taken to have been busy all the time; ibqueryerrors --data or perfquery -x gives its traffic")
	return best
}

// isBetter prefers an exact figure to a bound, bits to packets alone, and a tighter bound to a looser one.
func (t traffic) isBetter(than traffic) bool {
	switch {
	case t.bits == 0 && (t.packets == 0 || t.atMost != ""):
		return false
	case than == traffic{}:
		return true
	case t.atMost == "":
		return than.atMost != "" || than.bits == 0 && t.bits > 0
	}
	return than.atMost != "" && t.bits < than.bits
}

// trafficOf takes a counter that is full for unknown. In 32 bits, data fills long before packets do.
func trafficOf(words, packets count) (t traffic) {
	if !words.full {
		t.bits = float64(words.n) * bitsPerWord
	}
	if !packets.full && packets.span == words.span {
		t.packets = float64(packets.n)
	}
	return t
}

// lineBits returns the bits that a link signals in the period, busy or idle; 0 if the period is unknown.
func (d *deriver) lineBits(p *topo.Port) float64 {
	rate := p.Rate
	if link := d.linkOf(p); link != nil && link.rate.Valid() {
		rate = link.rate
	}
	return rate.Gbps() * 1e9 * d.period.Seconds()
}
