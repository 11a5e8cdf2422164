// Package traffic sends messages among hosts in a pattern, and checks what arrives.
package traffic

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim"
)

// Spec describes some traffic.
type Spec struct {
	Transport Transport      // RDM if empty
	Pattern   Pattern        // AllToAll if empty
	Hosts     []*script.Host // the run's if nil
	Messages  int            // for each pair; under Uniform, for each sender
	Bytes     int            // in a message
	Window    int            // sends that each of those keeps posted; DefaultWindow if 0
	Receiver  verbs.Receiver
	Payload   bool // send real bytes and compare them, which changes no time
}

// Bounds and defaults of a Spec.
const (
	MaxMessages   = 1_000_000_000
	DefaultWindow = 128 // twice RDM's own, so that the transport sets the pace
)

// Flows is traffic under way.
type Flows struct {
	run     *script.Run
	spec    Spec
	carrier carrier
	done    *script.Task

	flows   []flow
	senders []sender
	drawn   map[pair]flowID // the flows that Uniform has come upon
	streams []*sim.Stream   // by sender: where it draws them

	total, completed int
	travelling       int // datagrams that are neither delivered nor lost
	ledger
}

type flowID uint32

// flow is the messages from one host to another, which are numbered from 0.
type flow struct {
	pair
	sender, posted            uint32
	nextToComplete, nextToGet uint32    // one past the highest so far
	lastMatched               matchRank // of the message before nextToGet
}

// sender feeds one window: of a flow or, under Uniform, of all flows from a host.
type sender struct {
	next           flowID
	unposted, open int32
}

// Start begins to send, on a subnet that is up. A Spec that makes no sense stops the run.
func Start(r *script.Run, spec Spec) *Flows {
	spec.Transport, spec.Pattern = cmp.Or(spec.Transport, RDM), cmp.Or(spec.Pattern, AllToAll)
	spec.Window = cmp.Or(spec.Window, DefaultWindow)
	if spec.Hosts == nil {
		spec.Hosts = r.Hosts()
	}
	if err := spec.validate(r.Int("mtu")); err != nil {
		r.Stopf("%w", err)
	}
	f := &Flows{run: r, spec: spec, drawn: map[pair]flowID{}}
	f.ledger = newLedger()
	f.carrier = f.newCarrier()
	f.addSenders()
	f.total = len(f.senders) * spec.Messages
	f.done = r.NewTask("the traffic to end", func() float64 { return float64(f.completed) / float64(max(f.total, 1)) })
	// Round by round, so that a host's port serves all its peers from the start.
	for range min(spec.Messages, spec.Window) {
		for i := range f.senders {
			f.post(uint32(i))
		}
	}
	f.reviewEnd()
	return f
}

// maxMemory refuses what would only end in the kernel killing the process.
const maxMemory = 16 << 30

func (s *Spec) validate(mtu int) error {
	senders, known := s.Pattern.senders(len(s.Hosts))
	switch {
	case !known:
		return fmt.Errorf("there is no pattern %q", s.Pattern)
	case s.Transport != RDM && s.Transport != RC && s.Transport != UD:
		return fmt.Errorf("there is no transport %q", s.Transport)
	case len(s.Hosts) < 2:
		return fmt.Errorf("traffic needs two hosts or more, but has %d", len(s.Hosts))
	case s.Messages < 0 || s.Messages > MaxMessages || s.Window < 0:
		return fmt.Errorf("messages (%d) must be from 0 to %d, and window (%d) positive", s.Messages, MaxMessages, s.Window)
	case s.Bytes < 0 || s.Bytes > verbs.MaxMessageBytes:
		return fmt.Errorf("bytes is %d, but must be from 0 to 2GiB", s.Bytes)
	case s.Transport == UD && s.Bytes > mtu:
		return fmt.Errorf("a UD message must fit one packet, but bytes is %d and mtu %d", s.Bytes, mtu)
	case s.Receiver.ByHand:
		return errors.New("traffic reposts its own buffers: its Receiver cannot be ByHand")
	}
	const pairBytes, sendBytes = 1000, 100 // roughly
	eachSend := float64(sendBytes)
	if s.Payload {
		eachSend += 2 * float64(s.Bytes)
	}
	if need := float64(senders) * (pairBytes + eachSend*float64(min(s.Messages, s.Window))); need > maxMemory {
		return fmt.Errorf("this traffic needs about %.0f GiB of memory, over the limit of 16: lower hosts, messages or window", need/(1<<30))
	}
	return s.Receiver.Validate()
}

// post sends a sender's next message, and reports whether it could.
func (f *Flows) post(index uint32) bool {
	s := &f.senders[index]
	if s.unposted == 0 || int(s.open) == f.spec.Window {
		return false
	}
	w := &f.flows[s.next]
	if !f.carrier.send(s.next, w.pair, f.message(idOf(s.next, w.posted))) {
		return false // the carrier will say when to try again
	}
	w.posted++
	s.unposted, s.open = s.unposted-1, s.open+1
	if f.spec.Pattern == Uniform && s.unposted > 0 {
		s.next = f.drawFlow(index)
	}
	return true
}

// fill posts all that a sender may.
func (f *Flows) fill(index uint32) {
	for more := true; more; {
		more = f.post(index)
	}
}

func (f *Flows) complete(c verbs.Completion) {
	m := messageID(c.ID)
	if c.Op == verbs.Recv {
		if c.Status == verbs.Success {
			f.auditDelivery(m, &c)
		}
	} else if f.auditSend(m, c.Status) {
		if c.Status != verbs.Success {
			f.carrier.failed(m.flow())
		}
		index := f.flows[m.flow()].sender
		f.senders[index].open--
		f.completed++
		f.fill(index)
	}
	f.reviewEnd()
}

func (f *Flows) reviewEnd() {
	if f.completed == f.total && f.travelling == 0 && len(f.owed) == 0 {
		f.done.Finish()
	}
}

// Wait waits until every send has completed, and every one that succeeded has arrived or, over UD, been lost.
func (f *Flows) Wait() { f.run.Await(f.done) }

// Done reports whether Wait would return at once.
func (f *Flows) Done() bool { return f.done.Done() }
