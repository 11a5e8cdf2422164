package traffic

import (
	"strings"
	"testing"

	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
)

func onASubnet(play func(*script.Run)) (*script.Result, error) {
	return script.Execute(script.Scenario{Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		play(r)
	}}, script.Options{})
}

func TestSpecsThatMakeNoSense(t *testing.T) {
	list := func(change func(*Spec)) func(*script.Run) {
		return func(r *script.Run) {
			spec := Spec{List: []Flow{{From: r.Host("H0"), To: r.Host("H1")}}}
			change(&spec)
			Start(r, spec)
		}
	}
	reduce := func(spec AllReduceSpec) func(*script.Run) { return func(r *script.Run) { StartAllReduce(r, spec) } }
	for want, play := range map[string]func(*script.Run){
		"load is 2":           func(r *script.Run) { Start(r, Spec{Load: 2, Bytes: 1}) },
		"bytes cannot be 0":   func(r *script.Run) { Start(r, Spec{Load: 1}) },
		"can have no Pattern": list(func(s *Spec) { s.Messages = 1 }),
		"to another":          list(func(s *Spec) { s.List[0].To = nil }),
		"has -1 bytes":        list(func(s *Spec) { s.List[0].Bytes = -1 }),
		"negative start":      list(func(s *Spec) { s.List[0].Start = -1 }),
		"over rdm, rc or":     reduce(AllReduceSpec{Transport: UD}),
		"bytes is 6":          reduce(AllReduceSpec{Bytes: 6}),
		"chunk is 6":          reduce(AllReduceSpec{Chunk: 6}),
		"raise chunk":         reduce(AllReduceSpec{Bytes: 1 << 30, Chunk: 4}),
		"GiB of memory":       reduce(AllReduceSpec{Bytes: 1 << 33, Payload: true}),
	} {
		if _, err := onASubnet(play); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAllReduceNoticesABrokenTransport(t *testing.T) {
	for want, pass := range map[string]func(*AllReduce, verbs.Completion){
		"holds a wrong result": func(a *AllReduce, c verbs.Completion) {
			c.Data[0] ^= 1
			a.completeAt(1)(c)
		},
		"delivered twice": func(a *AllReduce, c verbs.Completion) {
			a.completeAt(1)(c)
			a.completeAt(1)(c)
		},
	} {
		var got error
		_, err := onASubnet(func(r *script.Run) {
			a := StartAllReduce(r, AllReduceSpec{Transport: RC, Bytes: 64, Payload: true})
			a.carrier.(*rcCarrier).byHost[1].OnCompletion(func(c verbs.Completion) {
				if c.Op == verbs.Recv {
					pass(a, c)
				} else {
					a.completeAt(1)(c)
				}
			})
			got = a.Wait()
		})
		if err != nil || got == nil || !strings.Contains(got.Error(), want) {
			t.Errorf("got %v and %v, want %q", got, err, want)
		}
	}
}
