package opgraph

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/sim/vtime"
)

// inTurn has each op wait for the one before.
func inTurn(ops ...string) string {
	var statements []string
	for i, op := range ops {
		statements = append(statements, fmt.Sprintf("l%d: %s", i, op))
	}
	for i := 1; i < len(ops); i++ {
		statements = append(statements, fmt.Sprintf("l%d requires l%d", i, i-1))
	}
	return strings.Join(statements, "; ")
}

func TestAGraphThatCannotFinishIsRefused(t *testing.T) {
	for text, want := range map[string][]string{
		goal("a: calc 1; a requires a"): {"f:3: rank 0's computation of 1ns", "itself"},
		goal("calc 9", "z: calc 4; a: calc 1; b: calc 2; c: calc 3; z requires a; a requires b; b irequires c; c requires a"): {
			"f:7: rank 1's computation of 1ns never starts, since it is in a cycle: it depends on\n  f:8: rank 1's computation of 2ns\n  which depends on f:9:",
		},
		goal("recv 8b from 1 tag 2", "send 8b to 0 tag 3"):       {"f:3: rank 0's receive of 8 bytes from rank 1 with tag 2 is unmatched"},
		goal("recv 8b from -1; recv 8b from -1", "send 8b to 0"): {"f:4: rank 0's receive", "2 such receives, with only 1 send"},
		goal("calc 1", "send 65536b to 0"):                       {"f:6: rank 1's send", "unmatched"},
		goal(inTurn("send 65536b to 1", "recv 1b from 1"), inTurn("send 65536b to 0", "recv 1b from 0")): {
			"f:3: rank 0's send", "deadlock", "f:9: rank 1's receive", "f:8: rank 1's send", "f:4: rank 0's receive",
		},
		// The first round goes well, and has the same tag as the second.
		goal(
			inTurn("send 1b to 1", "recv 1b from 1", "recv 1b from 1", "send 1b to 1"),
			inTurn("recv 1b from 0", "send 1b to 0", "recv 1b from 0", "send 1b to 0"),
		): {"f:5: rank 0's receive", "deadlock"},
		goal(inTurn("recv 1b from 1"), inTurn("send 1b to 0", "send 65536b to 0")): {"f:7: rank 1's send", "taken by earlier ones"},
	} {
		_, err := readText(text)
		wantError(t, err, want...)
	}
}

func TestAnEagerSendWithoutAReceiveIsAWarning(t *testing.T) {
	g := mustRead(t, goal("send 8b to 1; send 9b to 1", ""))
	want := []string{"f:3: rank 0's send of 8 bytes to rank 1 with tag 0 has no receive, and nor have 1 more"}
	if !slices.Equal(g.Warnings, want) {
		t.Errorf("got the warnings %q", g.Warnings)
	}
}

// randomGOAL pairs its sends and receives, so that a fair share of its graphs can finish.
func randomGOAL(random *rand.Rand) string {
	const ranks = 3
	ops := make([][]string, ranks)
	for range 2 + random.IntN(4) {
		from, to := random.IntN(ranks), random.IntN(ranks)
		source := []int{from, from, -1}[random.IntN(3)]
		ops[from] = append(ops[from], fmt.Sprintf("send %db to %d", []int{1, 1 << 20}[random.IntN(2)], to))
		ops[to] = append(ops[to], fmt.Sprintf("recv 1b from %d", source))
	}
	blocks := make([]string, ranks)
	for rank, own := range ops {
		random.Shuffle(len(own), func(i, j int) { own[i], own[j] = own[j], own[i] })
		for i, op := range own {
			blocks[rank] += fmt.Sprintf("c%d: calc 0 cpu %[1]d; l%[1]d: %s; l%[1]d requires c%[1]d; ", i, op)
			if i > 0 && random.IntN(3) > 0 {
				blocks[rank] += fmt.Sprintf("c%d %s l%d; ", i, []string{"requires", "requires", "irequires"}[random.IntN(3)], random.IntN(i))
			}
		}
	}
	return goal(blocks...)
}

func TestNoGraphIsRefusedThatSomeTimingFinishes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	refused, savedByTiming := 0, 0
	for range 1500 {
		text := randomGOAL(random)
		g, err := readGOAL("f", text)
		if err != nil {
			t.Fatal(err)
		}
		dry := newDryRun(g)
		dry.play()
		if dry.finished() {
			continue
		}
		finished := false
		for try := 0; try < 20 && !finished; try++ {
			for i := range g.Ops {
				g.Ops[i].Time = vtime.Duration(random.IntN(100))
			}
			_, finished = play(g, 1)
		}
		switch err := g.check(); {
		case err != nil && finished:
			t.Fatalf("%v, but it can finish:\n%s", err, text)
		case err != nil:
			refused++
		case finished:
			savedByTiming++
		}
	}
	if refused < 50 || savedByTiming < 50 {
		t.Errorf("only %d graphs were refused, and %d needed the right timing", refused, savedByTiming)
	}
}
