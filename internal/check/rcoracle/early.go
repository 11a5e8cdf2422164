package rcoracle

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/sim/vtime"
)

// disorder is the account of the packets that a sprayed connection holds for their turn.
type disorder struct {
	adapter             *Adapter // nil unless the connection is sprayed
	requests, responses gap
	refusesUntil        vtime.Time // the end of the pause that its RNR NAK has asked for
	// isUnsettled holds from an early packet or an RNR NAK on, until a packet in its turn leaves nothing held and no pause running.
	isUnsettled bool
}

func newDisorder() disorder {
	return disorder{requests: gap{lookAt: vtime.Never}, responses: gap{lookAt: vtime.Never}}
}

func (d *disorder) isAllowed() bool { return d.adapter != nil }

func (d *disorder) held() int { return d.requests.Len() + d.responses.Len() }

func (d *disorder) clear() {
	adapter := d.adapter
	*d = newDisorder()
	d.adapter = adapter
}

func (d *disorder) settleIfIdle(now vtime.Time) {
	if d.held() == 0 && d.refusesUntil <= now {
		d.clear()
	}
}

// AllowReordering notes that the connection is sprayed, until the next reset.
func (e *End) AllowReordering(a *Adapter) { e.disorder.adapter = a }

// gap is the early packets of one half, and the wait for what is missing before them.
type gap struct {
	packets []earlyPacket // by turn

	lookAt     vtime.Time // when to decide on loss or lateness; vtime.Never if nothing is held, or the loss has been reported
	movedAt    vtime.Time // when a missing packet last came
	repairedAt vtime.Time // when one came that had been asked for again
}

type earlyPacket struct {
	wire.Packet
	turn     wire.PSN   // it can be taken once all before this has come
	passedAt vtime.Time // when it or a later one first came, from when on all before it has been missed
}

// Len returns how many packets are held.
func (g *gap) Len() int { return len(g.packets) }

func (g *gap) pop() wire.Packet {
	first := g.packets[0].Packet
	g.packets = g.packets[1:]
	return first
}

// hold keeps a packet, unless a copy is held. One that falls in among the others shows the adapter how late packets can be.
func (e *End) hold(g *gap, p *wire.Packet, turn wire.PSN) {
	e.disorder.isUnsettled = true
	at := g.Len()
	for at > 0 && g.packets[at-1].turn.Since(turn) > 0 {
		at--
	}
	for i := at - 1; i >= 0 && g.packets[i].turn == turn; i-- {
		if twin := &g.packets[i]; twin.Opcode == p.Opcode && twin.Syndrome == p.Syndrome {
			return
		}
	}
	early := earlyPacket{*p, turn, e.step.now}
	if at < g.Len() {
		early.passedAt = g.packets[at].passedAt
		e.noteLateness(g, at)
	}
	g.packets = slices.Insert(g.packets, at, early)
	if carriesData(p.Opcode) {
		e.step.stats.OutOfOrder++
	}
}

func (e *End) holdRequest(p *wire.Packet) {
	d := &e.disorder
	if e.step.now < d.refusesUntil {
		e.meetAsResponder("an early request during the pause of an RNR NAK", "is discarded, since it will be sent again")
		return
	}
	e.meetAsResponder("an early request", "is held for its turn, once; it starts the wait for the gap, unless that runs or a NAK has gone")
	e.hold(&d.requests, p, p.PSN)
	if d.requests.lookAt == vtime.Never && e.nak == 0 {
		e.startWait(&d.requests)
	}
}

// takeWithHeld takes the expected request and then those held that follow on.
func (e *End) takeWithHeld(p *wire.Packet) {
	d := &e.disorder
	e.meetAsResponder("the request that was missing", "takes effect with all held that follow on; one ACK covers them, if any asked for one or a NAK had gone")
	d.refusesUntil = 0
	e.noteMovement(&d.requests)

	owesAck := e.nak != 0
	for next, more := *p, true; more; next, more = e.nextHeldRequest() {
		if verdict := e.carryOut(&next); verdict != wire.Ack {
			e.answer(verdict)
			return
		}
		owesAck = !isFetch(next.Opcode) && (owesAck || next.AckReq)
	}
	e.startWait(&d.requests)
	d.settleIfIdle(e.step.now)
	if owesAck {
		e.answer(wire.Ack)
	}
}

// nextHeldRequest returns the expected request if it is held, and forgets those before it.
func (e *End) nextHeldRequest() (p wire.Packet, isHeld bool) {
	g := &e.disorder.requests
	for g.Len() > 0 && g.packets[0].turn.Since(e.expected) <= 0 {
		if p = g.pop(); p.PSN == e.expected {
			return p, true
		}
	}
	return p, false
}

// refuseEarly goes with an RNR NAK, after which the peer sends all again.
func (e *End) refuseEarly() {
	if d := &e.disorder; d.isAllowed() {
		d.requests.packets, d.requests.lookAt = nil, vtime.Never
		d.refusesUntil, d.isUnsettled = e.step.now.Add(e.receiving.RNRTimer.Duration()), true
	}
}

func (e *End) holdResponse(p *wire.Packet) {
	g, turn := &e.disorder.responses, p.PSN
	if isAck(p) {
		turn = turn.Add(1)
	}
	e.meetAsRequester("an early answer on a sprayed connection", "is held for its turn, once; it starts the wait for the gap, unless that runs or has run out")
	e.hold(g, p, turn)
	if g.lookAt == vtime.Never && !e.hasAskedAgain {
		e.startWait(g)
	}
}

// takeHeldResponses follows progress.
func (e *End) takeHeldResponses() {
	d := &e.disorder
	if !d.isUnsettled {
		return
	}
	e.noteMovement(&d.responses)
	for d.responses.Len() > 0 {
		isEarly := e.applyAnswer(&d.responses.packets[0].Packet)
		if isEarly || e.state == rc.Error {
			break
		}
		d.responses.pop()
	}
	e.startWait(&d.responses)
	d.settleIfIdle(e.step.now)
}
