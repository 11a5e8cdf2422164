package rdmep

import (
	"math/rand/v2"
	"testing"

	"github.com/ibsim/ibsim/fabric/wire"
)

func TestHolesAgreeWithAPlainSet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	e, p, taken := new(device), new(peer), map[wire.PSN]bool{}
	for floor := wire.PSN(0); floor < 2000; {
		psn := floor.Add(random.IntN(6))
		i := e.holeFor(p, psn)
		if taken[psn] != (i < 0) {
			t.Fatalf("PSN %d has hole %d among %v, but taken is %v", psn, i, p.holes(), taken[psn])
		}
		if i >= 0 && random.IntN(3) > 0 {
			p.closeHoles(i, i+1)
			taken[psn] = true
		}
		if random.IntN(8) == 0 {
			floor = floor.Add(random.IntN(6))
			p.forgetBefore(floor)
		}
		e.shedInbox(p)
		if spilled := p.holeCount == holesSpilled; spilled != (p.inbox != nil) {
			t.Fatalf("with the holes %v, spilled is %v but the inbox is %v", p.holes(), spilled, p.inbox)
		}
	}
}
