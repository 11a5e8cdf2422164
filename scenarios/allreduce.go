package scenarios

import (
	"math"
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic"
)

// AllReduce sums a vector over all hosts, round a ring, and reports the bandwidths that collective benchmarks do.
func AllReduce() script.Scenario {
	return script.Scenario{
		Name:     "allreduce",
		About:    "sum a vector over all hosts, round a ring of lossy links",
		Topology: "fattree:k=4",
		Params: slices.Concat([]script.Param{
			script.Choice("transport", []string{"rdm", "rc"}, "what carries the messages"),
			script.Bytes("bytes", 1<<20, 0, traffic.MaxCollectiveBytes, "in each host's vector of 32-bit integers"),
			script.Int("iterations", 1, 1, traffic.MaxMessages, "all-reduces, one after another"),
			script.Bytes("chunk", 0, 0, verbs.MaxMessageBytes, "the most bytes in a message; 0 to send a host's share of the vector whole"),
			slParam(),
			script.Bool("payload", false, "really sum, and check the result; the times stay the same"),
			skipParam(),
		}, lossParams(0)),
		Withstands: jobFaults,
		Play:       playAllReduce,
	}
}

func playAllReduce(r *script.Run) {
	spec := traffic.AllReduceSpec{
		Transport: traffic.Transport(r.Text("transport")), Bytes: r.Int("bytes"), Iterations: r.Int("iterations"),
		Chunk: r.Int("chunk"), SL: wire.SL(r.Int("sl")), Payload: r.Bool("payload"), Skip: r.Bool("skip"),
	}
	if err := spec.Validate(r); err != nil {
		r.Stopf("%w", err)
	}
	awaitLossySubnet(r)
	r.WarnOfBadRoutes()
	ring := traffic.StartAllReduce(r, spec)
	defer reportAllReduce(r, ring) // also when the run is stuck
	const check = "every host got the result"
	if err := ring.Wait(); err != nil {
		r.Check(check, false, "%v", err)
	} else if r.Bool("payload") {
		r.Check(check, true, "each sum was compared")
	} else {
		r.Check(check, true, "")
	}
}

// reportAllReduce counts an iteration that never ended as infinitely long.
func reportAllReduce(r *script.Run, ring *traffic.AllReduce) {
	took := ring.Time().Microseconds()
	algorithm, bus := ring.Gbps()
	if ring.Iterations() < r.Int("iterations") {
		took, algorithm, bus = math.Inf(1), 0, 0
	}
	r.Metric("allreduce_iterations", float64(ring.Iterations()))
	if ring.Played() < ring.Iterations() {
		r.Metric("iterations_played", float64(ring.Played()))
	}
	r.Metric("allreduce_time_us", took)
	timeMetric(r, "allreduce_completed_time_us", ring.Time())
	r.Metric("algbw_gbps", algorithm)
	r.Metric("busbw_gbps", bus)
	reportCeilings(r, "", ring.Job)
}
