package script_test

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/watchdog"
	"github.com/ibsim/ibsim/internal/outside"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

const shortPatience = 200 * time.Millisecond

// sideBySide runs subtests at once, as they mostly wait. t.Parallel would not go with t.Setenv.
func sideBySide[T any](t *testing.T, cases map[string]T, test func(*testing.T, T)) {
	t.Setenv(watchdog.Env, shortPatience.String())
	done := make(chan bool)
	for name, c := range cases {
		go func() { done <- t.Run(name, func(t *testing.T) { test(t, c) }) }()
	}
	for range cases {
		<-done
	}
}

// trap holds up the code that calls it, until the test ends.
type trap struct {
	isOpen atomic.Bool
	opened chan struct{}
	place  atomic.Value // "file:line" of the call
}

func (p *trap) noteCaller() {
	_, file, line, _ := runtime.Caller(2)
	p.place.Store(fmt.Sprint(file, ":", line))
}

func (p *trap) spin() {
	p.noteCaller()
	for !p.isOpen.Load() {
		runtime.Gosched()
	}
}

func (p *trap) block() {
	p.noteCaller()
	<-p.opened
}

func TestAHangEndsTheRunAndNamesItsPlace(t *testing.T) {
	playing := func(play func(*script.Run, *trap)) func(*trap) script.Scenario {
		return func(p *trap) script.Scenario {
			return script.Scenario{Play: func(r *script.Run) {
				r.Go("a bystander", func() { r.Sleep(vtime.Second) })
				r.AwaitSubnetUp()
				play(r, p)
				r.Sleep(vtime.Second)
			}}
		}
	}
	sideBySide(t, map[string]func(*trap) script.Scenario{
		"Play loops":       playing(func(_ *script.Run, p *trap) { p.spin() }),
		"a program blocks": playing(func(r *script.Run, p *trap) { r.Go("other", func() { p.block() }) }),
		"a timer loops":    playing(func(r *script.Run, p *trap) { r.After(1, func() { p.spin() }) }),
		"a replay blocks":  playing(func(r *script.Run, p *trap) { r.PlayAgain(func(*script.Run) { p.block() }) }),
		"Build blocks": func(p *trap) script.Scenario {
			return script.Scenario{Play: func(*script.Run) {}, Build: func() (*topo.Topology, error) { p.block(); return nil, nil }}
		},
	}, func(t *testing.T, scenario func(*trap) script.Scenario) {
		p := &trap{opened: make(chan struct{})}
		defer close(p.opened)
		defer p.isOpen.Store(true)
		result, err := script.Execute(scenario(p), script.Options{Seed: 7, Set: []script.Setting{{Key: "mtu", Value: "1KiB"}}})
		testkit.Must(t, err)
		if result.Passed || result.Outcome != script.Hung || result.Seed != 7 || result.Params["mtu"].Text != "1024" {
			t.Fatalf("got %+v", result)
		}
		gist, calls, _ := strings.Cut(result.Checks[0].Detail, "\n")
		if !strings.Contains(gist, "hang_test.go:") || !strings.Contains(calls, "("+p.place.Load().(string)+")") {
			t.Errorf("it hung at %s, but the result is\n%s", p.place.Load(), result)
		}
	})
}

func passSlowly(errprofile.Packet, *sim.Stream) errprofile.Verdict {
	time.Sleep(shortPatience / 10)
	return errprofile.Pass
}

func TestASlowRunHasNotHung(t *testing.T) {
	const steps = 30 // of a tenth of the patience
	type slowRun struct {
		play func(*script.Run)
		with world.Instruments
	}
	reader, writer, err := os.Pipe()
	testkit.Must(t, err)
	defer func() { _, _ = reader.Close(), writer.Close() }()
	test := func(t *testing.T, c slowRun) {
		start := time.Now()
		result, _, err := script.ExecuteWith(script.Scenario{Play: c.play}, script.Options{}, c.with)
		testkit.Must(t, err)
		if !result.Passed || time.Since(start) < 2*shortPatience {
			t.Errorf("after %v:\n%s", time.Since(start), result)
		}
	}
	sideBySide(t, map[string]slowRun{
		"turns at one instant": {play: func(r *script.Run) {
			for range steps {
				r.Await(r.Go("step", func() { time.Sleep(shortPatience / 10) }))
			}
		}},
		"a slow profile": {play: func(r *script.Run) {
			r.Hosts()[0].SetErrProfile(errprofile.Func(passSlowly))
			r.AwaitSubnetUp()
		}},
		"a served run waits for its user": {play: func(*script.Run) {}, with: world.Instruments{Outside: &outside.Request{
			Exchange: func(status outside.Status) outside.Turn {
				time.Sleep(steps * shortPatience / 10)
				return outside.Turn{At: status.Now, Inputs: []outside.Input{{Action: outside.Quit}}}
			},
		}}},
	}, test)
	// A write that waits excuses every run of the process, so this one is played alone.
	test(t, slowRun{play: func(*script.Run) {
		time.AfterFunc(steps*shortPatience/10, func() { _ = reader.Close() })
		_, _ = writer.Write(make([]byte, 2<<20)) // more than a pipe holds
	}})
}

func TestTheWatchdogsSetting(t *testing.T) {
	nap := script.Scenario{Play: func(*script.Run) { time.Sleep(shortPatience) }}
	for setting, want := range map[string]string{"10ms": "hung", "off": "passed", "1m": "passed", "30": "it must be off, or a duration"} {
		t.Setenv(watchdog.Env, setting)
		result, err := script.Execute(nap, script.Options{})
		if err == nil && string(result.Outcome) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, error %v, want %s", setting, result, err, want)
		}
	}
}
