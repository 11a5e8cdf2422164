// Package traffic sends messages among hosts, in a pattern, from a list or as an all-reduce, and checks what arrives.
package traffic

import (
	"cmp"

	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Flows is traffic under way.
type Flows struct {
	run     *script.Run
	world   *world.World
	spec    Spec
	carrier carrier
	model   hostModel
	done    *world.Task

	hosts       []*world.Host
	confined    bool // the senders' code is confined to their hosts
	latch       *world.Latch
	posts       world.Notes[post]
	completions world.Notes[completion]
	datagrams   *datagrams // nil unless the transport is UD

	flows       []flow
	senders     []sender
	permutation []int        // by sender: its peer under Permutation
	peers       []drawnPeers // by sender, under Uniform
	due         []vtime.Time // by sender: when its next message arrives; nil if all are there from the start
	arrivals    []poisson    // by sender, under Load
	lastArrival vtime.Time
	steady      steadyState

	hasNoFixedCount bool // of messages for each pair

	roundTrips *roundTrips // nil unless the pattern is PingPong

	idle    *idleTimes // nil if the traffic has no results by flow
	drawing *drawing   // nil without Sizes

	places      map[*script.Host]hostIndex // nil for a pattern
	triggers    triggers
	untriggered int // messages of the flows that wait for a trigger

	total, completed int
	inFlight         int // datagrams that are neither delivered nor lost, or the open operations of MPI's protocols
	findings
	timing
}

type (
	flowID   uint32
	senderID uint32
)

// Start begins to send, on a subnet that is up. A Spec that makes no sense stops the run.
func Start(r *script.Run, spec Spec) *Flows {
	if err := cmp.Or(spec.settle(r), checkAddresses(spec.Hosts)); err != nil {
		r.Stopf("%w", err)
	}
	f := &Flows{run: r, spec: spec, hosts: hostsOf(spec.Hosts), confined: spec.canBeConfined(), findings: newFindings()}
	f.world = f.hosts[0].World()
	f.posts, f.completions = world.NewNotes(f.world, f.enterPost), world.NewNotes(f.world, f.enterCompletion)
	f.timing = timing{began: r.Now(), periodEnd: vtime.Never, waited: map[messageID]vtime.Duration{}, mishaps: map[flowID]mishap{}}
	f.hasNoFixedCount = spec.Pattern == Uniform || spec.Pattern == PingPong || spec.openEnded
	f.model = newHostModel(r, spec.Hosts, spec.Transport, spec.Rendezvous)
	f.carrier = f.newCarrier()
	f.done = f.world.Programs.NewTask("the traffic to end", f.progress)
	f.latch = f.world.Threads.NewLatch(f.done, f.horizon)
	r.OnKill(f.noteDeath)
	if spec.hasIdleTimes() {
		f.idle = &idleTimes{fabric: script.NewIdleFabric(r), spraying: spec.spraying()}
	}
	switch {
	case spec.Sizes != nil:
		f.startDrawn()
	case spec.List != nil:
		f.startList()
	case spec.Pattern == PingPong:
		f.startPingPong()
	default:
		f.startPattern()
	}
	f.finishIfDone()
	return f
}

func hostsOf(hosts []*script.Host) []*world.Host {
	code := make([]*world.Host, len(hosts))
	for i, h := range hosts {
		code[i] = world.HostOf(h)
	}
	return code
}

// addFlow takes the next ID.
func (f *Flows) addFlow(ends pair) flowID {
	id := flowID(len(f.flows))
	f.enterFlow(id, ends)
	f.carrier.connect(id, ends)
	return id
}

// addSender takes the next ID, and a first flow that is connected.
func (f *Flows) addSender(first flowID, ends pair, messages int) senderID {
	index := senderID(len(f.senders))
	f.senders = append(f.senders, sender{next: idOf(first, 0), pair: ends, unposted: messages})
	f.total += messages
	f.updateHold(index)
	return index
}

// Wait waits until every send has completed, and every one that succeeded has arrived or, over UD, been lost.
func (f *Flows) Wait() { f.world.Whole().Programs.Await(f.done) }

// Done reports whether Wait would return at once.
func (f *Flows) Done() bool { return f.books().done.Done() }
