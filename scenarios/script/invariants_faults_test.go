package script_test

import (
	"flag"
	"fmt"
	"testing"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

var alarmSeeds = flag.Uint64("alarm-seeds", 40, "random stories that must raise no false alarm")

// randomEndpoints opens all transports between two hosts. It returns their uses, and what a program may do to upset them.
func randomEndpoints(r *script.Run, a, b *script.Host) (uses, upsets []func()) {
	random := r.Random("story")
	message := func(most int) verbs.Message {
		data := make([]byte, min(most, script.Pick(r, []int{0, 1, 300, 5000, 70_000})))
		for i := range min(len(data), 8) {
			data[i] = byte(random.IntN(256))
		}
		return verbs.Message{ID: uint64(random.IntN(2)), Data: data} // so that some look alike
	}
	receiver := script.Pick(r, []verbs.Receiver{{}, {}, {Buffers: 2, Gap: 30 * vtime.Microsecond}})
	ud, udPeer := a.OpenUD(), b.OpenUD()
	near, far := a.OpenRC().Connect(b.OpenRC(func(c *rc.Config) { c.Receiver = receiver }))
	region, posted := b.Memory().RegisterLen(70_000, verbs.AllowAll), random.IntN(2) == 0
	from, to := a.OpenRDM(), b.OpenRDM(func(c *rdm.Config) { c.Receiver, c.PostedReceives = receiver, posted })
	uses = []func(){
		func() { ud.Send(udPeer.Address(), message(256)) },
		func() {
			if near.State() != rc.Reset {
				near.Send(message(70_000))
				near.Read(verbs.Buffer{Len: 5000}, region.Remote(0, 5000))
			}
		},
		func() { from.TrySend(to.Address(), message(70_000)) },
		func() { from.TrySend(to.Address(), message(70_000), rdm.Options{DeliveryComplete: true}) },
		func() { _ = posted && to.TryRecv(verbs.Buffer{Len: 5000}) },
	}
	return uses, []func(){far.Close, near.ToReset, far.ToReset, from.Restart, to.Restart, func() {
		peer := from.Address()
		to.Insert(peer)
		to.Remove(peer)
		r.After(20*vtime.Microsecond, func() { to.Insert(peer) })
	}}
}

func randomStory(r *script.Run) {
	r.AwaitSubnetUp()
	random, some := r.Random("story"), errprofile.Drop{Rate: 0.1}
	var uses, upsets []func()
	for range 3 {
		u, v := randomEndpoints(r, script.Pick(r, r.Hosts()), script.Pick(r, r.Hosts()))
		uses = append(uses, u...)
		upsets = append(upsets, v...)
	}
	for _, verdict := range []errprofile.Verdict{
		errprofile.Lose, errprofile.Corrupt, errprofile.Duplicate, errprofile.Delay(vtime.Millisecond), errprofile.Reorder(100 * vtime.Millisecond),
	} {
		for _, p := range []script.Port{script.Pick(r, r.Ports()), script.Pick(r, r.Ports()), script.Pick(r, r.Ports())} {
			upsets = append(upsets, func() { p.SetErrProfile(errprofile.Instead(verdict, some)) })
		}
	}
	for range 3 {
		link, node := script.Pick(r, r.Ports()), script.Pick(r, r.Ports()).Node()
		upsets = append(upsets, func() { link.LinkDown(); r.After(3*vtime.Second, link.LinkUp) }, func() { node.Reboot(vtime.Second) })
	}
	oneIn := script.Pick(r, []int{5, 20, 1000})
	for range 100 {
		script.Pick(r, uses)()
		if random.IntN(oneIn) == 0 {
			script.Pick(r, upsets)()
		}
		r.Sleep(script.Pick(r, []vtime.Duration{0, 0, 0, 1, 1, 3, 3, 10, 10, 50, 1000, 1e6}) * vtime.Microsecond)
	}
}

func TestInvariantsRaiseNoFalseAlarmAndChangeNothing(t *testing.T) {
	fired, calm := map[string]float64{}, 0
	for seed := range *alarmSeeds {
		run := func(level string) *script.Result {
			set := []string{"", "lmc=1", "timeout=1 link_delay=5us", "rdm_poll=5us rdm_resource_management=false", "buffer=8KiB mtu=1024"}[seed%5]
			result, err := script.Execute(script.Scenario{Topology: "leafspine:spines=2,leaves=2,hosts_per_leaf=2", Play: randomStory},
				script.Options{Seed: seed, Set: study.Settings(fmt.Sprint(set, " invariants=", level))})
			if err != nil {
				t.Fatal(seed, err)
			}
			return result
		}
		all := run("all")
		if !all.Passed || all.Digest != run("off").Digest {
			t.Errorf("seed %d: failed, or has another digest: %v", seed, failedChecks(all))
		}
		for name, value := range all.Metrics {
			fired[name] += value
		}
		if all.Metrics["drops"]+all.Metrics["packets_disturbed"]+all.Metrics["rnr_naks"] == 0 {
			calm++
		}
	}
	if calm == 0 || min(fired["drops"], fired["packets_disturbed"], fired["rnr_naks"], fired["messages_failed"], fired["sm_traps"]) == 0 {
		t.Errorf("%d runs were calm, and the sums are %v; want some of each fault", calm, fired)
	}
}
