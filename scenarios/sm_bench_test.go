package scenarios_test

import (
	"testing"

	"github.com/ibsim/ibsim/fabric/netfile"
	"github.com/ibsim/ibsim/internal/sharedtest"
	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
)

// BenchmarkSeleneBringup is the bring-up that internal/benchmarks times, for the profiler.
func BenchmarkSeleneBringup(b *testing.B) {
	path := sharedtest.Path(b, "topologies", "selene-compute-2021-hdr.topo")
	for b.Loop() {
		topology, _, err := netfile.Load(path)
		if err != nil {
			b.Fatal(err)
		}
		if result, err := script.Execute(scenarios.Bringup(), script.Options{Topology: topology}); err != nil || !result.Passed {
			b.Fatal(result, err)
		}
	}
}
