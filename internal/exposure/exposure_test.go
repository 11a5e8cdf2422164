package exposure_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/exposure"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
)

// job is an all-to-all among some hosts, of messages so long that a shared link shows in its time.
type job struct {
	fabric, settings string
	switches         bool
}

func (j job) play(t *testing.T, fault string, with world.Instruments) (*script.Result, *exposure.Report) {
	t.Helper()
	fabric, err := topo.Generate(j.fabric)
	testkit.Must(t, err)
	settings := study.Settings("hardware=ideal transport=rc messages=1 bytes=32KiB " + j.settings + " " + fault)
	result, readings, err := script.ExecuteWith(scenarios.Traffic(), script.Options{Seed: 1, Topology: fabric, Set: settings}, with)
	if err != nil && fault == "" {
		t.Fatal(err)
	}
	return result, readings.Exposure
}

// judge returns the healthy run, and the role of each part once all are checked.
func (j job) judge(t *testing.T) (*script.Result, *exposure.Report) {
	t.Helper()
	request := &exposure.Request{Switches: j.switches}
	_, report := j.play(t, "", world.Instruments{Exposure: request})
	for i, part := range report.Parts {
		if part.Role == exposure.Unchecked {
			request.Check = append(request.Check, i)
		}
	}
	return j.play(t, "", world.Instruments{Exposure: request})
}

// lose returns the job's time without a part, which is infinite if it fails.
func (j job) lose(t *testing.T, report *exposure.Report, part exposure.Part) (what string, took float64) {
	t.Helper()
	port := report.Fabric.Ports[part.Ports[0]]
	what = fmt.Sprintf("link_down=%s:%d", report.Fabric.Nodes[port.Node].Name, port.Num)
	if j.switches {
		what = "kill=" + report.Fabric.Nodes[port.Node].Name
	}
	result, _ := j.play(t, "fault.lost.before_job=true fault.lost."+what, world.Instruments{})
	if result == nil || !result.Passed || result.Metrics["messages_failed"] > 0 {
		return what, math.Inf(1)
	}
	return what, result.Metrics["traffic_time_us"]
}

func TestRolesAgreeWithBruteForce(t *testing.T) {
	for j, want := range map[job][]exposure.Role{
		{"fattree:k=4", "hosts=H3,H4,H5,H9", false}:                                           {exposure.Idle, exposure.Carries, exposure.Own},
		{"fattree:k=4", "hosts=H2,H3,H4 forwarding=adaptive", true}:                           {exposure.Idle, exposure.Carries, exposure.Own},
		{"torus:dims=5x3,hosts=1", "hosts=H1,H4,H8,H14", false}:                               {exposure.Idle, exposure.Moves, exposure.Carries},
		{"leafspine:leaves=3,spines=1,hosts_per_leaf=2", "hosts=H2,H3,H4", false}:             {exposure.Idle, exposure.Cuts, exposure.Own},
		{"leafspine:leaves=3,spines=2,hosts_per_leaf=2", "hosts=H2,H4 forwarding=hash", true}: {exposure.Idle, exposure.Carries},
	} {
		healthy, report := j.judge(t)
		seen := map[exposure.Role]bool{}
		for _, part := range report.Parts {
			seen[part.Role] = true
			if part.Role == exposure.Carries || part.Role == exposure.Moves {
				continue // a ranking plays these
			}
			// A later start breaks ties in another way, as another seed would.
			what, took := j.lose(t, report, part)
			isUnharmed := math.Abs(took/healthy.Metrics["traffic_time_us"]-1) < 0.05
			if part.Role == exposure.Idle && !isUnharmed || part.Role != exposure.Idle && !math.IsInf(took, 1) {
				t.Errorf("%v: %s has role %d, but the job takes %v in place of %v", j, what, part.Role, took, healthy.Metrics["traffic_time_us"])
			}
		}
		for _, role := range want {
			if !seen[role] {
				t.Errorf("%v: no part has role %d", j, role)
			}
		}
	}
}

func TestACutCountsTheHostsOnItsLesserSide(t *testing.T) {
	_, report := job{"leafspine:leaves=3,spines=1,hosts_per_leaf=2", "hosts=5", false}.judge(t)
	var got []int
	for _, part := range report.Parts {
		if part.Role == exposure.Cuts {
			got = append(got, part.CutOff)
		}
	}
	if fmt.Sprint(got) != "[2 2 1]" {
		t.Errorf("the uplinks cut off %v hosts", got)
	}
}

func TestNothingIsIdleIfRoutesChangeUnderTheJob(t *testing.T) {
	_, report := job{"fattree:k=4", "hosts=H0,H15 fault.x.kill=core3 fault.x.after_up=1us", false}.judge(t)
	for _, part := range report.Parts {
		if part.Role < exposure.Moves {
			t.Fatalf("a part has role %d", part.Role)
		}
	}
}
