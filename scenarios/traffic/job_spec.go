package traffic

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic/internal/collective"
	"github.com/ibsim/ibsim/scenarios/traffic/internal/opgraph"
	"github.com/ibsim/ibsim/sim/vtime"
)

// JobSpec describes a job: ranks on servers that play one collective, or an application's graph, some number of times.
type JobSpec struct {
	Name string // for messages, and for the draws of a Random placement; may be empty

	// The job plays Graph if that is set. If not, it plays the collective Op over all the ranks that its servers have room for.
	Graph *Graph
	Op    Op // OpAllReduce if empty
	// Bytes is the whole vector, as in nccl-tests. It is rounded down to whole 32-bit integers, in each rank's share if there are shares.
	Bytes     int
	Payload   bool      // really move and sum the numbers of Op, and compare the result, which changes no time
	Algorithm Algorithm // of each all-reduce; NCCL's choice if empty

	Servers        []*script.Server // the run's if nil
	RanksPerServer int              // one for each adapter if 0
	Placement      Placement        // Packed if empty

	Transport Transport // RC if empty; any but UD
	SL        wire.SL

	Start      vtime.Duration // from the call of StartJobs
	Iterations int            // 1 if 0, or no bound if Duration is set
	Duration   vtime.Duration // unless 0, no iteration begins so long after the job's start
	// Skip lets iterations that meet no fault be counted and not played. It promises that the run sends nothing but these jobs' traffic.
	Skip bool

	plainChunk int // unless 0, Op is the ring of StartAllReduce, in messages of at most this size
}

// Op is a collective operation.
type Op string

// The collectives of nccl-tests that a job can play. A broadcast's root is the first rank.
const (
	OpAllReduce     Op = "allreduce"
	OpAllGather     Op = "allgather"
	OpReduceScatter Op = "reducescatter"
	OpAllToAll      Op = "alltoall"
	OpBroadcast     Op = "broadcast"
)

var operations = map[Op]opgraph.Operation{
	OpAllReduce: opgraph.AllReduce, OpAllGather: opgraph.AllGather, OpReduceScatter: opgraph.ReduceScatter,
	OpAllToAll: opgraph.AllToAll, OpBroadcast: opgraph.Broadcast,
}

func (o Op) hasShares() bool { return o != OpAllReduce && o != OpBroadcast }

// busFactor is what nccl-tests multiplies the algorithm bandwidth by, for the bus bandwidth.
func (o Op) busFactor(ranks int) float64 {
	others := float64(ranks-1) / float64(ranks)
	switch o {
	case OpAllReduce:
		return 2 * others
	case OpBroadcast:
		return 1
	}
	return others
}

// Algorithm is how an all-reduce travels.
type Algorithm string

// The algorithms.
const (
	AutoAlgorithm = Algorithm(collective.Auto) // whichever should be quicker for the size
	Ring          = Algorithm(collective.Ring) // a ring for each rail
	Tree          = Algorithm(collective.Tree) // a double binary tree for each rail
)

// MaxCollectiveBytes bounds a collective's vector.
const MaxCollectiveBytes = 1 << 40

// Validate says why StartJobs would refuse the spec. It needs no subnet, so it can spare the wait for one.
func (s JobSpec) Validate(r *script.Run) error {
	if _, err := s.settle(r); err != nil {
		return fmt.Errorf("%s%w", s.prefix(), err)
	}
	return nil
}

// settle fills in the defaults, and returns where the ranks run.
func (s *JobSpec) settle(r *script.Run) ([]seat, error) {
	s.Op, s.Algorithm = cmp.Or(s.Op, OpAllReduce), cmp.Or(s.Algorithm, AutoAlgorithm)
	s.Transport, s.Placement = cmp.Or(s.Transport, RC), cmp.Or(s.Placement, Packed)
	if s.Iterations == 0 && s.Duration > 0 {
		s.Iterations = endless
	}
	s.Iterations = cmp.Or(s.Iterations, 1)
	if s.Servers == nil {
		s.Servers = r.Servers()
	}
	if err := s.check(r); err != nil {
		return nil, err
	}
	seats, err := s.place(r)
	if err != nil || s.Graph != nil {
		return seats, err
	}
	return seats, s.settleCollective(len(seats))
}

// endless is more iterations than the longest run has nanoseconds.
const endless = 1 << 53

func (s *JobSpec) check(r *script.Run) error {
	_, isKnown := operations[s.Op]
	switch {
	case !isKnown:
		return fmt.Errorf("there is no collective %q", s.Op)
	case !slices.Contains([]Algorithm{AutoAlgorithm, Ring, Tree}, s.Algorithm):
		return fmt.Errorf("there is no algorithm %q", s.Algorithm)
	case s.Algorithm == Tree && s.Graph == nil && s.Op != OpAllReduce:
		return fmt.Errorf("only an all-reduce runs over trees, and not %s", s.Op)
	case s.Transport == UD || !s.Transport.exists(r):
		return fmt.Errorf("a job runs over rdm, rc or one of the scenario's Transports, not %q", s.Transport)
	case s.Iterations < 0 || s.Start < 0 || s.Duration < 0 || s.RanksPerServer < 0:
		return errors.New("a job's iterations, start, duration and ranks for each server cannot be negative")
	case s.Bytes < 0 || s.Bytes > MaxCollectiveBytes:
		return fmt.Errorf("bytes is %d, but must be from 0 to 1024GiB", s.Bytes)
	case len(s.Servers) == 0:
		return errors.New("the job has no server")
	case s.Payload && s.Graph != nil:
		return errors.New("a graph has no payload")
	}
	return nil
}

func (s *JobSpec) checkLimit(r *script.Run) error {
	limit := r.Duration("limit")
	if s.Duration+s.Start > 0 && s.Duration >= limit-vtime.Duration(r.Now())-s.Start {
		return fmt.Errorf("the job would last beyond the run's limit of %v: raise limit", limit)
	}
	return nil
}

func (s *JobSpec) settleCollective(ranks int) error {
	if ranks < 2 {
		return fmt.Errorf("a collective needs two ranks or more, but has %d", ranks)
	}
	unit := collective.ElementBytes
	if s.Op.hasShares() {
		unit *= ranks
	}
	if s.Bytes > 0 && s.Bytes < unit {
		return fmt.Errorf("bytes is %d, but %s over %d ranks needs %d or more, for whole 32-bit integers", s.Bytes, s.Op, ranks, unit)
	}
	s.Bytes -= s.Bytes % unit
	if s.Payload {
		return checkMemory(float64(2*ranks+4)*float64(s.Bytes), "take fewer hosts or bytes, or send no payload")
	}
	return nil
}

// graph returns what the job plays. A collective is a graph with one op for each rank.
func (s *JobSpec) graph(ranks int) *opgraph.Graph {
	if s.Graph != nil {
		return s.Graph.ops
	}
	b, members := opgraph.NewBuilder(ranks), make([]opgraph.Rank, ranks)
	for i := range members {
		members[i] = opgraph.Rank(i)
	}
	call := b.AddCall(opgraph.Call{Operation: operations[s.Op], Group: b.AddGroup(members), Bytes: int64(s.Bytes)})
	for _, member := range members {
		b.Add(opgraph.Op{Kind: opgraph.Collective, Rank: member, Call: call})
	}
	return b.Graph()
}
