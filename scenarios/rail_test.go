package scenarios_test

import (
	"fmt"
	"testing"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
)

func TestRailTreeGivesEveryRailItsFullRate(t *testing.T) {
	const rails, bytes = 4, 512 << 10
	const atLineRateUs = bytes * 8 / 100e3
	for _, c := range []struct{ servers, k, shift int }{
		{4, 64, 1}, {16, 16, 8}, {16, 16, 3}, {20, 16, 1}, // two levels
		{32, 8, 16}, {32, 8, 5}, {18, 8, 1}, // three
	} {
		fabric, err := topo.Generate(fmt.Sprintf("rail:servers=%d,rails=%d,k=%d", c.servers, rails, c.k))
		testkit.Must(t, err)
		hosts := c.servers * rails
		flows := "source,destination,bytes\n"
		for host := range hosts {
			flows += fmt.Sprintf("H%d,H%d,%d\n", host, (host+c.shift*rails)%hosts, bytes)
		}
		result, err := script.Execute(scenarios.Traffic(), script.Options{
			Topology: fabric, Files: map[string]string{"flows.csv": flows},
			Set: []script.Setting{{Key: "flows", Value: "flows.csv"}, {Key: "transport", Value: "rc"}},
		})
		testkit.Must(t, err)
		if got := result.Metrics["fct_max_us"]; got < atLineRateUs || got > 1.15*atLineRateUs {
			t.Errorf("%+v: the slowest flow takes %.1f us, and %.1f us at line rate", c, got, atLineRateUs)
		}
	}
}
