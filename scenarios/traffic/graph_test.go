package traffic_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic"
)

func TestReadGraphTakesAPrefixAndAGPU(t *testing.T) {
	// A Chakra node of the type compute, with the attribute num_ops and no duration.
	const node = "\x0f\x18\x04\x52\x0b\x0a\x07num_ops\x48\x05"
	folder := t.TempDir()
	for _, name := range []string{"job.0.et", "job.1.et"} {
		testkit.Must(t, os.WriteFile(filepath.Join(folder, name), []byte(node), 0o644))
	}
	var graph *traffic.Graph
	var err error
	scenario := script.Scenario{Name: "read", Topology: "star:hosts=2", Params: traffic.GraphParams("graph"), Play: func(r *script.Run) {
		graph, err = traffic.ReadGraph(r, "graph")
	}}
	read := func(settings ...script.Setting) {
		_, runErr := script.Execute(scenario, script.Options{Set: append(settings, script.Setting{Key: "graph", Value: "job", Dir: folder})})
		testkit.Must(t, runErr)
	}

	read()
	if err == nil || !strings.HasSuffix(err.Error(), "set gpu_flops and gpu_memory_bandwidth") {
		t.Errorf("without a GPU the error is %v", err)
	}
	read(script.Setting{Key: "gpu_flops", Value: "1e12"}, script.Setting{Key: "gpu_memory_bandwidth", Value: "1e12"})
	testkit.Must(t, err)
	if graph.Ranks() != 2 || graph.Operations() != 2 {
		t.Errorf("got %d ranks and %d operations, want 2 of each", graph.Ranks(), graph.Operations())
	}
}
