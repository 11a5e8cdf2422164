package collective

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ibsim/ibsim/scenarios/traffic/internal/opgraph"
)

func TestATreeHasTheShapeOfNCCLs(t *testing.T) {
	const nodes = 14
	for node, want := range []int{noParent, 2, 4, 2, 8, 6, 4, 6, 0, 10, 12, 10, 8, 12} {
		if parent, _ := binaryTree(nodes, node); parent != want {
			t.Errorf("the parent of %d is %d, want %d", node, parent, want)
		}
	}
}

func TestBothTreesSpanAllNodesAndShareTheWork(t *testing.T) {
	for nodes := 1; nodes < 70; nodes++ {
		edges, innerInBoth := 0, 0
		for node := range nodes {
			inner := 0
			for _, second := range []bool{false, true} {
				_, children := doubleTree(nodes, node, second)
				for _, child := range children {
					if parent, _ := doubleTree(nodes, child, second); parent != node {
						t.Fatalf("of %d nodes, %d has the child %d, whose parent is %d", nodes, node, child, parent)
					}
				}
				edges += len(children)
				inner += min(len(children), 1)
			}
			innerInBoth += inner / 2
		}
		if edges != 2*(nodes-1) || innerInBoth > nodes%2 {
			t.Errorf("%d nodes have %d edges, and %d have children in both trees", nodes, edges, innerInBoth)
		}
	}
}

func randomGroup(random *rand.Rand) *Group {
	var members []Member
	for server := range 1 + random.IntN(6) {
		for _, rail := range random.Perm(4)[:1+random.IntN(4)] {
			members = append(members, Member{server, []Adapter{{AdapterID(4*server + rail), rail}}})
		}
	}
	random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	return NewGroup(members)
}

func TestEachMessageIsReceivedAsItWasSent(t *testing.T) {
	type connection struct {
		from Place
		to   Peer
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		g := randomGroup(random)
		n := int64(g.Size())
		call := opgraph.Call{Operation: opgraph.Operation(seed % 9), Bytes: n * random.Int64N(1<<random.IntN(23)), Root: random.Int32N(int32(n))}
		p := NewPlan(g, call, Tuning{Algorithm: []Algorithm{Auto, Ring, Tree}[random.IntN(3)], Link: 200, Interconnect: 2000})
		sent, received, total := map[connection][]int64{}, map[connection][]int64{}, int64(0)
		for place := range Place(n) {
			receivers := p.Receivers(place)
			for _, s := range p.Strands(place) {
				for step := (Step{}); s.Next(&step); {
					for _, peer := range step.To {
						sent[connection{place, peer}] = append(sent[connection{place, peer}], step.Bytes)
						total += step.Bytes
						if !slices.Contains(receivers, peer) {
							t.Fatalf("seed %d: %d has no connection to %v", seed, place, peer)
						}
					}
					for _, peer := range step.From {
						c := connection{peer.Place, Peer{place, peer.Channel}}
						received[c] = append(received[c], step.Bytes)
					}
				}
			}
		}
		for c := range sent {
			if !slices.Equal(sent[c], received[c]) || len(sent) != len(received) {
				t.Fatalf("seed %d: %v carries %v, but %v is expected", seed, c, sent[c], received[c])
			}
		}
		want := map[opgraph.Operation]int64{
			opgraph.AllReduce: 2 * (n - 1) * call.Bytes, opgraph.Barrier: 2 * (n - 1) * ElementBytes,
			opgraph.Gather: (n - 1) * call.Bytes / n, opgraph.Scatter: (n - 1) * call.Bytes / n,
		}
		if _, listed := want[call.Operation]; !listed {
			want[call.Operation] = (n - 1) * call.Bytes
		}
		if total != want[call.Operation] {
			t.Errorf("seed %d: %v of %d bytes over %d members sends %d, want %d", seed, call.Operation, call.Bytes, n, total, want[call.Operation])
		}
	}
}

func TestRingsKeepToTheirRails(t *testing.T) {
	const servers, rails = 3, 4
	var members []Member
	for id := range servers * rails {
		members = append(members, Member{id / rails, []Adapter{{AdapterID(id), id % rails}}})
	}
	g := NewGroup(members)
	for _, op := range []opgraph.Operation{opgraph.AllReduce, opgraph.AllToAll} {
		p, used := NewPlan(g, opgraph.Call{Operation: op, Bytes: 12 << 26}, Tuning{Algorithm: Auto, Link: 200}), map[AdapterID]bool{}
		for place := range Place(len(members)) {
			for _, peer := range p.Receivers(place) {
				if from, to := g.Route(place, peer.Place, peer.Channel); place/rails != peer.Place/rails {
					used[from] = true
					if from%rails != to%rails || from/rails != AdapterID(place/rails) {
						t.Errorf("%v: %d reaches %d from adapter %d to %d", op, place, peer.Place, from, to)
					}
				}
			}
		}
		if len(used) != len(members) {
			t.Errorf("%v uses %d adapters", op, len(used))
		}
	}
}
