package world

import (
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Tracked is a message of a protocol that a scenario runs on plain UD. It enters the totals as one of RC's does.
type Tracked struct {
	world            *World
	meter            measure.Meter
	bytes            int
	wanted           vtime.Time
	delivered, ended bool
}

// Track enters a message that is wanted now.
func (w *World) Track(bytes int) *Tracked {
	if bytes < 0 || bytes > verbs.MaxMessageBytes {
		Stopf("a message has %d bytes, but must have from 0 to 2GiB", bytes)
	}
	m := &Tracked{world: w, meter: measure.Meter{Ledger: w.Ledger(), Reliable: true}, bytes: bytes, wanted: w.Now()}
	w.Ledger().Tracking = true
	m.meter.Post(m.wanted)
	totals := w.Subnet.Totals()
	totals.Posted++
	if totals.Posted == 1 {
		totals.FirstPost, totals.LastCompletion = m.wanted, m.wanted
	}
	return m
}

// Deliver enters the message's arrival, unless it has arrived before.
func (m *Tracked) Deliver() {
	m.world.Records()
	if m.delivered {
		return
	}
	m.delivered = true
	now, totals := m.world.Now(), m.world.Subnet.Totals()
	m.meter.Deliver(measure.Delivery{Posted: m.wanted, At: now})
	totals.Delivered++
	totals.DeliveredBytes += uint64(m.bytes)
	totals.LastCompletion = now
}

// End enters the end of its send, unless that has ended before.
func (m *Tracked) End(status verbs.Status) {
	m.world.Records()
	if m.ended {
		return
	}
	m.ended = true
	totals := m.world.Subnet.Totals()
	totals.LastCompletion = m.world.Now()
	if status != verbs.Success {
		m.meter.Fail()
		totals.Failed++
	}
}
