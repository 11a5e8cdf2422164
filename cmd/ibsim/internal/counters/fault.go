package counters

import (
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/lookup"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Kind is the key that says what a fault does in a run file.
type Kind string

// The kinds. The first three act on the packets that leave a port, and the others on its whole cable.
const (
	BitErrors Kind = "ber"
	Corrupt   Kind = "corrupt"
	Drop      Kind = "drop"
	Flap      Kind = "flap"
	Retrain   Kind = "retrain"
	LinkDown  Kind = "link_down"
)

func (k Kind) isOutage() bool { return k == Flap || k == Retrain || k == LinkDown }

// Fault is one that explains some counts.
type Fault struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	From End    `json:"from"`
	To   End    `json:"to"`
	// Rate is that of bits, of packets, or of flaps in an hour. The other kinds have none.
	Rate     *Estimate `json:"rate,omitempty"`
	Evidence string    `json:"evidence"`
	// Keys is the fault as a run file has it.
	Keys map[string]string `json:"keys"`

	port  *topo.Port
	every vtime.Duration // of a flap
	to    wire.Rate      // of a retrain
}

// End is a port of a cable.
type End struct {
	Node string       `json:"node"`
	Name string       `json:"name,omitempty"` // if that differs from the node's id
	Port wire.PortNum `json:"port"`
}

func endOf(p *topo.Port) End {
	end := End{Node: p.Node.ID, Port: p.Num}
	if name := p.Node.String(); name != end.Node {
		end.Name = name
	}
	return end
}

// settings returns the fault's keys, in the order in which a reader wants them.
func (f *Fault) settings(find *lookup.Finder) (all []script.Setting) {
	set := func(key, value string) { all = append(all, script.Setting{Key: key, Value: value}) }
	set("name", f.Name)
	port := f.port.String()
	if found, _ := lookup.One(port, find.Ports); found != f.port {
		port = f.port.ID()
	}
	if f.Kind.isOutage() {
		set(string(f.Kind), port)
	}
	switch f.Kind {
	case LinkDown:
	case Retrain:
		set("to", f.to.String())
	case Flap:
		set("period", f.every.String())
		set("down", timeDown(f.every).String())
		set("after_up", (f.every / 2).String()) // the mean wait of a job that starts at any time
	default:
		set("ports", port)
		set(string(f.Kind), formatRate(f.Rate.Value))
		set("after_up", "0") // the cluster is up already
	}
	return all
}

// lossPerPacket orders faults from the worst. A packet is taken to be full.
func (f *Fault) lossPerPacket() float64 {
	switch f.Kind {
	case BitErrors:
		return f.Rate.Value * 8 * wire.MaxMTU
	case Flap:
		return timeDown(f.every).Seconds() / f.every.Seconds()
	case Retrain:
		return 1 - f.to.Gbps()/f.port.Rate.Gbps()
	case LinkDown:
		return 1
	}
	return f.Rate.Value
}
