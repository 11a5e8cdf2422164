package world

import (
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/internal/network"
	"github.com/ibsim/ibsim/internal/observe"
)

// prober answers a hunt's probe. A nil one does nothing.
type prober struct {
	observe.ProbeRequest
	world  *World
	report observe.ProbeReport
	index  map[*topo.Port]int // in the report's Ports
	hits   []observe.Hit      // on the packet that is being judged

	steps     *oracle.Party // of the scenario's own transitions
	lastStep  string
	hasFailed bool

	hops        uint64 // link crossings, when it last weighed the work
	faultyWork  int    // work while the faults last
	laterWork   int    // work since they ended
	healthyWork int    // the part of laterWork since the subnet was last out of order
}

func startProbe(w *World, request *observe.ProbeRequest) *prober {
	if request == nil {
		return nil
	}
	p := &prober{ProbeRequest: *request, world: w, index: map[*topo.Port]int{}}
	if request.Keep == observe.Nothing {
		return p
	}
	last := w.faults.probeLayer() // it passes all, so that every packet is judged
	for _, port := range w.Ports() {
		w.SetProfile(port, last, errprofile.Pass)
	}
	w.Network.OnVerdict(func(at *topo.Port, body *wire.Packet, layer int, v errprofile.Verdict) {
		_, v = v.Retries() // they harm no packet, and a bad link has them on most
		if Layer(layer) == last {
			p.count(at, body)
		} else if Layer(layer) != ScenarioLayer && v != errprofile.Pass {
			p.hits = append(p.hits, observe.Hit{Fault: layer - 1, Verdict: v})
		}
	})
	return p
}

// noteFailure looks at the ends that were at work when the run first failed, as it goes on after a failed check.
func (p *prober) noteFailure() {
	if p == nil || p.Keep != observe.Hits || p.hasFailed {
		return
	}
	oracles := p.world.Invariants.oracles
	p.hasFailed, p.report.Focus, p.report.LastEvents = true, observe.FocusOn(oracles.Suspects()), oracles.TellOfSuspects()
	p.report.Focus.Until = p.world.Now()
}

// noteTransition pairs one of the scenario's own with the one before it.
func (p *prober) noteTransition(name string) {
	if p == nil {
		return
	}
	if p.steps == nil {
		p.steps = p.world.Invariants.panel().Join(observe.OwnProtocol, nil, "", nil)
	}
	p.steps.Meet(p.lastStep, name)
	p.lastStep = name
}

func (p *prober) count(at *topo.Port, body *wire.Packet) {
	i, known := p.index[at]
	if !known {
		i = len(p.report.Ports)
		p.index[at] = i
		p.report.Ports = append(p.report.Ports, observe.ProbedPort{Name: at.String(), Node: at.Node.String(), IsHost: at.IsHost(), IsSwitch: at.Node.Type == wire.Switch})
	}
	port, class := &p.report.Ports[i], observe.ClassOf(network.KindOf(body))
	port.Sent[class]++
	if !p.world.SMs.up.Done() {
		port.BeforeUp[class]++
	}
	packet := observe.ProbedPacket{Port: i, Class: class, N: port.Sent[class], At: p.world.Now(), Hits: p.hits}
	p.hits = nil
	switch {
	case packet.Hits == nil && p.Keep != observe.Everything:
		return
	case len(p.report.Packets) == observe.MaxProbedPackets:
		p.report.Overflow = true
		return
	case packet.Hits != nil && p.Keep == observe.Hits:
		kept := *body
		kept.Payload, kept.Operands = slices.Clone(body.Payload[:min(len(body.Payload), 256)]), nil
		packet.Body, packet.Name = &kept, observe.NamePacket(body)
		packet.From, packet.To = p.ownerOf(body.SLID), p.ownerOf(body.DLID)
	}
	p.report.Packets = append(p.report.Packets, packet)
}

// ownerOf returns "" for a LID that no host has.
func (p *prober) ownerOf(lid wire.LID) string {
	for _, host := range p.world.Hosts {
		if lid != 0 && p.world.Subnet.Adapter(host).LID() == lid {
			return host.Node.String()
		}
	}
	return ""
}

// weigh takes the events that the engine has handled, and ends a run that has had enough of them.
func (p *prober) weigh(events int) {
	const (
		duringFaults = 5    // times the patience, while the faults last
		inDisorder   = 100  // times the patience, for an SM that never gets done
		thorough     = 1000 // times the patience of a thorough probe: a poll of 25 ns may outlast RC's eight timeouts of 268 ms
		eventsPerHop = 250  // what a link crossing counts for in a thorough probe
	)
	if p == nil {
		return
	}
	w := p.world
	p.report.Events += events
	work, patience, hops := events, p.Patience, w.Network.Hops()
	if p.Thorough {
		work, patience = events+eventsPerHop*int(hops-p.hops), thorough*p.Patience
	}
	p.hops = hops
	switch {
	case patience == 0 || w.Ending.isOver():
		return
	case w.faultsLinger():
		p.faultyWork += work
		p.report.DuringFaults = !p.Thorough && p.faultyWork/duringFaults > patience
	case w.SMs.Health() != nil:
		p.laterWork += work
		p.healthyWork = 0
	default:
		p.laterWork += work
		p.healthyWork += work
	}
	if max(p.healthyWork, p.laterWork/inDisorder) <= patience/2 {
		p.report.HalfWay = w.Now()
	}
	p.report.GaveUp = p.report.DuringFaults || p.healthyWork > patience || p.laterWork/inDisorder > patience
	if p.report.GaveUp {
		w.giveUp(fmt.Sprintf("stuck: still at work at %v, long after the faults", w.Now()))
	}
}

func (p *prober) finish() *observe.ProbeReport {
	if p == nil {
		return nil
	}
	w := p.world
	totals := w.Subnet.Totals()
	p.report.Up, p.report.End = w.SMs.upAt, w.Now()
	p.report.FirstPost, p.report.LastCompletion = totals.FirstPost, totals.LastCompletion
	for _, s := range w.SMs.all {
		p.report.SMs = append(p.report.SMs, s.Port.Node.String())
	}
	p.report.Steps, p.report.Training, p.report.Workload = w.Engine.Steps(), w.Network.TrainingTime(), w.Draws.Record()
	p.report.Visits = observe.FlattenVisits(w.Invariants.oracles.Visits())
	for _, param := range w.Config.Params.All() {
		if p.IsBaseline && param.Given != nil {
			p.report.Given = append(p.report.Given, param.Name)
		}
	}
	p.noteFailure()
	return &p.report
}
