package rcoracle

import (
	"fmt"
	"strings"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// header is what tells one packet of a connection from another.
type header struct {
	psn      wire.PSN
	opcode   wire.Opcode
	syndrome wire.Syndrome
	asks     bool
	resend   wirefmt.ResendCause
}

func headerOf(p *wire.Packet) header {
	return header{p.PSN, p.Opcode, p.Syndrome, p.AckReq, wirefmt.PrivateOf(p).Resend}
}

var opcodeNames = map[wire.Opcode]string{
	wire.RCSendFirst: "send first", wire.RCSendMiddle: "send middle", wire.RCSendLast: "send last", wire.RCSendOnly: "send only",
	wire.RCSendLastImmediate: "send last with immediate", wire.RCSendOnlyImmediate: "send only with immediate",
	wire.RCWriteFirst: "write first", wire.RCWriteMiddle: "write middle", wire.RCWriteLast: "write last", wire.RCWriteOnly: "write only",
	wire.RCWriteLastImmediate: "write last with immediate", wire.RCWriteOnlyImmediate: "write only with immediate",
	wire.RCReadRequest: "read request", wire.RCCompareSwap: "compare-swap", wire.RCFetchAdd: "fetch-add", wire.RCAtomicAck: "atomic's result",
	wire.RCReadResponseFirst: "read response first", wire.RCReadResponseMiddle: "read response middle",
	wire.RCReadResponseLast: "read response last", wire.RCReadResponseOnly: "read response only",
}

func (h header) String() string {
	name, known := opcodeNames[h.opcode]
	switch {
	case h.opcode == wire.RCAck:
		name = nameOfAnswer(h.syndrome)
	case !known:
		name = fmt.Sprint("opcode ", uint8(h.opcode))
	}
	var remarks []string
	if h.asks && !isFetch(h.opcode) {
		remarks = append(remarks, "asks for an ACK")
	}
	if !h.asks && isFetch(h.opcode) {
		remarks = append(remarks, "asks for no answer")
	}
	if h.resend != 0 {
		remarks = append(remarks, fmt.Sprint("resent after ", h.resend))
	}
	if h.opcode != wire.RCAck && isResponse(h.opcode) != (h.syndrome == wire.Ack) {
		remarks = append(remarks, fmt.Sprintf("syndrome %#x", uint8(h.syndrome)))
	}
	if remarks == nil {
		return fmt.Sprintf("%s, PSN %d", name, h.psn)
	}
	return fmt.Sprintf("%s, PSN %d (%s)", name, h.psn, strings.Join(remarks, "; "))
}

func nameOfAnswer(s wire.Syndrome) string {
	switch {
	case s == wire.Ack:
		return "ACK"
	case s.IsRNRNak():
		return fmt.Sprint("RNR NAK for ", s.Pause().Duration())
	case s == wire.SequenceNak:
		return "NAK for a gap"
	case statusOfNak(s) != verbs.BadResponse:
		return fmt.Sprintf("NAK %q", statusOfNak(s))
	}
	return fmt.Sprintf("answer with syndrome %#x", uint8(s))
}

// outcome is which work a completion is for, and how that ended.
type outcome struct {
	op     verbs.Op
	status verbs.Status
	id     uint64
	recvID uint64
}

func outcomeOf(c *verbs.Completion) outcome { return outcome{c.Op, c.Status, c.ID, c.RecvID} }

func (o outcome) String() string {
	switch {
	case !o.op.IsIncoming():
		return fmt.Sprintf("%v %d: %v", o.op, o.id, o.status)
	case o.status != verbs.Success:
		return fmt.Sprintf("receive %d: %v", o.recvID, o.status)
	}
	return fmt.Sprintf("%v of message %d, in receive %d", o.op, o.id, o.recvID)
}

// summary is a request as the last events tell of it.
type summary struct {
	id     uint64
	bytes  uint32
	op     verbs.Op
	fenced bool
}

func (r *request) summary() summary { return summary{r.work.ID, r.work.Len, r.op, r.fenced} }

func (s summary) String() string {
	text := fmt.Sprintf("%v %d of %s", s.op, s.id, phrase.Count(int(s.bytes), "byte"))
	if s.fenced {
		return "fenced " + text
	}
	return text
}

// offer words when the queue pair means to give its port a packet of some kind.
func offer(kind string, due, now vtime.Time) string {
	if due == vtime.Never {
		return fmt.Sprintf("has no %s to send", kind)
	}
	return fmt.Sprintf("means to send a %s %s", kind, when(due, now))
}

func when(at, now vtime.Time) string {
	if at <= now {
		return "at once"
	}
	return fmt.Sprint("in ", at.Sub(now))
}

func (e *End) describeReplyDue() string {
	switch {
	case e.fetchesDue > 0:
		f := e.oldestDue()
		return fmt.Sprintf("owes the response of PSN %d %s", f.psn.Add(f.next), when(f.request.Ready, e.step.now))
	case e.waiting != 0:
		return fmt.Sprintf("owes its %s at once", nameOfAnswer(e.waiting))
	}
	return "owes none"
}

func (e *End) describeRequestDue() string {
	if obstacle := e.obstacle(); obstacle != "" {
		return "no request may leave: " + obstacle
	}
	r, verb := e.requestAt(e.next), "sent"
	if e.next < e.sent {
		verb = "resent"
	}
	return fmt.Sprintf("PSN %d (%v) must be %s %s", e.psnOf(e.next), r.summary(), verb, when(r.ready, e.step.now))
}

func (e *End) describeDeadline() string {
	const gapWait = "the wait for the missing PSN %d, behind which it holds %s, must be looked at at %v (W is %v; the worst lateness of the last second, %v)"
	switch at, d := e.deadline(), &e.disorder; {
	case at == vtime.Never && e.sending.Timeout == 0 && e.asked > e.acked:
		return "timeout=0 waits for ever"
	case at == vtime.Never:
		return "no timer may run: no packet that asked for an answer is in flight, and it has no pause or gap to wait out"
	case at == d.requests.lookAt:
		return fmt.Sprintf(gapWait, e.expected, phrase.Count(d.requests.Len(), "request"), at, d.adapter.unit(), d.adapter.lateness(e.step.now))
	case at == d.responses.lookAt:
		return fmt.Sprintf(gapWait, e.psnOf(e.acked), phrase.Count(d.responses.Len(), "answer"), at, d.adapter.unit(), d.adapter.lateness(e.step.now))
	case e.mode == paused:
		return fmt.Sprintf("the RNR NAK that came at %v asked for a pause of %v, which ends at %v", e.timerStart, e.pause.Duration(), at)
	default:
		return fmt.Sprintf("the ACK timer must expire at %v: timeout=%d is %v, from %v when %s",
			at, e.sending.Timeout, e.sending.Timeout.Duration(), e.timerStart, e.timerCause)
	}
}

// State implements oracle.Subject. It is the state that the rules give, which after a breach is not the queue pair's.
func (e *End) State() string {
	parts := []string{fmt.Sprint("in ", e.state)}
	if e.broken {
		parts[0] = "had it kept to the rules, it would now be " + parts[0]
	}
	if e.requests.Len() > 0 {
		parts = append(parts, e.describeRequester())
	}
	if e.state >= rc.RTR && e.state != rc.Error {
		parts = append(parts, e.describeResponder())
	}
	return strings.Join(parts, "; ")
}

func (e *End) describeRequester() string {
	text := fmt.Sprintf("as requester %s, with %s, the oldest %v, unacknowledged from PSN %d",
		e.requesterPhase(), phrase.Count(e.requests.Len(), "request"), e.requests.At(0).summary(), e.psnOf(e.acked))
	for _, c := range []retryCount{e.retries, e.rnrRetries} {
		if c.used > 0 {
			text += fmt.Sprintf(", %d counted against %s=%d", c.used, c.name, c.allowed)
		}
	}
	if deadline := e.requesterDeadline(); deadline != vtime.Never {
		return fmt.Sprintf("%s, timer at %v", text, deadline)
	}
	return text + ", no timer"
}

func (e *End) describeResponder() string {
	text := fmt.Sprintf("as responder %s, expecting PSN %d", e.responderPhase(), e.expected)
	if e.queue != nil {
		text += fmt.Sprintf(", with %s posted", phrase.Count(e.queue.buffers.Len(), "receive"))
	}
	return text
}
