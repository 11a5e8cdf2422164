package traffic

import (
	"slices"
	"testing"

	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
)

// TestAuditsCatchABrokenTransport feeds the audits the completions that a faulty transport would give.
func TestAuditsCatchABrokenTransport(t *testing.T) {
	const stuck = "the run got to its end"
	type step struct {
		op     verbs.Op
		number uint32
		spoil  func(*verbs.Completion)
	}
	got := func(n uint32) step { return step{op: verbs.Recv, number: n} }
	sent := func(n uint32) step { return step{op: verbs.Send, number: n} }
	failed := step{verbs.Send, 0, func(c *verbs.Completion) { c.Status = verbs.Unreachable }}
	matched := func(n uint32, rank uint64) step {
		return step{verbs.Recv, n, func(c *verbs.Completion) { c.RecvID = rank }}
	}
	aborted := step{verbs.Recv, 0, func(c *verbs.Completion) { c.Status, c.Len = verbs.Aborted, 0 }}
	for name, c := range map[string]struct {
		steps  []step
		broken []invariant
	}{
		"sound":                {[]step{got(0), sent(0), got(1), sent(1)}, nil},
		"a failure passed by":  {[]step{failed, got(1), sent(1)}, nil},
		"failed but in":        {[]step{got(0), failed, got(1), sent(1)}, nil},
		"lost":                 {[]step{got(0), sent(0), sent(1)}, []invariant{noSilentLoss, stuck}},
		"twice":                {[]step{got(0), got(0), got(1), sent(0), sent(1)}, []invariant{atMostOnce}},
		"swapped":              {[]step{got(1), got(0), sent(0), sent(1)}, []invariant{inOrder}},
		"completed twice":      {[]step{got(0), got(1), sent(0), sent(0), sent(1)}, []invariant{completedOnce}},
		"overtaken":            {[]step{matched(1, 2), sent(1), matched(0, 1), sent(0)}, nil},
		"sent, then in":        {[]step{sent(0), sent(1), matched(0, 1), matched(1, 2)}, nil},
		"failed, then in":      {[]step{failed, matched(1, 2), matched(0, 1), sent(1)}, nil},
		"aborted":              {[]step{failed, aborted, matched(1, 2), sent(1)}, nil},
		"aborted, yet sent":    {[]step{aborted, sent(0), matched(1, 2), sent(1)}, []invariant{noSilentLoss, stuck}},
		"matched early":        {[]step{matched(0, 2), matched(1, 1), sent(0), sent(1)}, []invariant{inOrder}},
		"matched late":         {[]step{matched(1, 1), matched(0, 2), sent(0), sent(1)}, []invariant{inOrder}},
		"overtaken, twice":     {[]step{matched(1, 2), matched(0, 1), matched(0, 3), sent(0), sent(1)}, []invariant{atMostOnce}},
		"overtaker ends twice": {[]step{got(0), got(1), sent(1), sent(1), sent(0)}, []invariant{completedOnce}},
		"short":                {[]step{{verbs.Recv, 0, func(c *verbs.Completion) { c.Len-- }}, got(1), sent(0), sent(1)}, []invariant{intact}},
		"a flipped bit":        {[]step{{verbs.Recv, 0, func(c *verbs.Completion) { c.Data[9] ^= 1 }}, got(1), sent(0), sent(1)}, []invariant{intact}},
	} {
		result, err := script.Execute(script.Scenario{Play: func(r *script.Run) {
			r.AwaitSubnetUp()
			f := startMuted(r, Spec{Pattern: Pair, Messages: 2, Bytes: 10, Payload: true})
			for _, s := range c.steps {
				m := f.message(idOf(0, s.number))
				completion := verbs.Completion{Op: s.op, ID: m.ID, Len: m.Len, Data: m.Data}
				if s.spoil != nil {
					s.spoil(&completion)
				}
				f.take(completion)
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

// startMuted starts traffic over RDM whose real completions go nowhere.
func startMuted(r *script.Run, spec Spec) *Flows {
	f := Start(r, spec)
	for _, e := range f.carrier.(*rdmCarrier).byHost {
		if e != nil {
			e.OnCompletion(func(verbs.Completion) {})
		}
	}
	return f
}

// Message 0 stays open to the end, while every other one of the rest fails.
func TestAuditsRememberNoMoreThanTheWindow(t *testing.T) {
	const messages, window = 1001, 4
	result, err := script.Execute(script.Scenario{Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		f := startMuted(r, Spec{Pattern: Pair, Messages: messages, Window: window})
		for n := uint64(1); n <= messages; n++ {
			c := verbs.Completion{Op: verbs.Recv, ID: n % messages, RecvID: n%messages + 1}
			if n%2 == 1 {
				f.take(c)
			} else {
				c.Status = verbs.Unresponsive
			}
			c.Op = verbs.Send
			f.take(c)
			if held := len(f.gaps[0]) + len(f.overtaken) + len(f.undelivered); held > 2*window+spareGaps {
				r.Stopf("%d entries after %d messages", held, n)
			}
		}
		f.Check()
	}}, script.Options{})
	if err != nil || !result.Passed {
		t.Fatal(err, result)
	}
}

// take hands a pair's completion to the host that it is for.
func (f *Flows) take(c verbs.Completion) {
	host := f.flows[0].from
	if c.Op == verbs.Recv {
		host = f.flows[0].to
	}
	f.completeAt(host)(c)
}
