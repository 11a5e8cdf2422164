package main

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/counters"
	"github.com/ibsim/ibsim/internal/testing/realtools"
	"github.com/ibsim/ibsim/internal/testing/testkit"
)

// The real tools read a served fabric, and its faults come back. They spare the MADs, so that the tools cannot fail.
func checkCounters(t *testing.T, program string) {
	dir := t.TempDir()
	save := func(name, text string) string {
		path := filepath.Join(dir, name)
		testkit.Must(t, os.WriteFile(path, []byte(text), 0o644))
		return path
	}
	s := realtools.StartSimulator(t, program, "serve", "--unpaced", "--scenario", save("served.yaml", `
scenario: traffic
topo: star:hosts=3
params: {transport: ud, messages: 10000}
faults:
  - {ports: H0, drop: 0.04, on: data}
  - {ports: "S0:2", ber: 1e-6, on: data}
  - {ports: H2, corrupt: 0.02, on: data}
`))
	errors, _ := s.Try("H0", "ibqueryerrors", "--data") // which fails, as it finds errors
	dump := save("served.topo", s.Run("H0", "ibnetdiscover"))
	output, err := exec.Command(program, "counters", "--json", "--topo", dump, save("errors.txt", errors)).Output()
	testkit.Must(t, err)
	var report counters.Report
	testkit.Must(t, json.Unmarshal(output, &report))
	want := map[string]float64{"H0:1 drop": 0.04, "S0:2 ber": 1e-6, "H2:1 corrupt": 0.02}
	if len(report.Faults) != len(want) {
		t.Fatalf("got %s\nfrom %s", output, errors)
	}
	for _, f := range report.Faults {
		if rate := want[f.Keys["ports"]+" "+string(f.Kind)]; math.Abs(f.Rate.Value-rate) > 0.2*rate {
			t.Errorf("got %v, want the rate %g", f.Keys, rate)
		}
	}
}
