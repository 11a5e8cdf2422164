package rdmoracle

import (
	"slices"

	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// input is what the oracle knows of the input at hand.
type input struct {
	now     vtime.Time
	isEarly bool // it is a timer for which nothing is due
	// The host before it.
	completions  int
	spareBuffers int
	hasBuffer    bool

	// What it must bring about.
	owed        []owedCompletion
	buffersBack int // reposted, less those taken
	touched     []*relation

	mistold string // what is wrong with the events that the congestion control has had
}

// owedCompletion is a completion that an input must bring, and the reason.
type owedCompletion struct {
	verbs.Completion
	why string
}

func (e *End) begin() {
	e.listenToControl()
	now := e.Panel.Now()
	e.input = input{
		now: now, completions: e.Host.Completions.Len(), spareBuffers: e.Host.SpareBuffers(), hasBuffer: e.Host.HasBuffer(now),
		owed: e.input.owed[:0], touched: e.input.touched[:0],
	}
}

// touch has a peer audited after this input.
func (r *relation) touch() {
	if !r.touched {
		r.touched, r.changed = true, true
		r.end.input.touched = append(r.end.input.touched, r)
	}
}

// concerned returns the peer that the input has been about, or nil.
func (e *End) concerned() *relation {
	if len(e.input.touched) == 0 {
		return nil
	}
	return e.input.touched[0]
}

func (e *End) owe(c verbs.Completion, why string) {
	e.input.owed = append(e.input.owed, owedCompletion{c, why})
}

// audit compares the endpoint with the account. Causes come before their effects, so that the first breach names the mechanism.
func (e *End) audit() {
	for _, r := range e.input.touched {
		r.touched = false
		r.auditFlight()
		r.auditBackoff()
	}
	e.auditCompletions()
	e.auditPacketDue()
	e.auditDeadline()
	e.auditCounts()
	e.auditReady()
	e.ownPolicy.audit(e)
	e.auditTold()
}

func (r *relation) auditFlight() {
	e := r.end
	has, takenForLost := e.Machine.InFlight(r.address)
	want := len(r.flight)
	switch k := r.lastRefused; {
	case has == want:
		r.auditLosses(takenForLost)
	case k != nil && k.refusedAt == e.input.now:
		e.breachf(r, GivesUpForCause, "the device %s %v to the provider at its RNR NAK number %d, but rdm_rnr_retry=%d allows it %s",
			either(has < want, "hands back", "does not hand back"), k.shown(), k.refusals, e.Config.RNRRetry, r.rnrAllowance())
	case has == 0 && r.silentSince != never && r.silentSince < e.input.now:
		e.breachf(r, GivesUpForCause, "the device gives the peer up after %v of silence and %d expiries of its timer, but only a silence of rdm_give_up=%v allows that",
			e.input.now.Sub(r.silentSince), r.expiries, e.Config.GiveUp)
	case has < want:
		e.breachf(r, GivesUpForCause, "the device lets go of packets that no answer has ended: it keeps %d in flight, of %d", has, want)
	case r.gaveUpAt == e.input.now:
		e.breachf(r, NothingLeft, "the device keeps %d packets in flight, but must give the peer up: %s", has, r.gaveUpFor)
	default:
		e.breachf(r, NothingLeft, "the device keeps %d packets in flight, but the answers leave %d", has, want)
	}
}

func (r *relation) auditLosses(takenForLost int) {
	switch e := r.end; {
	case takenForLost < r.inState[lost]:
		e.breachf(r, PacketInTime, "the device does not take PSN %d for lost, and so does not resend it, but must: %s", r.lastLost.psn, r.lastLost.why)
	case takenForLost > r.inState[lost] && e.input.isEarly:
		e.breachf(r, TimerInTime, "the device takes a packet for lost at a timer, but the resend timer has not expired%s", r.timerInWords())
	case takenForLost > r.inState[lost]:
		e.breachf(r, PacketHasCause, "the device takes %d packets for lost, but the answers and the timer show only %d to be, given %v",
			takenForLost, r.inState[lost], r.rule)
	}
}

func (e *End) auditCompletions() {
	owed := e.input.owed
	for i := e.input.completions; i < e.Host.Completions.Len() && !e.breached; i++ {
		got := e.Host.Completions.At(i)
		at := slices.IndexFunc(owed, func(o owedCompletion) bool { return sameWork(&o.Completion, got) })
		if at < 0 {
			e.refuseCompletion(got, owed)
			return
		}
		if at > 0 {
			e.breachf(e.relations[got.Peer], RightCompletion, "%v completes, but %v is owed %q first: %s", workOf(got), workOf(&owed[0].Completion), owed[0].Status, owed[0].why)
		}
		e.compareCompletion(got, &owed[0])
		owed = owed[1:]
	}
	if len(owed) > 0 {
		c := &owed[0]
		e.breachf(e.relations[c.Peer], RightCompletion, "%v does not complete, but owes %q: %s", workOf(&c.Completion), c.Status, c.why)
	}
}

func sameWork(a, b *verbs.Completion) bool {
	return a.Op == b.Op && a.Peer == b.Peer && a.ID == b.ID && a.RecvID == b.RecvID && a.Posted == b.Posted && a.Len == b.Len
}

func (e *End) compareCompletion(got *verbs.Completion, want *owedCompletion) {
	r := e.relations[got.Peer]
	if got.Status != want.Status {
		e.breachf(r, RightCompletion, "%v completes with %q, but owes %q: %s", workOf(got), got.Status, want.Status, want.why)
		return
	}
	var d difference
	compare(&d, "tag", got.Tag, want.Tag)
	compare(&d, "HasImmediate", got.HasImmediate, want.HasImmediate)
	compare(&d, "immediate", got.Immediate, want.Immediate)
	compare(&d, "overflow", got.Overflow, want.Overflow)
	compare(&d, "time", got.At, e.input.now)
	if d != "" {
		e.breachf(r, RightCompletion, "the completion of %v has %s", workOf(got), d)
	}
	if r != nil {
		r.party.Notef("%v completes: %v", workOf(got), got.Status)
	}
}

// refuseCompletion tells what a completion that is not owed still lacks.
func (e *End) refuseCompletion(got *verbs.Completion, owed []owedCompletion) {
	r, lack := e.relations[got.Peer], "no such work is under way"
	instead := slices.IndexFunc(owed, func(o owedCompletion) bool {
		return o.Op == got.Op && (o.ID == got.ID || o.RecvID == got.RecvID && o.RecvID != 0)
	})
	switch {
	case instead >= 0:
		lack = "the completion that is owed is of " + workOf(&owed[instead].Completion).String()
	case r == nil:
	case got.Op.IsIncoming():
		lack = r.lackOfInbound(got.ID)
	default:
		for _, op := range r.unfinished() {
			if op.id == got.ID && op.postedAt == got.Posted {
				lack = "it still waits for " + r.awaitedBy(op)
			}
		}
	}
	e.breachf(r, RightCompletion, "%v completes with %q, but %s", workOf(got), got.Status, lack)
}

func (e *End) auditPacketDue() {
	due := e.Machine.PacketDue()
	if due <= e.input.now {
		return
	}
	for i := range e.turns.Len() {
		if r := *e.turns.At(i); r.canSend() {
			r.missPacket()
			return
		}
	}
	if e.waits.Next() < due {
		at, w := e.waits.Pop()
		e.breachf(w.relation, PacketInTime, "%v may leave at %v, but the endpoint's next packet is due %s", w, at, when(due))
	}
}

func (e *End) auditDeadline() {
	deadline := e.Machine.Deadline()
	first, firstAt := e.agenda.first()
	pass := e.nextPass()
	isLate := deadline > max(firstAt, e.input.now) && firstAt <= pass
	switch {
	case isLate && e.input.isEarly:
		e.breachf(first, TimerInTime, "the endpoint's timer has expired %v too soon: %s", firstAt.Sub(e.input.now), first.explainDeadline())
	case isLate:
		e.breachf(first, TimerInTime, "%s, but the endpoint's next timer is due %s", first.explainDeadline(), e.after(deadline))
	case deadline > max(pass, e.input.now):
		e.breachf(e.concerned(), TimerInTime, "the provider has work for a progress pass at %v, but the endpoint's next timer is due %s", pass, when(deadline))
	case deadline != never && min(firstAt, pass) == never:
		e.breachf(e.concerned(), NothingLeft, "a timer is left for %v, but no packet, back-off or operation needs one", deadline)
	}
}

func (e *End) auditCounts() {
	var d difference
	state := e.Machine.State()
	compare(&d, "packets queued after RNR", state.Queued, e.queued)
	compare(&d, "slots of rdm_tx_size in use", state.Slots, e.slots)
	compare(&d, "posted receives", state.Receives, len(e.receives))
	compare(&d, "unexpected messages", state.Unexpected, len(e.unexpected))
	if d != "" {
		e.breachf(e.concerned(), NothingLeft, "the endpoint counts %s", d)
	}
	back := e.Host.SpareBuffers() - e.input.spareBuffers
	if e.Config.Buffers > 0 && !e.Config.ByHand && back != e.input.buffersBack {
		e.breachf(e.concerned(), NothingLeft, "the provider's free receive buffers change by %+d, but must by %+d: waiting messages keep %d, and %d wait for a refill",
			back, e.input.buffersBack, e.kept, e.spent)
	}
}

// auditCensus walks all that the endpoint holds for a peer, so it is not for each packet.
func (r *relation) auditCensus() {
	var d difference
	state := r.end.Machine.Peer(r.address)
	compare(&d, "unfinished operations", state.Unfinished, len(r.operations)+len(r.responses))
	compare(&d, "packets queued after RNR", state.Queued, len(r.refused))
	compare(&d, "packets posted", len(state.Packets), r.postedPackets())
	compare(&d, "partly received operations", state.Arriving, len(r.arriving))
	compare(&d, "messages out of order", state.Held+state.Overflow, len(r.early))
	compare(&d, "handshake received", state.Handshake, r.handshake.received)
	if d != "" {
		r.end.breachf(r, NothingLeft, "for a peer that is %s, the endpoint holds %s", r.phase(), d)
	}
}

func (r *relation) postedPackets() int {
	count := len(r.flight) + len(r.reposts) + len(r.controls) + len(r.refused)
	for i := range r.end.events.Len() {
		if ev := r.end.events.At(i); ev.relation == r && ev.packet != nil {
			count++
		}
	}
	return count
}
