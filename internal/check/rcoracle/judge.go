package rcoracle

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// The rules.
const (
	retries     oracle.Rule = "RC gives up when its retries are spent, and no sooner"
	states      oracle.Rule = "RC changes state only for a cause"
	packets     oracle.Rule = "RC sends the packets that its rules call for"
	completions oracle.Rule = "RC completes work as the wire has shown it done"
	events      oracle.Rule = "RC raises the events that its rules call for"
	promptness  oracle.Rule = "RC sends as soon as it may, and no sooner"
	timers      oracle.Rule = "RC's timers run as long as its settings say"
	leftovers   oracle.Rule = "RC keeps no buffer or packet that it is done with"
	reports     oracle.Rule = "RC tells truly what it waits for"
	counters    oracle.Rule = "RC's counters agree with the wire"
)

// judge compares what the queue pair has done with what the input called for. sent is nil if no packet left.
// The checks go from causes to their effects, and only the first breach counts.
func (e *End) judge(sent *wire.Packet) {
	e.noteOutput(sent)
	if e.broken {
		return
	}
	e.judgeState()
	e.judgePacket(sent)
	e.judgeCompletions()
	e.judgeEvents()
	e.judgeHoldings()
	e.judgeNextPacket()
	e.judgeDeadline()
	e.judgeCounters()
}

// breachf adds the rules that the input has met.
func (e *End) breachf(rule oracle.Rule, format string, args ...any) {
	if e.broken {
		return
	}
	e.broken = true
	lines := []string{fmt.Sprintf(format, args...)}
	for _, r := range e.step.reasons {
		if line := fmt.Sprintf("the rule: %s %s", r.event, r.consequence); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	e.party.Breachf(rule, "%s", strings.Join(lines, "\n"))
}

// completed returns the completion of an index among those that the input has brought, or nil.
func (e *End) completed(index int) *verbs.Completion {
	if index += e.step.earlierCompletions; index < e.host.Completions.Len() {
		return e.host.Completions.At(index)
	}
	return nil
}

func (e *End) noteOutput(sent *wire.Packet) {
	const mostFlushes = 2 // more would push the cause out of the last events
	flushes := 0
	for i := 0; e.completed(i) != nil; i++ {
		c := e.completed(i)
		if c.Status == verbs.Flushed {
			flushes++
		}
		if c.Status != verbs.Flushed || flushes <= mostFlushes {
			e.party.Notef("completes %v", outcomeOf(c))
		}
	}
	if sent != nil {
		e.party.Notef("sends %v", headerOf(sent))
	}
}

// firstError returns the first status other than Success that the input has brought, or Success.
func (e *End) firstError() verbs.Status {
	for i := 0; e.completed(i) != nil; i++ {
		if status := e.completed(i).Status; status != verbs.Success {
			return status
		}
	}
	return verbs.Success
}

func isGivingUp(s verbs.Status) bool { return s == verbs.RetryExceeded || s == verbs.RNRRetryExceeded }

func (e *End) judgeState() {
	state, count := e.machine.State(), &e.step.retry
	if state == e.state {
		return
	}
	switch status := e.firstError(); {
	case isGivingUp(status) && count.name != "":
		allowed := fmt.Sprint(count.allowed)
		if count.name == e.rnrRetries.name && count.allowed == rc.RetryForEver {
			allowed = "any number"
		}
		e.breachf(retries, "gave up on PSN %d with %q after %s in a row, but %s=%d allows %s%s",
			e.psnOf(e.acked), status, phrase.Count(count.used, "resend"), count.name, count.allowed, allowed, count.history())
	case isGivingUp(e.step.failure):
		e.breachf(retries, "goes on with PSN %d after %s in a row, but %s=%d allows no more: it must fail with %q",
			e.psnOf(e.acked), phrase.Count(count.used, "resend"), count.name, count.allowed, e.step.failure)
	case state == rc.Error && status != verbs.Success:
		e.breachf(states, "failed with %q, which nothing that has crossed the wire calls for", status)
	default:
		e.breachf(states, "is in %v, but must be in %v", state, e.state)
	}
}

func (e *End) judgePacket(sent *wire.Packet) {
	want := &e.step.packet
	switch {
	case sent == nil && !e.step.hasPacket:
	case sent == nil:
		e.breachf(packets, "sent nothing, but owes %v", headerOf(want))
	case !e.step.hasPacket:
		e.breachf(packets, "sent %v, but no packet is called for now", headerOf(sent))
	case headerOf(sent) != headerOf(want):
		e.breachf(packets, "sent %v, but owes %v", headerOf(sent), headerOf(want))
	default:
		if f := e.step.atomic; f != nil && f.result == nil { // only the program can tell whether a first result is right
			f.result, want.Operands = sent.Operands, sent.Operands
		}
		e.judgeFields(sent, want)
	}
}

func (e *End) judgeFields(sent, want *wire.Packet) {
	differs := func(field string, got, want any) {
		e.breachf(packets, "sent %v with %s %+v, but that must be %+v", headerOf(sent), field, got, want)
	}
	switch operands, wantOperands := operandsOf(sent), operandsOf(want); {
	case sent.DLID != want.DLID || sent.DestQP != want.DestQP:
		differs("the address", wire.Address{LID: sent.DLID, QPN: sent.DestQP}, e.receiving.Peer)
	case sent.SL != want.SL:
		differs("the SL", sent.SL, want.SL)
	case sent.Len != want.Len:
		differs("the length", sent.Len, want.Len)
	case sent.Part != want.Part:
		differs("the part of its message", sent.Part, want.Part)
	case operands != wantOperands:
		differs("the operands", operands, wantOperands)
	case sent.MayReorder() != want.MayReorder():
		differs("the leave to spray it", sent.MayReorder(), want.MayReorder())
	case !e.hasRightPayload(sent):
		e.breachf(packets, "sent %v with other bytes than its memory holds from offset %d on", headerOf(sent), sent.Part.Offset)
	}
}

// operands is wire.Operands in a form that compares.
type operands struct {
	Remote                    wire.Span
	Immediate, Compare, Value uint64
	HasImmediate, Solicited   bool
}

func operandsOf(p *wire.Packet) (o operands) {
	if from := p.Operands; from != nil {
		o = operands{wire.Span{}, from.Immediate, from.Compare, from.Value, from.HasImmediate, from.Solicited}
		if len(from.Remote) > 0 {
			o.Remote = from.Remote[0]
		}
	}
	return o
}

// hasRightPayload does not look into the memory of a real program.
func (e *End) hasRightPayload(p *wire.Packet) bool {
	if e.step.source == nil || p.Len == 0 {
		return len(p.Payload) == 0
	}
	if len(p.Payload) != int(p.Len) {
		return false
	}
	skip, rest := int(p.Part.Offset), p.Payload
	for _, s := range e.step.source.Own() {
		from := min(skip, len(s.Data))
		count := min(len(rest), len(s.Data)-from)
		if !bytes.Equal(rest[:count], s.Data[from:from+count]) {
			return false
		}
		skip, rest = skip-from, rest[count:]
	}
	return true
}

// particulars is the rest of a completion, beyond its outcome.
type particulars struct {
	Peer                    wire.Address
	RecvID, Immediate       uint64
	HasImmediate, Solicited bool
	Len                     int
	Posted, At              vtime.Time
}

func particularsOf(c *verbs.Completion) particulars {
	return particulars{c.Peer, c.RecvID, c.Immediate, c.HasImmediate, c.Solicited, c.Len, c.Posted, c.At}
}

func (e *End) judgeCompletions() {
	for i := range e.step.completions {
		switch got, want := e.completed(i), &e.step.completions[i]; {
		case got == nil:
			e.breachf(completions, "owes the completion of %v", outcomeOf(want))
		case outcomeOf(got) != outcomeOf(want):
			e.breachf(completions, "completed %v, but owes the completion of %v", outcomeOf(got), outcomeOf(want))
		case particularsOf(got) != particularsOf(want):
			e.breachf(completions, "completed %v with %+v, but that must be %+v", outcomeOf(got), particularsOf(got), particularsOf(want))
		}
	}
	if extra := e.completed(len(e.step.completions)); extra != nil {
		e.breachf(completions, "completed %v, which nothing that has crossed the wire calls for", outcomeOf(extra))
	}
}

// judgeEvents leaves a surplus event to Reported, which learns which it is.
func (e *End) judgeEvents() {
	switch owed := e.nextEvent(); {
	case owed != 0 && !e.machine.HasEvent():
		e.breachf(events, "did not raise the event %q", owed)
	case e.machine.JustEstablished() != e.events[rc.Established]:
		e.breachf(events, "must raise %q at the first request in sequence in RTR, and only then", rc.Established)
	}
}

func (e *End) judgeHoldings() {
	if got, want := e.machine.HeldPackets(), e.disorder.held(); got != want {
		e.breachf(leftovers, "holds %s for their turn, but must hold %d", phrase.Count(got, "early packet"), want)
	}
	if got, want := e.host.BuffersInStock(), e.step.buffersInStock; got != want {
		e.breachf(leftovers, "left its endpoint %s, but must leave %d: a message takes one, and gives it back when it ends or is given up",
			phrase.Count(got, "counted receive buffer"), want)
	}
}

// judgeNextPacket goes by when the queue pair would send, so a port that is busy, down or paced makes no difference.
func (e *End) judgeNextPacket() {
	now := e.step.now
	reply := max(e.replyDue(), now)
	if got := max(e.machine.ReplyDue(), now); got != reply {
		e.breachf(promptness, "%s, but %s", offer("reply", got, now), e.describeReplyDue())
	}
	if got, want := max(e.machine.PacketDue(), now), min(reply, max(e.requestDue(), now)); got != want {
		e.breachf(promptness, "%s, but %s", offer("packet", got, now), e.describeRequestDue())
	}
	if e.state != rc.RTS && e.state != rc.SQD {
		return
	}
	switch unacked, inFlight := e.machine.Unacked(), e.machine.InFlight(); {
	case unacked != e.psnOf(e.acked):
		e.breachf(completions, "takes PSN %d for the oldest that is not acknowledged, but the answers make that PSN %d", unacked, e.psnOf(e.acked))
	case inFlight != int(e.next-e.acked):
		e.breachf(packets, "means to send PSN %d next, but that must be PSN %d", unacked.Add(inFlight), e.psnOf(e.next))
	}
}

func (e *End) judgeDeadline() {
	switch got := e.machine.Deadline(); got {
	case e.deadline():
	case vtime.Never:
		e.breachf(timers, "runs no timer, but %s", e.describeDeadline())
	default:
		e.breachf(timers, "set its timer for %v, which is %v from now, but %s", got, got.Sub(e.step.now), e.describeDeadline())
	}
}

func (e *End) judgeCounters() {
	if got, want := e.host.Stats, &e.step.stats; *got != *want {
		e.breachf(counters, "left the counters at %+v, but they must be %+v", *got, *want)
	}
	if got, want := e.host.Received, e.step.received; got != want {
		e.breachf(counters, "counts %d bytes as received, but has taken %d", got, want)
	}
}
