package scenarios

import (
	"slices"

	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic"
)

// Collective runs one of NCCL's collectives on some servers, and reports the bandwidths that nccl-tests does.
func Collective() script.Scenario {
	return script.Scenario{
		Name:     "collective",
		About:    "run a collective on some servers, as NCCL does",
		Topology: "rail:servers=8,rails=4",
		Params: slices.Concat(collectiveParams(), jobParams(usualServers), []script.Param{
			script.Bool("payload", false, "really move and sum the numbers, and check the result; the times stay the same"),
		}, jobRunParams()),
		Withstands: jobFaults,
		Play: func(r *script.Run) {
			spec := readJob(r, "")
			spec.Op, spec.Bytes, spec.Payload = traffic.Op(r.Text("op")), r.Int("bytes"), r.Bool("payload")
			runJob(r, spec)
		},
	}
}
