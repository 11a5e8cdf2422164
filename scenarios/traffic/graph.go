package traffic

import (
	"errors"
	"fmt"

	"github.com/ibsim/ibsim/internal/base/fileset"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic/internal/opgraph"
)

// Graph is what an application's ranks send, receive and compute, and what each step waits for.
type Graph struct{ ops *opgraph.Graph }

// Ranks returns how many ranks the application has.
func (g *Graph) Ranks() int { return g.ops.Ranks }

// Operations returns how many operations its file has: GOAL's sends, receives and calcs,
// Chakra's nodes, or a matrix's connections.
func (g *Graph) Operations() int { return g.ops.Operations }

const (
	gpuFlops           = "gpu_flops"
	gpuMemoryBandwidth = "gpu_memory_bandwidth"
)

// GraphParams declares what ReadGraph reads: the file, as the parameter of that name, and the speed of a GPU.
func GraphParams(name string) []script.Param {
	const most = 1e21
	return []script.Param{
		script.InputFileSet(name, "a GOAL file, an htsim connection matrix, or the prefix of Chakra files"),
		script.Float(gpuFlops, 0, 0, most, "a GPU's operations a second, such as 989e12, to time Chakra nodes that have num_ops and no duration"),
		script.Float(gpuMemoryBandwidth, 0, 0, most, "the bytes a second of a GPU's memory, such as 3.35e12, for the same nodes"),
	}
}

// ReadGraph reads and checks the graph that a parameter names, and passes its warnings on to the run.
// The scenario must have [GraphParams].
func ReadGraph(r *script.Run, param string) (*Graph, error) {
	var files []fileset.File
	for _, f := range r.ReadFileSet(param) {
		files = append(files, fileset.File(f))
	}
	if len(files) == 0 {
		return nil, errors.New("it must name a GOAL file, an htsim connection matrix, or the prefix of Chakra files")
	}
	ops, err := opgraph.Read(files, opgraph.Roofline{Flops: r.Float(gpuFlops), MemoryBytes: r.Float(gpuMemoryBandwidth)})
	if errors.Is(err, opgraph.ErrNoRoofline) {
		return nil, fmt.Errorf("%w: set %s and %s", err, gpuFlops, gpuMemoryBandwidth)
	}
	if err != nil {
		return nil, err
	}
	for _, warning := range ops.Warnings {
		r.Warnf("%s", warning)
	}
	return &Graph{ops}, nil
}
