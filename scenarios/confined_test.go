package scenarios_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

func onFatTree(play func(*script.Run)) script.Scenario {
	return script.Scenario{Name: "confined", Topology: "fattree:k=4", Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		play(r)
	}}
}

// openAll gives each host an endpoint that soon says EAGAIN.
func openAll(r *script.Run) (endpoints []*script.RDM, addresses []wire.Address) {
	for _, h := range r.Hosts() {
		e := h.OpenRDM(func(c *rdm.Config) { c.Receiver = verbs.Receiver{Buffers: 2, Gap: vtime.Microsecond} })
		endpoints, addresses = append(endpoints, e), append(addresses, e.Address())
	}
	return endpoints, addresses
}

func TestThreadsChangeNoConfinedProgram(t *testing.T) {
	const rounds = 5
	var ends int
	s := onFatTree(func(r *script.Run) {
		hosts := r.Hosts()
		endpoints, addresses := openAll(r)
		for _, p := range r.Ports() {
			p.SetErrProfile(errprofile.Drop{Rate: 0.01})
		}
		ends = 0
		r.Await(r.GoOnHosts("exchange", hosts, func(i int) {
			h, e := hosts[i], endpoints[i]
			h.After(3*vtime.Microsecond, func() { h.Tell(func() { r.Logf("%v ticks", h) }) })
			buffer := make([]byte, 9000) // which it changes as soon as it has posted it
			for round := range rounds {
				for step := 1; step <= 4; step++ {
					e.Send(addresses[(i+5*step)%len(hosts)], verbs.Message{Data: buffer, ID: uint64(4*round + step)})
					buffer[0]++
				}
				for range 8 {
					c := e.Wait()
					clear(c.Data)
					h.Tell(func() { r.Logf("%v has %v %d of %v", h, c.Op, c.ID, c.At) })
				}
				h.Sleep(vtime.Duration(i%3) * vtime.Microsecond)
			}
			h.Tell(func() { ends++ })
		}))
		r.Logf("all %d have ended", ends)
	})
	for _, hardware := range []string{"auto", "ideal"} {
		if !checkThreads(t, s, script.Options{Seed: 1, Set: settingsOf("hardware=" + hardware)}, 2, 3, 8) || ends != 16 {
			t.Errorf("under hardware=%s it was never split, or only %d programs ended", hardware, ends)
		}
	}
}

func TestThreadsLeaveSharedCodeWhole(t *testing.T) {
	var calls int // shared, so the race detector would tell too
	count := errprofile.Func(func(errprofile.Packet, *sim.Stream) errprofile.Verdict {
		calls++
		return errprofile.Pass
	})
	for name, share := range map[string]func(*script.Run){
		"an observer": func(r *script.Run) { r.Observe(fabric.Dropped, func(fabric.Event) { calls++ }) },
		"a profile":   func(r *script.Run) { r.Hosts()[0].SetErrProfile(errprofile.Only(errprofile.Data, count)) },
		"a filter": func(r *script.Run) {
			r.Hosts()[0].SetErrProfile(errprofile.Where(func(errprofile.Packet) bool { return r.Now() == 0 }, errprofile.Lose))
		},
		"OnRNR": func(r *script.Run) {
			r.Hosts()[0].OpenRDM(func(c *rdm.Config) { c.OnRNR = func(rdm.RNREvent) { calls++ } })
		},
		"a callback":   func(r *script.Run) { r.Hosts()[0].OpenUD().OnCompletion(func(verbs.Completion) { calls++ }) },
		"an invariant": func(r *script.Run) { r.Invariant("sound", func() error { return nil }) },
		"a listener":   func(r *script.Run) { r.Go("listener", func() { r.Hosts()[0].OpenUD().Wait() }) },
	} {
		s := onFatTree(func(r *script.Run) {
			share(r)
			traffic.Start(r, traffic.Spec{Messages: 2, Bytes: 4096}).Check()
		})
		if checkThreads(t, s, script.Options{Seed: 1, Set: settingsOf("hardware=ideal")}, 2) {
			t.Errorf("the run was split in spite of %s", name)
		}
	}
}

func TestThreadsRunConfinedPolicies(t *testing.T) {
	s := onFatTree(func(r *script.Run) {
		for _, p := range r.Ports() {
			p.SetErrProfile(errprofile.Where(func(p errprofile.Packet) bool { return p.PSN%2 == 0 }, errprofile.Drop{Rate: 0.02}))
		}
		traffic.Start(r, traffic.Spec{Messages: 2, Bytes: 4096}).Check()
	})
	s.ConfinedPolicies = true
	if !checkThreads(t, s, script.Options{Seed: 1}, 2, 3) {
		t.Error("the run was never split")
	}
}

// trespasser is a confined program, and what it can lay its hands on.
type trespasser struct {
	*script.Run
	host       *script.Host
	own, other *script.RDM
	timer      sim.Timer
	flows      *traffic.Flows
}

func TestThreadsRefuseCodeThatLeavesItsHost(t *testing.T) {
	const confined, telling = "hand all else to Tell", "may only keep records"
	for _, c := range []struct {
		want     string
		trespass func(trespasser)
	}{
		{confined, func(x trespasser) { x.Logf("hello") }},
		{confined, func(x trespasser) { x.timer.Stop() }},
		{confined, func(x trespasser) { x.flows.Delivered() }},
		{confined, func(x trespasser) { x.own.Restart() }},
		{telling, func(x trespasser) { x.host.Tell(func() { x.host.LinkDown() }) }},
		{telling, func(x trespasser) { x.host.Tell(func() { x.timer.Set(x.Now()) }) }},
		{"confined to another host", func(x trespasser) { x.other.PostRecv(1) }},
		{"panic: oops", func(x trespasser) { x.host.Tell(func() { panic("oops") }) }},
	} {
		s := onFatTree(func(r *script.Run) {
			endpoints, _ := openAll(r)
			x := trespasser{Run: r, host: r.Hosts()[0], own: endpoints[0], other: endpoints[15], timer: r.After(vtime.Second, func() {})}
			x.flows = traffic.Start(r, traffic.Spec{Messages: 5, Bytes: 4096, Hosts: r.Hosts()[:12]})
			r.GoOnHosts("trespasser", []*script.Host{x.host}, func(int) {
				defer x.host.Tell(func() {})
				x.host.Sleep(10 * vtime.Microsecond)
				c.trespass(x)
			})
			x.flows.Wait()
		})
		var messages []string
		for _, threads := range []int{1, 2} {
			result, _, err := executeInParts(s, script.Options{Seed: 1}, threads)
			if err != nil {
				messages = append(messages, err.Error())
			} else {
				messages = append(messages, fmt.Sprint(result.Checks))
			}
		}
		if messages[0] != messages[1] || !strings.Contains(messages[0], c.want) || !strings.Contains(messages[0], "confined_test.go:") {
			t.Errorf("one thread and two say %q, want the line and %q", messages, c.want)
		}
	}
}

func TestConfinedProgramThatLoopsIsStopped(t *testing.T) {
	_, _, err := script.ExecuteWith(onFatTree(func(r *script.Run) {
		traffic.Start(r, traffic.Spec{Messages: 1}).Wait()
		hosts := r.Hosts()[:1]
		r.Await(r.GoOnHosts("spinner", hosts, func(int) {
			for {
				hosts[0].Sleep(0)
			}
		}))
	}), script.Options{}, world.Instruments{MaxTurns: 50_000})
	if err == nil || !strings.Contains(err.Error(), "without letting virtual time pass") {
		t.Errorf("got %v", err)
	}
}
