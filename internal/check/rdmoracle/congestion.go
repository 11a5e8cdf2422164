package rdmoracle

import (
	"fmt"

	"github.com/ibsim/ibsim/nodes/congestion"
)

// A congestion control may set any limit. The device must tell it all that happens to its flow, and nothing else.

// listenToControl has the events of the endpoint's flows noted. A MAD may bring a new control at any time.
func (e *End) listenToControl() {
	if c := e.Host.Congestion; c != nil && c.Listen == nil {
		c.Listen = e.hearControlTold
	}
}

func (e *End) hearControlTold(event congestion.Event) {
	if !e.breached {
		e.told.Push(event)
	}
}

// expectTold checks the next event that the control has had, if the peer has a flow.
// A difference is told last, as it may follow from one that says more.
func (r *relation) expectTold(want congestion.Event) {
	if !r.hasFlow {
		return
	}
	want.Time = r.end.input.now
	if got, _ := r.end.told.TryPop(); got != want && r.end.input.mistold == "" {
		r.end.input.mistold = fmt.Sprintf("the congestion control must hear of %s, but hears of %s", controlEvent(want), controlEvent(got))
	}
}

func (e *End) auditTold() {
	if e.input.mistold != "" {
		e.breachf(e.concerned(), PolicyIsTold, "%s", e.input.mistold)
	} else if e.told.Len() > 0 {
		e.breachf(e.concerned(), PolicyIsTold, "the congestion control hears of %s, which has not happened", controlEvent(e.told.Pop()))
	}
}

func controlEvent(event congestion.Event) string {
	switch event.What {
	case congestion.Sent:
		return fmt.Sprintf("a packet of %d bytes", event.Bytes)
	case congestion.Acked:
		return fmt.Sprintf("an ACK of %d packets after a round trip of %v", event.Packets, event.RoundTrip)
	case congestion.Marked:
		return "a mark"
	case congestion.Lost:
		return "a loss that a later answer shows"
	case congestion.TimedOut:
		return "a loss that the timer shows"
	}
	return "nothing"
}
