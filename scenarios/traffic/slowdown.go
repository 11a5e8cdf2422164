package traffic

import (
	"cmp"
	"encoding/csv"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/sim/vtime"
)

// sample is some figures that are not negative, and may be infinite. It keeps them as microseconds,
// since measure.Times finds percentiles in bounded memory.
type sample struct{ measure.Times }

// add leaves out a NaN.
func (s *sample) add(value float64) {
	switch scaled := float64(value * float64(vtime.Microsecond)); {
	case scaled < float64(vtime.MaxDuration):
		s.Add(vtime.Duration(scaled + 0.5))
	case math.IsInf(value, 1):
		s.Never++
	case value > 0:
		s.Add(vtime.MaxDuration)
	}
}

func (s *sample) count() int { return s.Happened() + s.Never }

// fairness sums up the throughputs of some flows.
type fairness struct {
	gbps         sample
	least        float64
	sum, squares float64
}

func (a *fairness) add(gbps float64) {
	if a.gbps.count() == 0 || gbps < a.least {
		a.least = gbps
	}
	a.gbps.add(gbps)
	a.sum += gbps
	a.squares += float64(gbps * gbps) // the conversion keeps a fused multiply from changing the sum on some machines
}

func (a *fairness) report(metric func(string, float64)) {
	flows := float64(a.gbps.count())
	if flows == 0 {
		return
	}
	metric("flow_min_gbps", a.least)
	metric("flow_p50_gbps", a.gbps.Percentile(50))
	metric("flow_mean_gbps", a.sum/flows)
	if a.squares > 0 {
		metric("jain_fairness", min(a.sum*a.sum/(flows*a.squares), 1)) // rounding may give more
	}
}

// sizeClasses part flows as studies of data centres do. Each takes the flows up to its bytes.
var sizeClasses = [...]struct {
	name  string
	bytes int
}{{"small", 100_000}, {"medium", 1_000_000}, {"large", math.MaxInt}}

func sizeClassOf(bytes int) (class int) {
	for bytes > sizeClasses[class].bytes {
		class++
	}
	return class
}

// reportSlowdowns sets the metrics of throughput, fairness and slowdown.
func (f *Flows) reportSlowdowns() {
	var shares fairness
	var all sample
	var bySize [len(sizeClasses)]sample
	f.findIdleTimes()
	var r Result
	for id := range flowID(len(f.flows)) {
		f.fillResult(&r, id)
		if !r.Measured {
			continue
		}
		if r.Bytes > 0 {
			shares.add(r.Gbps)
		}
		all.add(r.Slowdown)
		if f.spec.List != nil {
			bySize[sizeClassOf(r.Bytes)].add(r.Slowdown)
		}
	}
	metric := f.run.Metric
	shares.report(metric)
	if all.count() > 0 {
		reportSpread(metric, "slowdown", &all.Times)
	}
	if all.Happened() > 0 {
		reportSpread(metric, "slowdown_delivered", all.Survivors())
	}
	for class := range bySize {
		if s := &bySize[class]; s.count() > 0 {
			metric("slowdown_"+sizeClasses[class].name+"_mean", s.Mean())
			metric("slowdown_"+sizeClasses[class].name+"_p99", s.Percentile(99))
		}
	}
}

func reportSpread(metric func(string, float64), name string, s *measure.Times) {
	metric(name+"_mean", s.Mean())
	metric(name+"_p50", s.Percentile(50))
	metric(name+"_p95", s.Percentile(95))
	metric(name+"_p99", s.Percentile(99))
	metric(name+"_max", s.Percentile(100))
}

// sizeBins is the rows of WriteSlowdowns, as many as HPCC's plots have points.
const sizeBins = 20

// WriteSlowdowns writes the slowdown by size as CSV. The measured flows are sorted by size, and each row has
// a twentieth of them, or more so as not to part flows of one size. It needs what Results needs.
func (f *Flows) WriteSlowdowns(w io.Writer) error {
	f.world.Whole()
	type sized struct {
		bytes    int
		slowdown float64
	}
	var flows []sized
	for r := range f.Results() {
		if r.Measured && !math.IsNaN(r.Slowdown) {
			flows = append(flows, sized{r.Bytes, r.Slowdown})
		}
	}
	slices.SortStableFunc(flows, func(a, b sized) int { return cmp.Compare(a.bytes, b.bytes) })

	out := csv.NewWriter(w)
	header := []string{"min_bytes", "max_bytes", "flows", "never_arrived", "slowdown_mean", "slowdown_p50", "slowdown_p95", "slowdown_p99"}
	_ = out.Write(header) // Error tells of any failure
	for bin, first := 1, 0; bin <= sizeBins; bin++ {
		end := bin * len(flows) / sizeBins
		if end <= first {
			continue
		}
		for end < len(flows) && flows[end].bytes == flows[end-1].bytes {
			end++
		}
		var s sample
		for _, flow := range flows[first:end] {
			s.add(flow.slowdown)
		}
		_ = out.Write([]string{
			strconv.Itoa(flows[first].bytes), strconv.Itoa(flows[end-1].bytes), strconv.Itoa(s.count()), strconv.Itoa(s.Never),
			ratio(s.Mean()), ratio(s.Percentile(50)), ratio(s.Percentile(95)), ratio(s.Percentile(99)),
		})
		first = end
	}
	out.Flush()
	return out.Error()
}

// ratio spells infinity as pandas, numpy and gnuplot read it, and leaves a NaN out.
func ratio(value float64) string {
	switch {
	case math.IsInf(value, 1):
		return "inf"
	case math.IsNaN(value):
		return ""
	}
	return strconv.FormatFloat(value, 'f', 4, 64)
}
