package scenarios_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
)

func withGraph(t testing.TB, fabric, settings, path string) script.Options {
	o := options(t, fabric, 1, settings)
	o.Set = append(o.Set, script.Setting{Key: "graph", Value: path})
	return o
}

func replay(t *testing.T, fabric, settings, graph string) map[string]float64 {
	t.Helper()
	return play(t, scenarios.App(), withGraph(t, fabric, settings, testkit.TempFile(t, "graph.goal", graph))).Metrics
}

func twoRanks(first, second string) string {
	return strings.ReplaceAll(fmt.Sprintf("num_ranks 2;rank 0 {;%s;};rank 1 {;%s;};", first, second), ";", "\n")
}

func TestAGraphTakesItsCriticalPath(t *testing.T) {
	const hop = 2*2 + 0.1
	for name, c := range map[string]struct {
		graph string
		want  float64
	}{
		"one core":  {twoRanks("calc 3000;calc 4000", ""), 7},
		"two cores": {twoRanks("calc 3000;calc 4000 cpu 1", ""), 4},
		"eager":     {twoRanks("a: send 4096b to 1;b: calc 5000;b requires a", "a: recv 4096b from 0;b: calc 1000;b requires a"), hop + payloadTime(4096) + 1},
		// The request waits for the receive. Then the answer, the data and its ACK each cross.
		"rendezvous": {twoRanks("send 1048576b to 1", "a: calc 100000;b: recv 1048576b from 0;b requires a"), 100 + 3*hop + payloadTime(1<<20)},
		// The second exchange must not wait for the data of the first, which goes the other way.
		"both ways": {
			twoRanks("send 4194304b to 1;recv 4194304b from 1", "recv 4194304b from 0;a: calc 50000;b: send 4194304b to 0;b requires a"),
			50 + 4*hop + payloadTime(4<<20),
		},
		"to itself": {twoRanks("send 1000000b to 0;recv 1000000b from 0", ""), 8e6 / 400e3},
	} {
		got := replay(t, "star:hosts=2", "hardware=ideal link_delay=2us server_gbps=400", c.graph)
		near(t, name, got["job_time_us"], c.want, 0.005*c.want)
	}
}

func TestPlacementDecidesWhatCrossesTheFabric(t *testing.T) {
	graph := twoRanks("send 8b to 1", "recv 8b from 0")
	for settings, crosses := range map[string]float64{
		"placement=packed": 0, "placement=spread": 1, "ranks_per_server=1": 1, "placement=list servers=H0,H0": 0, "placement=list servers=H1,H2": 1,
	} {
		near(t, settings, replay(t, "rail:servers=2,rails=2", settings, graph)["messages_delivered"], crosses, 0)
	}
}

func TestARankSendsByTheAdaptersThatItNames(t *testing.T) {
	graph := twoRanks("send 4194304b to 1 tag 1;send 4194304b to 1 tag 2 nic 1", "recv 4194304b from 0 tag 1;recv 4194304b from 0 tag 2 nic 1")
	near(t, "time", replay(t, "rail:servers=2,rails=2", "hardware=ideal", graph)["job_time_us"], payloadTime(4<<20), 0.01*payloadTime(4<<20))
}

func TestTriggersTakeTheSameTimeAsInAFlowList(t *testing.T) {
	path := testkit.TempFile(t, "chain.cm", "Nodes 4\nConnections 3\nTriggers 2\n"+
		"0->1 id 1 start 5000000 size 1048576 send_done_trigger 1\n2->3 id 2 trigger 1 size 500000 recv_done_trigger 2\n"+
		"3->0 id 3 trigger 2 size 200000\ntrigger id 1 oneshot\ntrigger id 2 oneshot\n")
	const settings = "hardware=ideal transport=rc"
	listed := send(t, "star:hosts=4", settings+" flows="+path)
	replayed := play(t, scenarios.App(), withGraph(t, "star:hosts=4", settings, path)).Metrics
	near(t, "time", replayed["job_time_us"], 5+listed["traffic_time_us"], 0.01)
}

func TestIterationsThatLeaveMessagesBehindAreNotSkipped(t *testing.T) {
	got := replay(t, "star:hosts=2", "iterations=200", twoRanks("send 60000b to 1;calc 100", ""))
	near(t, "played", got["iterations_played"], 200, 0)
}

// Rank 0 takes the quicker message by its wildcard, and then waits for ever for another from the same rank.
func TestADeadlockByAWildcardIsNamed(t *testing.T) {
	graph := "num_ranks 3\nrank 0 {\na: recv 8b from -1\nb: recv 8b from 2\nb requires a\n}\n" +
		"rank 1 {\na: calc 50000\nb: send 8b to 0\nb requires a\n}\nrank 2 {\nsend 8b to 0\n}\n"
	result, err := script.Execute(scenarios.App(), withGraph(t, "star:hosts=3", "", testkit.TempFile(t, "race.goal", graph)))
	if err != nil || result.Passed || !strings.Contains(result.Checks[0].Detail, "race.goal:4") {
		t.Errorf("%v\n%v", err, result)
	}
}

func TestThePublicSamplesReplay(t *testing.T) {
	manifest, err := os.ReadFile(testkit.SharedPath(t, "traces", "MANIFEST.tsv"))
	testkit.Must(t, err)
	var replayed int
	for _, line := range strings.Split(string(manifest), "\n")[1:] {
		row := strings.Split(line, "\t")
		isLong := strings.Contains(line, "resnet50")
		if !strings.HasPrefix(line, "goal/") && !strings.HasPrefix(line, "chakra/") || isLong || strings.Contains(line, "pytorch-rank-0") {
			continue
		}
		name, _, _ := strings.Cut(row[0], ".*")
		got := play(t, scenarios.App(), withGraph(t, "fattree:k=8", "hardware=ideal", testkit.SharedPath(t, "traces")+"/"+name)).Metrics
		operations, _ := strconv.ParseFloat(row[2], 64)
		near(t, name, got["operations"], operations, 0)
		replayed++
	}
	near(t, "samples", float64(replayed), 10, 0)
}
