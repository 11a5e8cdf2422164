// Command mutants scores the hunts. It plants machine-made bugs in RC, RDM and the CM, one at a time, and counts how many
// the hunts of testdata/hunts find. Run it on Linux, in the root of a checkout:
//
//	go run ./cmd/ibsim/internal/dev/mutants -sample 200 -seed 1
package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/ibsim/ibsim/sim"
)

type options struct {
	sample  int
	seed    uint64
	limit   time.Duration
	match   string
	part    int
	parts   int
	compare bool
	list    bool
	quick   bool
}

func main() {
	var o options
	flag.IntVar(&o.sample, "sample", 200, "the `number` of mutants")
	flag.Uint64Var(&o.seed, "seed", 1, "of the sample")
	flag.DurationVar(&o.limit, "cpu", 30*time.Second, "the CPU time for each mutant's hunt")
	flag.StringVar(&o.match, "match", "", "sample only the mutants whose `file:line:column: change` matches this regular expression, such as rcqp")
	flag.Func("shard", "take only part `i/n` of the sample", func(text string) error {
		_, err := fmt.Sscanf(text, "%d/%d", &o.part, &o.parts)
		return err
	})
	flag.BoolVar(&o.compare, "blind", false, "also hunt each killed mutant with blind seeds, and compare the runs")
	flag.BoolVar(&o.list, "list", false, "only list the sample")
	flag.BoolVar(&o.quick, "quick", false, "do not ask the unit tests whether a survivor changes behaviour")
	flag.Parse()
	if err := o.run(); err != nil {
		log.Fatal(err)
	}
}

func (m site) String() string { return fmt.Sprintf("%v: %s", m.at, m.change) }

func (o options) run() error {
	dir, err := os.MkdirTemp("", "mutants")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }() // it is only scratch
	s, err := rewriteAll(dir)
	if err != nil {
		return err
	}
	sample, err := o.draw(s.sites)
	if err != nil {
		return err
	}
	fmt.Printf("%d of %d mutants\n", len(sample), len(s.sites))
	var total score
	for _, p := range protocols() {
		own := slices.DeleteFunc(slices.Clone(sample), func(m site) bool { return m.protocol.name != p.name })
		part, err := o.scoreProtocol(s, p, own)
		if err != nil {
			return err
		}
		total = append(total, part...)
	}
	fmt.Print(total.summary(o.compare))
	return nil
}

// draw returns the sample, in the order of the code.
func (o options) draw(all []site) (sample []site, err error) {
	match, err := regexp.Compile(o.match)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(slices.Clone(all), func(m site) bool { return !match.MatchString(m.String()) })
	rand.New(sim.NewStream(o.seed, "mutants")).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	for i, m := range all[:min(o.sample, len(all))] {
		if o.parts == 0 || i%o.parts == o.part%o.parts {
			sample = append(sample, m)
		}
	}
	slices.SortFunc(sample, func(a, b site) int { return int(a.id - b.id) })
	return sample, nil
}

func (o options) scoreProtocol(s *sources, p *protocol, sample []site) (all score, err error) {
	if o.list || len(sample) == 0 {
		for _, m := range sample {
			fmt.Println(m)
		}
		return nil, nil
	}
	if err := s.build(p); err != nil {
		return nil, err
	}
	original, err := s.hunt(p, 0, o.limit, false)
	if err != nil {
		return nil, err
	}
	if original.failure != "" {
		return nil, fmt.Errorf("%s fails with no mutant, in run %d: %s", p.scenario(), original.runs, original.failure)
	}
	fmt.Printf("%s passes %d runs with no mutant\n", p.scenario(), original.runs)
	for _, m := range sample {
		v, err := o.judge(s, m, original)
		if err != nil {
			return nil, fmt.Errorf("%v: %w", m, err)
		}
		fmt.Println(v)
		all = append(all, v)
	}
	return all, nil
}

func (o options) judge(s *sources, m site, original finding) (v verdict, err error) {
	v.site = m
	v.guided, err = s.hunt(m.protocol, m.id, o.limit, false)
	switch {
	case err != nil:
		return v, err
	case v.guided.failure != "" && v.guided.cpu <= o.limit:
		v.fate = killed
	case v.guided.failure != "" || v.guided.differsFrom(original):
		v.fate = changesRuns
	case !o.quick && s.failsUnitTests(m):
		v.fate = changesTests
	case s.wasReached(m.id):
		v.fate = changesNothing
	default:
		v.fate = unreached
	}
	if v.fate == killed && o.compare {
		v.blind, err = s.hunt(m.protocol, m.id, o.limit, true)
	}
	v.guided.digests, v.blind.digests = nil, nil
	return v, err
}
