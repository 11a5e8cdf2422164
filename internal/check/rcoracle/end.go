// Package rcoracle holds one end of a reliable connection to the rules of docs/model/rc.md.
//
// RC leaves an end no choice: its settings, its program's calls and the packets that reach it determine all that it does.
// So the oracle works out what each input calls for, and compares that with what the queue pair has done, and with
// when it means to send and to time out next. It shares no code with the state machine.
//
// The owner calls Begin, gives the queue pair an input, and then calls the method of End for that input.
//
// The rules of the sending half are in requests.go, answers.go and recovery.go, those of the receiving half in
// responder.go, fetches.go and receives.go, and those of packets out of order in early.go and gaps.go.
// judge.go compares, and review.go looks between inputs.
package rcoracle

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Machine is what a queue pair tells its adapter. The oracle judges these answers, and derives nothing from them.
type Machine interface {
	State() rc.State
	PacketDue() vtime.Time
	ReplyDue() vtime.Time
	Deadline() vtime.Time
	HasEvent() bool
	JustEstablished() bool
	Unacked() wire.PSN
	InFlight() int
	HeldPackets() int
	Starved() bool
	RetriesForEver() bool
	Waiting(now vtime.Time) string
}

// End is the oracle of one queue pair.
type End struct {
	party   *oracle.Party
	machine Machine
	config  *rc.Config
	host    *workq.Context
	// IsInLine reports whether the queue pair waits for its turn at the port, or for its congestion control. It may be nil.
	IsInLine func() bool

	connection
	step   step
	broken bool // after a breach its account and the queue pair's have parted
}

// connection is what the rules make of all that has happened since the last reset.
type connection struct {
	state     rc.State
	access    verbs.Access
	receiving rc.Receiving
	sending   rc.Sending
	events    [rc.Failed + 1]bool // those that the program has yet to be told

	requester
	responder
	disorder disorder
}

// step is what the rules call for in answer to one input.
type step struct {
	now     vtime.Time
	reasons []reason
	// retry is the count that the input draws on, as it was before. Its name is empty if there is none.
	retry retryCount

	hasPacket   bool
	packet      wire.Packet
	source      *workq.Vector // of its payload, from the offset of its Part on
	atomic      *fetch        // whose result it is
	failure     verbs.Status  // of the oldest request, if the input fails the queue pair
	completions []verbs.Completion

	earlierCompletions int           // those in the endpoint's queue before the input
	buffers            workq.Buffers // a copy of the endpoint's counted buffers, to take from
	buffersInStock     int
	stats              workq.Stats
	received           uint64
}

// reason is a rule that an input has met.
type reason struct{ event, consequence string }

// Watch returns the oracle of a queue pair in Reset.
func Watch(panel *oracle.Panel, port *topo.Port, qpn wire.QPN, machine Machine, config *rc.Config, host *workq.Context) *End {
	e := &End{machine: machine, config: config, host: host, connection: newConnection()}
	e.party = panel.Join("RC", port, fmt.Sprint("QP ", qpn), e)
	e.party.QPN = qpn
	return e
}

func newConnection() connection {
	return connection{requester: requester{recovery: recovery{timerStart: vtime.Never}}, disorder: newDisorder()}
}

// SetPeer names the other end, of which a breach then tells too.
func (e *End) SetPeer(peer *End) { e.party.Peer = peer.party }

// Leave ends the reviews of a queue pair that has been destroyed.
func (e *End) Leave() { e.party.Leave() }

// Begin comes before each input. A nil End does nothing.
func (e *End) Begin() {
	if e != nil {
		e.begin()
	}
}

func (e *End) begin() {
	e.judgeOverdue()
	e.step = step{
		now: e.party.Now(), reasons: e.step.reasons[:0], completions: e.step.completions[:0],
		earlierCompletions: e.host.Completions.Len(), buffers: e.host.Buffers, buffersInStock: e.host.BuffersInStock(),
		stats: *e.host.Stats, received: e.host.Received,
	}
}

// Arrived judges what the queue pair has made of a packet from its peer. reply is nil if it sent none at once.
func (e *End) Arrived(p, reply *wire.Packet) {
	e.party.Notef("gets %v", headerOf(p))
	switch {
	case e.state < rc.RTR || e.state == rc.Error:
		e.meet(e.state.String(), kindOf(p), "is ignored before RTR and in Error")
	case isResponse(p.Opcode):
		e.takeAnswer(p)
	default:
		e.takeRequest(p)
	}
	e.judge(reply)
}

// Pulled judges the packet that the queue pair has handed its port, or nil for none. Replies go before requests.
func (e *End) Pulled(p *wire.Packet) {
	if e.replyDue() <= e.step.now {
		e.sendReply()
	}
	if !e.step.hasPacket && e.requestDue() <= e.step.now {
		e.sendRequest()
	}
	e.judge(p)
}

// TimerFired judges what the queue pair has done at its deadline.
func (e *End) TimerFired() {
	e.lookAtGaps()
	if e.requesterDeadline() <= e.step.now {
		e.expire()
	}
	e.judge(nil)
}

// Reported judges an event that goes to the program, or 0 for the end of them.
func (e *End) Reported(event rc.Event) {
	owed := e.nextEvent()
	if event != 0 {
		e.party.Notef("raises the event %q", event)
	}
	switch {
	case event == owed:
		e.events[owed] = false
	case owed == 0:
		e.breachf(events, "raised the event %q, which nothing calls for", event)
	default:
		e.breachf(events, "did not raise the event %q", owed)
	}
}

func (e *End) nextEvent() rc.Event {
	for event, owed := range e.events {
		if owed {
			return rc.Event(event)
		}
	}
	return 0
}

// deadline returns when the queue pair's timer must fire next.
func (e *End) deadline() vtime.Time {
	return min(e.requesterDeadline(), e.disorder.requests.lookAt, e.disorder.responses.lookAt)
}

// Review implements oracle.Subject.
func (e *End) Review() {
	e.judgeOverdue()
	e.judgeReports()
}

// Waits implements oracle.Subject.
func (e *End) Waits() bool { return e.requests.Len() > 0 }

// meet counts an event in a state, and keeps the rule for it, in case the queue pair does otherwise.
func (e *End) meet(state, event, consequence string) {
	e.party.Meet(state, event)
	e.step.reasons = append(e.step.reasons, reason{event, consequence})
}

// expectPacket has the input call for a packet to the peer, and returns that to be filled in.
func (e *End) expectPacket(opcode wire.Opcode, psn wire.PSN) *wire.Packet {
	peer := e.receiving.Peer
	e.step.hasPacket = true
	e.step.packet = wire.Packet{DLID: peer.LID, DestQP: peer.QPN, SL: e.config.SL, Opcode: opcode, PSN: psn}
	return &e.step.packet
}

// packetsFor returns how many PSNs a message of so many bytes takes.
func (e *End) packetsFor(bytes int) int {
	mtu := e.receiving.MTU
	return max((bytes+mtu-1)/mtu, 1)
}
