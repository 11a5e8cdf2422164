//go:build linux

// Benchmarks times whole processes against the project's targets for speed and memory, and exits with 1 if any is missed.
//
//	go run ./cmd/ibsim/internal/dev/benchmarks [-only REGEXP] [-runs N] [-htsim PATH/TO/htsim_roce] [-selene NETFILE] [-dgx NETFILE] [-released PATH/TO/ibsim]
//
// It builds ibsim from the checkout that it runs in. Targets that need a rival which was not given are skipped.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
)

// suite is what the targets have in common.
type suite struct {
	dir, ibsim, htsim, selene, dgx, released string
}

// target is some programs, which are run by turns, and a verdict on their medians.
type target struct {
	name     string
	programs []program
	verdict  func(medians []sample) (figures string, met bool)
	lacks    string // the flag without which it is skipped
	once     bool   // it takes minutes, and its verdict does not turn on time
}

func main() {
	var s suite
	only, runs := regexp.MustCompile(""), flag.Int("runs", 3, "of each program, by turns; the medians count")
	flag.TextVar(only, "only", only, "run the targets whose names match")
	flag.StringVar(&s.htsim, "htsim", "", "the program htsim_roce")
	flag.StringVar(&s.selene, "selene", "", "a large net file, for OpenSM and the classic ibsim")
	flag.StringVar(&s.dgx, "dgx", "", "the net file of a cluster of some hundred NDR hosts")
	flag.StringVar(&s.released, "released", "", "the program ibsim of release 0.1")
	flag.Parse()
	if flag.NArg() > 0 || *runs < 1 {
		flag.Usage()
		os.Exit(2)
	}
	switch met, err := s.run(only, *runs); {
	case err != nil:
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	case !met:
		os.Exit(1)
	}
}

func (s *suite) run(only *regexp.Regexp, runs int) (allMet bool, err error) {
	s.dir, err = os.MkdirTemp("", "benchmarks")
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(s.dir)) }()
	s.ibsim = filepath.Join(s.dir, "ibsim")
	if output, err := exec.Command("go", "build", "-o", s.ibsim, "github.com/ibsim/ibsim/cmd/ibsim").CombinedOutput(); err != nil {
		return false, fmt.Errorf("cannot build ibsim: %w\n%s", err, output)
	}
	for _, path := range []*string{&s.htsim, &s.selene, &s.dgx, &s.released} {
		if *path != "" {
			*path, err = filepath.Abs(*path)
			if err != nil {
				return false, err
			}
		}
	}
	allMet = true
	for _, t := range slices.DeleteFunc(s.targets(), func(t target) bool { return !only.MatchString(t.name) }) {
		if t.lacks != "" {
			fmt.Printf("SKIPPED %s: it needs %s\n", t.name, t.lacks)
			continue
		}
		met, err := t.measure(runs)
		if err != nil {
			return false, fmt.Errorf("%s: %w", t.name, err)
		}
		allMet = allMet && met
	}
	return allMet, nil
}

func (t target) measure(runs int) (met bool, err error) {
	samples := make([][]sample, len(t.programs))
	for n := 0; n < runs && (n == 0 || !t.once); n++ {
		for i, p := range t.programs {
			one, err := p.run()
			if err != nil {
				return false, fmt.Errorf("%s: %w", p.name, err)
			}
			samples[i] = append(samples[i], one)
		}
	}
	var medians []sample
	var rows string
	for i, all := range samples {
		slices.SortFunc(all, func(a, b sample) int { return cmp.Compare(a.seconds, b.seconds) })
		median := all[len(all)/2]
		for _, one := range all {
			median.mebibytes = max(median.mebibytes, one.mebibytes)
		}
		medians = append(medians, median)
		rows += fmt.Sprintf("  %-18s %7.2f s (%.2f to %.2f) %7.1f MiB  %s\n", t.programs[i].name, median.seconds, all[0].seconds, all[len(all)-1].seconds, median.mebibytes, median.remark)
	}
	figures, met := t.verdict(medians)
	fmt.Printf("%s %s: %s\n%s", map[bool]string{true: "MET", false: "MISSED"}[met], t.name, figures, rows)
	return met, nil
}
