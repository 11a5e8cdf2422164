package script_test

import (
	"testing"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic"
	"github.com/ibsim/ibsim/sim/vtime"
)

func onPair(play func(*script.Run)) script.Scenario {
	return script.Scenario{Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		play(r)
		r.Sleep(3 * vtime.Second) // longer than RC takes to give up
	}}
}

func playOnPair(o script.Options, play func(*script.Run)) (*script.Result, error) {
	return script.Execute(onPair(play), o)
}

// fewTurns stands in for the 5 million steps at one instant that count as a loop.
const fewTurns = 50_000

func playWithFewTurns(play func(*script.Run)) (*script.Result, error) {
	result, _, err := script.ExecuteWith(onPair(play), script.Options{}, world.Instruments{MaxTurns: fewTurns})
	return result, err
}

func forever(step func()) {
	for {
		step()
	}
}

func TestALoopAtOneInstantEnds(t *testing.T) {
	for name, loop := range map[string]func(*script.Run){
		"timers": func(r *script.Run) {
			var again func()
			again = func() { r.After(0, again) }
			again()
		},
		"sleeps":         func(r *script.Run) { forever(func() { r.Sleep(0) }) },
		"finished tasks": func(r *script.Run) { forever(r.AwaitSubnetUp) },
		"conditions":     func(r *script.Run) { forever(func() { r.WaitUntil("the subnet", func() bool { return true }) }) },
		"polls": func(r *script.Run) {
			ud := r.Host("H0").OpenUD()
			forever(func() { ud.Poll() })
		},
		"EAGAIN": func(r *script.Run) {
			a, b := r.Host("H0").OpenRDM(), r.Host("H1").OpenRDM()
			forever(func() {
				if !a.TrySend(b.Address(), verbs.Message{}) {
					a.Progress()
				}
			})
		},
		"datagrams": func(r *script.Run) {
			a, b := r.Host("H0").OpenUD(), r.Host("H1").OpenUD()
			forever(func() { a.Send(b.Address(), verbs.Message{}) })
		},
		"MADs to itself": func(r *script.Run) {
			h, m := r.Host("H0"), mad.NewDirected(mad.Get, 0x11, 0) // NodeInfo, over no link
			h.OnMAD(func(wire.LID, *mad.MAD) bool {
				h.SendMAD(0, m)
				return true
			})
			h.SendMAD(0, m)
		},
		"flushed sends": func(r *script.Run) {
			near := r.Host("H0").OpenRC()
			qp, _ := near.Connect(r.Host("H1").OpenRC())
			r.Host("H0").SetErrProfile(errprofile.Drop{Rate: 1})
			near.OnCompletion(func(verbs.Completion) { qp.Send(verbs.Message{}) })
			qp.Send(verbs.Message{})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := playWithFewTurns(loop)
			wantText(t, err, "without letting virtual time pass", "loops_test.go:")
		})
	}
}

func TestALoopTakesFiveMillionSteps(t *testing.T) {
	_, err := playOnPair(script.Options{}, func(r *script.Run) {
		ud := r.Host("H0").OpenUD()
		forever(func() { ud.Poll() })
	})
	wantText(t, err, "5000000 polls or posts in a row")
}

func TestStartingProgramsWithoutEndIsRefused(t *testing.T) {
	t.Parallel()
	_, err := playOnPair(script.Options{}, func(r *script.Run) { forever(func() { r.Go("one more", func() {}) }) })
	wantText(t, err, "200000 programs are running", "loops_test.go:")
}

func TestAnyNumberOfCompletionsMayBeReadAtOneInstant(t *testing.T) {
	t.Parallel()
	const messages = fewTurns * 52 / 100 // times the two halves of a progress pass
	read := 0
	_, err := playWithFewTurns(func(r *script.Run) {
		a, b, idle := r.Host("H0").OpenUD(), r.Host("H1").OpenUD(), r.Host("H1").OpenRDM()
		b.OnCompletion(func(verbs.Completion) {})
		for range messages {
			a.Send(b.Address(), verbs.Message{})
		}
		r.Sleep(vtime.Second)
		for _, found := a.Poll(); found; _, found = a.Poll() {
			idle.Progress()
			read++
		}
	})
	if err != nil || read != messages {
		t.Errorf("error %v after %d", err, read)
	}
}

func TestAnyNumberOfFlushedSendsIsNoLoop(t *testing.T) {
	t.Parallel()
	const messages = fewTurns * 102 / 100
	result, err := playWithFewTurns(func(r *script.Run) {
		r.Host("H0").SetErrProfile(errprofile.Drop{Rate: 1})
		traffic.Start(r, traffic.Spec{Transport: traffic.RC, Pattern: traffic.Pair, Messages: messages}).Check()
	})
	if err != nil || result.Metrics["messages_failed"] != messages {
		t.Errorf("error %v, result %v", err, result)
	}
}

func TestAnInterruptEndsTheRunWhereItStands(t *testing.T) {
	interrupt, unwound := make(chan struct{}), false
	result, err := playOnPair(script.Options{Interrupt: interrupt}, func(r *script.Run) {
		defer func() { unwound = true }()
		close(interrupt)
		r.WaitUntil("a miracle", func() bool { return false })
	})
	if err != nil || result.Outcome != script.Interrupted || !unwound {
		t.Fatalf("error %v, deferred calls made %t, result %v", err, unwound, result)
	}
	wantText(t, result, "interrupted at", "waits for a miracle")
}
