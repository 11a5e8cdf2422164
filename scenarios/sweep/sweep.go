// Package sweep plays a scenario over axes and seeds within a Go program, and estimates its metrics as
// ibsim sweep does. It keeps every result in memory and stores none.
//
// Unlike ibsim's other packages it needs other modules, gonum among them, which the go command fetches once.
package sweep

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ibsim/ibsim/fabric/netfile"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Point is the runs at one value of each axis.
type Point struct {
	Values  map[string]string // by key, as a Result spells them
	Results []*script.Result  // in the order of their seeds
}

// Estimate is a value with its 95% confidence interval, from so many runs. What they are too few to tell is NaN.
// If the value of any run is +Inf, as for a message that never arrived, so is the estimate.
type Estimate struct {
	Value, Low, High float64
	Runs             int
}

// Run plays every point of the scenario's Axes with the seeds from o.Seed on, on all cores.
// The points are sorted by their values. An error means bad input, that ctx has ended, or that a run
// has hung: its goroutine cannot be ended, and would slow all later runs.
func Run(ctx context.Context, s script.Scenario, o script.Options, seeds int) ([]Point, error) {
	if seeds < 1 {
		return nil, fmt.Errorf("a sweep needs at least one seed, not %d", seeds)
	}
	axes, err := study.Expand(s.Axes, s, s.Tidy)
	if err != nil {
		return nil, err
	}
	places, err := study.Points(axes, seeds)
	if err != nil {
		return nil, err
	}
	fabrics, err := loadFabrics(axes)
	if err != nil {
		return nil, err
	}
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	points := make([]Point, len(places))
	for i, values := range places {
		points[i] = Point{map[string]string{}, make([]*script.Result, seeds)}
		here := o
		for j, a := range axes {
			points[i].Values[a.Key] = values[j]
			if a.Key == study.Topo {
				here.Topology, here.TopologyName = fabrics[values[j]], values[j]
			} else {
				here.Set = append(slices.Clip(here.Set), script.Setting{Key: a.Key, Value: values[j]})
			}
		}
		for n := 0; n < seeds && running.Err() == nil; n++ {
			run := here
			run.Seed += uint64(n)
			group.Go(func() (err error) {
				points[i].Results[n], err = script.Execute(s, run)
				if err == nil && points[i].Results[n].Outcome == script.Hung {
					return hangError(run, points[i].Results[n])
				}
				return err
			})
		}
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	return points, nil
}

// hangError names the run, and says where its code stands.
func hangError(o script.Options, result *script.Result) error {
	name := fmt.Sprint("seed ", o.Seed)
	if o.TopologyName != "" {
		name += ", " + study.Topo + "=" + o.TopologyName
	}
	for _, s := range o.Set {
		name += ", " + s.Key + "=" + s.Value
	}
	return fmt.Errorf("%s: %s", name, result.Checks[0].Detail)
}

func loadFabrics(axes []study.Axis) (fabrics map[string]*topo.Topology, err error) {
	fabrics = map[string]*topo.Topology{}
	for _, a := range axes {
		for i := 0; a.Key == study.Topo && i < len(a.Values); i++ {
			var warnings []string
			fabrics[a.Values[i]], warnings, err = netfile.Load(a.Values[i])
			if err != nil {
				return nil, err
			}
			for _, warning := range warnings {
				fmt.Fprintln(os.Stderr, "warning:", warning)
			}
		}
	}
	return fabrics, nil
}

func (p Point) sample() *study.Sample {
	var s study.Sample
	for _, r := range p.Results {
		s.Add(r.Seed, r.Outcome, r.Digest, r.Metrics)
		s.AddCeilings(r.Ceilings)
	}
	return &s
}

// Estimate returns the mean of a metric over the runs that passed, or one of the
// rates run_failure_rate, message_failure_rate and message_loss_rate.
func (p Point) Estimate(metric string) Estimate { return export(p.sample().Estimate(metric)) }

// Less returns by how much a metric lies above the baseline's, paired seed by seed.
func (p Point) Less(baseline Point, metric string) Estimate {
	return export(p.sample().Less(1, baseline.sample(), metric))
}

func export(e study.Estimate) Estimate { return Estimate{e.Value, e.Low, e.High, e.Runs} }
