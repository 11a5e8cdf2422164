package scenarios_test

import (
	"fmt"
	"testing"

	"github.com/ibsim/ibsim/scenarios"
)

// BenchmarkTraffic times whole runs, bring-up included.
func BenchmarkTraffic(b *testing.B) {
	const shift = "pattern=shift messages=1 bytes=4MiB link_delay=1us "
	const slowReceivers = "drop=0.001 recv_buffers=4 recv_gap=5us "
	for _, work := range []struct{ name, fabric, settings string }{
		{"rc-shift", "fattree:k=16", shift + "transport=rc ack_every=1"},
		{"rdm-shift-lossy", "fattree:k=16", shift + "transport=rdm drop=0.001"},
		{"rdm-alltoall", "fattree:k=12", "messages=1"},
		{"rdm-rnr-542-hosts", "dgx-2025-ndr.topo", slowReceivers + "messages=1"},
		{"rdm-rnr-16-hosts", "dgx-2025-ndr.topo", slowReceivers + "hosts=16 messages=200"},
	} {
		b.Run(work.name, func(b *testing.B) {
			var crossings float64
			for b.Loop() {
				crossings += send(b, work.fabric, work.settings)["packet_hops"]
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/crossings, "ns/crossing")
		})
	}
}

// BenchmarkManyFaults shows that a fault costs the same, however many a run has.
func BenchmarkManyFaults(b *testing.B) {
	for _, count := range []int{1000, 8000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			o := options(b, "", 1, "pattern=shift messages=2000 load=0.1")
			for i := range count {
				o = withFaults(b, o, fmt.Sprintf("after_up=%dns for=100ns drop=0.01", i*6_000_000/count))
			}
			for b.Loop() {
				play(b, scenarios.Traffic(), o)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "us/fault")
		})
	}
}

// BenchmarkCollective is an all-reduce of 256 MiB on 32 servers of a real cluster, bring-up included: once, and for a minute with a bad cable.
func BenchmarkCollective(b *testing.B) {
	const job = "servers=luna-[0001-0032] bytes=256MiB "
	for _, work := range []struct{ name, settings string }{
		{"once", ""},
		{"minute", "duration=60s fault.bad.cable=LG01-04:7 fault.bad.ber=1e-12"},
	} {
		b.Run(work.name, func(b *testing.B) {
			for b.Loop() {
				got := collective(b, "selene-compute-2021-hdr.topo", job+work.settings)
				b.ReportMetric(got["busbw_gbps"], "busbw_gbps")
				b.ReportMetric(got["iterations_played"], "played")
			}
		})
	}
}
