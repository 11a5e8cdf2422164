package script

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/sim/vtime"
)

// scriptTIDs keeps the transaction IDs of scenarios apart from the SM's.
const scriptTIDs = 1 << 32

// SendMAD sends a copy of m, once: SMPs on QP0 and all others on QP1. A directed-route
// SMP follows its path and ignores to. A request without a TID gets a fresh one.
func (h *Host) SendMAD(to wire.LID, m *mad.MAD) mad.TID {
	if m.Class() != mad.DirectedRoute && !to.IsUnicast() {
		world.Stopf("cannot send a MAD to LID %d, which no port can have", to)
	}
	h.run.whole().Programs.CountCall()
	if m.Class() == mad.SubnetAdmin {
		h.run.whole().Use("SA")
	}
	if m.Method() == mad.Set {
		h.run.whole().Sends.Provoke()
	}
	copied := *m
	if copied.TID() == 0 && !copied.Method().IsResponse() {
		h.run.lastTID++
		copied.SetTID(scriptTIDs + h.run.lastTID)
	}
	tid := copied.TID()
	h.device.SendMAD(to, &copied)
	return tid
}

// Request is SendMAD, and waits for the response. It returns nil if none comes in time.
func (h *Host) Request(to wire.LID, m *mad.MAD, timeout vtime.Duration) (response *mad.MAD) {
	programs := h.run.whole().Programs
	self := programs.Self()
	tid := h.SendMAD(to, m)
	h.listen()
	h.requests[tid] = func(answer *mad.MAD) {
		response = answer
		self.Wake()
	}
	programs.BlockWithin(timeout, fmt.Sprintf("the response to a MAD from %v to LID %d (method %#x, attribute %#x)", h, to, m.Method(), m.Attribute()))
	delete(h.requests, tid)
	return response
}

// OnMAD shows fn each MAD that reaches the host, but for the responses that its SM,
// a query or a Request awaits. The host's CM, SA or agent takes those that fn does not handle.
// fn must not wait, nor keep or change a MAD that it leaves to the agent.
func (h *Host) OnMAD(fn func(from wire.LID, m *mad.MAD) (handled bool)) {
	h.listen()
	h.onMAD = fn
}

func (h *Host) listen() {
	if h.requests != nil {
		return
	}
	h.requests = map[mad.TID]func(*mad.MAD){}
	h.device.OnMAD(h.takeMAD)
}

func (h *Host) takeMAD(from wire.LID, m *mad.MAD) (handled bool) {
	if answered := h.requests[m.TID()]; answered != nil && m.Method().IsResponse() {
		answered(m)
		return true
	}
	h.run.whole().Programs.CountTurn()
	return h.onMAD != nil && h.onMAD(from, m)
}
