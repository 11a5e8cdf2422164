package hunt

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// mixer aims faults at where and when a run without faults was at work.
type mixer struct {
	kinds          []string // of faults
	variants       []variant
	baseline       *observe.ProbeReport
	bringUp, after phase
	switches       []string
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

// scale is the time by which a phase's faults are measured.
func (p phase) scale() vtime.Duration { return min(max(p.length, vtime.Microsecond), vtime.Minute) }

// sent counts a port's packets in the phase that a value of "on" selects.
func (p phase) sent(port observe.ProbedPort, on string) (packets int) {
	for class := range observe.Classes {
		switch {
		case on != "all" && on != class.String():
		case p.afterUp:
			packets += port.Sent[class] - port.BeforeUp[class]
		default:
			packets += port.BeforeUp[class]
		}
	}
	return packets
}

func newMixer(baseline *observe.ProbeReport, timeout wire.Timeout, kinds []string, free []variant) (*mixer, error) {
	m := &mixer{variants: free, baseline: baseline, hasTraffic: baseline.FirstPost > 0}
	const usualTimeout, mostStretch = wire.Timeout(14), 4 // longer faults would mostly find a run that has given up
	m.stretch = min(max(timeout.Duration()/usualTimeout.Duration(), 1), mostStretch)
	m.bringUp = phase{length: vtime.Duration(baseline.Up), ports: baseline.Ports}
	m.after = phase{afterUp: true, length: baseline.End.Sub(baseline.Up)}
	for _, p := range baseline.Ports {
		if p.Sent != p.BeforeUp {
			m.after.ports = append(m.after.ports, p)
		}
		if p.IsSwitch && !slices.Contains(m.switches, p.Node) {
			m.switches = append(m.switches, p.Node)
		}
	}
	if m.after.ports == nil {
		m.after.ports, m.after.length = baseline.Ports, vtime.Minute // of which the SM's light sweeps will see some
	}
	m.kinds = slices.DeleteFunc(slices.Clone(kinds), func(k string) bool { return !m.canUse(k) })
	if len(m.kinds)+len(m.variants) == 0 {
		return nil, errors.New("none of those kinds of fault has anything to act on in this scenario")
	}
	return m, nil
}

func (m *mixer) canUse(kind string) bool {
	switch kind {
	case "slow-receiver", "pause", peerRestart:
		return m.hasTraffic
	case "switch-restart":
		return len(m.switches) > 0
	case "partition":
		return len(m.switches) > 1
	}
	_, isVariant := variants[kind]
	return !isVariant && len(m.baseline.Ports) > 0
}

// kindsInUse leaves out of some kinds those that have nothing to act on.
func (m *mixer) kindsInUse(kinds []string) []string {
	return slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool {
		return !slices.Contains(m.kinds, kind) && !slices.ContainsFunc(m.variants, func(v variant) bool { return v.key == variants[kind].key })
	})
}

func isSwitch(p observe.ProbedPort) bool { return p.IsSwitch }
func isHost(p observe.ProbedPort) bool   { return p.IsHost }

// mix draws the faults and variants of one run. All faults end.
func (m *mixer) mix(d random) (faults []fault, set []script.Setting) {
	if len(m.kinds) > 0 {
		// A few kinds at a time go deeper than all at once, where the harshest hides the rest.
		kinds := []string{m.kind(d), m.kind(d), m.kind(d)}[:1+d.IntN(3)]
		if slices.Contains(m.kinds, "loss") && d.oneIn(2) {
			kinds = append(kinds, "loss")
		}
		for range 1 + d.IntN(5) {
			faults = append(faults, m.draw(d, pick(d, kinds...), m.phase(d)))
		}
	}
	return faults, m.drawVariants(d)
}

// kind prefers the faults that act on packets: an outage costs a run most of its time, in the SM's sweeps.
func (m *mixer) kind(d random) string {
	kind := pick(d, m.kinds...)
	if m.hasTraffic && slices.Contains([]string{"flap", "partition", "switch-restart", "sm-restart", hostRestart}, kind) {
		return pick(d, m.kinds...)
	}
	return kind
}

func (m *mixer) phase(d random) phase {
	if d.oneIn(8) || !m.hasTraffic && d.oneIn(2) {
		return m.bringUp
	}
	return m.after
}

func (m *mixer) drawVariants(d random) (set []script.Setting) {
	for _, v := range m.variants {
		if d.oneIn(4) {
			set = append(set, script.Setting{Key: v.key, Value: pick(d, v.values...)})
		}
	}
	return set
}

// longestPause of a real program outlasts any finite rnr_retry, but not the 10 s that a client's connect waits for its server to listen.
const longestPause = 5 * vtime.Second

// span draws how long a fault lasts. The longest are past the timeouts of the transports, and of the SM.
func (m *mixer) span(d random, p phase) vtime.Duration {
	scale := p.scale()
	return d.duration(min(scale/30, 10*vtime.Microsecond), pick(d, 3*scale, min(1000*scale, vtime.Minute), m.stretch*3*vtime.Second))
}

func (m *mixer) start(d random, p phase) vtime.Duration {
	scale, busy := p.scale(), m.baseline.LastCompletion.Sub(m.baseline.FirstPost)
	switch way := d.IntN(4); {
	case way == 0:
		return 0
	case way == 1:
		return d.duration(scale/100, min(100*scale, vtime.Minute))
	case p.afterUp && busy > 0: // a scenario may idle before its traffic
		start := m.baseline.FirstPost.Sub(m.baseline.Up) + vtime.Duration(d.Float64()*float64(busy))
		return max(0, start/vtime.Nanosecond*vtime.Nanosecond)
	}
	return d.duration(scale/10, scale)
}

func (m *mixer) draw(d random, kind string, p phase) fault {
	if kind == "replay" || kind == peerRestart { // these are for endpoints, which bring-up lacks
		p.afterUp, p.length = true, m.after.length
	}
	f := fault{Kind: kind, AfterUp: p.afterUp, Span: m.span(d, p), Start: m.start(d, p)}
	switch kind {
	case "slow-receiver", "pause":
		f.Verb, f.Target = map[string]verb{"slow-receiver": stall, "pause": pause}[kind], d.port(p.ports, isHost).Name
		if m.hasPrograms {
			f.Span = min(f.Span, longestPause)
		}
	case "flap":
		f.Verb, f.Target = linkDown, pick(d, p.ports...).Name
		if d.oneIn(3) {
			f.Verb, f.Down = flap, d.duration(vtime.Microsecond, vtime.Second)
			f.Period = f.Down + m.baseline.Training + d.duration(100*vtime.Millisecond, 5*vtime.Second)
			f.Span = f.Period * vtime.Duration(2+d.IntN(3))
		}
	case "partition":
		f.Verb, f.Target = isolate, m.side(d)
	case "switch-restart":
		f.Verb, f.Target = kill, d.port(slices.Concat(p.ports, m.baseline.Ports), isSwitch).Node
	case hostRestart:
		f.Verb, f.Target = kill, d.port(p.ports, isHost).Node
	case peerRestart:
		f.Verb, f.Target, f.Span = restart, d.port(p.ports, isHost).Name, 0
	case "sm-restart":
		f.Verb, f.Target, f.Span = killSM, pick(d, m.baseline.SMs...), pick(d, f.Span, d.duration(vtime.Second, 2*vtime.Minute))
	case "one-way":
		f.Verb, f.Share, f.On, f.Target = drop, 1, "all", pick(d, p.ports...).Name
		return f
	default:
		m.drawPacketFault(d, p, &f)
		return f
	}
	f.Start = max(f.Start, vtime.Nanosecond) // so that the scenario finds the subnet whole when it is told that it is up
	return f
}

// side draws up to half of the switches, and at most a handful.
func (m *mixer) side(d random) string {
	const most = 4
	var side []string
	for range 1 + d.IntN(min(len(m.switches)/2, most)) {
		if name := pick(d, m.switches...); !slices.Contains(side, name) {
			side = append(side, name)
		}
	}
	return strings.Join(side, ",")
}

const mostShare = 0.5

func (m *mixer) drawPacketFault(d random, p phase, f *fault) {
	port := pick(d, p.ports...)
	// A fault that hits no packet wastes a run.
	leastShare := min(max(1/float64(p.sent(port, "all")), 0.01), mostShare)
	f.Verb, f.Share, f.On, f.Target = drop, d.between(leastShare, mostShare), "all", "all"
	if !d.oneIn(3) {
		f.Target = port.Name
	}
	if class := observe.Class(d.IntN(int(observe.Classes))).String(); p.sent(port, class) > 0 {
		f.On = class
	}
	switch f.Kind {
	case "burst":
		f.Burst = float64(2 + d.IntN(15))
		if d.oneIn(3) {
			f.Share, f.Burst = 1, 0
		}
	case "corrupt", "duplicate":
		f.Verb = verb(f.Kind)
	case "delay", "reorder":
		f.Verb, f.By = verb(f.Kind), d.duration(100*vtime.Nanosecond, pick(d, min(p.scale(), vtime.Second), m.stretch*300*vtime.Millisecond))
	case "replay":
		port = d.port(p.ports, isHost)
		f.Verb, f.By, f.On = replay, d.duration(vtime.Microsecond, pick(d, min(10*p.scale(), vtime.Minute), 2*vtime.Minute)), m.replayable(d, port)
	}
	// A packet's number finds it in any run, where a time misses it after an idle spell.
	if f.Kind == "replay" || f.Kind != "burst" && p.afterUp && d.oneIn(4) {
		count := p.sent(port, strings.Replace(f.On, "gmp", "mad", 1))
		f.Target, f.Nth, f.Share, f.Start, f.Span = port.Name, 1+d.IntN(max(count, 2)), 0, 0, 0
	}
	// A directed route keeps its order. An old Set that came after a newer one would undo it, and no SM could know.
	if f.Verb == reorder {
		f.On = cmp.Or(map[string]string{"all": "no-smp", "mad": "gmp"}[f.On], f.On)
	}
}

// replayable returns the kind of some packet that a port sends, but never SMPs: an SM cannot know that an old Set has come again.
func (m *mixer) replayable(d random, port observe.ProbedPort) string {
	kinds := []string{"data"}
	for class := range observe.Classes {
		if m.after.sent(port, class.String()) > 0 {
			kinds = append(kinds, strings.Replace(class.String(), "mad", "gmp", 1))
		}
	}
	return pick(d, kinds...)
}
