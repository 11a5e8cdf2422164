package routing

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/testing/testkit"
)

func graphOf(t *testing.T, spec string) *switchGraph {
	t.Helper()
	fabric, err := topo.Generate(spec)
	testkit.Must(t, err)
	return newGraph(fabric, cmp.Compare[wire.GUID])
}

// The ring is longer than a distance can be.
func TestSearchingTogetherGivesEachSourcesDistances(t *testing.T) {
	for _, spec := range []string{"fattree:k=8", "dragonfly:a=4,h=2", "torus:dims=600"} {
		g := graphOf(t, spec)
		for source, hops := range g.distancesFromEach(g.all()) {
			if want := g.distances(int32(source)); !slices.Equal(hops, want) {
				t.Fatalf("%s, from switch %d: got %v, want %v", spec, source, hops, want)
			}
		}
	}
}

func TestARotationPicksTheLeastLoadedPort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 200 {
		var load portLoad
		choices := make([]link, 1+random.IntN(8))
		for i := range choices {
			choices[i].port = wire.PortNum(2*i + 1)
			load[2*i+1] = random.Int32N(6)
		}
		r := load.rotation(choices)
		for range 30 {
			port := choices[random.IntN(len(choices))].port // as for a held entry
			if random.IntN(4) > 0 {
				port = r.next()
				if want := slices.MinFunc(choices, load.compare).port; port != want {
					t.Fatalf("with the loads %v got port %d, want %d", load[:16], port, want)
				}
			}
			load[port]++
		}
	}
}

func TestShortestHasTheLinksThatLeadOn(t *testing.T) {
	for _, spec := range []string{"fattree:k=4", "dragonfly:a=4,h=2", "torus:dims=3x5"} {
		free, strict, openSM := graphOf(t, spec), graphOf(t, spec), graphOf(t, spec)
		free.allowAll()
		strict.allowUpThenDown(strict.distances(0))
		openSM.allowAsOpenSM(openSM.distances(0))
		for _, g := range []*switchGraph{free, strict, openSM} {
			for from, v := range g.switches {
				for to := range g.switches {
					want := slices.DeleteFunc(slices.Clone(v.links), func(l link) bool { return !g.switches[to].isNearerBy(from, l) })
					if got := g.shortest(nil, from, to); from != to && !slices.Equal(got, want) {
						t.Fatalf("%s, from %d to %d: got %v, want %v", spec, from, to, got, want)
					}
				}
			}
		}
	}
}

func TestTransposeSwapsRowsAndColumns(t *testing.T) {
	var s, want square
	for row := range tile {
		for column := range tile {
			value := uint64(200 - tile*row - column)
			s[row] |= value << (8 * column)
			want[column] |= value << (8 * row)
		}
	}
	s.transpose()
	if s != want {
		t.Errorf("got %x, want %x", s, want)
	}
}
