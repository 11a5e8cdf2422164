package errprofile

import (
	"errors"
	"fmt"
	"math"

	"github.com/ibsim/ibsim/internal/base/countdown"
	"github.com/ibsim/ibsim/sim"
)

// Drop is ibmgtsim's profile. Drop{Rate: 0.01} loses 1% of packets. With Burst: 4 the share is the same,
// but losses come in runs of 1 to 8.
//
// The port holds a verdict for a run of
// floor(2·u·Burst + 1) packets, u uniform in [0, 1), then draws the next one:
// drop, with probability Rate. So Rate is the mean loss at any Burst.
type Drop struct {
	Rate  float64 // -drop-rate-avg, from 0 to 1
	Burst float64 // -drop-rate-var: no variance, but a run length. 0 gives independent losses
}

// MaxBurst is the largest Burst.
const MaxBurst = 1e9

// Start implements Profile.
func (d Drop) Start(random *sim.Stream) (Judge, error) {
	return d.startCounted(random, new(countdown.Set))
}

func (d Drop) startCounted(random *sim.Stream, set *countdown.Set) (Judge, error) {
	if err := checkProbability("the drop rate", d.Rate); err != nil {
		return nil, err
	}
	if math.IsNaN(d.Burst) || d.Burst < 0 || d.Burst > MaxBurst {
		return nil, fmt.Errorf("the burst is %v, but must be from 0 to %v", d.Burst, MaxBurst)
	}
	if d.Rate == 0 || d.Rate < rareDrop && d.Burst == 0 {
		logPasses := math.Log1p(-d.Rate)
		return losing(set.New(d.Rate, func() (int64, bool) { return countdown.Geometric(logPasses, random.Float64()) })), nil
	}
	var losses int64 // of the present run, that are still to come
	return losing(set.New(d.Rate, func() (passes int64, thenLost bool) {
		for losses == 0 && passes < verdictsAhead {
			run := int64(2*random.Float64()*d.Burst) + 1
			if random.Float64() < d.Rate {
				losses = run
			} else {
				passes += run
			}
		}
		thenLost = losses > 0
		losses = max(losses-1, 0)
		return passes, thenLost
	})), nil
}

const (
	// rareDrop is the rate below which one draw finds the next loss, as a draw for each packet up to it would take long.
	rareDrop = 1e-6
	// verdictsAhead is how many verdicts are drawn at a time, unless one is a loss.
	verdictsAhead = 100
)

// losing returns a judge that loses the packets which a countdown of packets hits.
func losing(packets *countdown.Countdown) Judge {
	return func(Packet) Verdict { return loseIf(packets.Hit(1)) }
}

// GilbertElliott is a link that is either good or bad, and may change after each
// packet. It starts in the steady state, so short runs see the long-run loss.
type GilbertElliott struct {
	GoodToBad, BadToGood float64 // the chance of a change after a packet
	LossGood, LossBad    float64 // the chance of a loss in each state
}

// Start implements Profile.
func (g GilbertElliott) Start(random *sim.Stream) (Judge, error) {
	return g.startCounted(random, new(countdown.Set))
}

func (g GilbertElliott) startCounted(random *sim.Stream, set *countdown.Set) (Judge, error) {
	err := errors.Join(
		checkProbability("GoodToBad", g.GoodToBad), checkProbability("BadToGood", g.BadToGood),
		checkProbability("LossGood", g.LossGood), checkProbability("LossBad", g.LossBad),
	)
	if err != nil {
		return nil, err
	}
	bad := random.Float64()*(g.GoodToBad+g.BadToGood) < g.GoodToBad
	return losing(set.New(g.meanLoss(), func() (passes int64, thenLost bool) {
		for ; passes < verdictsAhead; passes++ {
			loss, change := g.LossGood, g.GoodToBad
			if bad {
				loss, change = g.LossBad, g.BadToGood
			}
			lost := random.Float64() < loss
			if random.Float64() < change {
				bad = !bad
			}
			if lost {
				return passes, true
			}
		}
		return passes, false
	})), nil
}

func (g GilbertElliott) meanLoss() float64 {
	if g.GoodToBad == 0 {
		return g.LossGood
	}
	return (g.GoodToBad*g.LossBad + g.BadToGood*g.LossGood) / (g.GoodToBad + g.BadToGood)
}
