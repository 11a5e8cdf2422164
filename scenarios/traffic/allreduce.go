package traffic

import (
	"cmp"
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// AllReduceSpec describes a sum of vectors of 32-bit integers, one from each host, that all hosts get.
type AllReduceSpec struct {
	Transport  Transport      // RDM if empty; any but UD
	Hosts      []*script.Host // in the order of the ring; the run's if nil
	Bytes      int            // in each host's vector: a multiple of 4
	Iterations int            // 1 if 0
	Chunk      int            // the most bytes in a message: a multiple of 4, or 0 for as many as may be
	SL         wire.SL
	Payload    bool // really sum, and compare the result, which changes no time
}

// MaxAllReduceBytes bounds a host's vector.
const MaxAllReduceBytes = 1 << 40

const (
	elementBytes = 4
	maxChunks    = 1 << 24
)

// AllReduce is a ring all-reduce under way.
//
// The vector has a segment for each host, cut into equal chunks. A chunk sets out from its
// segment's host and makes 2(n-1) hops round the ring: the first n-1 gather its sum, and the
// rest hand that out. An iteration starts when the one before has ended on all hosts.
type AllReduce struct {
	run     *script.Run
	spec    AllReduceSpec
	carrier carrier
	model   hostModel
	world   *world.World
	done    *world.Task
	latch   *world.Latch
	ranks   []rank
	vectors *vectors // nil without Payload

	// The rest is kept by notes.
	sends    world.Notes[ringSend]
	receipts world.Notes[ringReceipt]
	hops     []uint32     // by chunk: how many it has made in this iteration
	readyAt  []vtime.Time // by chunk: when it was ready for its next hop

	hopsLeft, openSends int
	iterations          int // iterations that have ended
	began, lastEnd      vtime.Time
	err                 error
	posted              int
	latency             measure.Times
}

// StartAllReduce begins the first iteration, on a subnet that is up. A spec that makes no sense stops the run.
func StartAllReduce(r *script.Run, spec AllReduceSpec) *AllReduce {
	if err := cmp.Or(spec.settle(r), checkAddresses(spec.Hosts)); err != nil {
		r.Stopf("%w", err)
	}
	n := len(spec.Hosts)
	a := &AllReduce{run: r, spec: spec, ranks: make([]rank, n), hops: make([]uint32, spec.chunks()), began: r.Now(), lastEnd: r.Now()}
	a.readyAt = make([]vtime.Time, len(a.hops))
	for i, host := range hostsOf(spec.Hosts) {
		a.ranks[i].host = host
	}
	a.world = a.ranks[0].host.World()
	a.latch = a.world.Threads.NewLatch(nil, nil)
	a.sends, a.receipts = world.NewNotes(a.world, a.enterSend), world.NewNotes(a.world, a.enterReceipt)
	a.model = newHostModel(r, spec.Hosts, spec.Transport, 0)
	claim := func(host hostIndex, e *script.Endpoint) {
		measure.Claim(e, (*timedRing)(a))
		a.model.hardware[host] = measure.HardwareOf(e)
	}
	a.carrier = carrierUser{hosts: spec.Hosts, sl: spec.SL, complete: a.completeAt, claim: claim, retry: a.send, confined: true}.reliableCarrier(spec.Transport)
	for id := range flowID(n) {
		a.carrier.connect(id, a.ends(id))
	}
	a.done = a.world.Programs.NewTask("the all-reduce to end", func() float64 {
		return min(1, (float64(a.iterations+1)-float64(a.hopsLeft)/float64(len(a.hops)*a.steps()))/float64(spec.Iterations))
	})
	a.iterate()
	return a
}

// Validate says why StartAllReduce would refuse the spec. It needs no subnet, so it can spare the wait for one.
func (s AllReduceSpec) Validate(r *script.Run) error { return s.settle(r) }

func (s *AllReduceSpec) settle(r *script.Run) error {
	s.Transport, s.Iterations, s.Chunk = cmp.Or(s.Transport, RDM), cmp.Or(s.Iterations, 1), cmp.Or(s.Chunk, verbs.MaxMessageBytes)
	if s.Hosts == nil {
		s.Hosts = r.Hosts()
	}
	switch {
	case s.Transport == UD || !s.Transport.exists(r):
		return fmt.Errorf("an all-reduce runs over rdm, rc or one of the scenario's Transports, not %q", s.Transport)
	case len(s.Hosts) < 2:
		return fmt.Errorf("an all-reduce needs two hosts or more, but has %d", len(s.Hosts))
	case s.Iterations < 0:
		return fmt.Errorf("iterations is %d, but must be positive", s.Iterations)
	case s.Bytes < 0 || s.Bytes > MaxAllReduceBytes || s.Bytes%elementBytes != 0:
		return fmt.Errorf("bytes is %d, but must be a multiple of 4, from 0 to 1024GiB", s.Bytes)
	case s.Chunk < 0 || s.Chunk > verbs.MaxMessageBytes || s.Chunk%elementBytes != 0:
		return fmt.Errorf("chunk is %d, but must be a multiple of 4, from 0 to 2GiB", s.Chunk)
	case s.chunks() > maxChunks:
		return fmt.Errorf("that makes %d chunks, over the limit of %d: raise chunk", s.chunks(), maxChunks)
	case s.Payload:
		return checkMemory(float64(len(s.Hosts)+4)*float64(s.Bytes), "lower hosts or bytes, or send no payload")
	}
	return nil
}

func (s *AllReduceSpec) chunks() int {
	round := len(s.Hosts) * s.Chunk
	return len(s.Hosts) * max(1, (s.Bytes+round-1)/round)
}

func (a *AllReduce) steps() int { return 2 * (len(a.ranks) - 1) }

func (a *AllReduce) ends(id flowID) pair {
	return pair{hostIndex(id), hostIndex((int(id) + 1) % len(a.ranks))}
}

// holder returns the rank that a chunk is at after some hops.
func (a *AllReduce) holder(chunk, hops uint32) flowID {
	return flowID((int(chunk)/(len(a.hops)/len(a.ranks)) + int(hops)) % len(a.ranks))
}

// span returns a chunk's place in the vector, in bytes.
func (a *AllReduce) span(chunk uint32) (from, to int) {
	elements := a.spec.Bytes / elementBytes
	return int(chunk) * elements / len(a.hops) * elementBytes, (int(chunk) + 1) * elements / len(a.hops) * elementBytes
}

func (a *AllReduce) iterate() {
	if a.spec.Payload {
		a.vectors = newVectors(len(a.ranks), a.spec.Bytes, a.iterations)
	}
	clear(a.hops)
	a.hopsLeft = len(a.hops) * a.steps()
	for chunk := range uint32(len(a.hops)) {
		a.readyAt[chunk] = a.run.Now()
		a.ranks[a.holder(chunk, 0)].ready.Push(hopOf(chunk, a.iterations, 0))
	}
	for id := range flowID(len(a.ranks)) {
		a.ranks[id].awaited = a.hopsLeft / len(a.ranks)
		a.latch.Hold(a.ranks[id].host)
		a.send(id)
	}
}

func (a *AllReduce) enterSend(s ringSend) {
	switch id := a.holder(s.hop.chunk(), s.hop.step()); {
	case !s.ended:
		a.openSends++
		a.posted++
	case s.status != verbs.Success:
		a.failf("the send from %v to %v in step %d of %d failed: %v", a.spec.Hosts[id], a.spec.Hosts[a.ends(id).to], s.hop.step()+1, a.steps(), s.status)
	default:
		a.openSends--
		a.finishIfDone()
	}
}

func (a *AllReduce) enterReceipt(r ringReceipt) {
	chunk, now := r.hop.chunk(), a.run.Now()
	if a.err != nil {
		return
	}
	if r.hop != hopOf(chunk, a.iterations, a.hops[chunk]) || !r.intact {
		a.failf("chunk %d was delivered twice, or not intact", chunk)
		return
	}
	a.latency.Add(now.Sub(a.readyAt[chunk]))
	a.readyAt[chunk] = now
	a.hops[chunk]++
	a.hopsLeft--
	if a.hopsLeft == 0 {
		a.run.After(0, a.endIteration) // when the run is whole
	}
}

func (a *AllReduce) endIteration() {
	if a.err != nil {
		return
	}
	if a.vectors != nil {
		if wrong := a.vectors.firstWrong(); wrong >= 0 {
			a.failf("%v holds a wrong sum", a.spec.Hosts[wrong])
			return
		}
	}
	a.iterations++
	a.lastEnd = a.run.Now()
	if a.iterations < a.spec.Iterations {
		a.iterate()
		return
	}
	a.model.warnIfHostBound(a.run, a.usage(), a.lastEnd.Sub(a.began))
	a.finishIfDone()
}

func (a *AllReduce) finishIfDone() {
	if a.iterations == a.spec.Iterations && a.openSends == 0 {
		a.finish()
	}
}

func (a *AllReduce) finish() {
	for i := range a.ranks {
		a.ranks[i].stopped = true
	}
	a.latch.Close()
	a.done.Finish()
}

// usage returns what the messages so far have cost each host. Each sends and receives the same share of them.
func (a *AllReduce) usage() []usage {
	byHost := make([]usage, len(a.ranks))
	bytes, messages := a.spec.Bytes/len(a.hops), float64(a.posted)/float64(len(a.ranks))
	for host := range hostIndex(len(byHost)) {
		byHost[host].add(a.model.toSend(host, bytes), messages)
		byHost[host].add(a.model.toReceive(host, bytes), messages)
	}
	return byHost
}

// failf keeps the first failure. The hosts take a while to hear of it.
func (a *AllReduce) failf(format string, args ...any) {
	if a.err == nil {
		a.err = fmt.Errorf("after %d of %d iterations, %s", a.iterations, a.spec.Iterations, fmt.Sprintf(format, args...))
		a.run.After(world.LongestWindow, a.finish)
	}
}

// timedRing is an AllReduce as the run's metrics see it.
type timedRing AllReduce

func (t *timedRing) Figures(ending measure.Ending) measure.Figures {
	a := (*AllReduce)(t)
	switch {
	case a.err != nil || ending == measure.CutShort:
		all := float64(a.spec.Iterations) * float64(len(a.hops)*a.steps())
		a.latency.Never = int(min(all, 1<<53)) - a.latency.Happened() // an int may not hold them all
	case ending == measure.Overdue:
		a.latency.Never = a.posted - a.latency.Happened()
		for i := range a.ranks {
			a.latency.Never += a.ranks[i].ready.Len()
		}
	}
	return measure.Figures{Latency: &a.latency, Posted: a.posted}
}

// Wait waits for the last iteration to end, or returns what cut the all-reduce short: a failed send or a wrong sum.
func (a *AllReduce) Wait() error {
	a.world.Whole().Programs.Await(a.done)
	return a.err
}

// Iterations returns how many have ended so far.
func (a *AllReduce) Iterations() int {
	a.world.Records()
	return a.iterations
}

// Time returns the mean time of those iterations, or 0 with none.
func (a *AllReduce) Time() vtime.Duration {
	return a.lastEnd.Sub(a.began) / vtime.Duration(max(a.Iterations(), 1))
}

// Gbps returns the algorithm bandwidth, which is the vector's size over Time, and the bus
// bandwidth: that times 2(n-1)/n, which is the payload rate on each host's link.
func (a *AllReduce) Gbps() (algorithm, bus float64) {
	if a.Time() > 0 {
		algorithm = 8000 * float64(a.spec.Bytes) / float64(a.Time())
	}
	return algorithm, algorithm * float64(a.steps()) / float64(len(a.ranks))
}
