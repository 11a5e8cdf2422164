//go:build linux

package main

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"sync"

	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
)

const wholeSubnetShift = "pattern=shift messages=1 bytes=64KiB"

// with returns the play on all cores, with some flags.
func (p play) with(flags string) play {
	p.flags, p.timer = flags, timed
	return p
}

// permutation is the headline.
func (s *suite) permutation() target {
	const onOne, smaller, onTwo, gain = 12, 2, 20, 1.6
	flows := permuted()
	ours := sending(flows, "hardware=ideal") // htsim has no hosts
	return target{
		name: "htsim-permutation", lacks: lacking(s.htsim, "-htsim"),
		programs: []program{s.htsimSending(flows, flowBytes), s.playing("one thread", ours), s.playing("two threads", ours.with("--threads 2"))},
		verdict: func(m []sample) (string, bool) {
			figures, met := faster(onOne, smaller)(m)
			two, gained := m[0].seconds/m[2].seconds, m[1].seconds/m[2].seconds
			figures += fmt.Sprintf("; with two threads %.1f times (target %v), which is %.2f times one (target %v)", two, onTwo, gained, gain)
			return figures, met && two >= onTwo && gained >= gain && m[1].digest == m[2].digest
		},
	}
}

func (s *suite) wholeSubnet() target {
	ours := play{scenario: "traffic", fabric: "fattree:k=56", settings: wholeSubnetShift}
	released := ours.with("")
	released.binary = s.released
	return target{
		name: "whole-subnet", lacks: lacking(s.released, "-released"), verdict: faster(2, 1),
		programs: []program{s.playing("release 0.1", released), s.playing("two threads", ours.with("--threads 2"))},
	}
}

// narrow is a load that has too little to do at a time for a second thread.
func (s *suite) narrow(name, fabric, settings string) target {
	ours := play{scenario: "traffic", fabric: fabric, settings: settings}
	return target{
		name: "threads-" + name, verdict: slowerByAtMost(1.05),
		programs: []program{s.playing("one thread", ours.with("--threads 1")), s.playing("default threads", ours.with(""))},
	}
}

// crowded asks for more threads than there are cores, while other work has all cores but one.
func (s *suite) crowded() target {
	one, many := sending(permuted(), "").with("--threads 1"), sending(permuted(), "").with("--threads 8")
	one.timer, many.timer = timedInACrowd, timedInACrowd
	return target{name: "threads-crowded", verdict: slowerByAtMost(4.0 / 3), programs: []program{s.playing("one thread", one), s.playing("eight threads", many)}}
}

func timedInACrowd(cmd *exec.Cmd) (sample, []byte, error) {
	busy, stop := context.WithCancel(context.Background())
	var crowd sync.WaitGroup
	defer crowd.Wait()
	defer stop()
	for range runtime.NumCPU() - 1 {
		crowd.Go(func() {
			for spinning := true; spinning; {
				spinning = busy.Err() == nil
			}
		})
	}
	return timed(cmd)
}

func slowerByAtMost(most float64) func([]sample) (string, bool) {
	return func(m []sample) (string, bool) {
		ratio := m[1].seconds / m[0].seconds
		return fmt.Sprintf("%.2f times the time of one thread (target %.2f)", ratio, most), ratio <= most && m[0].digest == m[1].digest
	}
}

// bound counts steps, and times nothing. With a core for each part and free barriers, a window would take as long as its busiest part.
func bound(name, fabric, settings string) target {
	cores := []int{1, 2, 8, 16, 64}
	counts := make([]world.StepCounts, len(cores))
	t := target{name: "bound-" + name, once: true}
	for i, parts := range cores {
		t.programs = append(t.programs, program{fmt.Sprint(parts, " parts"), func() (one sample, err error) {
			counts[i], one.digest, err = countSteps(fabric, settings, parts)
			one.remark = fmt.Sprintf("%+v, digest %s", counts[i], one.digest)
			return one, err
		}})
	}
	t.verdict = func(m []sample) (figures string, met bool) {
		met = true
		for i := 1; i < len(cores); i++ {
			whole, traffic := counts[0].All, counts[0].All-counts[0].BringUp
			figures += fmt.Sprintf("\n  on %d cores at most %.1f times as fast, and the traffic alone %.1f", cores[i],
				float64(whole)/float64(counts[i].InTurn), float64(traffic)/float64(counts[i].InTurn-counts[i].BringUp))
			met = met && m[i].digest == m[0].digest
		}
		return figures, met
	}
	return t
}

func countSteps(fabric, settings string, parts int) (counts world.StepCounts, digest string, err error) {
	scenario, options := scenarios.Traffic(), script.Options{Seed: 1}
	scenario.Topology = fabric
	for setting := range strings.FieldsSeq(settings) {
		key, value, _ := strings.Cut(setting, "=")
		options.Set = append(options.Set, script.Setting{Key: key, Value: value})
	}
	result, readings, err := script.ExecuteWith(scenario, options, world.Instruments{Parts: parts})
	if err != nil {
		return counts, "", err
	}
	return readings.Steps, result.Digest, nil
}
