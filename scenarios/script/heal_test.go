package script_test

import (
	"errors"
	"testing"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

func TestHealingWaitsForAStragglerAndItsAnswer(t *testing.T) {
	for settings, want := range map[string]script.Outcome{"heal=false": script.Passed, "heal=true": script.Failed} {
		result := mustRun(t, settings, func(r *script.Run) {
			r.AwaitSubnetUp()
			client, server, answered := r.Hosts()[1].OpenUD(), r.Hosts()[2].OpenUD(), false
			r.Hosts()[1].SetErrProfile(errprofile.Reorder(vtime.Second))
			server.OnCompletion(func(c verbs.Completion) {
				if c.Op == verbs.Recv {
					server.Send(c.Peer, verbs.Message{Len: 8})
				}
			})
			client.OnCompletion(func(c verbs.Completion) { answered = answered || c.Op == verbs.Recv })
			r.Invariant("no answer comes", func() error {
				if answered {
					return errors.New("one came")
				}
				return nil
			})
			client.Send(server.Address(), verbs.Message{Len: 8})
			r.Sleep(ms)
		})
		if result.Outcome != want {
			t.Errorf("with %s:\n%v", settings, result)
		}
	}
}

func TestHealingEndsThoughTheScenarioSendsForEver(t *testing.T) {
	result := mustRun(t, "heal=true limit=1s", func(r *script.Run) {
		r.AwaitSubnetUp()
		a, b := r.Hosts()[1].OpenUD(), r.Hosts()[2].OpenUD()
		for _, e := range []*script.UD{a, b} {
			e.OnCompletion(func(c verbs.Completion) {
				if c.Op == verbs.Recv {
					e.Send(c.Peer, verbs.Message{Len: 8})
				}
			})
		}
		a.Send(b.Address(), verbs.Message{Len: 8})
	})
	if !result.Passed || result.Metrics["messages_delivered"] < 2 {
		t.Errorf("got\n%v", result)
	}
}
