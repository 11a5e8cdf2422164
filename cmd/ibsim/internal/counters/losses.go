package counters

import (
	"fmt"
	"math"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/phrase"
)

// deriveLosses explains the errors that a port has received, by faults on the port that sends to it.
func (d *deriver) deriveLosses(p *topo.Port) {
	at := site{port: p}
	symbols, bad := d.count(at, symbolErrors), d.count(at, rcvErrors)
	if symbols.n == 0 && bad.n == 0 {
		return
	}
	t := d.trafficInto(p, bad.span)
	if t.packets > 0 {
		bad.n -= d.deriveDrops(p, symbols, bad, t)
	}
	if t.packets > 0 && float64(bad.n) >= t.packets {
		d.leave(at, tooManyBad, rcvErrors, symbolErrors)
		return
	}
	noBitErrors := symbols.isKnown() && symbols.n == 0
	if t.packets > 0 && bad.n > 0 && (noBitErrors || t.bits == 0) {
		d.deriveCorruption(p, symbols, bad, t)
		return
	}
	d.deriveBitErrors(p, symbols, bad, t)
}

// deriveDrops finds the packets that an error profile dropped, and returns their number.
// Each of those counts in three counters at once, which no error on a real link does.
func (d *deriver) deriveDrops(p *topo.Port, symbols, bad count, t traffic) uint64 {
	at, sender := site{port: p}, site{port: p.Peer}
	remote, discards := d.count(at, remoteErrors), d.count(sender, xmitDiscards)
	unexplained := bad.n - min(bad.n, symbols.n)
	lost := bad
	lost.n = min(unexplained, remote.n)
	if discards.isKnown() {
		lost.n = min(lost.n, discards.n)
	}
	// Other faults may add to any one of the three, but two must agree.
	agreeing := 0
	for _, n := range []uint64{unexplained, remote.n, discards.n} {
		if nearly(lost.n, n) {
			agreeing++
		}
	}
	if agreeing < 2 {
		return 0
	}
	sent := t.packets + float64(lost.n)
	rate := t.estimate(lost, func(n float64) float64 { return min(1, n/sent) })
	d.add(p.Peer, Fault{Kind: Drop, Rate: rate, Evidence: fmt.Sprintf("%d packets lost on the way to %v, which got %v", lost.n, p, t)})
	d.use(at, rcvErrors, lost.n)
	d.use(at, remoteErrors, lost.n)
	d.use(sender, xmitDiscards, lost.n)
	return lost.n
}

// nearly reports whether two counters have counted the same events. The tools read them at different moments.
func nearly(a, b uint64) bool {
	return a > 0 && math.Abs(float64(a)-float64(b)) <= 0.05*float64(max(a, b))
}

// deriveCorruption explains bad packets as a share of all, where nothing tells a rate of bits.
func (d *deriver) deriveCorruption(p *topo.Port, symbols, bad count, t traffic) {
	at := site{port: p}
	// A packet that was bad already does not count again.
	marked := d.count(at, remoteErrors).n - d.used[tally{at, remoteErrors}]
	sound := max(t.packets-float64(marked), float64(bad.n))
	rate := t.estimate(bad, func(n float64) float64 { return min(1, n/sound) })
	d.add(p.Peer, Fault{Kind: Corrupt, Rate: rate, Evidence: badPackets(p, symbols, bad, t)})
	d.use(at, rcvErrors, bad.n)
	d.use(at, symbolErrors, symbols.n)
}

func badPackets(p *topo.Port, symbols, bad count, t traffic) string {
	text := fmt.Sprintf("%d bad of %v at %v", bad.n, t, p)
	if symbols.isKnown() && symbols.n != bad.n {
		text += ", with " + phrase.Count(int(symbols.n), "symbol error")
	}
	if bad.span == lifetime {
		text += ", since the counters were last cleared"
	}
	return text
}

// deriveBitErrors has two measures. Bad packets over the traffic tell what a job suffers. Symbol errors over the line
// rate are more numerous, as an idle link counts them too, and so are more exact. But they count only if the packets agree.
func (d *deriver) deriveBitErrors(p *topo.Port, symbols, bad count, t traffic) {
	at := site{port: p}
	var rate *Estimate
	var evidence string
	if bad.n > 0 && t.bits > 0 {
		rate = t.estimate(bad, t.bitErrorRate)
		evidence = badPackets(p, symbols, bad, t)
	}
	onLine, why := d.rateOnLine(p, symbols, bad, t)
	if onLine != nil && (rate == nil || rate.admits(onLine.Value) && (!symbols.full || rate.AtLeast != "")) {
		rate, evidence = onLine, fmt.Sprintf("%s in %v at %v", phrase.Count(int(symbols.n), "symbol error"), d.period, p)
	}
	if rate == nil {
		d.leave(at, why, symbolErrors)
		return
	}
	d.add(p.Peer, Fault{Kind: BitErrors, Rate: rate, Evidence: evidence})
	d.use(at, rcvErrors, bad.n)
	d.use(at, symbolErrors, symbols.n)
}

// rateOnLine returns the rate of symbol errors among all the bits of the period, or why that is no measure.
func (d *deriver) rateOnLine(p *topo.Port, symbols, bad count, t traffic) (*Estimate, reason) {
	line := d.lineBits(p)
	switch {
	case symbols.n <= bad.n: // then only packets were hit, as on a served fabric
		return nil, noTraffic
	case d.hasTrained(p) && bad.n == 0:
		return nil, whileTraining
	case d.hasTrained(p):
		return nil, noTraffic
	case symbols.span == lifetime:
		return nil, noStart
	case line == 0:
		return nil, noPeriod
	}
	rate := estimate(symbols, func(n float64) float64 { return min(1, n/line) })
	if symbols.span == sinceClear {
		rate.bound("the errors were cleared between the snapshots")
	}
	if _, mostHit := bad.interval(); bad.isKnown() && !bad.full && t.atMost == "" && rate.Low*t.bits > mostHit {
		return nil, hitNoPacket
	}
	return rate, ""
}

// hasTrained reports whether either end of a link has counted a new training.
func (d *deriver) hasTrained(p *topo.Port) bool {
	for _, end := range []site{{port: p}, {port: p.Peer}} {
		if d.count(end, linkDowned).n > 0 || d.count(end, linkRecoveries).n > 0 {
			return true
		}
	}
	return false
}
