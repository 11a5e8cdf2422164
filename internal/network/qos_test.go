package network

import (
	"math"
	"strings"
	"testing"
	"unsafe"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

func (r *rig) changeQoS(id PortID, change func(*fabric.QoS)) {
	q := r.QoS(id)
	change(&q)
	r.must(r.SetQoS(id, q))
}

func TestWhatEveryPacketTouchesStaysSmall(t *testing.T) {
	if c, p := unsafe.Sizeof(channel{}), unsafe.Sizeof(transit{}); c != 128 || p > 32 {
		t.Errorf("a channel has %d bytes and a transit %d, want 128 and at most 32", c, p)
	}
}

// A turn is ceil(weight / blocks) packets, and high priority sends floor(limit × 4096 / bytes) + 1 for each low one.
func TestLanesShareALinkByTheirWeights(t *testing.T) {
	const bytes, rounds = 1024 - 34 - 2, 20 // 16 blocks, and 1022 bytes on the wire
	for name, c := range map[string]struct {
		high, low []fabric.Weight
		limit     uint8
		want      [3]int // packets of SLs 0 to 2 in a round
	}{
		"OpenSM's defaults":    {defaultQoS().High, defaultQoS().Low, 0, [3]int{2, 1, 1}},
		"weights":              {nil, []fabric.Weight{{VL: 0, Blocks: 16}, {VL: 1, Blocks: 32}, {VL: 2, Blocks: 80}}, 0, [3]int{1, 2, 5}},
		"weights round up":     {nil, []fabric.Weight{{VL: 0, Blocks: 1}, {VL: 1, Blocks: 17}, {VL: 2, Blocks: 255}}, 0, [3]int{1, 2, 16}},
		"listed twice":         {nil, []fabric.Weight{{VL: 0, Blocks: 16}, {VL: 1, Blocks: 16}, {VL: 0, Blocks: 16}, {VL: 2, Blocks: 16}, {VL: 9, Blocks: 200}, {VL: 1, Blocks: 0}}, 0, [3]int{2, 1, 1}},
		"a high limit":         {[]fabric.Weight{{VL: 0, Blocks: 64}}, []fabric.Weight{{VL: 1, Blocks: 32}, {VL: 2, Blocks: 16}}, 2, [3]int{27, 2, 1}},
		"two of high priority": {[]fabric.Weight{{VL: 0, Blocks: 48}, {VL: 1, Blocks: 32}}, []fabric.Weight{{VL: 2, Blocks: 255}}, 1, [3]int{3, 2, 1}},
		"no limit":             {[]fabric.Weight{{VL: 0, Blocks: 4}}, []fabric.Weight{{VL: 1, Blocks: 4}, {VL: 2, Blocks: 4}}, 255, [3]int{60, 0, 0}},
	} {
		for _, atSwitch := range []bool{false, true} {
			r := newRig(t, 2, DefaultConfig(), edr)
			port, to := r.hosts[0].id, r.hosts[3]
			if atSwitch {
				port = r.ID(&r.switches[0].Ports[clockwise])
			}
			r.changeQoS(port, func(q *fabric.QoS) { q.High, q.Low, q.HighLimit = c.high, c.low, c.limit })
			for sl := range 3 {
				from := r.hosts[0]
				if atSwitch {
					from = r.hosts[sl]
				}
				from.send(to.lid, wire.SL(sl), 1300, bytes)
			}
			r.run()
			var got [3]int
			for _, p := range to.got[10:][:rounds*(c.want[0]+c.want[1]+c.want[2])] {
				got[p.SL]++
			}
			if got != [3]int{rounds * c.want[0], rounds * c.want[1], rounds * c.want[2]} {
				t.Errorf("%s, at a switch: %t: %v in %d rounds, want %v in each", name, atSwitch, got, rounds, c.want)
			}
			r.checkAtRest()
		}
	}
}

// By default VL0 and the low table alternate, so a lone packet of either waits only for the one on the wire.
func TestALonePacketOvertakesAnotherLanesBacklog(t *testing.T) {
	for bulk := range wire.SL(2) {
		r := newRig(t, 1, DefaultConfig(), edr)
		from, to := r.hosts[0], r.hosts[1]
		from.send(to.lid, bulk, 100, 4096)
		for probe := range 3 {
			r.engine.Run(vtime.Time(vtime.Duration(10*probe+9)*fullTime+1), math.MaxInt)
			from.send(to.lid, 1-bulk, 1, 4096)
		}
		r.run()
		for i, p := range to.got {
			if (p.SL != bulk) != (i == 10 || i == 20 || i == 30) {
				t.Errorf("behind SL %d, packet %d is of SL %d", bulk, i, p.SL)
			}
		}
	}
}

func TestTheDefaultMapFoldsOntoEightLanes(t *testing.T) {
	r := newRig(t, 1, DefaultConfig(), edr)
	for sl, want := range map[wire.SL]wire.VL{0: 0, 7: 7, 8: 0, 14: 6, 15: 7} {
		if got := r.Lane(r.hosts[0].id, sl); got != want {
			t.Errorf("SL %d takes VL %d, want %d", sl, got, want)
		}
	}
}

func TestEachPortPutsAnSLOnItsOwnLane(t *testing.T) {
	r := newRig(t, 2, DefaultConfig(), edr)
	// Each port on the way serves only the lane that it maps SL 0 to.
	for i, id := range []PortID{r.hosts[0].id, r.ID(&r.switches[0].Ports[clockwise]), r.ID(r.hosts[3].port.Peer)} {
		r.changeQoS(id, func(q *fabric.QoS) {
			q.SLToVL[0], q.High, q.Low = wire.VL(i+1), nil, []fabric.Weight{{VL: wire.VL(i + 1), Blocks: 1}}
		})
	}
	r.hosts[0].send(4, 0, 100, 4096)
	if r.run(); len(r.hosts[3].got) != 100 {
		t.Errorf("%d of 100 packets came", len(r.hosts[3].got))
	}
	r.checkAtRest()
}

func TestAnSLThatMapsToVL15IsDropped(t *testing.T) {
	r := newRig(t, 1, DefaultConfig(), edr)
	from, to := r.hosts[0], r.hosts[1]
	r.changeQoS(from.id, func(q *fabric.QoS) { q.SLToVL[1] = wire.VL15 })
	r.changeQoS(r.ID(to.port.Peer), func(q *fabric.QoS) { q.SLToVL[2], q.SLToVL[0] = wire.VL15, wire.VL15 })
	from.send(to.lid, 1, 50, 4096)
	from.send(to.lid, 2, 60, 4096)
	from.send(to.lid, 3, 70, 4096)
	from.sendSMP(to.lid) // of SL 0, but no map applies to it
	r.run()
	atHost, atSwitch := r.Counters(from.id).PortXmitDiscards, r.Counters(r.ID(from.port.Peer)).PortRcvSwitchRelayErrors
	if atHost != 50 || atSwitch != 60 || len(to.got) != 71 {
		t.Errorf("the host dropped %d and the switch %d, and %d came; want 50, 60 and 71", atHost, atSwitch, len(to.got))
	}
	r.checkAtRest()
}

func TestALaneWithoutWeightWaitsUntilItGetsOne(t *testing.T) {
	r := newRig(t, 1, DefaultConfig(), edr)
	from, to := r.hosts[0], r.hosts[1]
	r.changeQoS(from.id, func(q *fabric.QoS) { q.Low = nil })
	from.send(to.lid, 1, 5, 4096)
	from.send(to.lid, 0, 3, 4096)
	r.run()
	if stalls := strings.Join(r.Stalls(0), "\n"); len(to.got) != 3 || stalls != "n1:1 waits for a weight in its arbitration tables on VL1 since 0s" {
		t.Errorf("%d packets came, want 3; the stalls are %q", len(to.got), stalls)
	}
	r.changeQoS(from.id, func(q *fabric.QoS) { q.Low = []fabric.Weight{{VL: 1, Blocks: 1}} })
	if r.run(); len(to.got) != 8 {
		t.Errorf("%d of 8 packets came", len(to.got))
	}
	r.checkAtRest()
}

func TestBadQoSIsRefused(t *testing.T) {
	r := newRig(t, 1, DefaultConfig(), edr)
	for want, q := range map[string]fabric.QoS{
		"VL 16": {SLToVL: [16]wire.VL{3: 16}}, "at most 64": {Low: make([]fabric.Weight, 65)}, "VLs 0 to 14": {High: []fabric.Weight{{VL: 15, Blocks: 1}}},
		"0 to 31": {Lifetime: 32}, "0 to 7": {StallCount: 8}, "only a switch": {Lifetime: 18},
	} {
		if err := r.SetQoS(r.hosts[0].id, q); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
