// Package world builds a run and plays it: the engine, the fabric and its nodes, the scenario's programs,
// the timed faults, and the watch over the run's health. Package script is its face to scenarios.
//
// A mistake in a scenario or its input stops the run by a panic, which Play turns into an error: see Stopf.
package world

import (
	"cmp"
	"fmt"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/lookup"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/base/rails"
	"github.com/ibsim/ibsim/internal/base/watchdog"
	"github.com/ibsim/ibsim/internal/draw"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/internal/exposure"
	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/internal/network"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/internal/outside"
	"github.com/ibsim/ibsim/internal/param"
	"github.com/ibsim/ibsim/nodes/sm"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Options is what a run is built from, besides its Config.
type Options struct {
	Seed        uint64
	Topology    *topo.Topology
	Faults      []Fault
	Transitions []string          // the steps of the scenario's own protocol
	Files       map[string]string // the text of input files, by path; any other is read from the disk
	Progress    func(Progress)    // may be nil
	Interrupt   <-chan struct{}   // may be nil
	Threads     int               // the most that it may use; 0 means 1
	Pulse       *watchdog.Pulse   // may be nil
	Instruments
}

// Instruments is what ibsim's commands attach to a run. The zero value has none.
type Instruments struct {
	Outside  *outside.Request      // for serving real programs
	Probe    *observe.ProbeRequest // for a hunt
	Trace    *observe.TraceRequest // for traces and captures
	Exposure *exposure.Request     // for a ranking
	// RecordActivity fills Readings.Activity. It slows the run, and changes nothing in it.
	RecordActivity bool
	// Parts, unless 0, has the run split into so many whenever it can be, whether or not that pays. It changes no result.
	Parts int
	// MaxTurns, unless 0, lowers the number of steps at one instant that count as a loop, so that a test need not take millions.
	MaxTurns int
}

// Readings is what the instruments have found.
type Readings struct {
	Probe    *observe.ProbeReport
	Activity *observe.Activity // what a run's report draws
	Exposure *exposure.Report
	Steps    StepCounts
}

// Progress is how far a run has come.
type Progress struct {
	Now      vtime.Time
	Activity string  // what the scenario waits for
	Done     float64 // the share of that wait that is over; negative if unknown
	Warning  string  // if set, the report is only this, which should be shown at once
}

// World is one run.
type World struct {
	Seed     uint64
	Config   *Config
	Topology *topo.Topology
	Engine   *engine.Engine
	Network  *network.Network
	Subnet   *hca.Subnet
	Hosts    []*topo.Port // those that take part
	Find     *lookup.Finder

	Programs   *Scheduler
	Threads    *Threads
	Journal    *Journal
	Invariants *Invariants
	SMs        *Managers
	Outages    *Outages
	Files      *Files
	Sends      *SendAudit
	Real       *RealPrograms
	Draws      *draw.Source
	Ending     Ending
	Pulse      *watchdog.Pulse // may be nil

	hostsAtPowerOn map[*topo.Port]bool // the console may pull their cables later
	streams        map[string]*sim.Stream
	used           map[string]bool // by the name of a protocol
	hardwareName   string
	maxTurns       int
	onProgress     func(Progress)
	interrupt      <-chan struct{}

	rails    *rails.Layout // nil until it is asked for
	lids     *namedLIDs
	router   *router
	faults   *timedFaults
	losses   *lossRuns
	repeats  repeats
	notes    Notes[func()]
	scope    scope
	draining bool

	served   *served                   // nil without that instrument
	probe    *prober                   // likewise
	recorder *observe.ActivityRecorder // likewise
	tracer   *observe.Tracer           // likewise
	exposure *exposureWatch            // likewise
}

// Play builds a world and runs a scenario in it, to its end. An error means bad input.
func Play(config *Config, o Options, scenario func(*World)) (*World, error) {
	if err := o.Topology.Validate(); err != nil {
		return nil, err
	}
	if ports := countPorts(o.Topology); ports >= int(engine.Scenario) {
		return nil, fmt.Errorf("the fabric has %d ports, but a run takes fewer than %d", ports, engine.Scenario)
	}
	if o.Outside != nil || config.changesCables(o.Topology) {
		o.Topology = o.Topology.Clone() // the console or layCables may change it
	}
	w := &World{
		Seed: o.Seed, Config: config, Topology: o.Topology, Engine: engine.New(o.Seed),
		streams: map[string]*sim.Stream{}, used: map[string]bool{"SM": true}, onProgress: o.Progress, interrupt: o.Interrupt,
	}
	w.Pulse, w.maxTurns = o.Pulse, cmp.Or(o.MaxTurns, defaultMaxTurns)
	defer w.Pulse.Follow(w.Engine.PeekNow, countPorts(o.Topology))()
	w.Journal, w.Files, w.lids = newJournal(w), &Files{world: w, inputs: o.Files}, &namedLIDs{world: w}
	w.Find = &lookup.Finder{Topology: w.Topology, Texts: o.Files, OwnerOfLID: w.lids.owner}
	w.Draws = draw.NewSource(o.Seed, config.draws, o.Probe.DrawsToKeep())
	w.Real = newRealPrograms(w)
	defer w.Real.run.Close()
	w.Ending.guard(func() {
		w.Journal.declareTransitions(o.Transitions)
		w.Files.openOutputs()
		w.powerOn(o)
		w.play(scenario)
		w.Invariants.auditEnd()
		if !w.Ending.isOver() {
			w.Subnet.CountCompletionsLeft()
		}
	})
	w.Files.closeOutputs()
	return w, w.Ending.badInput
}

func countPorts(t *topo.Topology) (count int) {
	for _, n := range t.Nodes {
		count += len(n.Ports)
	}
	return count
}

func (w *World) powerOn(o Options) {
	c := w.Config
	w.readServerMap()
	w.layCables()
	if c.rdmFollowsRNRRetry() {
		c.rdm.RNRRetry = c.rc.RNRRetry
	}
	c.links.Equipment = w.chooseEquipment()
	w.Network = network.New(w.Engine, w.Topology, c.links)
	w.Network.OnChange(w.noteChange)
	w.Subnet = hca.New(w.Engine, w.Network, w.Topology)
	w.Programs = &Scheduler{world: w, clock: w.Engine.Whole(), place: engine.Scenario}
	w.notes = NewNotes(w, func(take func()) { take() })
	w.Invariants = watchInvariants(w, o)
	w.Subnet.ConfigureSA(c.sa)
	w.chooseManagementTimes()
	w.Outages, w.Sends = &Outages{world: w}, &SendAudit{world: w}
	w.router, w.faults = &router{world: w}, &timedFaults{world: w}

	w.SMs = newManagers(w)
	c.sm.Partitions = readPartitions(w)
	w.selectHosts()
	if o.Outside != nil {
		w.Rails() // before the console can pull a cable
	}
	w.Threads = divideAmongThreads(w, o)
	w.startForwarding()
	w.fitRDMWindow()
	w.startCongestionControl()
	w.showDefaultTimeout()
	w.startObservers(o.Instruments)
	w.losses = watchLossRuns(w)
	watchForLivelock(w)
	w.SMs.start()
	if c.hasFaults {
		for _, fault := range o.Faults {
			w.faults.schedule(fault)
		}
	}
	w.probe = startProbe(w, o.Probe)
	w.exposure = watchExposure(w, o.Exposure)
	w.served = startServing(w, o.Outside)
}

func (w *World) startObservers(with Instruments) {
	if with.RecordActivity {
		w.recorder = observe.WatchActivity(w.Topology, w.Network, w.Subnet)
		w.SMs.OnEvent(func(s *SM, e sm.Event) { w.recorder.NoteSM(s.String(), e) })
	}
	if with.Trace != nil || with.RecordActivity {
		tracer, err := observe.StartTracer(w.Engine, w.Find, w.Network, w.Subnet, with.Trace, with.RecordActivity)
		Must(err)
		w.tracer = tracer
	}
	if with.Trace != nil {
		with.Trace.Begin(cmp.Or(w.lids.planned, w.Topology)) // with the LIDs that its filters have named
	}
}

const eventsPerReport = 1 << 16

// play runs the engine and the programs by turns, until the scenario returns or cannot.
func (w *World) play(scenario func(*World)) {
	programs := w.Programs
	defer programs.stopAll()
	programs.main = programs.start("the scenario", func() {
		scenario(w)
		if w.Config.heal {
			w.awaitHealing()
		}
		if w.served != nil {
			w.served.serveUntilQuit()
		}
	})
	var midEvent bool // a program must not get its turn before an event has handed over all that its callbacks cause
	for events, atLimit := 0, false; ; {
		w.Pulse.Beat()
		if !midEvent {
			programs.runAll()
		}
		if programs.main.task.Done() || w.Ending.isOver() {
			return
		}
		if w.isInterrupted() {
			w.Ending.Interrupted = true
			w.giveUp(fmt.Sprintf("interrupted at %v", w.Now()))
			return
		}
		if atLimit {
			w.giveUp(fmt.Sprintf("stuck at the limit of %v of virtual time", w.Config.limit))
			return
		}
		budget := w.Invariants.eventsUnchecked(eventsPerReport)
		if len(programs.watches) > 0 || midEvent {
			budget = 1
		}
		atLimit = w.advance(budget)
		midEvent = w.Engine.IsDraining()
		cutShort := programs.runnable.Len() > 0 || w.served != nil && w.served.steps > 0
		if cutShort {
			budget = 1
		}
		w.Invariants.try(budget)
		events += budget
		if events >= eventsPerReport {
			events = 0
			w.probe.weigh(eventsPerReport)
			programs.reportProgress()
		}
	}
}

// advance has the engine handle up to so many events.
func (w *World) advance(budget int) (atLimit bool) {
	limit := vtime.Time(w.Config.limit)
	if w.served != nil {
		return w.served.advance(limit, budget)
	}
	return w.Threads.advance(limit, budget)
}

func (w *World) isInterrupted() bool {
	select {
	case <-w.interrupt:
		return true
	default:
		return false
	}
}

func (w *World) tell(p Progress) {
	if w.onProgress != nil {
		w.onProgress(p)
	}
}

// Now returns the virtual time.
func (w *World) Now() vtime.Time { return w.Engine.Now() }

// Random returns the scenario's stream of that name.
func (w *World) Random(name string) *sim.Stream {
	if w.streams[name] == nil {
		w.streams[name] = w.Engine.Stream("script " + name)
	}
	return w.streams[name]
}

// Use notes that the scenario uses a protocol: RC, RDM, CM or SA.
func (w *World) Use(protocol string) {
	w.used[protocol] = true
	if protocol == "CM" { // a connection's first data packet can make it send a MAD
		w.Threads.Tie()
	}
}

// Param returns a parameter, and stops the run if there is none of that name.
func (w *World) Param(name string) *param.Param {
	p := w.Config.Params.Lookup(name)
	if p == nil {
		Stopf("the scenario declares no parameter %q; the nearest are %s", name, phrase.Nearest(name, w.Config.Params.Names()))
	}
	return p
}

// ParamOfKind is Param, and also stops the run if the parameter is of another kind.
func (w *World) ParamOfKind(name string, want param.Kind) *param.Param {
	p := w.Param(name)
	if p.Kind != want {
		Stopf("parameter %q is read with %s, not %s", name, p.Kind, want)
	}
	return p
}

// Refuse stops the run over a parameter's value, if there is a cause.
func (w *World) Refuse(name string, cause error) {
	if cause != nil {
		Must(w.Param(name).Refusal(cause))
	}
}

// Readings finishes the instruments, once the run has ended.
func (w *World) Readings() Readings {
	readings := Readings{Probe: w.probe.finish(), Exposure: w.exposure.finish(), Steps: w.Threads.stepCounts()}
	if w.recorder != nil {
		readings.Activity = w.recorder.Finish(w.Now())
		readings.Activity.Excerpt = w.tracer.Excerpt()
	}
	return readings
}
