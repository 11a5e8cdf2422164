package traffic

import (
	"slices"
	"testing"

	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
)

// TestAuditsCatchABrokenTransport feeds the audits the completions that a faulty transport would give.
func TestAuditsCatchABrokenTransport(t *testing.T) {
	type step struct {
		op     verbs.Op
		number uint32
		spoil  func(*verbs.Completion)
	}
	got := func(n uint32) step { return step{op: verbs.Recv, number: n} }
	sent := func(n uint32) step { return step{op: verbs.Send, number: n} }
	failed := step{verbs.Send, 0, func(c *verbs.Completion) { c.Status = verbs.Unreachable }}
	for name, c := range map[string]struct {
		steps  []step
		broken []invariant
	}{
		"sound":               {[]step{got(0), sent(0), got(1), sent(1)}, nil},
		"a failure passed by": {[]step{failed, got(1), sent(1)}, nil},
		"failed but in":       {[]step{got(0), failed, got(1), sent(1)}, nil},
		"lost":                {[]step{got(0), sent(0), sent(1)}, []invariant{noSilentLoss}},
		"twice":               {[]step{got(0), got(0), got(1), sent(0), sent(1)}, []invariant{atMostOnce}},
		"swapped":             {[]step{got(1), got(0), sent(0), sent(1)}, []invariant{inOrder}},
		"completed twice":     {[]step{got(0), got(1), sent(0), sent(0)}, []invariant{completedOnce}},
		"short":               {[]step{{verbs.Recv, 0, func(c *verbs.Completion) { c.Len-- }}, got(1), sent(0), sent(1)}, []invariant{intact}},
		"a flipped bit":       {[]step{{verbs.Recv, 0, func(c *verbs.Completion) { c.Data[9] ^= 1 }}, got(1), sent(0), sent(1)}, []invariant{intact}},
	} {
		result, err := script.Execute(script.Scenario{Play: func(r *script.Run) {
			r.AwaitSubnetUp()
			f := Start(r, Spec{Pattern: Pair, Messages: 2, Bytes: 10, Payload: true})
			for _, s := range c.steps {
				m := f.message(0, s.number)
				completion := verbs.Completion{Op: s.op, ID: m.ID, Len: m.Len, Data: m.Data}
				if s.spoil != nil {
					s.spoil(&completion)
				}
				f.complete(completion)
			}
			f.Check()
		}}, script.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var broken []invariant
		for _, check := range result.Checks {
			if !check.Passed {
				broken = append(broken, invariant(check.Name))
			}
		}
		if !slices.Equal(broken, c.broken) {
			t.Errorf("%s: failed %q, want %q", name, broken, c.broken)
		}
	}
}
