package rcoracle

import (
	"cmp"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// The figures of the table "Loss or lateness" in docs/model/rc.md.
const (
	latenessFactor = 8
	cautionFactor  = 4
	enoughPackets  = 64
	adapterMemory  = vtime.Second
)

// Adapter is the account of what the sprayed connections of one adapter have learnt of their paths.
type Adapter struct {
	unit func() vtime.Duration

	worstLateness           vtime.Duration
	lateUntil, hasLossUntil vtime.Time // when it forgets each
}

// NewAdapter returns one that has learnt nothing. unit returns W, the least wait for a missing packet.
func NewAdapter(unit func() vtime.Duration) *Adapter { return &Adapter{unit: unit} }

func (a *Adapter) lateness(now vtime.Time) vtime.Duration {
	if now < a.lateUntil {
		return a.worstLateness
	}
	return 0
}

// leastWait returns the wait that always applies.
func (a *Adapter) leastWait(now vtime.Time) vtime.Duration {
	return max(a.unit(), latenessFactor*a.lateness(now))
}

// noteLateness follows a packet that belongs before one that is held. One that may be a resend says nothing about the paths.
func (e *End) noteLateness(g *gap, before int) {
	a, now, passedAt := e.disorder.adapter, e.step.now, g.packets[before].passedAt
	mayBeResend := g.lookAt == vtime.Never || passedAt <= g.repairedAt
	if late := now.Sub(passedAt); !mayBeResend && late >= a.lateness(now) {
		a.worstLateness, a.lateUntil = late, now.Add(adapterMemory)
	}
}

// noteMovement follows the packet that all those held have waited for.
func (e *End) noteMovement(g *gap) {
	if g.Len() > 0 {
		e.noteLateness(g, 0)
	}
	if g.lookAt == vtime.Never {
		g.repairedAt = e.step.now
	}
	g.movedAt = e.step.now
}

// startWait has the end look at a gap after the least wait, if anything is held behind it.
func (e *End) startWait(g *gap) {
	g.lookAt = vtime.Never
	if g.Len() > 0 {
		g.lookAt = e.step.now.Add(e.capped(e.disorder.adapter.leastWait(e.step.now)))
	}
}

// capped limits a wait to half the ACK timeout. An end that is not yet in RTS goes by its settings.
func (e *End) capped(wait vtime.Duration) vtime.Duration {
	if timeout := cmp.Or(e.sending.Timeout, e.config.Timeout); timeout != 0 {
		return min(wait, timeout.Duration()/2)
	}
	return wait
}

// fullWait returns how long the packet of a PSN must be missing to count as lost, given what is held behind it.
func (e *End) fullWait(g *gap, missing wire.PSN) vtime.Duration {
	a, now := e.disorder.adapter, e.step.now
	if now < a.hasLossUntil {
		return e.capped(a.leastWait(now))
	}
	var gaps int
	var trickle vtime.Duration
	next := missing
	for i := range g.packets {
		p := &g.packets[i]
		if p.Opcode == wire.RCAck { // answers skip PSNs even when none is lost
			continue
		}
		if p.turn != next {
			gaps++
		}
		next = p.turn.Add(1)
		if 0 < i && i < enoughPackets && continuesMessage(p.Opcode) {
			trickle += p.passedAt.Sub(g.packets[i-1].passedAt)
		}
	}
	passed := max(g.packets[g.Len()-1].turn.Since(missing), 1)
	shortfall := max(enoughPackets*float64(max(gaps, 1))/float64(passed), 1)
	cautious := vtime.Duration(min(cautionFactor*float64(a.unit())*shortfall, float64(vtime.Hour)))
	return e.capped(max(a.leastWait(now), cautious, latenessFactor*trickle))
}

// isLost looks at a gap whose time has come. If the wait is not over, the next look comes after as long again as it has lasted.
func (e *End) isLost(g *gap, missing wire.PSN) bool {
	a, now := e.disorder.adapter, e.step.now
	since := max(g.packets[0].passedAt, g.movedAt)
	wait := e.fullWait(g, missing)
	if since.Add(wait) > now {
		e.party.Notef("has missed PSN %d since %v, and must wait %v in all", missing, since, wait)
		g.lookAt = min(since.Add(wait), now.Add(max(now.Sub(since), a.unit())))
		return false
	}
	e.party.Notef("has missed PSN %d since %v, which is the whole wait of %v", missing, since, wait)
	a.hasLossUntil, g.lookAt = now.Add(adapterMemory), vtime.Never
	return true
}

func (e *End) lookAtGaps() {
	const tooShort, waitsOn = "a gap that has not lasted for the whole wait", "is not yet taken for a loss"
	d := &e.disorder
	switch {
	case d.requests.lookAt > e.step.now:
	case e.isLost(&d.requests, e.expected):
		e.meetAsResponder("a gap that has lasted for the whole wait", "draws one NAK, and what is held stays")
		e.answerLater(wire.SequenceNak)
	default:
		e.meetAsResponder(tooShort, waitsOn)
	}
	switch {
	case d.responses.lookAt > e.step.now:
	case e.isLost(&d.responses, e.psnOf(e.acked)):
		e.missResponse()
	default:
		e.meetAsRequester(tooShort, waitsOn)
	}
}
