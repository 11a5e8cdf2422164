package rcqp_test

import (
	"encoding/binary"
	"slices"

	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/internal/testing/toywire"
	"github.com/ibsim/ibsim/internal/transport/rcqp"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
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
	region        verbs.Region
	memory, model []byte
	operations    []operation
	mayErr        bool

	explicit bool // the target posts buffers
	srq      *rcqp.SRQ
	buffers  []iov.Locals
	needed   int
}

func newFlow(t toywire.Trial, from, to *host) *flow {
	f := &flow{Trial: t, from: from, to: to, mayErr: t.Random.IntN(8) == 0, explicit: t.Random.IntN(3) > 0}
	f.memory = f.randomBytes(regionBytes)
	f.model, f.region = slices.Clone(f.memory), to.memory.Register(f.memory, verbs.AllowAll)
	if f.explicit && t.Random.IntN(2) == 0 {
		f.srq = new(rcqp.SRQ)
		testkit.Must(t.T, to.UseSRQ(f.srq))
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
	buffer, err := workq.PostBuffer(f.Now, verbs.Buffer{ID: uint64(len(f.buffers)), Vector: vector})
	if f.buffers = append(f.buffers, vector); f.srq != nil {
		f.srq.Recv(buffer)
	} else {
		testkit.Must(f.T, err, f.to.Recv(buffer))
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
		buffer, err := workq.PostBuffer(f.Now, verbs.Buffer{ID: id, Vector: o.into})
		testkit.Must(f.T, err, f.from.PostRemote(verbs.Read, buffer, remote))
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
	posted, err := workq.Post(f.Now, m)
	if o.op == verbs.Send {
		testkit.Must(f.T, err, f.from.Send(posted))
	} else {
		testkit.Must(f.T, err, f.from.PostRemote(verbs.Write, posted, remote))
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
		testkit.Must(f.T, f.from.PostRemote(verbs.FetchAdd, rcqp.PostAtomic(f.Now, a), a.At))
		binary.LittleEndian.PutUint64(word, o.found+a.Value)
		return
	}
	if a.Compare = o.found + f.Random.Uint64N(2); a.Compare == o.found {
		binary.LittleEndian.PutUint64(word, a.Value)
	}
	testkit.Must(f.T, f.from.PostRemote(verbs.CompareSwap, rcqp.PostAtomic(f.Now, a), a.At))
}
