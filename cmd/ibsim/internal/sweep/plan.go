// Package sweep carries out the command ibsim sweep. A Plan says which runs are wanted, a runner plays them
// on this machine or by Slurm, and a search adds seeds and points where the results call for them.
package sweep

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/pb"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/slurm"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Plan is what the command line asks for, beyond the job.
type Plan struct {
	Name string // the scenario or run file, as it was typed
	Dir  string
	job.Overrides
	Vary []script.Axis

	Seeds, MaxSeeds      int
	Precision, Threshold []Goal
	Metrics              []string
	X                    string
	Figures              Figures
	// Healthy has a sweep with faults also play each point without them.
	Healthy bool

	Jobs    int
	Shard   Shard
	Slurm   *slurm.Array // nil to run here
	Prepare bool
}

// Shard is one of Of equal parts of a sweep. The zero value is the whole.
type Shard struct{ Number, Of int }

func (s Shard) name() string {
	if s.Of <= 1 {
		return "all"
	}
	return fmt.Sprintf("shard-%d-of-%d", s.Number, s.Of)
}

// has deals out the runs, counted point by point, so that each shard gets its share of the slow ones.
func (s Shard) has(run int) bool { return s.Of <= 1 || run%s.Of == s.Number-1 }

// axes lays the flags over a run file, and that over the scenario. What a later one sets, an earlier one no longer varies.
func (p *Plan) axes(ctx context.Context, j *job.Job) ([]study.Axis, error) {
	fileTopology := j.Topology().Origin != "" && (j.Program == nil || j.Topology().Origin != j.Program.Files[0])
	var all []script.Axis
	layer := func(axes []script.Axis, set []script.Setting, topology bool) {
		all = append(slices.DeleteFunc(all, func(a script.Axis) bool {
			return fixes(a, set, topology) || slices.ContainsFunc(axes, func(b script.Axis) bool { return study.Key(b.Key) == study.Key(a.Key) })
		}), axes...)
	}
	layer(j.Scenario.Axes, nil, false)
	layer(j.Axes, j.Options.Set, fileTopology)
	layer(p.Vary, p.Set, p.Topology != "")
	for _, a := range p.Vary {
		if fixes(a, p.Set, p.Topology != "") {
			return nil, fmt.Errorf("%s is both set and varied", study.Key(a.Key))
		}
	}
	if err := study.CheckSize(all, p.Seeds); err != nil {
		return nil, err
	}
	return study.Expand(all, j.Scenario, func(settings ...script.Setting) (map[string]script.Value, error) {
		if err := ctx.Err(); err != nil { // a long range takes many seconds
			return nil, err
		}
		return j.Tidy(settings...)
	})
}

func fixes(a script.Axis, set []script.Setting, topology bool) bool {
	return topology && study.Key(a.Key) == study.Topo || slices.ContainsFunc(set, func(s script.Setting) bool { return study.Key(s.Key) == study.Key(a.Key) })
}

// chooseX returns the axis that was named, or else the longest of numbers, or else the longest.
func (p *Plan) chooseX(axes []study.Axis) (x study.Axis, err error) {
	var keys []string
	best := 0
	for _, a := range axes {
		merit := len(a.Values)
		if numbers, _ := study.Numbers(a.Values); len(numbers) > 1 {
			merit += study.MaxRuns
		}
		keys = append(keys, a.Key)
		if a.Key == study.Key(p.X) || p.X == "" && merit >= best {
			x, best = a, merit
		}
	}
	switch numbers, _ := study.Numbers(x.Values); {
	case p.X != "" && x.Key == "":
		return x, fmt.Errorf("x is %s, which is not varied; the axes are: %s", p.X, strings.Join(keys, ", "))
	case len(p.Threshold) > 0 && len(numbers) < 2:
		return x, errors.New("a threshold needs an axis of two or more numbers to search along, such as --vary drop=0,0.1")
	}
	return x, nil
}

func (p *Plan) check(j *job.Job) error {
	most := p.Seeds
	if len(p.Precision) > 0 {
		most = p.MaxSeeds
	}
	switch {
	case p.Seeds < 1:
		return fmt.Errorf("a sweep needs at least one seed, not %d", p.Seeds)
	case most < p.Seeds:
		return fmt.Errorf("max-seeds is %d, below the %d seeds to start with", p.MaxSeeds, p.Seeds)
	case slices.ContainsFunc(p.Precision, func(g Goal) bool { return g.Amount <= 0 }):
		return errors.New("a precision must be above 0")
	case p.Shard.Of > 0 && len(p.Precision)+len(p.Threshold) > 0:
		return errors.New("a shard cannot see a precision or a threshold through, as that takes the results of all: run the shards without, and then the whole with it")
	}
	return j.CheckSeeds(most)
}

// setUp lays the flags over the job, and checks all that can be checked without a run.
func (p *Plan) setUp(ctx context.Context, j *job.Job) (r *runner, x study.Axis, err error) {
	j.Override(p.Overrides)
	if err := p.check(j); err != nil {
		return nil, x, err
	}
	axes, err := p.axes(ctx, j)
	if err != nil {
		return nil, x, err
	}
	x, err = p.chooseX(axes)
	if err != nil {
		return nil, x, err
	}
	request := &pb.Request{Command: append([]string{"ibsim"}, os.Args[1:]...), Seeds: uint64(p.Seeds), Metrics: p.Metrics, X: x.Key}
	p.Figures.addTo(request)
	request.Replay = []string{"ibsim", "run", p.Name}
	if j.Program != nil && !job.IsRunFile(p.Name) { // to ibsim run, a folder means all that is in it
		request.Replay = append([]string{"ibsim", "run"}, j.Program.Files...)
	}
	if p.Topology != "" {
		request.Replay = append(request.Replay, "--topo", p.Topology)
	}
	set, err := j.Tidy(p.Set...)
	if err != nil {
		return nil, x, err
	}
	for _, program := range p.Programs {
		request.Replay = append(request.Replay, "--program", program.String())
	}
	for _, key := range p.replayOrder(set) {
		request.Replay = append(request.Replay, "--set", key+"="+set[key].Text)
	}
	r, err = newRunner(j, axes, request)
	return r, x, err
}

// replayOrder sorts the keys that are set. Those of real programs come last and as they were typed, which is the order of their starts.
func (p *Plan) replayOrder(set map[string]script.Value) []string {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(set)), job.IsProgramKey)
	for _, s := range p.Set {
		if key := study.Key(s.Key); job.IsProgramKey(key) && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}
