package rdmep

import (
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// resendPolicy says whose Resender judges a peer's packets: that of the scenario's own policy, or else sprayed or ordered.
// The built-in two are called by name, on a history that the peer holds, so that they need no record of their own.
type resendPolicy struct {
	newResender func() rdm.Resender // nil for the built-in policy
	fabric      *sprayedFabric      // nil unless switches forward adaptively
}

func (e *Endpoint) useBuiltInPolicy() {
	if e.context.Reorders {
		e.fabric = &sprayedFabric{timerLimits: timerLimits{e.config}}
	}
}

// UseResendPolicy takes the place of the built-in policy. It is for an endpoint that has sent nothing yet.
func (e *Endpoint) UseResendPolicy(policy rdm.ResendPolicy, random *sim.Stream) (err error) {
	e.newResender, err = policy.Start(rdm.Device{Config: *e.config, Adaptive: e.context.Reorders}, random)
	return err
}

// startResender comes before the first transmission to a peer, and the first after it has been given up.
func (e *Endpoint) startResender(p *peer) {
	p.history.started = true
	if e.newResender != nil {
		p.needExtras().resender = e.newResender()
	}
}

func (e *Endpoint) ordered(p *peer) ordered { return ordered{timerLimits{e.config}, &p.history} }

func (e *Endpoint) sprayed(p *peer) sprayed { return sprayed{e.fabric, &p.history} }

// tellAnswered describes an answer for the resender, which hears of each missed one once.
func (e *Endpoint) tellAnswered(p *peer, kind rdm.AnswerKind, to rdm.Transmission, overtaken []rdm.Transmission) {
	s := p.sender
	answer := rdm.Answer{Time: e.now, Kind: kind, To: to, Expiries: int(s.expiries), Missed: int(s.missed)}
	s.missed = 0
	switch {
	case e.newResender != nil:
		p.extras().resender.Answered(answer, overtaken)
	case e.fabric != nil:
		e.sprayed(p).Answered(answer, overtaken)
	default:
		e.ordered(p).Answered(answer, overtaken)
	}
}

func (e *Endpoint) askTimeout(p *peer) vtime.Duration {
	expiries := int(p.sender.expiries)
	switch {
	case e.newResender != nil:
		return p.extras().resender.Timeout(expiries)
	case e.fabric != nil:
		return e.sprayed(p).Timeout(expiries)
	}
	return e.ordered(p).Timeout(expiries)
}

func (e *Endpoint) tellExpired(p *peer, unanswered []rdm.Transmission) {
	switch {
	case e.newResender != nil:
		p.extras().resender.Expired(e.now, unanswered)
	case e.fabric != nil:
		e.sprayed(p).Expired(e.now, unanswered)
	default:
		e.ordered(p).Expired(e.now, unanswered)
	}
}
