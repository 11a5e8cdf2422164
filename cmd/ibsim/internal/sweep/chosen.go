package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/pb"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/store"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/workers"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Chosen is a sweep of one axis, whose values are chosen after a look at the runs of its first value.
// A later value that the scenario refuses counts as a run that fails.
type Chosen struct{ sweep }

// Choose checks a plan whose one axis has one value so far.
func (p *Plan) Choose(ctx context.Context, j *job.Job) (*Chosen, error) {
	r, _, err := p.setUp(ctx, j)
	if err != nil {
		return nil, err
	}
	r.RefusalFails = true
	return &Chosen{sweep{Plan: p, ctx: ctx, runner: r}}, nil
}

// Look is a run of the axis's first value with instruments. It is not stored.
type Look struct {
	Seed uint64
	world.Instruments

	// These are what it has found.
	Result   *script.Result
	Readings world.Readings
}

// Manifest returns what the sweep plays.
func (c *Chosen) Manifest() *pb.Manifest { return c.runner.Manifest }

// Seed returns the sweep's first.
func (c *Chosen) Seed() uint64 { return c.runner.Manifest.Request.FirstSeed }

// Replay returns the command that plays a run.
func (c *Chosen) Replay(value string, seed uint64) string {
	return c.runner.Manifest.Replay([]string{value}, seed)
}

// Take plays some looks on this machine.
func (c *Chosen) Take(looks []Look) error {
	r := c.runner
	pool := &workers.Pool{Name: r.Manifest.Experiment.Scenario, Program: r.Program}
	defer pool.Close()
	group, running := errgroup.WithContext(c.ctx)
	group.SetLimit(c.Jobs)
	for i := range looks {
		group.Go(func() (err error) {
			look := &looks[i]
			next := r.job(runID{r.Manifest.Request.Axes[0].Values[:1], look.Seed})
			next.Instruments = look.Instruments
			look.Result, look.Readings, err = pool.Do(running, next)
			if _, hung := errors.AsType[workers.Hang](err); hung {
				return fmt.Errorf("%w\nThe run was: %s", err, c.Replay(r.Manifest.Request.Axes[0].Values[0], look.Seed))
			}
			return err
		})
	}
	err := group.Wait()
	return cmp.Or(c.ctx.Err(), err)
}

// Play adds values to the axis, and plays the runs that the folder lacks. reports are the files that the caller
// will write there, besides a sweep's own. joined is called before the first run, once the folder is known to be this sweep's.
func (c *Chosen) Play(values, reports []string, joined func() error) error {
	axis := c.runner.Manifest.Request.Axes[0]
	axis.Values = append(axis.Values, values...)
	points, err := c.runner.Manifest.Points()
	if err != nil {
		return err
	}
	if err := c.join(reports...); err != nil {
		return err
	}
	defer c.folder.Close()
	err = store.Exclusively(c.Dir, joined)
	if err == nil {
		err = c.begin(points)
	}
	return errors.Join(err, c.shard.Close())
}
