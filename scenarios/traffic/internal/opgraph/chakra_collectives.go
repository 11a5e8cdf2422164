package opgraph

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/internal/base/phrase"
)

// chakraOperations has the collective of each comm_type. The block form of reduce-scatter moves the same data.
var chakraOperations = [...]Operation{AllReduce, Reduce, AllGather, Gather, Scatter, Broadcast, AllToAll, ReduceScatter, ReduceScatter, Barrier}

const chakraBarrier = 9

// noCall is the Call of a collective until the files of all its members are read.
const noCall = -1

// groupCalls is what each rank issues in one process group.
type groupCalls struct {
	name   string
	first  OpIndex // the first op that names the group
	byRank map[Rank][]issuedCall
}

// issuedCall is one rank's part in a collective.
type issuedCall struct {
	op        OpIndex
	operation Operation
	input     int64 // the bytes that the rank puts in
}

func checkCollective(n *chakraNode) error {
	switch {
	case !n.commType.given:
		return errors.New("it is a collective, but has no comm_type")
	case n.commType.value < 0 || n.commType.value >= int64(len(chakraOperations)):
		return fmt.Errorf("its comm_type is %d, which is no collective", n.commType.value)
	case n.someDims && n.group == "":
		return errors.New("its involved_dim picks some dimensions of ASTRA-sim's network, which the trace does not describe: give it a pg_name")
	}
	return nil
}

// orderCollectives notes a rank's collectives in the order in which its program issues them. That is the order
// of their ids, except that a node comes after all that it depends on.
func (r *chakraReader) orderCollectives(t *rankTrace) error {
	ops := r.builder.graph.Ops[t.first:]
	alone := (&Builder{graph: Graph{Ranks: r.ranks, Ops: ops, locate: r.places.locate}, links: t.links}).Graph()
	order, err := alone.inOrder()
	if err != nil {
		return err
	}
	for _, place := range order {
		if ops[place].Kind != Collective {
			continue
		}
		n, op := &t.nodes[place], t.first+place
		calls := r.byGroup[n.group]
		if calls == nil {
			calls = &groupCalls{name: strings.Clone(n.group), first: op, byRank: map[Rank][]issuedCall{}}
			r.byGroup[calls.name] = calls
			r.collectives = append(r.collectives, calls)
		}
		calls.byRank[t.rank] = append(calls.byRank[t.rank], issuedCall{op, chakraOperations[n.commType.value], n.size.value})
	}
	return nil
}

func (c *groupCalls) String() string {
	if c.name == "" {
		return "the group of all ranks"
	}
	return fmt.Sprintf("process group %q", c.name)
}

// matchCollectives makes one Call of each member's first collective in a group, another of their second, and so on.
func (r *chakraReader) matchCollectives(calls *groupCalls) error {
	members, err := r.membersOf(calls)
	if err != nil {
		return err
	}
	if err := r.checkAgreement(calls, members); err != nil {
		return err
	}
	if len(members) == 1 {
		for _, issued := range calls.byRank[members[0]] {
			r.builder.graph.Ops[issued.op].Kind = Compute // nothing has to move
		}
		return nil
	}
	group := r.builder.AddGroup(members)
	for i, issued := range calls.byRank[members[0]] {
		bytes := issued.input
		if issued.operation == AllGather || issued.operation == Gather {
			if bytes > maxBytes/int64(len(members)) {
				return r.errorAt(issued.op, "it gathers more than %d bytes", maxBytes)
			}
			bytes *= int64(len(members))
		}
		call := r.builder.AddCall(Call{Operation: issued.operation, Group: group, Bytes: bytes})
		for _, member := range members {
			own := calls.byRank[member]
			r.builder.graph.Ops[own[i].op].Call = call
			if i > 0 {
				r.builder.AddEdge(own[i-1].op, OnEnd, own[i].op)
			}
		}
	}
	return nil
}

func (r *chakraReader) errorAt(op OpIndex, format string, args ...any) error {
	return fmt.Errorf("%s: %s", r.places.locate(r.builder.graph.Ops[op]), fmt.Sprintf(format, args...))
}

// membersOf takes a group that nothing defines to be the ranks that use it, since each member issues all its collectives.
func (r *chakraReader) membersOf(calls *groupCalls) ([]Rank, error) {
	users := slices.Sorted(maps.Keys(calls.byRank))
	defined, isDefined := r.groups[calls.name]
	switch {
	case !isDefined && r.ranks == 1:
		return nil, r.errorAt(calls.first, "it is a collective, but %s", filesFor(1))
	case calls.name == "":
		return allRanks(r.ranks), nil
	case !isDefined && len(users) == 1:
		return nil, r.errorAt(calls.first, "no other rank uses %v, and nothing defines it: a rank's file is missing, or the JSON file of the groups", calls)
	case !isDefined:
		return users, nil
	}
	isMember := make(map[Rank]bool, len(defined.members))
	for _, member := range defined.members {
		if member < 0 || int(member) >= r.ranks {
			return nil, fmt.Errorf("%s: %v has rank %d, but %s", defined.path, calls, member, filesFor(r.ranks))
		}
		isMember[member] = true
	}
	for _, user := range users {
		if !isMember[user] {
			return nil, r.errorAt(calls.byRank[user][0].op, "rank %d is not in %v, as %s defines it", user, calls, defined.path)
		}
	}
	return defined.members, nil
}

// checkAgreement finds the first collective in which a member differs from the group's first.
func (r *chakraReader) checkAgreement(calls *groupCalls, members []Rank) error {
	for _, member := range members[1:] {
		more, fewer := members[0], member
		if len(calls.byRank[more]) < len(calls.byRank[fewer]) {
			more, fewer = fewer, more
		}
		others := calls.byRank[fewer]
		for i, own := range calls.byRank[more] {
			what := func() string { return fmt.Sprintf("rank %d's collective %d in %v is %v", more, i+1, calls, own) }
			if i == len(others) {
				return r.errorAt(own.op, "%s, but %s has %s in that group", what(), r.places[fewer].path, phrase.Count(i, "collective"))
			}
			if other := others[i]; other.operation != own.operation || other.input != own.input {
				return r.errorAt(own.op, "%s, but rank %d's is %v (%s)", what(), fewer, other, r.places.locate(r.builder.graph.Ops[other.op]))
			}
		}
	}
	return nil
}

func (c issuedCall) String() string { return fmt.Sprintf("%v with comm_size %d", c.operation, c.input) }
