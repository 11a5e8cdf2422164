package scenarios_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
)

func settingsOf(words string) (set []script.Setting) {
	for word := range strings.FieldsSeq(words) {
		key, value, _ := strings.Cut(word, "=")
		set = append(set, script.Setting{Key: key, Value: value})
	}
	return set
}

// executeInParts splits a run whenever it can, however small it is.
func executeInParts(s script.Scenario, o script.Options, threads int) (*script.Result, world.Readings, error) {
	o.Threads = threads
	var with world.Instruments
	if threads > 1 {
		with.Parts = threads
	}
	return script.ExecuteWith(s, o, with)
}

// playInParts returns all that a user can see of a run, and how often it was split.
func playInParts(t *testing.T, s script.Scenario, o script.Options, threads int) (seen string, stretches int) {
	t.Helper()
	result, readings, err := executeInParts(s, o, threads)
	if err != nil {
		t.Fatal(err)
	}
	if result.Outcome == script.Crashed {
		t.Fatalf("with %d threads: %+v", threads, result.Checks)
	}
	text, err := json.MarshalIndent([]any{result, fmt.Sprint(result.Latencies), result.Transitions}, "", "")
	if err != nil {
		t.Fatal(err)
	}
	return string(text), readings.Steps.Stretches
}

// checkThreads holds runs with several threads to the one with one, and reports whether they were split.
func checkThreads(t *testing.T, s script.Scenario, o script.Options, counts ...int) (wasSplit bool) {
	t.Helper()
	want, _ := playInParts(t, s, o, 1)
	for _, threads := range counts {
		got, stretches := playInParts(t, s, o, threads)
		wasSplit = wasSplit || stretches > 0
		wantLines := strings.Split(want, "\n")
		for i, line := range strings.Split(got, "\n") {
			if i >= len(wantLines) || line != wantLines[i] {
				t.Fatalf("with %d threads, line %d is %s; with one, %s", threads, i+1, line, wantLines[min(i, len(wantLines)-1)])
			}
		}
	}
	return wasSplit
}

func TestThreadsChangeNoBuiltInScenario(t *testing.T) {
	shorter := map[string]string{
		"allreduce": "bytes=64KiB", "cm-storm": "connects=100", "faulty-links": "duration=20s",
		"app": "graph=../testdata/scenarios/halo.goal placement=spread", "collective": "bytes=256KiB ranks_per_server=2 iterations=6 hosts=H0,H5,H10,H15",
		"jobs":      "job.a.servers=H0,H4,H8 job.a.bytes=64KiB job.b.servers=H1,H5 job.b.bytes=512KiB",
		"link-flap": "flaps=1 down=1ms period=5ms link_training=1ms", "victim": "warmup=100us measure=200us",
		"programs": "program.a.host=H0 program.a.command=ibv_devinfo",
	}
	haveTraffic := []string{"allreduce", "app", "collective", "jobs", "credit-loop", "link-flap", "traffic", "victim"}
	for _, s := range scenarios.All() {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			if s.Name == "programs" {
				testkit.NeedPrograms(t, "cc", "ibv_devinfo")
			}
			wasSplit := checkThreads(t, s, script.Options{Seed: 1, Set: settingsOf(shorter[s.Name])}, 2, 3, 8)
			if !wasSplit && slices.Contains(haveTraffic, s.Name) {
				t.Error("it was never split")
			}
		})
	}
}

// drawnRun is a random run of a workload.
type drawnRun struct {
	random   *rand.Rand
	scenario script.Scenario
	settings []string
	faults   []string
}

func (d *drawnRun) pick(choices ...string) string { return choices[d.random.IntN(len(choices))] }

func (d *drawnRun) set(choices ...string) { d.settings = append(d.settings, d.pick(choices...)) }

func (d *drawnRun) drawWorkload(dir string) error {
	transport := d.pick("rc", "rc", "rdm", "rdm", "ud")
	d.scenario = scenarios.Traffic()
	d.set("transport=" + transport)
	bytes := "bytes=" + d.pick("8", "1000", "4096", "20000")
	if transport == "ud" {
		bytes = "bytes=" + d.pick("8", "1000", "2048")
	}
	pattern := "pattern=" + d.pick("alltoall", "shift", "incast", "uniform", "permutation")
	switch kind := d.random.IntN(10); {
	case kind == 0 && transport != "ud":
		d.scenario = scenarios.AllReduce()
		d.set("bytes=64KiB iterations=2 payload=true", "bytes=256KiB chunk=4KiB")
		return nil
	case kind == 9 && transport != "ud":
		d.scenario = scenarios.Collective()
		d.set("bytes=64KiB payload=true iterations=2 op="+d.pick(allOps...), "bytes=16KiB iterations=8 algorithm=tree ranks_per_server=2")
		return nil
	case kind == 1:
		path := filepath.Join(dir, "sizes.txt")
		d.set("load=0.4 flow_count=100 sizes=" + path)
		return os.WriteFile(path, []byte("100 0\n5000 60\n50000 100\n"), 0o644)
	case kind < 5:
		d.set(bytes + " " + pattern + " messages=6 load=" + d.pick("0.2", "0.9"))
	default:
		d.set(bytes + " " + pattern + " messages=6 window=" + d.pick("1", "4", "128"))
	}
	d.set("", "", "payload=true", "recv_buffers=2 recv_gap=2us")
	return nil
}

func (d *drawnRun) drawPolicies() {
	d.set("", "hardware=ideal")
	d.set("", "link_delay=1us", "link_delay=7us", "link_delay=3ns")
	d.set("", "forwarding=static", "forwarding=hash", "forwarding=adaptive")
	controls := []string{"", "", "congestion=ib", "congestion=dcqcn"}
	if slices.Contains(d.settings, "transport=rdm") {
		controls = append(controls, "congestion=delay")
	}
	d.set(controls...)
	d.set("", "", "buffer=8KiB", "sl=3", "lmc=1", "invariants=all")
	d.set("timeout=8", "timeout=8 retry=1")
	d.set("limit=20s")
}

func (d *drawnRun) drawFaults(sw string) {
	for range d.random.IntN(3) {
		what := d.pick("drop=0.01", "drop=0.3 burst=3", "corrupt=0.02", "duplicate=0.02", "delay=0.05 by=3us", "reorder=0.05 by=2us", "ber=1e-7", "every=50",
			"link_down="+sw+":4", "kill="+sw, "kill=H1", "stall=H2", "retrain="+sw+":4 to=1xSDR")
		d.faults = append(d.faults, fmt.Sprintf("%s after_up=%dns for=%s", what, 1+d.random.IntN(8000), d.pick("5us", "40us", "2ms")))
	}
}

var threadsSeeds = flag.Int("threads-seeds", 30, "random runs to play with 1, 2, 3 and 8 threads")

func TestThreadsChangeNoRandomRun(t *testing.T) {
	cases := *threadsSeeds
	fabrics := []struct{ spec, aSwitch string }{
		{"fattree:k=4", "leaf0"}, {"fattree:k=4,speed=NDR", "agg1"}, {"leafspine:leaves=4,spines=4,hosts_per_leaf=3,speed=HDR", "spine0"}, {"torus:dims=3x3", "S0-0"},
	}
	var split int
	for seed := range uint64(cases) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			d := drawnRun{random: rand.New(rand.NewPCG(seed, 0))}
			fabric := fabrics[d.random.IntN(len(fabrics))]
			if err := d.drawWorkload(t.TempDir()); err != nil {
				t.Fatal(err)
			}
			d.drawPolicies()
			d.drawFaults(fabric.aSwitch)
			d.scenario.Topology = fabric.spec
			o := script.Options{Seed: seed, Set: settingsOf(strings.Join(d.settings, " "))}
			for _, fault := range d.faults {
				o.Faults = append(o.Faults, script.Fault{Settings: settingsOf(fault)})
			}
			t.Logf("%s on %s: %q, faults %q", d.scenario.Name, fabric.spec, d.settings, d.faults)
			if checkThreads(t, d.scenario, o, 2, 3, 8) {
				split++
			}
		})
	}
	if split < cases/2 {
		t.Errorf("only %d of %d runs were split", split, cases)
	}
}
