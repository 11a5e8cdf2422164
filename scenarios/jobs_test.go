package scenarios_test

import (
	"strings"
	"testing"

	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Both jobs have a host on each of two leaves, which one cable joins to the spine.
const (
	oneCable = "leafspine:leaves=2,spines=1,hosts_per_leaf=2"
	twoJobs  = "hardware=ideal job.a.servers=H0,H2 job.b.servers=H1,H3 job.a.bytes=2MiB job.b.bytes=2MiB "
)

func TestJobsThatShareACableTakeTwiceAsLong(t *testing.T) {
	got := play(t, scenarios.Jobs(), options(t, oneCable, 1, twoJobs)).Metrics
	for _, name := range []string{"a", "b"} {
		near(t, name+" alone", got[name+".iteration_alone_us"], payloadTime(2<<20), 0.02*payloadTime(2<<20))
		near(t, name+"'s slowdown", got[name+".slowdown"], 2, 0.06)
	}
}

func TestJobsThatTakeTurnsDoNotSlowEachOther(t *testing.T) {
	got := play(t, scenarios.Jobs(), options(t, oneCable, 1, twoJobs+"job.b.start=1ms")).Metrics
	near(t, "a's slowdown", got["a.slowdown"], 1, 0)
	near(t, "b's slowdown", got["b.slowdown"], 1, 1e-3)
	near(t, "the end", got["job_time_us"], 1000+got["b.job_time_us"], 1e-6)
}

func TestAJobSkipsOnlyWhileItIsAlone(t *testing.T) {
	const settings = twoJobs + "job.a.bytes=256KiB job.a.iterations=1000 job.b.start=5ms job.b.iterations=5 "
	all := play(t, scenarios.Jobs(), options(t, oneCable, 1, settings+"skip=false")).Metrics
	skipping := play(t, scenarios.Jobs(), options(t, oneCable, 1, settings)).Metrics
	if all["b.slowdown"] < 1.5 || skipping["a.iterations_played"] > 100 {
		t.Errorf("b's slowdown is %v, and a played %v", all["b.slowdown"], skipping["a.iterations_played"])
	}
	for _, name := range []string{"a.job_time_us", "a.slowdown", "b.slowdown", "messages_delivered"} {
		near(t, name, skipping[name], all[name], 0.01*all[name])
	}
}

func TestLuckWithTimeoutsMakesNoSlowdown(t *testing.T) {
	apart := play(t, scenarios.Jobs(), options(t, oneCable, 1, twoJobs+"drop=0.02 job.b.start=1h")).Metrics
	near(t, "the slowdown of a job that meets no other", apart["b.slowdown"], 1, 0)
	// Alone, a job ends before the cable is pulled.
	together := play(t, scenarios.Jobs(), withFaults(t, options(t, oneCable, 1, twoJobs), "after_up=250us for=1ms link_down=H0"))
	if _, has := together.Metrics["a.slowdown"]; has || apart["timeouts"] == 0 || !strings.Contains(strings.Join(together.Warnings, ""), "a few timeouts") {
		t.Errorf("%v timeouts apart; together:\n%v", apart["timeouts"], together)
	}
}

func TestNoIterationIsSkippedWhileRatesRecover(t *testing.T) {
	got := play(t, scenarios.Jobs(), options(t, oneCable, 1, twoJobs+"congestion=dcqcn job.a.bytes=256KiB job.a.iterations=100")).Metrics
	if got["fecn_marks"] == 0 || got["a.iterations_played"] != 100 {
		t.Errorf("%v marks, and %v played", got["fecn_marks"], got["a.iterations_played"])
	}
}

func TestAMistypedNameAddsNoJob(t *testing.T) {
	_, err := script.Execute(scenarios.Jobs(), options(t, oneCable, 1, twoJobs+"job.aa.sl=1"))
	if err == nil || !strings.Contains(err.Error(), "job aa has no servers") {
		t.Error(err)
	}
}
