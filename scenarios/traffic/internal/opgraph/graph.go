// Package opgraph holds what an application does, as a graph of sends, receives, collectives and computation.
// It reads such graphs from GOAL text, Chakra traces and htsim's connection matrices, and checks that they can finish.
// It knows nothing of time or of the fabric: a replayer asks [Progress] what may start, and tells it what has ended.
package opgraph

import "github.com/ibsim/ibsim/sim/vtime"

// Rank is one process of the application. Ranks count from 0.
type Rank int32

// Tag tells apart the messages between two ranks.
type Tag int64

// The wildcards of a receive.
const (
	AnyRank Rank = -1
	AnyTag  Tag  = -1
)

// OpIndex is a place in [Graph.Ops].
type OpIndex int32

// Kind says what an op does.
type Kind uint8

// The kinds of op.
const (
	Compute Kind = iota
	Send
	Receive
	Collective
)

// SendMode says when a send's data leaves, and when the send ends.
type SendMode uint8

// The modes of a send.
const (
	Eager      SendMode = iota // the data leaves at once, and the send ends once it is posted
	Rendezvous                 // the data leaves once a receive has matched, and the send ends when it is acknowledged
	Pushed                     // the data leaves at once, and the send ends when it is acknowledged
)

// Stream is a resource of a rank, such as a core. The ops of one rank and stream run one at a time.
// Streams count from 1.
type Stream uint16

// NoStream is for an op that runs beside any other.
const NoStream Stream = 0

// Op is one step of one rank.
type Op struct {
	Bytes   int64          // of a send or a receive
	Time    vtime.Duration // of computation
	Tag     Tag
	Rank    Rank
	Peer    Rank  // where a send goes, or a receive comes from. It may be Rank itself
	Call    int32 // a collective's place in Graph.Calls
	Line    int32 // its line in a text file, or its place from 1 among a Chakra file's nodes, by id
	Stream  Stream
	Kind    Kind
	Mode    SendMode
	Adapter uint8 // which of its rank's adapters a send uses
}

// Operation is what a collective does.
type Operation uint8

// The collectives.
const (
	AllReduce Operation = iota
	AllGather
	ReduceScatter
	AllToAll
	Broadcast
	Reduce
	Gather
	Scatter
	Barrier
)

var operationNames = [...]string{"allreduce", "allgather", "reducescatter", "alltoall", "broadcast", "reduce", "gather", "scatter", "barrier"}

func (o Operation) String() string { return operationNames[o] }

// Call is one collective. Each member of its group has one op for it. A rank may be in calls of several groups at once.
type Call struct {
	Operation Operation
	Group     int32 // a place in Graph.Groups
	Root      int32 // a place in the group
	// Bytes is the size as nccl-tests defines it: the whole vector. For allgather, reducescatter,
	// alltoall, gather and scatter that is a rank's share times the size of the group.
	Bytes int64
}

// Graph is an application. It does not change once it is built, so many plays may share it.
type Graph struct {
	Ranks      int
	Ops        []Op
	Groups     [][]Rank
	Calls      []Call
	Operations int // how many the file has, without the ops that its reader added
	Warnings   []string

	needs     []int32 // by op, how many of its incoming edges must fire before it may start
	firstEdge []int32 // by op, where its outgoing edges start in edges. One more entry ends the last op's
	edges     []edge
	crosses   bool
	// locate gives an op's place in its file, for messages. It is nil for a graph without a file.
	locate func(Op) string
}

// Event is the moment of an op at which an edge fires.
type Event uint8

// The events.
const (
	OnEnd Event = iota
	OnStart
)

// edge holds the op that it leads to, and in its lowest bit the event that fires it.
type edge uint32

func newEdge(to OpIndex, on Event) edge { return edge(to)<<1 | edge(on) }

func (e edge) to() OpIndex { return OpIndex(e >> 1) }

func (e edge) event() Event { return Event(e & 1) }

func (g *Graph) edgesFrom(op OpIndex) []edge { return g.edges[g.firstEdge[op]:g.firstEdge[op+1]] }

// CrossesRanks reports whether an edge joins two ranks, as htsim's triggers may.
func (g *Graph) CrossesRanks() bool { return g.crosses }
