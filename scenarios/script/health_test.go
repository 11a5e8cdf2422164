package script_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/nodes/sm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

var healingSeeds = flag.Uint64("healing-seeds", 120, "random sequences of faults and repairs to try")

// healingTime is the bound that the manual states for small fabrics, at the default timers.
const healingTime = 75 * vtime.Second

func pick[T any](random *sim.Stream, choices ...T) T { return choices[random.IntN(len(choices))] }

// disturb does one thing at random, and returns the repair.
func disturb(r *script.Run, random *sim.Stream) (what string, repair func()) {
	port, node, manager := pick(random, r.Ports()...), pick(random, r.Nodes()...), pick(random, r.SMs()...)
	switch random.IntN(8) {
	case 0, 1:
		port.LinkDown()
		return fmt.Sprint("cut ", port), port.LinkUp
	case 2:
		node.Kill()
		return fmt.Sprint("killed ", node), node.Boot
	case 3:
		manager.Kill()
		return fmt.Sprint("killed the SM on ", manager), manager.Restart
	case 4:
		manager.Node().Kill()
		return fmt.Sprint("killed ", manager.Node()), manager.Node().Boot
	case 5:
		port.Retrain(wire.Rate{Width: 1, Speed: wire.SDR})
		return fmt.Sprint("retrained ", port), func() {}
	case 6:
		flap := port.Flap(10*ms, pick(random, 150*ms, vtime.Second))
		return fmt.Sprint("flaps ", port), func() { flap.Stop() }
	default:
		ports, rate := pick(random, []script.Port{port}, r.Ports()), pick(random, 0.05, 0.3, 1)
		for _, p := range ports {
			p.SetErrProfile(errprofile.Drop{Rate: rate})
		}
		return fmt.Sprint("drops ", rate, " on ", len(ports), " ports"), func() {
			for _, p := range ports {
				p.SetErrProfile(nil)
			}
		}
	}
}

// wreak leaves some links, nodes and SMs down for good. What goes on happening, it ends.
func wreak(r *script.Run, random *sim.Stream) {
	var last []func()
	pause := func() vtime.Duration {
		return vtime.Duration(random.IntN(int(pick(random, 100*vtime.Microsecond, 200*ms, 5*vtime.Second, 70*vtime.Second))))
	}
	var repairs []*script.Task
	for range 1 + random.IntN(10) {
		r.Sleep(pause())
		what, repair := disturb(r, random)
		r.Logf("%s", what)
		if wait := pause(); random.IntN(3) > 0 {
			repairs = append(repairs, r.Go("a repair", func() {
				r.Sleep(wait)
				r.Logf("repair: %s", what)
				repair()
			}))
		} else if strings.HasPrefix(what, "flaps") || strings.HasPrefix(what, "drops") {
			last = append(last, repair)
		}
	}
	r.Await(repairs...)
	for _, repair := range last {
		repair()
	}
	r.Logf("the faults stop")
}

// verifyIsland does not rest on Health: it counts the masters and the LIDs itself, and sends real datagrams.
func verifyIsland(r *script.Run, island []script.Port) (managed bool) {
	var hosts []*script.Host
	running, masters, lids := 0, 0, map[wire.LID]bool{}
	for _, end := range island {
		for _, s := range r.SMs() {
			if s.Port == end && s.Running() {
				running++
				if s.Role() == mad.Master {
					masters++
				}
			}
		}
		lids[end.LID()] = true
		if !end.Node().IsSwitch() {
			hosts = append(hosts, r.Host(end.String()))
		}
	}
	if running == 0 || len(island) == 1 && len(hosts) == 1 {
		return false
	}
	if !r.Check("one master and unique LIDs", masters == 1 && len(lids) == len(island) && !lids[0], "%d masters and the LIDs %v in %v", masters, lids, island) {
		return true
	}
	var endpoints []*script.UD
	arrived := 0
	for _, h := range hosts {
		endpoints = append(endpoints, h.OpenUD())
		endpoints[len(endpoints)-1].OnCompletion(func(c verbs.Completion) {
			if c.Op == verbs.Recv {
				arrived++
			}
		})
	}
	for _, from := range endpoints {
		for _, to := range endpoints {
			from.Send(to.Address(), verbs.Message{Len: 8})
		}
	}
	r.Sleep(ms)
	r.Check("all hosts reach each other", arrived == len(hosts)*len(hosts), "%d datagrams arrived among %v", arrived, hosts)
	return true
}

func TestTheSubnetHealsAfterAnyFaults(t *testing.T) {
	seen, slowest := map[sm.EventKind]bool{}, vtime.Duration(0)
	splits := 0
	for seed := range *healingSeeds {
		random := sim.NewStream(seed, "test")
		fabric := pick(random, [3]string{"leafspine:leaves=3,spines=2,hosts_per_leaf=2", "leaf1", "spine0"}, [3]string{"fattree:k=4", "leaf2", "core0"},
			[3]string{"leafspine:leaves=3,spines=1,hosts_per_leaf=2", "leaf2", "spine0"}, [3]string{"star:hosts=6", "S0", "H4"})
		set := "sm_log=true sm=" + pick(random, "H0", "H0,H5", "H0,H3=2,H5=1", fabric[1]+",H5", "H1=3,"+fabric[1]+"=3,"+fabric[2]+"=1,H2") +
			" routing=" + pick(random, "auto", "minhop", "updn") + " lmc=" + pick(random, "0", "0", "2") + " link_training=" + pick(random, "0", "100ms")
		result, err := script.Execute(script.Scenario{Topology: fabric[0], Play: func(r *script.Run) {
			r.OnSMEvent(func(_ *script.SM, e sm.Event) { seen[e.Kind] = true })
			wreak(r, random)
			for waited := vtime.Second; waited <= healingTime+vtime.Minute; waited += vtime.Second {
				r.Sleep(vtime.Second)
				if err := r.Health(); err != nil {
					slowest = max(slowest, waited)
					r.Check("it heals in time, and stays so", waited < healingTime, "after %v: %v", waited, err)
				}
			}
			managed := 0
			for _, island := range r.Islands() {
				if verifyIsland(r, island) {
					managed++
				}
			}
			splits += max(managed-1, 0)
		}}, script.Options{Seed: seed, Set: study.Settings(set)})
		if err != nil || !result.Passed {
			t.Fatalf("seed %d, %s, %s: %v\n%v", seed, fabric[0], set, err, result)
		}
	}
	t.Logf("the slowest was still amiss after %v", slowest)
	for _, kind := range []sm.EventKind{sm.Handover, sm.PollMissed, sm.Trapped, sm.GaveUp, sm.Failed} {
		if !seen[kind] || splits == 0 {
			t.Errorf("the faults never brought about a %q event, or %d splits", kind, splits)
		}
	}
}

func TestHealthNamesWhatIsAmiss(t *testing.T) {
	result, err := script.Execute(script.Scenario{Topology: "leafspine:leaves=2,spines=1", Play: func(r *script.Run) {
		wantText(t, r.Health(), "<nil>")
		r.Sleep(0)
		wantText(t, r.Health(), "there are 0 masters")
		r.AwaitHealth()
		uplink := r.Port("spine0", 1)
		uplink.LinkDown()
		r.Sleep(2 * vtime.Minute)
		wantText(t, r.Health(), "<nil>")
		uplink.LinkUp()
		wantText(t, r.Health(), "not Active: leaf0:5 (Down)")
		r.SM("H0").Kill()
		r.Port("leaf1", 5).SetErrProfile(errprofile.Drop{Rate: 1})
		r.Sleep(vtime.Second)
		r.AwaitHealth()
	}}, script.Options{Set: study.Settings("sm=H0,H7")})
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, result, "waits for the subnet to heal", "in the part with the SM on H7: these ports are not Active")
}

// A sweep runs to its end, and each SMP that it gives up holds one of 4 places for 4 timeouts.
func TestACutInTheMiddleOfASweepAddsATimeoutForEachSMP(t *testing.T) {
	var slowest vtime.Duration
	for seed := range uint64(6) {
		random := sim.NewStream(seed, "test")
		result, err := script.Execute(script.Scenario{Topology: "fattree:k=12", Play: func(r *script.Run) {
			r.AwaitSubnetUp()
			sweep, bound := vtime.Duration(r.Now()), healingTime+200*ms*vtime.Duration(r.Master().Stats().SMPs)
			r.Host("H99").LinkDown()
			r.Sleep(vtime.Duration(random.IntN(int(sweep / 2))))
			r.Port("leaf0", 7).LinkDown()
			cut := r.Now()
			r.AwaitHealth()
			slowest = max(slowest, r.Now().Sub(cut))
			r.Check("in time", r.Now().Sub(cut) < bound, "%v", r.Now().Sub(cut))
		}}, script.Options{})
		if err != nil || !result.Passed {
			t.Fatal(err, result)
		}
	}
	if slowest < healingTime {
		t.Errorf("no cut cost more than %v", slowest)
	}
}
