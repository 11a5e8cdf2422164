package script

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/internal/param"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Queue returns what waits to leave the port, and what has waited there since the first post.
func (p Port) Queue() fabric.Queue { return p.run.whole().Network.Queue(p.id()) }

// Queues is where packets have waited in a run.
type Queues struct {
	// From is the first post, and Span the time from then to the last packet. Mean depths are over that time.
	From vtime.Time
	Span vtime.Duration

	Roots, Victims int // in the whole fabric

	// Ports has those at which a packet has waited: roots, then victims, then others, each by falling mean depth.
	// The parameter queue_ports bounds their number.
	Ports   []PortQueue
	LeftOut int
}

// PortQueue is a port at which a packet has waited.
type PortQueue struct {
	Node string // its id
	Name string // what people call it, if not by its id
	Port int
	To   string // the port that it sends to, if it still has a cable
	fabric.Queue
}

// queuesOf also returns the metrics that sum up all ports, listed or not.
func queuesOf(w *world.World) (Queues, map[string]float64) {
	from, until := w.Network.QueueSpan()
	q := Queues{From: from, Span: until.Sub(from)}
	var all []PortQueue
	var deepest int
	var longestWait vtime.Duration
	for p, queue := range w.Network.Queues() {
		port := PortQueue{Node: p.Node.ID, Name: p.Node.Name, Port: int(p.Num), Queue: queue}
		if p.Peer != nil {
			port.To = p.Peer.String()
		}
		all = append(all, port)
		deepest, longestWait = max(deepest, queue.MaxDepth), max(longestWait, queue.MeanWait)
	}
	slices.SortStableFunc(all, func(a, b PortQueue) int { return cmp.Compare(b.MeanDepth, a.MeanDepth) })
	roots, victims, others := withRole(all, fabric.Root), withRole(all, fabric.Victim), withRole(all, fabric.Uncongested)
	q.Roots, q.Victims = len(roots), len(victims)
	q.Ports = worstOf(roots, victims, others, param.Read[int](w.Param("queue_ports")))
	q.LeftOut = len(all) - len(q.Ports)
	return q, map[string]float64{"queue_max_bytes": float64(deepest), "queue_worst_wait_us": longestWait.Microseconds()}
}

func withRole(ports []PortQueue, role fabric.Role) (found []PortQueue) {
	for _, p := range ports {
		if p.Role == role {
			found = append(found, p)
		}
	}
	return found
}

// worstOf fills some places with the first of each list. Neither roots nor victims may crowd the others out of their half.
func worstOf(roots, victims, others []PortQueue, places int) []PortQueue {
	forVictims := min(len(victims), places/2)
	all := slices.Concat(roots[:min(len(roots), places-forVictims)], victims, others)
	return slices.Clone(all[:min(len(all), places)])
}

type queuesJSON struct {
	From    microseconds    `json:"from_us"`
	Span    microseconds    `json:"span_us"`
	Roots   int             `json:"roots"`
	Victims int             `json:"victims"`
	Ports   []portQueueJSON `json:"ports"`
	LeftOut int             `json:"ports_left_out"`
}

type portQueueJSON struct {
	Node      string       `json:"node"`
	Name      string       `json:"name,omitempty"`
	Port      int          `json:"port"`
	To        string       `json:"to"`
	Role      fabric.Role  `json:"role"`
	MaxDepth  int          `json:"max_depth_bytes"`
	MeanDepth float64      `json:"mean_depth_bytes"`
	Depth     int          `json:"final_depth_bytes"`
	MeanWait  microseconds `json:"mean_wait_us"`
	Stalled   microseconds `json:"stalled_us"`
	Marked    uint64       `json:"marked_packets"`
}

type microseconds float64

func inMicroseconds(d vtime.Duration) microseconds { return microseconds(d.Microseconds()) }

func (us microseconds) duration() vtime.Duration {
	return vtime.Duration(math.Round(float64(us) * float64(vtime.Microsecond)))
}

// MarshalJSON writes times in microseconds, as the metrics have them.
func (q Queues) MarshalJSON() ([]byte, error) {
	stored := queuesJSON{inMicroseconds(vtime.Duration(q.From)), inMicroseconds(q.Span), q.Roots, q.Victims, []portQueueJSON{}, q.LeftOut}
	for _, p := range q.Ports {
		stored.Ports = append(stored.Ports, portQueueJSON{
			p.Node, p.Name, p.Port, p.To, p.Role, p.MaxDepth, p.MeanDepth, p.Depth, inMicroseconds(p.MeanWait), inMicroseconds(p.Stalled), p.Marked,
		})
	}
	return json.Marshal(stored)
}

// UnmarshalJSON implements json.Unmarshaler.
func (q *Queues) UnmarshalJSON(text []byte) error {
	var stored queuesJSON
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	*q = Queues{From: vtime.Time(stored.From.duration()), Span: stored.Span.duration(), Roots: stored.Roots, Victims: stored.Victims, LeftOut: stored.LeftOut}
	for _, p := range stored.Ports {
		q.Ports = append(q.Ports, PortQueue{p.Node, p.Name, p.Port, p.To, fabric.Queue{
			Depth: p.Depth, MaxDepth: p.MaxDepth, MeanDepth: p.MeanDepth, Span: q.Span,
			MeanWait: p.MeanWait.duration(), Stalled: p.Stalled.duration(), Marked: p.Marked, Role: p.Role,
		}})
	}
	return nil
}
