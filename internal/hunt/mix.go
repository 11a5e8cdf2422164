package hunt

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// A host that restarts has lost its endpoints, so only a scenario that asks for it gets that kind.
const hostRestart = "host-restart"

// Kinds lists the kinds of fault that a hunt may mix in.
func Kinds() []string {
	return []string{"loss", "burst", "corrupt", "duplicate", "delay", "reorder", "slow-receiver", "flap", "switch-restart", "sm-restart", hostRestart}
}

// ParseKinds reads names of kinds, or "all". With none, it returns the usual ones.
func ParseKinds(names []string) (kinds []string, err error) {
	if len(names) == 0 {
		return slices.DeleteFunc(Kinds(), func(k string) bool { return k == hostRestart }), nil
	}
	for _, name := range names {
		switch kind := strings.ReplaceAll(spelling.Key(name), "_", "-"); {
		case kind == "all":
			kinds = append(kinds, Kinds()...)
		case slices.Contains(Kinds(), kind):
			kinds = append(kinds, kind)
		default:
			return nil, fmt.Errorf("%q is no kind of fault; they are %s, or all", name, strings.Join(Kinds(), " "))
		}
	}
	return slices.DeleteFunc(Kinds(), func(k string) bool { return !slices.Contains(kinds, k) }), nil
}

// mixer aims faults at where and when a run without faults was at work.
type mixer struct {
	kinds          []string
	baseline       *observe.ProbeReport
	bringUp, after phase
	hasTraffic     bool
	hasPrograms    bool           // real ones
	stretch        vtime.Duration // the factor for the faults that are to outlast RC's timer
}

// phase is the time before the subnet is up, or that after.
type phase struct {
	afterUp bool
	length  vtime.Duration
	ports   []observe.ProbedPort // that send in it
}

func newMixer(baseline *observe.ProbeReport, timeout wire.Timeout, kinds []string) (*mixer, error) {
	m := &mixer{kinds: slices.Clone(kinds), baseline: baseline, hasTraffic: baseline.FirstPost > 0}
	const usualTimeout, mostStretch = wire.Timeout(14), 4 // longer faults would mostly find a run that has given up
	m.stretch = min(max(timeout.Duration()/usualTimeout.Duration(), 1), mostStretch)
	m.bringUp = phase{length: vtime.Duration(baseline.Up), ports: baseline.Ports}
	m.after = phase{afterUp: true, length: baseline.End.Sub(baseline.Up)}
	for _, p := range baseline.Ports {
		if p.Sent != p.BeforeUp {
			m.after.ports = append(m.after.ports, p)
		}
	}
	if m.after.ports == nil {
		m.after.ports, m.after.length = baseline.Ports, vtime.Minute // of which the SM's light sweeps will see some
	}
	m.kinds = slices.DeleteFunc(m.kinds, func(k string) bool {
		return len(baseline.Ports) == 0 || k == "slow-receiver" && !m.hasTraffic ||
			k == "switch-restart" && !slices.ContainsFunc(baseline.Ports, isSwitch)
	})
	if len(m.kinds) == 0 {
		return nil, errors.New("none of those kinds of fault has anything to act on in this scenario")
	}
	return m, nil
}

func isSwitch(p observe.ProbedPort) bool { return p.IsSwitch }
func isHost(p observe.ProbedPort) bool   { return p.IsHost }

// random is the stream of draws for one seed.
type random struct{ *sim.Stream }

func pick[T any](d random, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d random) oneIn(n int) bool { return d.IntN(n) == 0 }

// between is as likely in any decade, and keeps two digits, for people to read.
func (d random) between(least, most float64) float64 {
	x, _ := strconv.ParseFloat(strconv.FormatFloat(least*math.Pow(most/least, d.Float64()), 'g', 2, 64), 64)
	return x
}

func (d random) duration(least, most vtime.Duration) vtime.Duration {
	least = max(least, vtime.Nanosecond)
	return vtime.Duration(d.between(float64(least), float64(max(least, most))))
}

// port prefers those that match.
func (d random) port(ports []observe.ProbedPort, match func(observe.ProbedPort) bool) observe.ProbedPort {
	if some := slices.DeleteFunc(slices.Clone(ports), func(p observe.ProbedPort) bool { return !match(p) }); len(some) > 0 {
		ports = some
	}
	return pick(d, ports...)
}

// mix returns the faults of one seed. All of them end.
func (m *mixer) mix(seed uint64) (faults []fault) {
	d := random{sim.NewStream(seed, "hunt")}
	// A few kinds at a time go deeper than all at once, where the harshest hides the rest.
	kinds := []string{pick(d, m.kinds...), pick(d, m.kinds...), pick(d, m.kinds...)}[:1+d.IntN(3)]
	if slices.Contains(m.kinds, "loss") && d.oneIn(2) {
		kinds = append(kinds, "loss")
	}
	for range 1 + d.IntN(5) {
		p := m.after
		if d.oneIn(8) || !m.hasTraffic && d.oneIn(2) {
			p = m.bringUp
		}
		faults = append(faults, m.draw(d, pick(d, kinds...), p))
	}
	return faults
}

// longestPause of a real program outlasts any finite rnr_retry, but not the 10 s that a client's connect waits for its server to listen.
const longestPause = 5 * vtime.Second

func (m *mixer) draw(d random, kind string, p phase) fault {
	// The longest are past the timeouts of the transports, and of the SM.
	scale := min(max(p.length, vtime.Microsecond), vtime.Minute)
	f := fault{afterUp: p.afterUp, span: d.duration(scale/30, pick(d, 3*scale, min(1000*scale, vtime.Minute), m.stretch*3*vtime.Second))}
	switch d.IntN(4) {
	case 0:
	case 1:
		f.start = d.duration(scale/100, min(100*scale, vtime.Minute))
	default:
		f.start = d.duration(scale/10, scale) // a scenario may idle before its traffic
		if span := m.baseline.LastCompletion.Sub(m.baseline.FirstPost); p.afterUp && span > 0 {
			f.start = m.baseline.FirstPost.Sub(m.baseline.Up) + vtime.Duration(d.Float64()*float64(span))
			f.start = max(0, f.start/vtime.Nanosecond*vtime.Nanosecond)
		}
	}
	switch kind {
	case "slow-receiver":
		f.verb, f.target = stall, d.port(p.ports, isHost).Name
		if m.hasPrograms {
			f.span = min(f.span, longestPause)
		}
	case "flap":
		f.verb, f.target = linkDown, pick(d, p.ports...).Name
		if d.oneIn(3) {
			f.verb, f.down = flap, d.duration(vtime.Microsecond, vtime.Second)
			f.period = f.down + d.duration(200*vtime.Millisecond, 5*vtime.Second)
			f.span = f.period * vtime.Duration(2+d.IntN(3))
		}
	case "switch-restart":
		f.verb, f.target = kill, d.port(slices.Concat(p.ports, m.baseline.Ports), isSwitch).Node
	case hostRestart:
		f.verb, f.target = kill, d.port(p.ports, isHost).Node
	case "sm-restart":
		f.verb, f.target, f.span = killSM, pick(d, m.baseline.SMs...), pick(d, f.span, d.duration(vtime.Second, 2*vtime.Minute))
	default:
		m.drawPacketFault(d, kind, p, scale, &f)
		return f
	}
	f.start = max(f.start, vtime.Nanosecond) // so that the scenario finds the subnet whole when it is told that it is up
	return f
}

const mostShare = 0.5

// leastShare is higher for a port that sends few packets, since a fault that hits none wastes a run.
func leastShare(port observe.ProbedPort, p phase) float64 {
	packets := 0
	for class, early := range port.BeforeUp {
		if p.afterUp {
			packets += port.Sent[class] - early
		} else {
			packets += early
		}
	}
	return min(max(1/float64(packets), 0.01), mostShare)
}

func (m *mixer) drawPacketFault(d random, kind string, p phase, scale vtime.Duration, f *fault) {
	port := pick(d, p.ports...)
	f.verb, f.share, f.on, f.target = drop, d.between(leastShare(port, p), mostShare), "all", "all"
	if !d.oneIn(3) {
		f.target = port.Name
	}
	if class := observe.Class(d.IntN(int(observe.Classes))); port.Sent[class] > port.BeforeUp[class] || !p.afterUp && class == observe.MAD {
		f.on = class.String()
	}
	switch kind {
	case "burst":
		f.burst = float64(2 + d.IntN(15))
		if d.oneIn(3) {
			f.share, f.burst = 1, 0
		}
	case "corrupt", "duplicate":
		f.verb = verb(kind)
	case "delay", "reorder":
		f.verb, f.by = verb(kind), d.duration(100*vtime.Nanosecond, pick(d, min(scale, vtime.Second), m.stretch*300*vtime.Millisecond))
	}
}

func (x *hunter) mixes(from int, m *mixer) iter.Seq[trial] {
	return func(yield func(trial) bool) {
		for n := from; n < x.Seeds; n++ {
			if seed := x.Options.Seed + uint64(n); !yield(x.trial(seed, m.mix(seed), observe.Nothing)) {
				return
			}
		}
	}
}

func (x *hunter) explore() {
	const shortEnough, moreTries = 3, 4
	timeout, _ := strconv.Atoi(x.baseline.Params["timeout"].Text) // a result's parameters are valid
	m, err := newMixer(x.baseline.Probe, wire.Timeout(timeout), x.Kinds)
	if err != nil {
		x.err = err
		return
	}
	m.hasPrograms = x.hasPrograms()
	var best trial
	var ending Played
	var found, tries int
	x.each(x.mixes(0, m), func(t trial, result Played) bool {
		t, result = x.replayIfGaveUp(t, result)
		if ending.Result == nil {
			x.countRun(result, x.Seeds)
		} else {
			tries++
		}
		if tries > 200 {
			return false
		}
		if result.Passed || x.err != nil {
			return x.err == nil
		}
		// Some failures shrink badly, and a later seed may tell a shorter story.
		if shrunk, result := x.shrink(t, result); ending.Result == nil || len(shrunk.faults) < len(best.faults) {
			best, ending = shrunk, result
		}
		found++
		return len(best.faults) > shortEnough && found <= moreTries && x.hang == nil
	})
	x.resumeAfterHang()
	if ending.Result != nil && x.err == nil {
		x.report.Failure = x.explain(best, ending)
	}
}
