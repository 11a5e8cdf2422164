package opgraph

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/ibsim/ibsim/internal/base/fileset"
	"github.com/ibsim/ibsim/internal/base/formats"
	"github.com/ibsim/ibsim/sim/vtime"
)

// A rank runs one node of each of these kinds at a time, as in ASTRA-sim. Collectives are on no stream: edges keep
// those of one group in order. One stream for all groups would deadlock ranks that reach two groups in different orders.
const (
	cpuStream Stream = iota + 1
	gpuStream
	sendStream
)

// maxNameBytes cuts the names of kernels, which spell out whole C++ templates.
const maxNameBytes = 60

// chakraReader is a trace, as far as it has been read. A rank's ops are in the order of their nodes' ids.
type chakraReader struct {
	builder     *Builder
	gpu         Roofline
	ranks       int
	groups      processGroups
	places      chakraPlaces
	shortNames  map[string]string // shares the names that ranks have in common
	collectives []*groupCalls     // as they are first used
	byGroup     map[string]*groupCalls
}

// chakraPlaces has, by rank, what names a node in a message.
type chakraPlaces []chakraFile

type chakraFile struct {
	path  string
	ids   []uint64 // by Op.Line, less 1
	names []string
}

func (p chakraPlaces) locate(op Op) string {
	file := p[op.Rank]
	place := fmt.Sprintf("%s: node %d", file.path, file.ids[op.Line-1])
	if name := file.names[op.Line-1]; name != "" {
		place += fmt.Sprintf(" %q", name)
	}
	return place
}

func readChakra(files []fileset.File, gpu Roofline) (*Graph, error) {
	r := &chakraReader{gpu: gpu, groups: processGroups{}, shortNames: map[string]string{}, byGroup: map[string]*groupCalls{}}
	last := files[len(files)-1]
	_, isRank := fileset.Rank(last.Path)
	if !isRank {
		files = files[:len(files)-1]
		if err := r.groups.readFile(last); err != nil {
			return nil, err
		}
	}
	r.ranks = len(files)
	r.builder = NewBuilder(r.ranks)
	for rank, file := range files {
		if err := r.readRank(Rank(rank), file); err != nil {
			return nil, err
		}
	}
	for _, calls := range r.collectives {
		if err := r.matchCollectives(calls); err != nil {
			return nil, err
		}
	}
	g := r.builder.Graph()
	g.locate = r.places.locate
	if all := r.byGroup[""]; !isRank && all != nil && len(r.collectives) == 1 {
		g.Warnings = append(g.Warnings, fmt.Sprintf("%s is not used: no collective has a pg_name, so each is among all ranks", last.Path))
	}
	return g, nil
}

func (r *chakraReader) readRank(rank Rank, file fileset.File) error {
	data, err := file.Content()
	if err != nil {
		return err
	}
	if data == "" {
		return fmt.Errorf("%s: the file is empty", file.Path)
	}
	nodes, err := decodeNodes(data)
	if err != nil {
		if other, _ := formats.Other(data); other != nil && !strings.Contains(data, "\x00") {
			err = fmt.Errorf("expected a Chakra trace in Protobuf, but %v", other)
		}
		return fmt.Errorf("%s: %w", file.Path, err)
	}
	slices.SortStableFunc(nodes, func(a, b chakraNode) int { return cmp.Compare(a.id, b.id) })
	r.addPlaces(file.Path, nodes)

	trace := rankTrace{rank: rank, nodes: nodes, first: OpIndex(len(r.builder.graph.Ops))}
	trace.recorded = slices.ContainsFunc(nodes, func(n chakraNode) bool { return n.recorded })
	for i := range nodes {
		if err := r.addNode(&trace, i); err != nil {
			return fmt.Errorf("%s: %w", r.places.locate(Op{Rank: rank, Line: int32(i + 1)}), err)
		}
	}
	if err := r.checkKernels(&trace); err != nil {
		return err
	}
	return r.orderCollectives(&trace)
}

// checkKernels refuses a trace of the CPU alone, which would play as if the job did not communicate.
func (r *chakraReader) checkKernels(t *rankTrace) error {
	launch := slices.IndexFunc(t.nodes, func(n chakraNode) bool { return n.communicates() })
	if launch < 0 || slices.ContainsFunc(r.builder.graph.Ops[t.first:], func(op Op) bool { return op.Kind != Compute }) {
		return nil
	}
	return r.errorAt(t.first+OpIndex(launch), "it is a call on the CPU, and the file has no node of the GPU that says what was sent")
}

func (r *chakraReader) addPlaces(path string, nodes []chakraNode) {
	file := chakraFile{path: path, ids: make([]uint64, len(nodes)), names: make([]string, len(nodes))}
	for i, n := range nodes {
		name := n.name[:min(len(n.name), maxNameBytes)]
		short, known := r.shortNames[name]
		if !known {
			short = strings.Clone(name) // or it would keep the whole file in memory
			r.shortNames[short] = short
		}
		file.ids[i], file.names[i] = n.id, short
	}
	r.places = append(r.places, file)
}

// rankTrace is one rank's nodes, sorted by id.
type rankTrace struct {
	rank     Rank
	nodes    []chakraNode
	first    OpIndex // the op of the first node
	recorded bool    // it was converted from PyTorch's profiler
	links    []link  // the dependencies, by places in nodes
}

func (t *rankTrace) find(id uint64) (place int, found bool) {
	return sort.Find(len(t.nodes), func(i int) int { return cmp.Compare(id, t.nodes[i].id) })
}

func (r *chakraReader) addNode(t *rankTrace, place int) error {
	n := &t.nodes[place]
	if place > 0 && t.nodes[place-1].id == n.id {
		return errors.New("another node has the same id")
	}
	if n.kind == metadataNode || strings.Contains(n.name, "process_group:init") {
		if err := r.groups.readMetadata(n.inputs, r.places[t.rank].path, r.ranks); err != nil {
			return err
		}
	}
	op, err := r.opOf(t, n)
	if err != nil {
		return err
	}
	op.Rank, op.Line = t.rank, int32(place+1)
	r.builder.Add(op)
	return r.addDependencies(t, place)
}

func (r *chakraReader) addDependencies(t *rankTrace, place int) error {
	add := func(from int) {
		t.links = append(t.links, link{OpIndex(from), newEdge(OpIndex(place), OnEnd)})
		r.builder.AddEdge(t.first+OpIndex(from), OnEnd, t.first+OpIndex(place))
	}
	n := &t.nodes[place]
	for _, id := range n.dataDeps {
		from, found := t.find(id)
		if !found {
			return fmt.Errorf("it depends on node %d, which the file does not have", id)
		}
		add(from)
	}
	if t.recorded {
		return nil // a recording's ctrl_deps name the caller of a function, not what ran before it
	}
	for _, id := range n.controlDeps {
		if from, found := t.find(id); found && from != place {
			add(from)
		}
	}
	return nil
}

func (r *chakraReader) opOf(t *rankTrace, n *chakraNode) (Op, error) {
	switch n.kind {
	case invalidNode, metadataNode:
		return Op{}, nil
	case computeNode:
		return r.computation(n)
	case loadNode, storeNode:
		if n.micros == 0 && n.tensorBytes.value != 0 {
			return Op{}, errors.New("it uses remote memory, which is not simulated, and has no duration")
		}
		return timed(n, NoStream)
	case sendNode, receiveNode, collectiveNode:
		if n.onCPU && (t.recorded || !n.size.given) {
			return timed(n, cpuStream) // the call that launches a kernel, which has a node of its own
		}
		return r.communication(t.rank, n)
	default:
		if n.micros == 0 {
			return Op{}, fmt.Errorf("its type %d is not simulated, and it has no duration", n.kind)
		}
		return timed(n, NoStream)
	}
}

func timed(n *chakraNode, stream Stream) (Op, error) {
	if n.micros > uint64(vtime.MaxDuration/vtime.Microsecond) {
		return Op{}, errTooLong
	}
	return Op{Time: vtime.Duration(n.micros) * vtime.Microsecond, Stream: stream}, nil
}

func (r *chakraReader) computation(n *chakraNode) (Op, error) {
	switch {
	case n.onCPU:
		return timed(n, cpuStream)
	case n.micros > 0, n.flops.value == 0 && n.tensorBytes.value == 0:
		return timed(n, gpuStream)
	}
	time, err := r.gpu.time(n.flops.value, n.tensorBytes.value)
	return Op{Time: time, Stream: gpuStream}, err
}

func (r *chakraReader) communication(rank Rank, n *chakraNode) (op Op, err error) {
	isBarrier := n.kind == collectiveNode && n.commType.value == chakraBarrier
	switch {
	case !n.size.given && !isBarrier:
		return op, errors.New("it has no comm_size")
	case n.size.value < 0 || n.size.value > maxBytes:
		return op, fmt.Errorf("its comm_size is %d, but must be from 0 to %d", n.size.value, maxBytes)
	case n.kind == collectiveNode:
		return Op{Kind: Collective, Call: noCall}, checkCollective(n)
	}

	op = Op{Kind: Send, Mode: Pushed, Stream: sendStream, Bytes: n.size.value, Tag: Tag(uint32(n.tag.value))}
	own, peer, ownName, peerName := n.source, n.destination, "comm_src", "comm_dst"
	if n.kind == receiveNode {
		op = Op{Kind: Receive, Bytes: op.Bytes, Tag: op.Tag}
		own, peer, ownName, peerName = peer, own, peerName, ownName
	}
	switch {
	case !peer.given:
		return op, fmt.Errorf("it has no %s, so its peer is unknown", peerName)
	case peer.value < 0 || peer.value >= int64(r.ranks):
		return op, fmt.Errorf("its %s is %d, but %s", peerName, peer.value, filesFor(r.ranks))
	case own.given && own.value != int64(rank):
		return op, fmt.Errorf("its %s is %d, but this is the file of rank %d", ownName, own.value, rank)
	}
	op.Peer = Rank(peer.value)
	return op, nil
}

// filesFor says which ranks a trace has.
func filesFor(ranks int) string {
	if ranks == 1 {
		return "the trace has only the file of rank 0, and needs one for each rank"
	}
	return fmt.Sprintf("the trace has only the files of ranks 0 to %d", ranks-1)
}
