package scenarios

import (
	"slices"

	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic"
)

// App replays an application's graph of sends, receives, collectives and computation.
func App() script.Scenario {
	return script.Scenario{
		Name:       "app",
		About:      "replay an application from a GOAL file or a Chakra trace",
		Topology:   "fattree:k=8",
		Params:     slices.Concat(traffic.GraphParams("graph"), jobParams(usualServers), jobRunParams()),
		Withstands: jobFaults,
		Play: func(r *script.Run) {
			graph := readGraph(r, "graph")
			spec := readJob(r, "")
			spec.Graph = graph
			runJob(r, spec)
		},
	}
}

func readGraph(r *script.Run, param string) *traffic.Graph {
	graph, err := traffic.ReadGraph(r, param)
	r.Refuse(param, err)
	return graph
}
