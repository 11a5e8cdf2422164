package observe

import (
	"maps"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/internal/network"
	"github.com/ibsim/ibsim/internal/observe/seam"
	"github.com/ibsim/ibsim/sim/vtime"
)

// ActivityRecorder watches one run. It only looks, and schedules nothing.
type ActivityRecorder struct {
	topology *topo.Topology
	network  *network.Network
	totals   *hca.Totals

	traffic, mads wireUse
	timeline      *timeline  // nil until the first packet of traffic
	queues        []queueLog // by network.PortID
	smLog
}

// wireUse is how long each port has been sending one class of packets.
type wireUse struct {
	busy  []vtime.Duration // by network.PortID
	until vtime.Time       // when the last of them ends
}

// WatchActivity starts a recorder, before any packet has moved.
func WatchActivity(t *topo.Topology, network *network.Network, subnet *hca.Subnet) *ActivityRecorder {
	r := &ActivityRecorder{topology: t, network: network, totals: subnet.Totals()}
	last := t.Nodes[len(t.Nodes)-1]
	ports := network.ID(&last.Ports[last.NumPorts()]) + 1
	r.traffic.busy, r.mads.busy = make([]vtime.Duration, ports), make([]vtime.Duration, ports)
	r.queues = make([]queueLog, ports)
	subnet.Observe(seam.OnPackets(fabric.Sent, r.noteSent))
	subnet.Observe(seam.OnPackets(fabric.Delivered, r.noteArrival))
	return r
}

// wireTime goes by the rate of the moment, since a link may retrain to another.
func (r *ActivityRecorder) wireTime(e fabric.Event) vtime.Duration {
	return network.ByteTimeAt(r.network.Rate(r.network.ID(e.Port))).Of(e.Packet.Bytes())
}

func (r *ActivityRecorder) noteSent(e fabric.Event) {
	use, takes := &r.traffic, r.wireTime(e)
	if e.Packet.IsMAD() {
		use = &r.mads
	} else if e.Port.Node.Type != wire.Switch {
		r.timelineFrom(e.Time).add(e.Time, e.Time.Add(takes), payload(e.Packet), 0)
	}
	if !e.Packet.IsMAD() {
		r.noteQueue(r.network.ID(e.Port), e.Time)
	}
	use.busy[r.network.ID(e.Port)] += takes
	use.until = max(use.until, e.Time.Add(takes))
}

func (r *ActivityRecorder) noteArrival(e fabric.Event) {
	if e.Packet.IsMAD() || e.Port.Node.Type == wire.Switch {
		return
	}
	head := e.Time - vtime.Time(r.wireTime(e))
	r.timelineFrom(head).add(head, e.Time, 0, payload(e.Packet))
	r.traffic.until = max(r.traffic.until, e.Time)
}

// NoteRepeat takes in traffic that was not played, spread evenly over its time. count adds it to the ports' counters.
func (r *ActivityRecorder) NoteRepeat(from, until vtime.Time, payload uint64, count func()) {
	addBusyTimes := func(sign vtime.Duration) {
		for id := range network.PortID(len(r.traffic.busy)) {
			if bytes := r.network.QueueTotals(id).Bytes; bytes > 0 {
				r.traffic.busy[id] += sign * network.ByteTimeAt(r.network.Rate(id)).Of(int(bytes))
			}
		}
	}
	addBusyTimes(-1)
	count()
	addBusyTimes(+1)
	r.timelineFrom(from).add(from, until, float64(payload), float64(payload))
}

func payload(p *wire.Packet) float64 {
	if network.KindOf(p) != errprofile.Data {
		return 0
	}
	return float64(p.Len)
}

func (r *ActivityRecorder) timelineFrom(firstPacket vtime.Time) *timeline {
	if r.timeline == nil {
		r.timeline = newTimeline(firstPacket)
		if r.totals.Posted > 0 {
			r.timeline.origin = min(firstPacket, r.totals.FirstPost)
		}
	}
	return r.timeline
}

// Finish returns the record of a run that ended at now.
func (r *ActivityRecorder) Finish(now vtime.Time) *Activity {
	record := &Activity{End: now, Until: max(now, r.mads.until), DeliveredBytes: r.totals.DeliveredBytes}
	record.SMEvents, record.SMLeftOut = r.kept()
	use := r.mads
	if r.timeline != nil {
		use, record.HasTraffic = r.traffic, true
		record.From, record.Until = r.timeline.origin, max(r.traffic.until, r.totals.LastCompletion)
		record.Timeline, record.Opening = r.timeline.finish(record.Until)
	}
	for _, n := range r.topology.Nodes {
		record.Nodes = append(record.Nodes, NodeActivity{n.ID, n.String(), n.Type == wire.Switch})
	}
	var ids []network.PortID
	record.Ports, ids = r.ports(use, max(record.Until.Sub(record.From), 1))
	if record.HasTraffic {
		record.Queues = r.histories(record.Ports, ids)
	}
	return record
}

func (r *ActivityRecorder) ports(use wireUse, span vtime.Duration) ([]PortActivity, []network.PortID) {
	listed := r.topology.Ports(func(p *topo.Port) bool {
		return p.Peer != nil || (p.Num > 0 || p.IsEndPort()) && r.losses(p) != nil
	})
	index := map[*topo.Port]int{nil: NoPeer}
	for i, p := range listed {
		index[p] = i
	}
	ports, ids := make([]PortActivity, len(listed)), make([]network.PortID, len(listed))
	queues := maps.Collect(r.network.Queues())
	for i, p := range listed {
		id := r.network.ID(p)
		ports[i] = PortActivity{
			Node: p.Node.Index, Num: int(p.Num), Peer: index[p.Peer], IsHost: p.IsHost(), Rate: r.network.Rate(id),
			Load: float64(use.busy[id]) / float64(span), Lost: r.losses(p), XmitWait: r.network.Counters(id).PortXmitWait,
			Queue: queues[p],
		}
		ids[i] = id
	}
	return ports, ids
}

func (r *ActivityRecorder) losses(p *topo.Port) (lost map[fabric.Cause]uint64) {
	for cause := fabric.Injected; cause <= fabric.Outage; cause++ {
		if count := r.network.Lost(r.network.ID(p), cause); count > 0 {
			if lost == nil {
				lost = map[fabric.Cause]uint64{}
			}
			lost[cause] = count
		}
	}
	return lost
}
