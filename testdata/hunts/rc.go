// Two connections carry, both ways, work and settings drawn from the seed. RC's oracle judges each packet, timer and
// status. This file adds what no single end can tell: a model of memory, on which requests act once each, in order.
package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/congestion"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

const (
	us = vtime.Microsecond

	mtu         = 256
	mostBytes   = 6 * mtu
	regionBytes = 8 * mtu
	longBytes   = 90 * mtu   // more packets than it takes to show that a gap is a loss
	hugeBytes   = 4200 * mtu // more than a sprayed connection's window
)

type trial struct {
	*script.Run
	flows    []*flow
	requests []*request // by ID
	buffers  [][]byte   // by RecvID, from 1
	hasFlaw  bool       // some region goes, or some receive is too short
}

// side is a host's endpoint.
type side struct {
	host   *script.Host
	rc     *script.RC
	queues string // where its receives come from
	srq    script.SRQ
	died   bool
}

// flow is one direction of a connection.
type flow struct {
	from, to *side
	qp       script.QP
	address  wire.Address // of qp
	sending  rc.Sending
	resets   int
	back     *flow

	// A packet of a queue pair's last use may pass for one of the next, so after a reset only the oracle judges.
	reused    bool
	memory    []byte // at its target
	region    verbs.Region
	states    [][]byte // of that memory, after each number of requests
	requests  []*request
	arrivals  []*request // that have yet to complete at the target
	completed int
	succeeded int
	refused   bool // it has a request that must fail, so no later one may act
}

type request struct {
	flow      *flow
	mustFail  bool
	succeeded bool
	data      []byte // to send, or to fetch
	got       []byte // by a read
}

func main() {
	script.Main(script.Scenario{
		About:      "RC's sends, writes, reads and atomics against a model",
		Build:      twoSwitches,
		Defaults:   map[string]string{"forwarding": "adaptive"},
		Controls:   map[string]congestion.Policy{"window": window{}},
		Params:     []script.Param{script.Int("requests", 24, 1, 1000, "in all")},
		Withstands: []string{"all"},
		Play:       func(r *script.Run) { (&trial{Run: r}).play() },
	})
}

// twoSwitches has two paths from H0 to the other hosts. H1's adapter is too old for packets out of order, and H2's is not.
func twoSwitches() (*topo.Topology, error) {
	t := new(topo.Topology)
	var errs []error
	add := func(kind wire.NodeType, id string, ports int) []topo.Port {
		node, err := t.Add(kind, id, ports)
		errs = append(errs, err)
		return node.Ports
	}
	cable := func(a, b *topo.Port, speed wire.Speed) {
		errs = append(errs, topo.Connect(a, b, wire.Rate{Width: 4, Speed: speed}))
	}
	left, right := add(wire.Switch, "left", 4), add(wire.Switch, "right", 4)
	cable(&left[1], &right[1], wire.EDR)
	cable(&left[2], &right[2], wire.EDR)
	cable(&add(wire.CA, "H0", 1)[1], &left[3], wire.EDR)
	cable(&add(wire.CA, "H1", 1)[1], &right[3], wire.FDR)
	cable(&add(wire.CA, "H2", 1)[1], &right[4], wire.EDR)
	return t, errors.Join(errs...)
}

// window is a congestion control with a fixed window, which no built-in one has for RC.
type window struct{}

func (window) Marking(congestion.Port) congestion.Marking { return congestion.Marking{} }

func (window) Start(_ congestion.Flow, random *sim.Stream) (congestion.Control, error) {
	limit := congestion.Limit{Window: float64(1 + random.IntN(8))}
	return func(congestion.Event) congestion.Limit { return limit }, nil
}

func (t *trial) play() {
	t.AwaitSubnetUp()
	t.connect()
	for d := range t.Steps("request", t.Int("requests")) {
		f := t.flows[script.Choose(d, "queue pair", 0, 0, 0, 1, 2, 3)]
		t.changeState(d, f)
		if f.qp.State() >= rc.RTS {
			t.post(d, f)
		}
		if d.OneIn("then waits", 4) {
			t.Sleep(d.Duration("wait", 3*us))
		}
		d.Idle()
	}
	t.WaitUntil("every request to complete, at both ends if it succeeded", func() bool { return !slices.ContainsFunc(t.flows, (*flow).isBusy) })
	t.AwaitHealth()
	t.Sleep(script.Choose(t.Draws("end"), "wait for stragglers", 300*us, vtime.Second))
	for _, f := range t.flows {
		t.checkMemory(f)
		f.qp.Close() // the oracle sees to it that all is flushed and given back
	}
}

func (t *trial) connect() {
	hosts := t.Hosts()
	a, b := t.open(hosts[0]), t.open(script.Choose(t.Draws("connections"), "to", hosts[max(1, len(hosts)-2):]...))
	for range 2 {
		near, far := a.rc.Connect(b.rc)
		out, back := t.newFlow(a, b, near), t.newFlow(b, a, far)
		out.back, back.back = back, out
	}
}

func (t *trial) open(h *script.Host) *side {
	d := t.Draws(h.Node().String())
	s := &side{host: h, queues: script.Choose(d, "receives", "own", "shared", "counted")}
	s.rc = h.OpenRC(func(c *rc.Config) {
		c.MTU, c.AckEvery = mtu, script.Choose(d, "ack_every", 16, 1, 2, 3, 5000)
		c.FirstPSN, c.SL = script.Choose(d, "first_psn", 0, wire.MaxPSN-9), script.Choose[wire.SL](d, "sl", 0, 0, 1)
		c.Timeout, c.Retry = script.Choose[wire.Timeout](d, "timeout", 14, 1, 5), script.Choose(d, "retry", 7, 7, 7, 0, 1, 2)
		c.RNRRetry, c.RNRTimer = script.Choose(d, "rnr_retry", 7, 7, 7, 0, 1, 2), script.Choose[wire.RNRTimer](d, "rnr_timer", 12, 1)
		c.InitiatorDepth, c.ResponderResources = script.Choose(d, "max_rd_atomic", 16, 1, 3), script.Choose(d, "max_dest_rd_atomic", 16, 1, 3)
		c.ByHand = s.queues != "counted"
		if !c.ByHand {
			c.Buffers, c.Gap = script.Choose(d, "recv_buffers", 8, 2), d.Duration("recv_gap", 5*us) // a sender that gives up half way keeps one
			c.RNRTimer = 16                                                                         // a stall of seconds would take long at a shorter pause
		}
	})
	s.srq = s.rc.NewSRQ()
	s.rc.OnCompletion(func(c verbs.Completion) {
		if c.Op.IsIncoming() {
			t.arrive(s, c)
		} else {
			t.complete(c)
		}
	})
	t.OnKill(func(n script.Node) { s.died = s.died || n == h.Node() })
	return s
}

func (t *trial) newFlow(from, to *side, qp script.QP) *flow {
	f := &flow{from: from, to: to, qp: qp, address: qp.Address(), sending: from.rc.Config().Sending(), memory: t.noise(regionBytes)}
	f.sending.InitiatorDepth = min(f.sending.InitiatorDepth, to.rc.Config().ResponderResources)
	f.region, f.states = to.host.Memory().Register(f.memory, verbs.AllowAll), [][]byte{slices.Clone(f.memory)}
	if from.queues == "shared" {
		qp.UseSRQ(from.srq)
	}
	t.flows = append(t.flows, f)
	return f
}

func (t *trial) noise(n int) []byte {
	data, random := make([]byte, 0, n+8), t.Random("bytes")
	for len(data) < n {
		data = binary.LittleEndian.AppendUint64(data, random.Uint64())
	}
	return data[:n]
}

// changeState now and then drains, closes or resets a queue pair.
func (t *trial) changeState(d script.Draws, f *flow) {
	resetOdds := 150
	if f.qp.Failed() {
		resetOdds = 3
	}
	switch {
	case d.OneIn("first resets", resetOdds):
		t.reuse(d, f)
	case d.OneIn("first closes", 200):
		f.qp.Close()
	case f.qp.State() == rc.RTS && d.OneIn("first drains", 20):
		stay := d.Duration("stay in SQD", 5*us)
		f.qp.OnEvent(func(e rc.Event) {
			if e == rc.Drained {
				t.stepLater(stay, f, rc.SQD, func() { f.qp.ToRTS(f.sending) })
			}
		})
		f.qp.ToSQD()
	}
}

// stepLater takes a step from a state, unless the queue pair has left that or has been reset by then.
func (t *trial) stepLater(delay vtime.Duration, f *flow, from rc.State, step func()) {
	resets := f.resets
	t.After(delay, func() {
		if f.qp.State() == from && f.resets == resets {
			step()
		}
	})
}

// reuse resets one end or both, and connects them by hand, with attributes on which they may disagree.
func (t *trial) reuse(d script.Draws, f *flow) {
	t.checkMemory(f)
	t.checkMemory(f.back)
	f.reused, f.back.reused = true, true
	psn := f.from.rc.Config().FirstPSN.Add(script.Choose(d, "new PSNs ahead by", 5000, 0, 3, 4090, -4090, -5000))
	t.reconnect(t.Draws(fmt.Sprint(d, " here")), f, psn)
	if d.OneIn("only this end", 4) {
		t.After(script.Choose(d, "the other closes after", 100*us, 2000*us), f.back.qp.Close) // or it might retry for ever, for a buffer that the reset has taken away
	} else {
		t.reconnect(t.Draws(fmt.Sprint(d, " there")), f.back, psn)
	}
}

func (t *trial) reconnect(d script.Draws, f *flow, psn wire.PSN) {
	receiving := f.from.rc.Config().Receiving(f.back.address, psn.Add(script.Choose(d, "expects PSNs ahead by", 0, 0, 0, 0, 0, 0, 2, -2)))
	receiving.MTU = script.Choose(d, "mtu", mtu, mtu, mtu, mtu, 2*mtu)
	receiving.ResponderResources = script.Choose(d, "max_dest_rd_atomic", 16, 16, 2, 1, 0)
	f.sending = rc.Sending{
		PSN: psn, Timeout: script.Choose[wire.Timeout](d, "timeout", 5, 2, 0), Retry: script.Choose(d, "retry", 7, 1, 3),
		RNRRetry: script.Choose(d, "rnr_retry", 6, 1), InitiatorDepth: script.Choose(d, "max_rd_atomic", 16, 16, 16, 2, 0),
	}
	f.resets++
	f.qp.ToReset()
	f.qp.ToInit(verbs.AllowAll &^ script.Choose(d, "denies", 0, 0, 0, 0, verbs.AllowRead, verbs.AllowWrite, verbs.AllowAtomic))
	t.postSpare(f.from) // for the buffer that the reset may have lost
	t.postSpare(f.from) // and for one that a stale packet may hold
	toRTS := func() { f.qp.ToRTS(f.sending) }
	inInit, inRTR := d.Duration("stay in Init", 2*us), script.Choose(d, "stay in RTR", 0, 0, 10*us)
	if inRTR == 0 {
		f.qp.ToRTR(receiving)
		toRTS()
		return
	}
	t.stepLater(inInit, f, rc.Init, func() { f.qp.ToRTR(receiving) })
	t.stepLater(inInit+inRTR, f, rc.RTR, toRTS)
}

// post draws a request, and applies it to the model.
func (t *trial) post(d script.Draws, f *flow) {
	id, q := uint64(len(t.requests)), &request{flow: f}
	t.requests = append(t.requests, q)
	f.requests = append(f.requests, q)
	before := f.states[len(f.states)-1]
	after := slices.Clone(before)
	op := script.Choose(d, "op", verbs.Send, verbs.Send, verbs.Write, verbs.Read, verbs.Read, verbs.FetchAdd, verbs.CompareSwap)
	if d.OneIn("fenced", 12) || op != verbs.Send && op != verbs.Read && f.isReading() { // or else the read may see this
		f.qp.Fence()
	}
	switch {
	case op == verbs.Send:
		t.postSend(d, id)
	case op == verbs.FetchAdd || op == verbs.CompareSwap:
		t.postAtomic(d, id, op, after)
	case d.OneIn("long", 15):
		t.postLong(d, id, op)
	case op == verbs.Write:
		t.postWrite(d, id, after)
	default:
		t.postRead(d, id, after)
	}
	if f.refused = f.refused || q.mustFail; f.refused {
		after = before
	}
	f.states = append(f.states, after)
}

func (f *flow) isReading() bool {
	return !f.reused && slices.ContainsFunc(f.requests[f.completed:], func(q *request) bool { return q.got != nil })
}

func drawSize(d script.Draws) int {
	return script.Choose(d, "bytes", 1, 0, mtu, mtu+1, 3*mtu-1, 4*mtu+100, mostBytes)
}

// drawTarget returns some of the peer's memory: its name, which may be wrong, and its bytes in the model.
func (q *request) drawTarget(d script.Draws, size int, model []byte) (at iov.Remote, target []byte) {
	offset := 8 * d.Int("word", 0, (regionBytes-mostBytes)/8)
	at = q.flow.region.Remote(offset, size)
	switch {
	case size == 0:
	case d.OneIn("bad key", 120):
		at.Key, q.mustFail = 999, true
	case d.OneIn("beyond the region", 200):
		at, q.mustFail = q.flow.region.Remote(regionBytes-size+8, size), true
	}
	return at, model[offset : offset+size]
}

// fleeting registers memory, and takes it away again soon.
func (t *trial) fleeting(d script.Draws, at *side, data []byte) verbs.Region {
	region := at.host.Memory().Register(data, verbs.AllowAll)
	t.deregisterWithin(d, 8*us, region)
	return region
}

func (t *trial) deregisterWithin(d script.Draws, most vtime.Duration, region verbs.Region) {
	t.hasFlaw = true
	t.After(d.Duration("goes after", most), region.Deregister)
}

// drawLocal returns memory at the end that posts. It is in two segments, or else in a region that does not last.
func (t *trial) drawLocal(d script.Draws, at *side, data []byte) iov.Locals {
	if d.OneIn("local region goes", 60) {
		return iov.Locals{t.fleeting(d, at, data).Local(0, len(data))}
	}
	return iov.Of(data[:len(data)/3], data[len(data)/3:])
}

func (t *trial) drawMessage(d script.Draws, id uint64) verbs.Message {
	q := t.requests[id]
	q.data = t.noise(drawSize(d))
	m := verbs.Message{ID: id, Vector: t.drawLocal(d, q.flow.from, q.data)}
	if d.OneIn("immediate", 2) {
		m.Immediate, m.HasImmediate = id+1, true
	}
	if d.OneIn("held back", 30) {
		m.NotBefore = t.Now().Add(5 * us)
	}
	return m
}

func (t *trial) postSend(d script.Draws, id uint64) {
	m, q := t.drawMessage(d, id), t.requests[id]
	t.expectArrival(d, q)
	q.flow.qp.Send(m)
}

func (t *trial) postWrite(d script.Draws, id uint64, model []byte) {
	m, q := t.drawMessage(d, id), t.requests[id]
	at, target := q.drawTarget(d, len(q.data), model)
	if !q.mustFail && d.OneIn("remote region goes", 30) {
		at = t.fleeting(d, q.flow.to, make([]byte, len(target))).Remote(0, len(target))
	} else {
		copy(target, q.data)
	}
	if m.HasImmediate {
		t.expectArrival(d, q)
	}
	q.flow.qp.Write(m, at)
}

func (t *trial) postRead(d script.Draws, id uint64, model []byte) {
	q := t.requests[id]
	at, target := q.drawTarget(d, drawSize(d), model)
	q.data, q.got = slices.Clone(target), make([]byte, len(target))
	if !q.mustFail && d.OneIn("remote region goes", 20) {
		at = t.fleeting(d, q.flow.to, q.data).Remote(0, len(q.data))
	}
	q.flow.qp.Read(verbs.Buffer{ID: id, Vector: t.drawLocal(d, q.flow.from, q.got)}, at)
}

// postLong writes or reads many packets, of only a length.
func (t *trial) postLong(d script.Draws, id uint64, op verbs.Op) {
	f, size := t.requests[id].flow, longBytes
	if d.OneIn("huge", 80) {
		size = hugeBytes
	}
	region := f.to.host.Memory().RegisterLen(size, verbs.AllowAll)
	if d.OneIn("remote region goes", 8) {
		t.deregisterWithin(d, 20*us, region)
	}
	if op == verbs.Write {
		f.qp.Write(verbs.Message{ID: id, Len: size}, region.Remote(0, size))
	} else {
		f.qp.Read(verbs.Buffer{ID: id, Len: size}, region.Remote(0, size))
	}
}

func (t *trial) postAtomic(d script.Draws, id uint64, op verbs.Op, model []byte) {
	q := t.requests[id]
	at, target := q.drawTarget(d, 8, model)
	if d.OneIn("misaligned", 150) {
		at.Addr, q.mustFail = at.Addr+wire.VirtAddr(d.Int("by", 1, 7)), true
	}
	q.data = slices.Clone(target)
	old := binary.LittleEndian.Uint64(target)
	a := rc.Atomic{ID: id, At: at, Value: id + 1}
	if op == verbs.FetchAdd {
		binary.LittleEndian.PutUint64(target, old+a.Value)
		q.flow.qp.FetchAdd(a)
		return
	}
	a.Compare = old + script.Choose[uint64](d, "compare is off by", 0, 0, 1)
	if a.Compare == old {
		binary.LittleEndian.PutUint64(target, a.Value)
	}
	q.flow.qp.CompareSwap(a)
}

// expectArrival posts a receive, now or too late. One in a queue pair's own queue may be a tight fit, or faulty.
func (t *trial) expectArrival(d script.Draws, q *request) {
	f := q.flow
	f.arrivals = append(f.arrivals, q)
	if f.to.queues == "counted" {
		return
	}
	size, place := mostBytes, func(data []byte) iov.Locals { return iov.Of(data) }
	if f.to.queues == "own" && d.OneIn("odd receive", 10) {
		t.hasFlaw = true
		size = max(len(q.data)-d.Int("receive too short by", 0, 1), 0)
		if d.OneIn("receive's region goes", 4) {
			place = func(data []byte) iov.Locals { return iov.Locals{t.fleeting(d, f.to, data).Local(0, len(data))} }
		}
	}
	t.After(script.Choose(d, "receive late by", 0, 0, 0, 0, 5*us, 30*us, 700*us), func() { t.postReceive(f.back.qp, f.to, place(t.newBuffer(size))) })
}

func (t *trial) newBuffer(size int) []byte {
	t.buffers = append(t.buffers, make([]byte, size))
	return t.buffers[len(t.buffers)-1]
}

// postReceive posts the newest buffer.
func (t *trial) postReceive(qp script.QP, at *side, memory iov.Locals) {
	buffer := verbs.Buffer{ID: uint64(len(t.buffers)), Vector: memory}
	if at.queues == "shared" {
		at.srq.Recv(buffer)
	} else {
		qp.Recv(buffer)
	}
}

// postSpare makes up for a buffer of a shared queue that has gone to a message which the model does not expect.
func (t *trial) postSpare(at *side) {
	if at.queues == "shared" {
		t.postReceive(script.QP{}, at, iov.Of(t.newBuffer(mostBytes)))
	}
}

func (t *trial) complete(c verbs.Completion) {
	q := t.requests[c.ID]
	f := q.flow
	if f.reused {
		return
	}
	t.Check("requests complete in order", f.completed < len(f.requests) && f.requests[f.completed] == q, "%v %d", c.Op, c.ID)
	f.completed++
	if c.Status != verbs.Success {
		// Each end may keep to its rules, and yet the two may have been set up so that they do not fit.
		isRefusal := !slices.Contains([]verbs.Status{verbs.RetryExceeded, verbs.RNRRetryExceeded, verbs.Flushed, verbs.HostDown}, c.Status)
		t.Check("no sound request is refused", !isRefusal || q.mustFail || t.hasFlaw, "%v %d: %v", c.Op, c.ID, c.Status)
		return
	}
	f.succeeded, q.succeeded = f.succeeded+1, true
	t.Check("no bad request succeeds, nor any after one that failed", !q.mustFail && f.succeeded == f.completed, "%v %d", c.Op, c.ID)
	switch c.Op {
	case verbs.Read:
		t.Check("a read sees the requests before it", bytes.Equal(q.got, q.data), "read %d", c.ID)
	case verbs.FetchAdd, verbs.CompareSwap:
		t.Check("an atomic is done once", c.Immediate == binary.LittleEndian.Uint64(q.data), "%v %d", c.Op, c.ID)
	}
}

func (t *trial) arrive(at *side, c verbs.Completion) {
	if c.Status != verbs.Success || t.requests[c.ID].flow.reused {
		t.postSpare(at)
		return
	}
	q, data := t.requests[c.ID], c.Data
	if c.RecvID > 0 {
		data = t.buffers[c.RecvID-1]
	}
	f := q.flow
	if t.Check("messages arrive once, in order", len(f.arrivals) > 0 && f.arrivals[0] == q && !q.mustFail, "%v %d", c.Op, c.ID) {
		f.arrivals = f.arrivals[1:]
	}
	t.Check("messages arrive whole", c.Len == len(q.data) && (c.Op == verbs.RemoteWrite || bytes.HasPrefix(data, q.data)), "%v %d", c.Op, c.ID)
}

func (f *flow) isBusy() bool {
	awaitsArrival := len(f.arrivals) > 0 && f.arrivals[0].succeeded && !f.to.died
	return !f.reused && (f.completed < len(f.requests) || awaitsArrival)
}

func (t *trial) checkMemory(f *flow) {
	t.Check("memory is as some requests, and all that succeeded, left it", f.reused || f.memoryFits(), "behind %v", f.back.address)
}

// memoryFits allows for requests that failed, but were carried out; the last of them perhaps in part.
func (f *flow) memoryFits() bool {
	for done := f.succeeded; done < len(f.states); done++ {
		next, same := f.states[min(done+1, len(f.states)-1)], 0
		for same < regionBytes && f.memory[same] == next[same] {
			same++
		}
		if bytes.Equal(f.memory[same:], f.states[done][same:]) {
			return true
		}
	}
	return false
}
