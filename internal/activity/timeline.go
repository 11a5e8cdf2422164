package activity

import "github.com/ibsim/ibsim/sim/vtime"

const timelineBins = 400

// timeline sums bytes in bins of one width, which doubles whenever time runs past the last bin.
type timeline struct {
	origin        vtime.Time
	width         vtime.Duration
	sent, arrived [timelineBins]float64
}

func newTimeline(origin vtime.Time) *timeline {
	return &timeline{origin: origin, width: vtime.Nanosecond}
}

func (t *timeline) edge(bin int) vtime.Time { return t.origin.Add(t.width * vtime.Duration(bin)) }

// add spreads a packet's bytes over its time on the wire. Counted at one instant,
// they would show a narrow bin as faster than the link.
func (t *timeline) add(from, until vtime.Time, sent, arrived float64) {
	t.reach(until)
	from = max(from, t.origin)
	for bin := int(from.Sub(t.origin) / t.width); t.edge(bin) < until; bin++ {
		share := float64(min(until, t.edge(bin+1))-max(from, t.edge(bin))) / float64(until-from)
		t.sent[bin] += sent * share
		t.arrived[bin] += arrived * share
	}
}

func (t *timeline) reach(until vtime.Time) {
	for (until.Sub(t.origin)-1)/t.width >= timelineBins {
		wider := timeline{origin: t.origin, width: 2 * t.width}
		for bin := range timelineBins {
			wider.sent[bin/2] += t.sent[bin]
			wider.arrived[bin/2] += t.arrived[bin]
		}
		*t = wider
	}
}

// intervals cuts the last one short at until, which no packet may have passed.
func (t *timeline) intervals(until vtime.Time) []Interval {
	t.reach(until)
	var all []Interval
	for bin := 0; t.edge(bin) < until; bin++ {
		all = append(all, Interval{t.edge(bin), min(t.edge(bin+1), until), t.sent[bin], t.arrived[bin]})
	}
	return all
}
