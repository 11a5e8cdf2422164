//go:build linux

package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/ibsim/ibsim/fabric/netfile"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

const (
	shift   = "pattern=shift messages=1 mtu=4096 link_delay=1us "
	rcShift = shift + "transport=rc ack_every=1 "

	flowBytes = 4 << 20
)

func (s *suite) targets() []target {
	benchmark := s.ours("benchmark", "traffic", "fattree:k=16", rcShift+"bytes=4MiB")
	return []target{
		s.permutation(), s.againstHtsim(16, flowBytes, 31, 2), s.againstHtsim(8, 32<<20, 6, 0), s.againstHtsim(32, 512<<10, 15, 4),
		s.againstIdeal("shift", shifted(1024)), s.againstIdeal("permutation", permuted()),
		s.againstStatic("shift", shifted(1024)), s.againstStatic("permutation", permuted()),
		{name: "lossy-rdm", programs: []program{benchmark, s.ours("lossy RDM", "traffic", "fattree:k=16", shift+"bytes=4MiB transport=rdm drop=0.001")}, verdict: costEach(2, 0)},
		{name: "mixed", programs: []program{benchmark, s.mixed()}, verdict: costEach(2, 0)},
		{name: "uniform", programs: []program{benchmark, s.ours("uniform", "traffic", "fattree:k=16", "pattern=uniform load=0.5")}, verdict: costEach(4, 100e6)},
		{
			name: "dgx", lacks: lacking(s.dgx, "-dgx"), verdict: costEach(4, 0),
			programs: []program{benchmark, s.ours("all-to-all", "traffic", s.dgx, "messages=1 drop=0.001 recv_buffers=4 recv_gap=5us")},
		},
		s.wholeSubnet(),
		s.narrow("incast", "fattree:k=16", "pattern=incast messages=200"), s.narrow("16-hosts", "fattree:k=4", "messages=2000"),
		s.crowded(),
		{name: "million-pairs", once: true, programs: []program{s.ours("ibsim", "traffic", "fattree:k=16", "transport=rdm pattern=alltoall messages=1")}, verdict: under(1e9)},
		s.tenfold("rc-messages", "traffic", "fattree:k=8", "transport=rc pattern=shift drop=1e-4 timeout=8 messages=%d", 2000),
		s.tenfold("rdm-messages", "traffic", "fattree:k=8", "transport=rdm pattern=shift drop=1e-4 messages=%d", 2000),
		s.tenfold("virtual-time", "faulty-links", "ibdm-demo", "duration=%ds", 600),
		s.againstOpenSM("bring-up", 10, s.ours("built-in SM", "bringup", s.selene, "routing=minhop")),
		s.againstOpenSM("served", 1, s.openSM("OpenSM on ours", s.ibsim)),
		// These run in this process. They come last, since a child's peak of memory starts at its parent's.
		bound("1024-hosts", "fattree:k=16", "pattern=permutation messages=1 bytes=4MiB transport=rc ack_every=1 link_delay=1us hardware=ideal"),
		bound("1024-hosts-uniform", "fattree:k=16", "pattern=uniform load=0.5"),
		bound("43904-hosts", "fattree:k=56", wholeSubnetShift),
	}
}

// faster is the verdict on a rival and ibsim. A smaller of 0 sets no bound on memory.
func faster(times, smaller float64) func([]sample) (string, bool) {
	return func(m []sample) (string, bool) {
		speed, memory := m[0].seconds/m[1].seconds, m[0].mebibytes/m[1].mebibytes
		return fmt.Sprintf("%.1f times as fast (target %v), in 1/%.2f of the memory", speed, times, memory), speed >= times && memory >= smaller
	}
}

func lacking(path, flag string) string {
	if path == "" {
		return flag
	}
	return ""
}

func (s *suite) againstHtsim(k, bytes int, times, smaller float64) target {
	ours := s.ours("ibsim", "traffic", fmt.Sprint("fattree:k=", k), fmt.Sprint(rcShift, "hardware=ideal bytes=", bytes)) // htsim has no hosts
	return target{name: fmt.Sprint("htsim-k", k), programs: []program{s.htsimSending(shifted(k*k*k/4), bytes), ours}, verdict: faster(times, smaller), lacks: lacking(s.htsim, "-htsim")}
}

// sending is the benchmark with some flows, and one more setting.
func sending(flows matrix, setting string) play {
	return play{scenario: "traffic", fabric: "fattree:k=16", settings: "flows=" + matrixFile + " transport=rc ack_every=1 link_delay=1us " + setting, flows: flows}
}

func (s *suite) sending(flows matrix, setting string) program {
	return s.playing(setting, sending(flows, setting))
}

// againstStatic times what adaptive forwarding adds to a crossing.
func (s *suite) againstStatic(name string, flows matrix) target {
	const most = 1.3
	programs := []program{s.sending(flows, "forwarding=static"), s.sending(flows, "forwarding=adaptive")}
	return target{name: "adaptive-" + name, programs: programs, verdict: func(m []sample) (string, bool) {
		ratio := m[1].nanosecondsEach() / m[0].nanosecondsEach()
		return fmt.Sprintf("%.2f times the cost of a static crossing (target %v)", ratio, most), ratio <= most
	}}
}

// againstIdeal times what the hardware profiles add to a run.
func (s *suite) againstIdeal(name string, flows matrix) target {
	const most = 1.3
	return target{name: "hardware-" + name, programs: []program{s.sending(flows, "hardware=ideal"), s.sending(flows, "hardware=auto")}, verdict: func(m []sample) (string, bool) {
		ratio := m[1].seconds / m[0].seconds
		return fmt.Sprintf("%.2f times the time of hardware=ideal (target %v)", ratio, most), ratio <= most
	}}
}

func (s *suite) againstOpenSM(name string, times float64, ours program) target {
	return target{name: name, programs: []program{s.openSM("OpenSM on classic", classicIBSim), ours}, verdict: faster(times, 0), lacks: lacking(s.selene, "-selene")}
}

// costEach is the verdict on the benchmark and another load. A bytes of 0 sets no bound on memory.
func costEach(most, bytes float64) func([]sample) (string, bool) {
	return func(m []sample) (string, bool) {
		ratio, took := m[1].nanosecondsEach()/m[0].nanosecondsEach(), m[1].mebibytes*(1<<20)
		return fmt.Sprintf("%.1f times the benchmark's cost for a crossing (target %v), in %.0f MB", ratio, most, took/1e6), ratio <= most && (bytes == 0 || took <= bytes)
	}
}

func under(bytes float64) func([]sample) (string, bool) {
	return func(m []sample) (string, bool) {
		took := m[0].mebibytes * (1 << 20)
		return fmt.Sprintf("%.2f GB (target %v)", took/1e9, bytes/1e9), took < bytes
	}
}

// tenfold allows a tenth more memory, which the collector's timing can make.
func (s *suite) tenfold(name, scenario, fabric, settings string, amount int) target {
	return target{
		name: "tenfold-" + name,
		programs: []program{
			s.ours("once", scenario, fabric, fmt.Sprintf(settings, amount)), s.ours("ten times", scenario, fabric, fmt.Sprintf(settings, 10*amount)),
		},
		verdict: func(m []sample) (string, bool) {
			time, memory := m[1].seconds/m[0].seconds, m[1].mebibytes/m[0].mebibytes
			return fmt.Sprintf("%.1f times the time (target 11), %.2f times the memory", time, memory), time <= 11 && memory <= 1.1
		},
	}
}

// mixed is the benchmark's shift with each cable at FDR, EDR or HDR, and each host's 4 MiB in four flows of random sizes.
func (s *suite) mixed() program {
	const hosts, bytes = 1024, 4 << 20
	run := s.ours("mixed", "traffic", "mixed.net", "routing=ftree flows=mixed.csv transport=rc ack_every=1 link_delay=1us")
	return program{run.name, func() (sample, error) {
		t, err := topo.Generate("fattree:k=16")
		if err != nil {
			return sample{}, err
		}
		random := rand.New(rand.NewPCG(1, 1))
		for _, p := range t.Ports(func(p *topo.Port) bool { return p.Peer != nil }) {
			p.Rate.Speed = []wire.Speed{wire.FDR, wire.EDR, wire.HDR}[random.IntN(3)]
			p.Peer.Rate = p.Rate
		}
		fabric, _ := netfile.Format(t)
		flows := []byte("source,destination,bytes\n")
		for i := range hosts {
			sizes := []int{1 + random.IntN(4<<10), 1 + random.IntN(64<<10), 1 + random.IntN(1<<20)}
			for _, size := range append(sizes, bytes-sizes[0]-sizes[1]-sizes[2]) {
				flows = fmt.Appendf(flows, "H%d,H%d,%d\n", i, (i+hosts/2)%hosts, size)
			}
		}
		if err := errors.Join(os.WriteFile(filepath.Join(s.dir, "mixed.net"), []byte(fabric), 0o644), os.WriteFile(filepath.Join(s.dir, "mixed.csv"), flows, 0o644)); err != nil {
			return sample{}, err
		}
		return run.run()
	}}
}
