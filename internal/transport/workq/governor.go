package workq

import (
	"errors"
	"fmt"

	"github.com/ibsim/ibsim/nodes/congestion"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Congestion is the congestion control of one endpoint, from which each of its flows gets a Governor.
type Congestion struct {
	Policy congestion.Policy
	Random *sim.Stream
	// Flow describes a flow that starts now.
	Flow func() congestion.Flow
	// Fail hears what is wrong with the policy, and ends the run. Until then the flow has no limit.
	Fail func(error)
	// Listen, if not nil, hears each event of each flow. It is for checks.
	Listen func(congestion.Event)
}

// Governor holds one flow to the limit of its control. The transport tells it what happens, and asks it before each packet.
type Governor struct {
	owner    *Congestion
	control  congestion.Control // nil once it has failed
	limit    congestion.Limit
	lineGbps float64

	// The last packet's turn runs from turnAt for as long as its bytes take at the limit's rate.
	turnAt    vtime.Time
	turnBytes int32
	hasACKs   bool
	due       vtime.Time
}

// Start returns the governor of a flow that is about to send its first packet.
func (c *Congestion) Start() *Governor {
	flow := c.Flow()
	g := &Governor{owner: c, lineGbps: flow.Gbps, hasACKs: flow.Transport != congestion.UD}
	control, err := c.Policy.Start(flow, c.Random)
	switch {
	case err != nil:
		c.Fail(err)
	case control == nil:
		c.Fail(errors.New("its Start returned no control"))
	default:
		g.control = control
	}
	return g
}

// Due returns from when on the rate lets the next packet leave, which may be past.
func (g *Governor) Due() vtime.Time { return g.due }

// Admits reports whether the window lets another packet join so many that are unacknowledged.
func (g *Governor) Admits(inFlight int) bool {
	return g.limit.Window == 0 || float64(inFlight) < g.limit.Window
}

// HasWindow reports whether the limit has a window.
func (g *Governor) HasWindow() bool { return g.limit.Window != 0 }

// Sent notes a packet that is leaving, with its size on the wire.
func (g *Governor) Sent(now vtime.Time, bytes int) {
	// A packet that the port has kept waiting for part of a turn costs the flow nothing. An idle flow saves nothing up.
	late, turn := now.Sub(g.due), g.due.Sub(g.turnAt)
	g.turnAt, g.turnBytes = now, int32(bytes)
	if 0 < late && late < turn {
		g.turnAt = g.due
	}
	g.tell(congestion.Event{What: congestion.Sent, Time: now, Bytes: bytes})
}

// Acked notes an ACK for some packets. roundTrip is 0 where it is not known.
func (g *Governor) Acked(now vtime.Time, packets int, roundTrip vtime.Duration) {
	g.tell(congestion.Event{What: congestion.Acked, Time: now, Packets: packets, RoundTrip: roundTrip})
}

// Marked notes a BECN or a CNP.
func (g *Governor) Marked(now vtime.Time) {
	g.tell(congestion.Event{What: congestion.Marked, Time: now})
}

// Lost notes a loss that a NAK or a later answer has shown.
func (g *Governor) Lost(now vtime.Time) { g.tell(congestion.Event{What: congestion.Lost, Time: now}) }

// TimedOut notes a loss that a timer has shown.
func (g *Governor) TimedOut(now vtime.Time) {
	g.tell(congestion.Event{What: congestion.TimedOut, Time: now})
}

func (g *Governor) tell(e congestion.Event) {
	if g.owner.Listen != nil {
		g.owner.Listen(e)
	}
	if g.control == nil {
		return
	}
	g.limit = g.control(e)
	if err := g.checkLimit(); err != nil {
		g.control, g.limit = nil, congestion.Limit{}
		g.owner.Fail(err)
	}
	g.due = g.turnAt
	if gbps := g.limit.Gbps; gbps != 0 && gbps < g.lineGbps {
		g.due = g.turnAt.Add(vtime.Duration(float64(g.turnBytes) * 8 * float64(vtime.Nanosecond) / gbps))
	}
}

func (g *Governor) checkLimit() error {
	switch l := g.limit; {
	case l.Gbps == 0 && l.Window == 0:
		return errors.New("its Limit has neither a rate nor a window; for no limit, return the flow's Gbps")
	case l.Gbps != 0 && !(l.Gbps >= congestion.MinGbps):
		return fmt.Errorf("its Limit has a rate of %v Gb/s, but the least is %v (congestion.MinGbps)", l.Gbps, congestion.MinGbps)
	case !(l.Window >= 0):
		return fmt.Errorf("its Limit has a window of %v packets, but that must be positive", l.Window)
	case l.Window != 0 && !g.hasACKs:
		return errors.New("its Limit has a window, which cannot govern UD: UD has no ACKs")
	}
	return nil
}
