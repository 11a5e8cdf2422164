package observe

import (
	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/draw"
	"github.com/ibsim/ibsim/sim/vtime"
)

// A probe is what a hunt asks of a run beyond its result: where the packets went, and what the faults did to them.
// A probe changes nothing in a run, but for giving up on it.

// ProbeRequest says what to find out.
type ProbeRequest struct {
	// Patience is how many events the run may take once its faults are over and its subnet is in order; 0 for any number.
	Patience int
	// Thorough gives it far more, above all for timers that send nothing, and any number while a fault lasts.
	Thorough bool
	Keep     Keep
	Draws    draw.Keep
	// IsBaseline says that the hunt has added no fault, so that nothing excuses a failure.
	IsBaseline bool
}

// WantsFigures reports whether the run's result is to have more than its verdict and its transitions. The rest would take
// much of the time of the runs that a hunt only looks through. The request may be nil.
func (r *ProbeRequest) WantsFigures() bool { return r == nil || r.IsBaseline || r.Keep != Nothing }

// DrawsToKeep returns how much of the workload is to be recorded. The request may be nil.
func (r *ProbeRequest) DrawsToKeep() draw.Keep {
	if r == nil {
		return draw.Nothing
	}
	return r.Draws
}

// Excused is the transition of a hunted run whose real programs are not to blame for giving up, as their transport did first.
const Excused = "a program lost its peer"

// Keep says which packets a ProbeReport lists.
type Keep uint8

// The choices.
const (
	Nothing Keep = iota // no packets, and no Ports either
	Hits                // those that a timed fault acted on
	Everything
)

// MaxProbedPackets is the most that a ProbeReport lists.
const MaxProbedPackets = 50_000

// ProbeReport is what was found.
type ProbeReport struct {
	Up, End                   vtime.Time // Up is 0 if the subnet never came up
	FirstPost, LastCompletion vtime.Time
	GaveUp                    bool           // the run is stuck by Patience, not at its limit
	HalfWay                   vtime.Time     // when it had last used no more than half of its patience
	DuringFaults              bool           // it gave up while some fault had not ended
	Events                    int            // roughly
	Steps                     int            // of the engine, exactly
	Training                  vtime.Duration // of a link that comes up
	Workload                  draw.Record
	Visits                    []Visit
	Given                     []string // of a baseline run: the parameters that the user or the scenario has set
	Focus                     Focus    // only with Hits
	LastEvents                []string // likewise: the states and last events of the ends in focus, unless a breach has told them
	SMs                       []string
	Ports                     []ProbedPort // those that sent anything
	Packets                   []ProbedPacket
	Overflow                  bool // there were more than MaxProbedPackets
}

// Class is the packets that a fault's key "on" tells apart.
type Class uint8

// The classes.
const (
	Data Class = iota
	Ack
	Control
	MAD
	Classes
)

// String returns the class as a value of "on".
func (c Class) String() string { return [...]string{"data", "ack", "control", "mad"}[c] }

// ClassOf returns the class of one kind of packet.
func ClassOf(kind errprofile.Kind) Class {
	switch {
	case kind&errprofile.MAD != 0:
		return MAD
	case kind&errprofile.Answers != 0:
		return Ack
	case kind == errprofile.Control:
		return Control
	}
	return Data
}

// ProbedPort is where packets leave a node.
type ProbedPort struct {
	Name, Node string
	IsHost     bool
	IsSwitch   bool
	Sent       [Classes]int
	BeforeUp   [Classes]int // of those sent
}

// ProbedPacket is the Nth of its class to leave a port, counted from 1.
type ProbedPacket struct {
	Port  int // in the report's Ports
	Class Class
	N     int
	At    vtime.Time
	Hits  []Hit
	// Only a packet with hits has these.
	Body     *wire.Packet
	Name     string // by NamePacket, which needs a part of Body that does not leave a worker
	From, To string
}

// Hit is what a fault, counted from 0, did to a packet.
type Hit struct {
	Fault   int
	Verdict errprofile.Verdict
}
