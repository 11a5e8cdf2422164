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

func (d *device) useBuiltInPolicy() {
	if d.context.Reorders {
		d.fabric = &sprayedFabric{timerLimits: timerLimits{d.config}}
	}
}

// UseResendPolicy takes the place of the built-in policy. It is for an endpoint that has sent nothing yet.
func (d *device) UseResendPolicy(policy rdm.ResendPolicy, random *sim.Stream) (err error) {
	d.newResender, err = policy.Start(rdm.Device{Config: *d.config, Adaptive: d.context.Reorders}, random)
	return err
}

// startResender comes before the first transmission to a peer, and the first after it has been given up.
func (d *device) startResender(p *peer) {
	p.history.started = true
	if d.newResender != nil {
		p.needExtras().resender = d.newResender()
	}
}

func (d *device) ordered(p *peer) ordered { return ordered{timerLimits{d.config}, &p.history} }

func (d *device) sprayed(p *peer) sprayed { return sprayed{d.fabric, &p.history} }

// tellAnswered describes an answer for the resender, which hears of each missed one once.
func (d *device) tellAnswered(p *peer, kind rdm.AnswerKind, to rdm.Transmission, overtaken []rdm.Transmission) {
	s := p.sender
	answer := rdm.Answer{Time: d.now, Kind: kind, To: to, Expiries: int(s.expiries), Missed: int(s.missed)}
	s.missed = 0
	switch {
	case d.newResender != nil:
		p.extras().resender.Answered(answer, overtaken)
	case d.fabric != nil:
		d.sprayed(p).Answered(answer, overtaken)
	default:
		d.ordered(p).Answered(answer, overtaken)
	}
}

func (d *device) askTimeout(p *peer) vtime.Duration {
	expiries := int(p.sender.expiries)
	switch {
	case d.newResender != nil:
		return p.extras().resender.Timeout(expiries)
	case d.fabric != nil:
		return d.sprayed(p).Timeout(expiries)
	}
	return d.ordered(p).Timeout(expiries)
}

func (d *device) tellExpired(p *peer, unanswered []rdm.Transmission) {
	switch {
	case d.newResender != nil:
		p.extras().resender.Expired(d.now, unanswered)
	case d.fabric != nil:
		d.sprayed(p).Expired(d.now, unanswered)
	default:
		d.ordered(p).Expired(d.now, unanswered)
	}
}
