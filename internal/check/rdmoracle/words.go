package rdmoracle

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

func either[T any](condition bool, ifSo, ifNot T) T {
	if condition {
		return ifSo
	}
	return ifNot
}

// difference lists the fields that are not as they must be.
type difference string

func compare[T comparable](d *difference, name string, got, want T) {
	if got != want {
		*d += difference(fmt.Sprintf("%s%s %v, which must be %v", either(*d == "", "", "; "), name, got, want))
	}
}

func when(t vtime.Time) string {
	if t == never {
		return "never"
	}
	return fmt.Sprint("at ", t)
}

// after words a time to come by its distance.
func (e *End) after(t vtime.Time) string {
	if t == never {
		return "never"
	}
	return fmt.Sprintf("only at %v, which is %v from now", t, t.Sub(e.input.now))
}

func (s subject) String() string {
	if s.protocol == 0 {
		return fmt.Sprintf("%v #%d", s.verb, s.serial)
	}
	return fmt.Sprintf("%v %v #%d", s.protocol, s.verb, s.serial)
}

// shown is what words need of a packet. It is a copy, so a note may keep it.
type shown struct {
	subject
	kind          wirefmt.RDMKind
	psn           wire.PSN
	attempt       uint16
	syndrome      wire.Syndrome // 0 unless it is an answer
	offset, bytes uint32
}

func show(p *wire.Packet) shown {
	h := wirefmt.RDM(p)
	return shown{subjectOf(h), h.Kind, p.PSN, h.Attempt, p.Syndrome, p.Part.Offset, uint32(p.Len)}
}

func (k *packet) shown() shown {
	return shown{k.subject, k.kind, k.psn, k.attempt, 0, k.offset, k.bytes}
}

func (s shown) String() string {
	name := fmt.Sprintf("PSN %d", s.psn)
	switch {
	case s.kind == wirefmt.RDMProbe:
		name = "a probe for " + name
	case s.attempt > 0:
		name += fmt.Sprintf(", try %d", s.attempt+1)
	}
	switch {
	case s.syndrome != 0:
		return fmt.Sprintf("%v of %s", syndromeName(s.syndrome), name)
	case s.kind == wirefmt.RDMProbe:
		return name
	}
	return fmt.Sprintf("%s (%s)", name, s.content())
}

func (s shown) content() string {
	switch {
	case s.verb == 0:
		return s.kind.String()
	case s.kind == wirefmt.RDMGrant:
		return fmt.Sprintf("grant for %v, up to byte %d", s.subject, s.offset)
	case s.bytes > 0:
		return fmt.Sprintf("%v of %v, %d bytes from %d", s.kind, s.subject, s.bytes, s.offset)
	}
	return fmt.Sprintf("%v of %v", s.kind, s.subject)
}

// work names what a completion is for.
type work struct {
	op         verbs.Op
	id, recvID uint64
	bytes      int
	hasPeer    bool
}

func workOf(c *verbs.Completion) work {
	return work{c.Op, c.ID, c.RecvID, c.Len, c.Peer != wire.Address{}}
}

func (w work) String() string {
	switch {
	case w.op != verbs.Recv:
		return fmt.Sprintf("the %v with ID %d (%d bytes)", w.op, w.id, w.bytes)
	case w.hasPeer:
		return fmt.Sprintf("receive %d, of the message with ID %d (%d bytes)", w.recvID, w.id, w.bytes)
	}
	return fmt.Sprint("receive ", w.recvID)
}

var causeNames = map[wirefmt.ResendCause]string{0: "none", wirefmt.AfterGap: "a gap", wirefmt.AfterTimeout: "a timeout", wirefmt.AfterRNR: "RNR"}

// The states and events that coverage counts by kind. They are made once, so that counting allocates nothing.
var (
	sendingStates = map[wirefmt.ResendCause]string{
		0: "a packet is new", wirefmt.AfterGap: "a packet is overtaken", wirefmt.AfterTimeout: "a packet has timed out", wirefmt.AfterRNR: "a packet has met RNR",
	}
	sendingEvents  = byKind("sends: ")
	arrivalEvents  = byKind("gets: ")
	protocolStates = byVerbAndProtocol()
)

func byKind(prefix string) (names [wirefmt.RDMProbe + 1]string) {
	for kind := range names {
		names[kind] = prefix + wirefmt.RDMKind(kind).String()
	}
	return names
}

func byVerbAndProtocol() (names [wirefmt.RDMRead + 1][wirefmt.Bare + 1]string) {
	for verb := range names {
		for protocol := range names[verb] {
			names[verb][protocol] = fmt.Sprintf("a %v by the protocol %v", wirefmt.RDMVerb(verb), wirefmt.RDMProtocol(protocol))
		}
	}
	return names
}

func answerEvent(syndrome wire.Syndrome, isLatest bool) string {
	switch {
	case syndrome.IsAck():
		return either(isLatest, "an ACK", "an ACK of an earlier try")
	case syndrome.IsRNRNak():
		return either(isLatest, "an RNR NAK", "an RNR NAK of an earlier try")
	}
	return either(isLatest, "a NAK that fails a packet", "a NAK of an earlier try")
}
