package script_test

import (
	"slices"
	"testing"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
)

// survivors sends datagram i at i milliseconds after bring-up, for i from 0 to 9. The scenario's own profile loses the last.
func survivors(faults ...string) (ids []uint64, result *script.Result, err error) {
	options := script.Options{Set: study.Settings("hardware=ideal")} // the subnet is up at once, so at counts as after_up does
	for _, fault := range faults {
		options.Faults = append(options.Faults, script.Fault{Origin: "run.yaml:9", Settings: study.Settings(fault)})
	}
	result, err = script.Execute(script.Scenario{Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		r.Host("H0").SetErrProfile(errprofile.Nth{N: 10})
		from, to := r.Host("H0").OpenUD(), r.Host("H1").OpenUD()
		to.OnCompletion(func(c verbs.Completion) { ids = append(ids, c.ID) })
		for id := range uint64(10) {
			from.Send(to.Address(), verbs.Message{ID: id})
			r.Sleep(ms)
		}
	}}, options)
	return ids, result, err
}

func TestTimedFaultsActBesideTheScenariosOwn(t *testing.T) {
	for _, c := range []struct {
		faults []string
		want   []uint64
	}{
		{[]string{"after_up=2ms for=3ms drop=1"}, []uint64{0, 1, 5, 6, 7, 8}},
		{[]string{"at=6.5ms ports=S0:2 ber=1"}, []uint64{0, 1, 2, 3, 4, 5, 6}},
		{[]string{"ports=H0 on=data every=3", "after_up=0 ports=H0 nth=1"}, []uint64{1, 3, 4, 6, 7}},
		{[]string{"after_up=2ms for=3ms corrupt=1"}, []uint64{0, 1, 5, 6, 7, 8}},
		{[]string{"after_up=0 ports=S0:2 every=4 as=duplicate"}, []uint64{0, 1, 2, 3, 3, 4, 5, 6, 7, 7, 8}},
		{[]string{"after_up=0 ports=H0 nth=2 as=reorder by=2.5ms"}, []uint64{0, 2, 3, 1, 4, 5, 6, 7, 8}},
		{[]string{"after_up=6ms for=1ms ports=H0 delay=1 by=1s"}, []uint64{0, 1, 2, 3, 4, 5}},
		{[]string{"after_up=0 ports=H0 nth=2 as=replay by=4.5ms"}, []uint64{0, 1, 2, 3, 4, 5, 1, 6, 7, 8}},
		{[]string{"after_up=2ms for=2ms ports=H0 replay=1 by=3.5ms"}, []uint64{0, 1, 2, 3, 4, 5, 2, 6, 3, 7, 8}},
		{[]string{"after_up=2.5ms for=1s pause=H1"}, []uint64{0, 1, 2}},
		{[]string{"after_up=2.5ms for=3ms pause=H0"}, []uint64{0, 1, 2, 3, 4, 5, 6, 7, 8}},
		{[]string{"after_up=4.5ms restart=H1"}, []uint64{0, 1, 2, 3, 4}},
		{[]string{"after_up=3.5ms isolate=H1"}, []uint64{0, 1, 2, 3}},
		{[]string{"on=ack drop=1", "after_up=0 ports=H1 drop=1"}, []uint64{0, 1, 2, 3, 4, 5, 6, 7, 8}},
	} {
		if got, _, err := survivors(c.faults...); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%q: got %v, %v; want %v", c.faults, got, err, c.want)
		}
	}
}

func TestAFaultThatNeverStartedOrMetNoPacketGivesAWarning(t *testing.T) {
	_, result, err := survivors("at=1s drop=1", "on=ack drop=1")
	if err != nil {
		t.Fatal(err)
	}
	wantText(t, result.Warnings, "fault 1 never started", "fault 2 had no effect: no packet of its kinds (ACK, NAK, RNR NAK)")
}

func TestABadFaultIsRefused(t *testing.T) {
	for fault, want := range map[string]string{
		"ports=H0": "run.yaml:9: a fault needs exactly one", "drop=1 nth=2": "exactly one", "nth=2 burst=4": "burst goes only with drop",
		"at=1s after_up=1s drop=1": "not both", "ports=S0:3 drop=1": "no port 3", "ports=switches drop=1": "no such links", "rate=1": "no such key",
		"for=0s drop=1": "for must be above 0", "ports=0% drop=1": "selects no port", "corrupt=1 as=delay": "as goes only with",
		"delay=1": "delay needs by", "nth=1 as=reorder": "reorder needs by", "drop=1 by=1us": "by goes only with", "corrupt=1 duplicate=1": "exactly one",
	} {
		_, _, err := survivors(fault)
		wantText(t, err, want)
	}
}
