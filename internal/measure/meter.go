package measure

import (
	"slices"

	"github.com/ibsim/ibsim/internal/hardware"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Meter enters one endpoint's operations in a Ledger.
type Meter struct {
	Ledger   *Ledger
	Link     *LinkUse // of the endpoint's host
	Reliable bool
	Counter  Counter // the endpoint
	layered  bool
	claimed  bool // by a Workload
	open     int  // operations that were posted and have not completed
}

// Counter enters an endpoint's messages in the run's totals, and in its Meter.
type Counter interface {
	CountPost()
	CountCompletion(*verbs.Completion)
	Intake() Intake
}

// Intake is the bytes of payload that have come to some endpoints. It counts packet by packet, and each byte once.
type Intake struct {
	Accepted uint64
	Waiting  uint64 // those of them in whole messages that the program's core has yet to take
}

// Since returns the payload that has got through since an earlier time. What has only lengthened the queue for a core has not.
// What has shortened that queue arrived earlier, and would let the result exceed the links' rate.
func (in Intake) Since(earlier Intake) uint64 {
	accepted := in.Accepted - min(earlier.Accepted, in.Accepted)
	backlog := in.Waiting - min(earlier.Waiting, in.Waiting)
	return accepted - min(backlog, accepted)
}

// operation is what both ends know of a message.
type operation struct {
	id     uint64
	posted vtime.Time
}

// Open notes that the endpoint has posted an operation. Open, Close and Idle are the endpoint's own, and leave the Ledger alone.
func (m *Meter) Open() { m.open++ }

// Close notes that such an operation has ended.
func (m *Meter) Close() { m.open-- }

// Post enters an operation that the transport has accepted.
func (m *Meter) Post(now vtime.Time) {
	if m.Reliable {
		m.pend(1, now)
	}
}

// Withdraw undoes a Post.
func (m *Meter) Withdraw(posted vtime.Time) {
	if m.Reliable {
		m.pend(-1, posted)
	}
}

func (m *Meter) pend(count int, posted vtime.Time) {
	l := m.Ledger
	l.pending += count
	l.pendingFrom += float64(count) * float64(posted)
	if !m.claimed {
		l.undelivered += count
	}
}

// Backdate has the operation that was just posted count from when it was first wanted.
func (m *Meter) Backdate(id uint64, now, wanted vtime.Time) {
	l := m.Ledger
	if m.claimed || wanted == now {
		return
	}
	if l.waits == nil {
		l.waits = map[operation][]vtime.Duration{}
	}
	o := operation{id, now}
	l.waits[o] = append(l.waits[o], now.Sub(wanted))
}

// Delivery is what the metrics need of a completion.
type Delivery struct {
	ID         uint64
	Len        int
	Posted, At vtime.Time
}

// DeliveryOf returns that of a completion.
func DeliveryOf(c *verbs.Completion) Delivery { return Delivery{c.ID, c.Len, c.Posted, c.At} }

// Deliver enters a message that has arrived, or a one-sided operation that has succeeded.
func (m *Meter) Deliver(c Delivery) {
	l, took := m.Ledger, c.At.Sub(c.Posted)
	if m.Reliable {
		m.pend(-1, c.Posted)
		l.slowest = max(l.slowest, took)
	}
	if !m.claimed {
		l.latency.Add(took + l.takeWait(operation{c.ID, c.Posted}))
	}
}

// takeWait hands out the waits of operations that look alike in the order of their posts.
func (l *Ledger) takeWait(o operation) vtime.Duration {
	waits := l.waits[o]
	switch len(waits) {
	case 0:
		return 0
	case 1:
		delete(l.waits, o)
	default:
		l.waits[o] = waits[1:]
	}
	return waits[0]
}

// Fail enters an operation of this endpoint that has ended in error.
func (m *Meter) Fail() { m.Ledger.failed = m.Ledger.failed || m.Reliable }

// Idle reports whether all that the endpoint posted has completed.
func (m *Meter) Idle() bool { return m.open == 0 }

// Claimed reports whether a Workload times the endpoint's messages.
func (m *Meter) Claimed() bool { return m.claimed }

// Layered reports whether a protocol on top of the endpoint calls the Counter, so that the endpoint must not.
func (m *Meter) Layered() bool { return m.layered || !m.Reliable && !m.claimed && m.Ledger.Tracking }

// Slot is how a Workload reaches the Meter of a script's endpoint, which embeds one under an unexported name.
type Slot struct {
	meter *Meter
	run   Run
	host  *hardware.Host
}

// Run is what a Workload may ask of the run that it is part of.
type Run interface {
	// Ending judges the run as it stands.
	Ending() Ending
	// NextFault returns when a timed fault next starts or ends, or vtime.Never.
	NextFault() vtime.Time
	// Setbacks counts those of the whole run so far.
	Setbacks() Setbacks
}

// Setbacks is what can make a sender wait for a timer.
type Setbacks struct {
	Drops   uint64
	Expired uint64 // of those, the packets that outlived the head-of-queue lifetime, as in a deadlock
	RNRNaks uint64
}

// NewSlot takes an endpoint's Meter, its run and its host's hardware.
func NewSlot(m *Meter, run Run, host *hardware.Host) Slot { return Slot{m, run, host} }

func (s *Slot) slot() *Slot { return s }

// Claim leaves the timing of an endpoint's messages to a Workload, which must claim both ends.
func Claim(endpoint interface{ slot() *Slot }, w Workload) Run {
	s := endpoint.slot()
	s.meter.claimed = true
	if l := s.meter.Ledger; !slices.Contains(l.workloads, w) {
		l.workloads = append(l.workloads, w)
	}
	return s.run
}

// Layer leaves the counting of an endpoint's messages to a protocol on top of it, whose own operations are not the user's messages.
func Layer(endpoint interface{ slot() *Slot }) Counter {
	m := endpoint.slot().meter
	m.layered = true
	return m.Counter
}

// CountsItself reports whether an endpoint's operations are the run's messages, with no Workload or protocol on top of it.
func CountsItself(endpoint interface{ slot() *Slot }) bool {
	m := endpoint.slot().meter
	return !m.claimed && !m.Layered()
}

// CounterOf returns that of an endpoint.
func CounterOf(endpoint interface{ slot() *Slot }) Counter { return endpoint.slot().meter.Counter }

// HardwareOf returns that of an endpoint's host, from which a Workload can tell what the host is able to carry.
func HardwareOf(endpoint interface{ slot() *Slot }) hardware.Host { return *endpoint.slot().host }
