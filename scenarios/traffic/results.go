package traffic

import (
	"iter"
	"math"

	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Result is how a flow of a list, or a pair of a pattern, has fared.
type Result struct {
	From, To *script.Host
	Bytes    int
	// Arrived says that all its bytes have. If not, FCT, Idle and Gbps are 0, and Slowdown is +Inf.
	Arrived bool
	// Measured says that it counts in the metrics. The warm-up and the end of traffic with Sizes do not, nor does a flow that UD has lost.
	Measured bool
	FCT      vtime.Duration // from its start to the delivery of its last byte
	Idle     vtime.Duration // its FCT with the fabric to itself; 0 if that could not be found
	Gbps     float64        // Bytes over FCT
	Slowdown float64        // FCT over Idle; NaN if there is no Idle
}

// Results yields each flow as it stands now, in the order of the list or the pattern. A pattern needs KeepTimes,
// and no Load: under one a pair's messages arrive at random, and make no flow.
func (f *Flows) Results() iter.Seq[Result] {
	f.world.Whole()
	if f.idle == nil {
		f.run.Stopf("this traffic has no results by flow: that takes a List, Sizes, or a Pattern with KeepTimes and no Load")
	}
	return func(yield func(Result) bool) {
		f.findIdleTimes()
		for id := range flowID(len(f.flows)) {
			if f.messagesOf(id) > 0 && !yield(f.resultOf(id)) {
				return
			}
		}
	}
}

// resultOf comes after findIdleTimes.
func (f *Flows) resultOf(id flowID) (r Result) {
	w, hosts := &f.flows[id], f.spec.Hosts
	r.From, r.To = hosts[w.from], hosts[w.to]
	f.fillResult(&r, id)
	return r
}

// fillResult sets all but the hosts. It spares the metrics of a million flows the copying of each Result.
func (f *Flows) fillResult(r *Result, id flowID) {
	r.Bytes, r.Arrived = f.bytesOf(id), f.hasArrived(id)
	r.Measured = f.isMeasured(id) && (r.Arrived || f.spec.Transport != UD && f.messagesOf(id) > 0)
	if !r.Arrived {
		r.FCT, r.Idle, r.Gbps, r.Slowdown = 0, 0, 0, math.Inf(1)
		return
	}
	r.FCT, r.Idle, r.Slowdown = f.records[id].took(), f.idleTime(id), math.NaN()
	r.Gbps = measure.Throughput{Bytes: uint64(r.Bytes), Over: r.FCT}.Gbps()
	if r.Idle > 0 {
		r.Slowdown = float64(r.FCT) / float64(r.Idle)
	}
}
