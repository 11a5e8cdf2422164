package opgraph

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/sim/vtime"
)

// eagerLimit is the size of the largest send that does not wait for its receive, as LogGOPSim has it by default.
const eagerLimit = 65535

// goalAnyTag is -1 in the 32 bits that LogGOPSim gives a tag.
const goalAnyTag = math.MaxUint32

// goalReader is a GOAL file, as far as it has been read.
type goalReader struct {
	goalScanner
	builder *Builder
	ranks   int64
	opened  []int32 // by rank, the line on which its block starts; 0 if it has had none

	// The state of one rank's block.
	rank    Rank
	labels  map[string]OpIndex
	streams map[int64]Stream // by cpu
	forward []goalDependency // those that name a label before its op
}

type goalDependency struct {
	waiter, awaited string
	on              Event
	line            int32
}

// repeatedLabel stands for the op of a label that several have.
const repeatedLabel OpIndex = -1

func readGOAL(path, text string) (*Graph, error) {
	r := &goalReader{goalScanner: goalScanner{rest: text, line: 1}}
	r.readHeader()
	r.builder = NewBuilder(int(r.ranks))
	r.builder.grow(countOps(r.rest), strings.Count(r.rest, "requires"))
	r.opened = make([]int32, r.ranks)
	for r.nextStatement() {
		r.readBlock()
	}
	if r.err != nil {
		return nil, fmt.Errorf("%s:%d: %w", path, r.line, r.err)
	}
	if rank := slices.Index(r.opened, 0); rank >= 0 {
		return nil, fmt.Errorf("%s: num_ranks is %d, but rank %d has no block, so the file may be cut short; an idle rank is written rank %[3]d { }", path, r.ranks, rank)
	}
	g := r.builder.Graph()
	g.locate = lineIn(path)
	return g, nil
}

// countOps is close enough to size the graph at once. Growing it by steps would need twice its memory.
func countOps(text string) int {
	return strings.Count(text, "send ") + strings.Count(text, "recv ") + strings.Count(text, "calc ")
}

func (r *goalReader) readHeader() {
	if !r.nextStatement() {
		r.failf("the file is empty")
	}
	if !r.takeKeyword("num_ranks") {
		r.expected("a GOAL file's first statement, such as num_ranks 4")
	}
	r.ranks = r.number("num_ranks", 1, maxRanks)
}

func (r *goalReader) readBlock() {
	if !r.takeKeyword("rank") {
		r.expected("a rank's block, such as rank 0 {")
	}
	r.rank = Rank(r.number("the rank", 0, r.ranks-1))
	if first := r.opened[r.rank]; first != 0 {
		r.failf("rank %d already has a block, on line %d", r.rank, first)
	}
	r.opened[r.rank] = r.line
	r.nextStatement()
	if !r.take('{') {
		r.expected(`"{"`)
	}

	r.forgetBlock()
	for r.nextStatement() {
		if r.take('}') {
			r.addForwardEdges()
			return
		}
		r.readStatement()
		r.endStatement()
	}
	r.failf("the file ends within the block of rank %d, which starts on line %d", r.rank, r.opened[r.rank])
}

// forgetBlock reuses the map of a large block, as the next is likely to be as large. After a small block
// it makes a new one, since clearing takes as long as the map has ever been large.
func (r *goalReader) forgetBlock() {
	const large = 1 << 10
	if len(r.labels) < large {
		r.labels = map[string]OpIndex{}
	}
	clear(r.labels)
	r.streams, r.forward = map[int64]Stream{}, nil
}

func (r *goalReader) readStatement() {
	start := r.goalScanner
	label := r.word()
	switch {
	case label != "" && r.take(':'):
		r.readOp(label)
	case label != "" && r.takeKeyword("requires"):
		r.readDependency(label, OnEnd)
	case label != "" && r.takeKeyword("irequires"):
		r.readDependency(label, OnStart)
	case label == "rank":
		r.failf("the block of rank %d, which starts on line %d, has no }", r.rank, r.opened[r.rank])
	default:
		r.goalScanner = start
		r.readOp("")
	}
}

func (r *goalReader) readOp(label string) {
	op := Op{Rank: r.rank, Line: r.line}
	switch {
	case r.takeKeyword("calc"):
		op.Time = vtime.Nanosecond * vtime.Duration(r.number("the time in nanoseconds", 0, int64(vtime.MaxDuration/vtime.Nanosecond)))
	case r.takeKeyword("send"):
		op.Kind, op.Bytes = Send, r.size()
		r.needKeyword("to")
		op.Peer = Rank(r.number("the destination", 0, r.ranks-1))
		if op.Bytes > eagerLimit {
			op.Mode = Rendezvous
		}
	case r.takeKeyword("recv"):
		op.Kind, op.Bytes = Receive, r.size()
		r.needKeyword("from")
		op.Peer = Rank(r.number("the source", int64(AnyRank), r.ranks-1))
	case label == "":
		r.expected("send, recv, calc, or a dependency such as l2 requires l1")
	default:
		r.expected("send, recv or calc")
	}
	r.readOptions(&op)

	index := r.builder.Add(op)
	if label == "" {
		return
	}
	known := len(r.labels)
	r.labels[label] = index
	if len(r.labels) == known {
		r.labels[label] = repeatedLabel
	}
}

func (r *goalReader) size() int64 {
	bytes := r.number("the size", 0, maxBytes)
	if !r.take('b') && !r.take('B') {
		r.expected("b after the size, which is in bytes")
	}
	return bytes
}

// readOptions takes them in any order.
func (r *goalReader) readOptions(op *Op) {
	var cpu int64
	var hasTag, hasCPU, hasNIC bool
	for !r.atEndOfStatement() {
		switch {
		case !hasTag && op.Kind != Compute && r.takeKeyword("tag"):
			hasTag, op.Tag = true, Tag(r.number("the tag", int64(AnyTag), math.MaxInt64))
		case !hasCPU && r.takeKeyword("cpu"):
			hasCPU, cpu = true, r.number("the cpu", 0, math.MaxInt64)
		case !hasNIC && r.takeKeyword("nic"):
			hasNIC, op.Adapter = true, uint8(r.number("the nic", 0, math.MaxUint8))
		case op.Kind == Compute:
			r.expected("the end of the line or one cpu, after a time in whole nanoseconds")
		default:
			r.expected("the end of the line, or one each of tag, cpu and nic")
		}
	}
	switch {
	case op.Kind == Compute:
		op.Stream = r.streamOf(cpu)
	case op.Kind == Receive && op.Tag == goalAnyTag:
		op.Tag = AnyTag
	case op.Kind == Send && op.Tag == AnyTag:
		op.Tag = goalAnyTag
	}
}

// streamOf numbers a rank's cpus as they come, so that high numbers cost nothing.
func (r *goalReader) streamOf(cpu int64) Stream {
	stream, known := r.streams[cpu]
	if known {
		return stream
	}
	if len(r.streams) == math.MaxUint16 {
		r.failf("rank %d has more than %d cpus", r.rank, math.MaxUint16)
	}
	stream = Stream(len(r.streams) + 1)
	r.streams[cpu] = stream
	return stream
}

func (r *goalReader) readDependency(waiter string, on Event) {
	d := goalDependency{waiter: waiter, awaited: r.word(), on: on, line: r.line}
	if d.awaited == "" {
		r.expected("a label")
	} else if unknown := r.addEdge(d); unknown != "" {
		r.forward = append(r.forward, d)
	}
}

// addEdge returns a label that the block has not had yet, if the dependency names one.
func (r *goalReader) addEdge(d goalDependency) (unknown string) {
	var ends [2]OpIndex
	for i, label := range [...]string{d.waiter, d.awaited} {
		op, known := r.labels[label]
		if !known {
			return label
		}
		if op == repeatedLabel {
			r.failAt(d.line, "rank %d has several operations with the label %s", label)
		}
		ends[i] = op
	}
	r.builder.AddEdge(ends[1], d.on, ends[0])
	return ""
}

func (r *goalReader) addForwardEdges() {
	for _, d := range r.forward {
		if unknown := r.addEdge(d); unknown != "" {
			r.failAt(d.line, "rank %d has no operation with the label %s", unknown)
		}
	}
}

// failAt blames a label on some line of this rank's block. The format takes the rank and the label.
func (r *goalReader) failAt(line int32, format, label string) {
	if r.err == nil {
		r.line = line
		r.failf(format, r.rank, label)
	}
}
