package rc_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/ibsim/ibsim/nodes/internal/toywire"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

const regionBytes = 12 * mtu

// operation is a request, and what it would do if all were carried out one by one.
type operation struct {
	op        verbs.Op
	offset    int
	data      []byte     // sent or written
	into      iov.Locals // of a read
	immediate bool       // its value is the ID
	fenced    bool
	badKey    bool
	found     uint64 // by an atomic
	before    []byte // the target's memory
}

// flow is one direction of a connection, with a model of the target's memory.
type flow struct {
	toywire.Trial
	from, to      *host
	region        *verbs.Region
	memory, model []byte
	operations    []operation
	mayErr        bool

	explicit bool // the target posts buffers
	srq      *rc.SRQ
	buffers  []iov.Locals
	needed   int
}

func newFlow(t toywire.Trial, from, to *host) *flow {
	f := &flow{Trial: t, from: from, to: to, mayErr: t.Random.IntN(8) == 0, explicit: t.Random.IntN(3) > 0}
	f.memory = f.randomBytes(regionBytes)
	f.model, f.region = slices.Clone(f.memory), to.memory.Register(f.memory, verbs.AllowAll)
	if f.explicit && t.Random.IntN(2) == 0 {
		f.srq = new(rc.SRQ)
		must(t.T, to.UseSRQ(f.srq))
	} else if f.explicit {
		f.postBuffer()
	}
	return f
}

func (f *flow) randomBytes(n int) []byte {
	data := make([]byte, n+8)
	for i := 0; i < n; i += 8 {
		binary.LittleEndian.PutUint64(data[i:], f.Random.Uint64())
	}
	return data[:n]
}

// scatter copies bytes into separate segments, some of them empty.
func (f *flow) scatter(data []byte) iov.Locals {
	var segments [][]byte
	for range f.Random.IntN(4) {
		n := toywire.Pick(f.Trial, 0, min(mtu, len(data)), f.Random.IntN(len(data)+1))
		segments, data = append(segments, slices.Clone(data[:n])), data[n:]
	}
	return iov.Of(append(segments, slices.Clone(data))...)
}

func join(v iov.Locals) []byte {
	return slices.Concat(toywire.Each(v, func(s iov.Local) []byte { return s.Data })...)
}

func (f *flow) postBuffer() {
	vector := f.scatter(make([]byte, regionBytes))
	buffer, err := verbs.PostBuffer(f.Now, verbs.Buffer{ID: uint64(len(f.buffers)), Vector: vector})
	if f.buffers = append(f.buffers, vector); f.srq != nil {
		f.srq.Recv(buffer)
	} else {
		must(f.T, err, f.to.Recv(buffer))
	}
}

func (f *flow) supplyBuffers() {
	for f.explicit && len(f.buffers) < f.needed {
		f.postBuffer()
	}
}

func (f *flow) post() {
	length := min(f.Length(mtu), regionBytes)
	o := operation{
		op:     toywire.Pick(f.Trial, verbs.Send, verbs.Send, verbs.Write, verbs.Write, verbs.Read, verbs.Read, verbs.CompareSwap, verbs.FetchAdd),
		offset: f.Random.IntN(regionBytes - length + 1), fenced: f.Random.IntN(3) == 0, before: slices.Clone(f.model),
	}
	if o.op == verbs.CompareSwap || o.op == verbs.FetchAdd {
		o.offset, length = 8*f.Random.IntN(3), 8 // few words, so that they meet
	}
	remote, id := f.region.Remote(o.offset, length), uint64(len(f.operations))
	if o.badKey = f.mayErr && o.op != verbs.Send && length > 0 && f.Random.IntN(10) == 0; o.badKey {
		remote.Key++
	}
	if o.fenced {
		f.from.Fence()
	}
	switch o.op {
	case verbs.Send, verbs.Write:
		f.postMessage(&o, id, remote)
	case verbs.Read:
		o.into = f.scatter(make([]byte, length))
		buffer, err := verbs.PostBuffer(f.Now, verbs.Buffer{ID: id, Vector: o.into})
		must(f.T, err, f.from.Read(buffer, remote))
	default:
		f.postAtomic(&o, id, remote)
	}
	f.operations = append(f.operations, o)
}

func (f *flow) postMessage(o *operation, id uint64, remote iov.Remote) {
	o.data, o.immediate = f.randomBytes(remote.Len), f.Random.IntN(2) == 0
	m := verbs.Message{ID: id, Vector: f.scatter(o.data)}
	if o.immediate {
		m.Immediate, m.HasImmediate = id, true
	}
	posted, err := verbs.Post(f.Now, m)
	if o.op == verbs.Send {
		must(f.T, err, f.from.Send(posted))
	} else {
		must(f.T, err, f.from.Write(posted, remote))
		copy(f.model[o.offset:], o.data)
	}
	if o.op == verbs.Send || o.immediate {
		f.needed++
	}
}

func (f *flow) postAtomic(o *operation, id uint64, remote iov.Remote) {
	word := f.model[o.offset:]
	o.found = binary.LittleEndian.Uint64(word)
	a := rc.Atomic{ID: id, At: remote, Value: f.Random.Uint64()}
	if o.op == verbs.FetchAdd {
		must(f.T, f.from.FetchAdd(f.Now, a))
		binary.LittleEndian.PutUint64(word, o.found+a.Value)
		return
	}
	if a.Compare = o.found + f.Random.Uint64N(2); a.Compare == o.found {
		binary.LittleEndian.PutUint64(word, a.Value)
	}
	must(f.T, f.from.CompareSwap(f.Now, a))
}

// heldBetween reports whether each byte is what the model held there before some operation from first to last.
func (f *flow) heldBetween(got []byte, offset, first, last int) bool {
	states := append(toywire.Each(f.operations, func(o operation) []byte { return o.before }), f.model)[first : last+1]
	for i, b := range got {
		if !slices.ContainsFunc(states, func(state []byte) bool { return state[offset+i] == b }) {
			return false
		}
	}
	return true
}

// firstFrom returns the index of the next operation that matches, or their count.
func (f *flow) firstFrom(i int, match func(operation) bool) int {
	for i < len(f.operations) && !match(f.operations[i]) {
		i++
	}
	return i
}

func (f *flow) auditRequests() (succeeded int) {
	if len(f.from.requests) != len(f.operations) {
		f.Fatalf("%d completions of %d requests", len(f.from.requests), len(f.operations))
	}
	for i, c := range f.from.requests {
		switch o := f.operations[i]; {
		case c.ID != uint64(i) || c.Op != o.op:
			f.Fatalf("%v %d completed as %v %d", o.op, i, c.Op, c.ID)
		case i > succeeded:
			toywire.Equal(f.T, "status after a failure", c.Status, verbs.Flushed)
		case c.Status != verbs.Success:
			if c.Status != verbs.RetryExceeded && c.Status != verbs.RNRRetryExceeded && c.Status != verbs.Flushed && (c.Status != verbs.RemoteAccessError || !o.badKey) {
				f.Errorf("%v %d: %v with no cause", o.op, i, c.Status)
			}
			f.Note("a refused key", c.Status == verbs.RemoteAccessError)
		default:
			succeeded++
			// Up to the next fence, later writes may overtake a read.
			fence := f.firstFrom(i+1, func(o operation) bool { return o.fenced })
			if o.badKey || c.Immediate != o.found || !f.heldBetween(join(o.into), o.offset, i, fence) {
				f.Errorf("%v %d has the wrong result", o.op, i)
			}
		}
	}
	if refused := f.firstFrom(0, func(o operation) bool { return o.badKey }); !f.heldBetween(f.memory, 0, min(succeeded, refused), refused) {
		f.Errorf("the memory is wrong after %d operations of %d", succeeded, len(f.operations))
	}
	return succeeded
}

func (f *flow) auditReceives(succeeded int) {
	receives, taken := f.to.receives, 0
	for i, o := range f.operations {
		if o.op != verbs.Send && !o.immediate {
			continue
		}
		if taken == len(receives) || receives[taken].Status != verbs.Success {
			if i < succeeded {
				f.Errorf("%v %d succeeded, but did not arrive", o.op, i)
			}
			break
		}
		c := receives[taken]
		got := c.Data
		if f.explicit {
			got = join(f.buffers[taken])[:c.Len]
		}
		if c.ID != uint64(i) || c.Len != len(o.data) || c.HasImmediate != o.immediate || o.immediate && c.Immediate != c.ID ||
			(c.Op == verbs.Recv) != (o.op == verbs.Send) || o.op == verbs.Send && !bytes.Equal(got, o.data) {
			f.Errorf("%v %d arrived as %+v", o.op, i, c)
		}
		taken++
	}
	toywire.Equal(f.T, "an extra arrival", slices.Contains(statuses(receives[taken:]), verbs.Success), false)
	if !f.explicit {
		return
	}
	want := len(f.buffers)
	if f.srq != nil {
		want -= f.srq.Len()
	}
	toywire.Equal(f.T, "receives completed", len(receives), want)
	for i, c := range receives {
		toywire.Equal(f.T, "RecvID", c.RecvID, uint64(i))
	}
}

func TestOperationsAgreeWithAModelOfMemory(t *testing.T) {
	toywire.Property(t, func(t toywire.Trial) {
		a, b := newHost(t.Wire, randomConfig(t)), newHost(t.Wire, randomConfig(t))
		for _, ends := range [][2]*host{{a, b}, {b, a}} {
			depth := toywire.Pick(t, 1, 2, 16)
			ends[0].config.InitiatorDepth, ends[1].config.ResponderResources = depth, depth
		}
		must(t.T, a.connect(b), b.connect(a))
		t.SetNoise(toywire.Noise{
			Loss: toywire.Pick(t, 0, 0.01, 0.1), Duplication: toywire.Pick(t, 0, 0.1), Delay: toywire.Pick(t, 0, 0.1),
			MaxDelay: toywire.Pick(t, roundTrip, 50*roundTrip),
		}, t.Random)
		flows := []*flow{newFlow(t, a, b), newFlow(t, b, a)}
		for range 1 + t.Random.IntN(40) {
			f := toywire.Pick(t, flows...)
			if f.post(); t.Random.IntN(4) > 0 {
				f.supplyBuffers()
			}
			t.Wire.Run(t.Pause())
		}
		flows[0].supplyBuffers()
		flows[1].supplyBuffers()
		t.Settle()

		survived, fired := !a.Failed() && !b.Failed(), t.Fired()
		if !survived && fired == (toywire.Fired{}) && min(a.config.RNRRetry, b.config.RNRRetry) == 7 && !flows[0].mayErr && !flows[1].mayErr {
			t.Error("a queue pair failed with no cause")
		}
		for _, f := range flows {
			toywire.Equal(t, "busy at rest", f.to.Waiting() != "" || f.to.HasPacket() || f.to.Deadline() != vtime.Never, false)
			f.to.Close(t.Now)
			f.to.collect(nil, false)
			for range f.to.config.Buffers {
				toywire.Equal(t, "a counted buffer is back", f.to.context.Buffers.Take(vtime.Never), true)
			}
		}
		for _, f := range flows {
			f.auditReceives(f.auditRequests())
		}
		t.Note("recovery from loss, duplicates and delay", survived && min(fired.Lost, fired.Duplicated, fired.Delayed) > 0)
		t.Note("recovery from RNR", survived && a.stats.RNRNaks > 0)
		t.Note("a read's tail asked for again", survived && slices.ContainsFunc(t.Sent(readRequest), func(c toywire.Crossing) bool { return c.Part.Offset > 0 }))
	})
}
