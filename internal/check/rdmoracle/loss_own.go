package rdmoracle

import (
	"slices"

	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// A scenario's own resend policy may decide anything. The device must tell it the truth, and do as it says.

// Watch returns the policy to give the endpoint in place of a scenario's own, so that the oracle hears its decisions.
func (e *End) Watch(policy rdm.ResendPolicy) rdm.ResendPolicy {
	if e == nil {
		return policy
	}
	e.ownPolicy = &policyLog{policy: policy}
	return e.ownPolicy
}

// policyLog has the calls of a policy during the input at hand.
type policyLog struct {
	policy rdm.ResendPolicy
	calls  queues.Ring[policyCall]
}

// question is a call's method and its arguments, but for the transmissions.
type question struct {
	Method   string
	Answer   rdm.Answer
	Expiries int
}

type policyCall struct {
	question
	judged  []rdm.Transmission // with the policy's verdicts
	timeout vtime.Duration
}

// Start implements rdm.ResendPolicy.
func (l *policyLog) Start(device rdm.Device, random *sim.Stream) (func() rdm.Resender, error) {
	newResender, err := l.policy.Start(device, random)
	if err != nil {
		return nil, err
	}
	return func() rdm.Resender { return loggedResender{newResender(), l} }, nil
}

func (l *policyLog) audit(e *End) {
	if l != nil && l.calls.Len() > 0 {
		e.breachf(e.concerned(), PolicyIsTold, "the device calls its resend policy with %+v, for no cause", l.calls.Pop().question)
	}
}

type loggedResender struct {
	rdm.Resender
	log *policyLog
}

// Answered implements rdm.Resender.
func (l loggedResender) Answered(answer rdm.Answer, overtaken []rdm.Transmission) {
	l.Resender.Answered(answer, overtaken)
	l.log.calls.Push(policyCall{question: question{Method: "Answered", Answer: answer}, judged: slices.Clone(overtaken)})
}

// Expired implements rdm.Resender.
func (l loggedResender) Expired(now vtime.Time, unanswered []rdm.Transmission) {
	l.Resender.Expired(now, unanswered)
	l.log.calls.Push(policyCall{question: question{Method: "Expired", Answer: rdm.Answer{Time: now}}, judged: slices.Clone(unanswered)})
}

// Timeout implements rdm.Resender.
func (l loggedResender) Timeout(expiries int) vtime.Duration {
	timeout := l.Resender.Timeout(expiries)
	l.log.calls.Push(policyCall{question: question{Method: "Timeout", Expiries: expiries}, timeout: timeout})
	return timeout
}

// ownRule is the lossRule that a scenario's policy has decided.
type ownRule struct{ relation *relation }

// ask returns the policy's next call, which must have been this one. If not, it takes no packet for lost and sets no timer.
func (o ownRule) ask(want question, about []*packet) policyCall {
	r := o.relation
	call, _ := r.end.ownPolicy.calls.TryPop()
	switch {
	case call.question != want:
		r.end.breachf(r, PolicyIsTold, "the device must call its resend policy with %+v, but calls it with %+v", want, call.question)
	case len(call.judged) != len(about):
		r.end.breachf(r, PolicyIsTold, "the device shows its resend policy %d transmissions in %s, but %d are in question", len(call.judged), want.Method, len(about))
	default:
		return call
	}
	return policyCall{timeout: vtime.Duration(never)}
}

func (o ownRule) verdicts(want question, about []*packet) (found []*packet) {
	for i, t := range o.ask(want, about).judged {
		if t.Lost {
			about[i].why = "the scenario's resend policy has taken it for lost"
			found = append(found, about[i])
		}
	}
	return found
}

func (o ownRule) answered(answer rdm.Answer, overtaken []*packet) []*packet {
	return o.verdicts(question{Method: "Answered", Answer: answer}, overtaken)
}

func (o ownRule) expired(now vtime.Time, unanswered []*packet) []*packet {
	return o.verdicts(question{Method: "Expired", Answer: rdm.Answer{Time: now}}, unanswered)
}

func (o ownRule) timeout(expiries int) vtime.Duration {
	return o.ask(question{Method: "Timeout", Expiries: expiries}, nil).timeout
}

func (ownRule) String() string { return "the scenario's resend policy" }
