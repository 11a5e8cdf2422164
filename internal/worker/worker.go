// Package worker is the talk between ibsim and the program that it builds from a .go scenario.
// Both come from the same sources, so the messages need no version.
//
// The worker sends its scenario, less the functions; then, for each Job, it sends Replies up to one with a result or an error.
package worker

import (
	"context"
	"embed"
	"encoding/gob"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/outside"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Env is set in the environment of a worker. Its pipes are then descriptors 3 and 4,
// which leaves standard input and output to the scenario.
const Env = "IBSIM_WORKER"

// Conn is one end of the talk.
type Conn struct {
	*gob.Decoder
	*gob.Encoder
}

// NewConn returns an end over two pipes.
func NewConn(in io.Reader, out io.Writer) Conn { return Conn{gob.NewDecoder(in), gob.NewEncoder(out)} }

// ballast counts as live heap, though its pages are never touched. Without it the garbage
// collector would run every few small runs, and take a third of their time. Every process that plays runs, or has them played, imports this package.
var ballast = make([]byte, 8<<20) //nolint:unused // it only has to exist

// Parent returns the worker's end, if this process is a worker.
func Parent() (Conn, bool) {
	if os.Getenv(Env) == "" {
		return Conn{}, false
	}
	return NewConn(os.NewFile(3, "jobs"), os.NewFile(4, "replies")), true
}

// Job asks for one run.
type Job[Options any] struct {
	Options     Options // without its topology, whose pointers go in circles
	Fabric      *Fabric
	Instruments world.Instruments
	// Interruptible has the worker answer Ctrl-C with a result. That is its last job.
	Interruptible bool
	TidyOnly      bool // no run: the result has only the settings, tidied
}

// Reply has exactly one of its fields set, besides Readings and Leftover.
type Reply[Progress, Result any] struct {
	Progress *Progress
	Trace    *TraceNews
	Outside  *outside.Status // which ibsim answers with an outside.Turn
	Result   *Result
	Error    string

	Readings world.Readings // beside the Result
	// Leftover, beside a Result or an Error, says why the next run might see something of this one. It is empty if nothing is left.
	Leftover string
}

// Fabric is a topology without pointers.
type Fabric struct {
	LinkDelay      vtime.Duration
	LMC            uint8
	Files          []string
	Commands       []string
	DuplicateGUIDs bool
	Nodes          []topo.Node // without their ports
	Ports          [][]Port
}

// Port is a topo.Port whose peer is a node's index and a port's number; 0 for none.
type Port struct {
	GUID     wire.GUID
	LID      wire.LID
	Rate     wire.Rate
	Delay    vtime.Duration
	PeerNode int
	PeerNum  wire.PortNum
}

// Flatten returns the Fabric of a topology, or nil for nil.
func Flatten(t *topo.Topology) *Fabric {
	if t == nil {
		return nil
	}
	f := &Fabric{LinkDelay: t.LinkDelay, LMC: t.LMC, Files: t.Files, Commands: t.Commands, DuplicateGUIDs: t.DuplicateGUIDs}
	for _, n := range t.Nodes {
		ports := make([]Port, len(n.Ports))
		for i, p := range n.Ports {
			ports[i] = Port{GUID: p.GUID, LID: p.LID, Rate: p.Rate, Delay: p.Delay}
			if p.Peer != nil {
				ports[i].PeerNode, ports[i].PeerNum = p.Peer.Node.Index, p.Peer.Num
			}
		}
		bare := *n
		bare.Ports = nil
		f.Nodes = append(f.Nodes, bare)
		f.Ports = append(f.Ports, ports)
	}
	return f
}

// Topology undoes Flatten.
func (f *Fabric) Topology() (*topo.Topology, error) {
	if f == nil {
		return nil, nil
	}
	t := &topo.Topology{LinkDelay: f.LinkDelay, LMC: f.LMC, Files: f.Files, Commands: f.Commands, DuplicateGUIDs: f.DuplicateGUIDs}
	for i, bare := range f.Nodes {
		n, err := t.Add(bare.Type, bare.ID, len(f.Ports[i])-1)
		if err != nil {
			return nil, err
		}
		bare.Ports = n.Ports
		*n = bare
	}
	for i, n := range t.Nodes {
		for num, flat := range f.Ports[i] {
			p := &n.Ports[num]
			p.GUID, p.LID, p.Rate, p.Delay = flat.GUID, flat.LID, flat.Rate, flat.Delay
			if flat.PeerNum != 0 {
				p.Peer = &t.Nodes[flat.PeerNode].Ports[flat.PeerNum]
			}
		}
	}
	return t, nil
}

// Patience is how long an interrupted run may take to come to its end.
const Patience = 3 * time.Second

// Interrupt returns a channel that Ctrl-C or SIGTERM closes. The process ends Patience later,
// so that a scenario which never waits does not outlive ibsim.
func Interrupt() <-chan struct{} {
	// Both may come, from the terminal and from ibsim, so the handler stays.
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		time.Sleep(Patience)
		os.Exit(1)
	})
	return ctx.Done()
}

// Sources holds the files that a worker is built from, in a program that imports the module's root package.
// That package sets it, since go:embed reaches no folder above its own.
var Sources embed.FS
