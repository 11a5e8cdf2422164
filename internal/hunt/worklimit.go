package hunt

import (
	"math"
	"slices"

	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Work, not time, tells a protocol that goes round in circles, as idle timers make time cheap. A hunt first
// gives a run little of it. One that needs more is played again thoroughly, and only that result counts.

func (x *hunter) setWorkLimit() {
	x.patience = 100_000 + 100*int(x.baseline.Metrics["packet_hops"]) + 3*x.baseline.Probe.Events
	// A tight limit is meant for the run without faults: the faults alone may take longer.
	if limit, _ := vtime.ParseDuration(x.baseline.Params["limit"].Text); limit < vtime.Hour {
		x.raisedLimit = []script.Setting{{Key: "limit", Value: (limit + vtime.Hour).String()}}
	}
}

func gaveUp(r Played) bool { return r.Probe != nil && r.Probe.GaveUp }

func (t trial) thoroughly() trial {
	t.probe = new(*t.probe)
	t.probe.Thorough = true
	return t
}

// limited returns a trial that has given up, with a round limit of virtual time in place of the bound on its work. That leaves it some three times as much.
func (t trial) limited(report *observe.ProbeReport) trial {
	more := max(4*report.End.Sub(report.HalfWay), vtime.Microsecond)
	unit := vtime.Duration(math.Pow(10, math.Floor(math.Log10(float64(more)))))
	limit := (vtime.Duration(report.End.Add(more))/unit + 1) * unit
	t.Set = append(slices.Clip(t.Set), script.Setting{Key: "limit", Value: limit.String()})
	t.probe = new(*t.probe)
	t.probe.Patience = 0
	return t
}

// replayIfGaveUp returns a trial, or one like it, with a result that counts.
func (x *hunter) replayIfGaveUp(t trial, result Played) (trial, Played) {
	if gaveUp(result) && result.Probe.DuringFaults { // a mix that ends there is as good, and costs less
		t.Faults = endedBy(t.Faults, result.Probe)
		result = x.play(t)
	}
	if gaveUp(result) {
		t = t.thoroughly()
		result = x.play(t)
	}
	if gaveUp(result) { // its workload may be far larger than the baseline's
		if late := x.play(t.limited(result.Probe)); late.Passed {
			return t, late
		}
	}
	return t, result
}

func endedBy(faults []fault, report *observe.ProbeReport) (ended []fault) {
	for _, f := range faults {
		left := (vtime.Duration(report.End) - f.Start) / vtime.Nanosecond * vtime.Nanosecond
		if f.AfterUp && report.Up > 0 {
			left -= vtime.Duration(report.Up)
		}
		if left > 0 {
			f.Span = min(f.Span, left)
			ended = append(ended, f)
		}
	}
	return slices.Clip(ended)
}
