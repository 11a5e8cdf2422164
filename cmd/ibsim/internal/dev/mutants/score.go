package main

import (
	"fmt"
	"slices"
	"strings"
)

// fate is what became of a mutant.
type fate string

const (
	killed         fate = "killed"
	changesRuns    fate = "SURVIVED, and changes runs"
	changesTests   fate = "SURVIVED, and fails unit tests"
	changesNothing fate = "changes nothing seen"
	unreached      fate = "never reached"
)

type verdict struct {
	site
	fate          fate
	guided, blind finding
}

func (v verdict) String() string {
	text := fmt.Sprintf("%s: %v", v.fate, v.site)
	if v.fate == killed {
		text += fmt.Sprintf("\n\trun %d, %.1f s: %s", v.guided.runs, v.guided.cpu.Seconds(), v.guided.failure)
	}
	if v.blind.runs > 0 {
		text += fmt.Sprintf("\n\tblind: run %d, found: %t", v.blind.runs, v.blind.failure != "")
	}
	return text
}

type score []verdict

func (s score) count(protocol string, fates ...fate) (n int) {
	for _, v := range s {
		if (protocol == "all" || v.protocol.name == protocol) && slices.Contains(fates, v.fate) {
			n++
		}
	}
	return n
}

func (s score) summary(withBlind bool) string {
	var out strings.Builder
	for _, name := range []string{"rc", "rdm", "cm", "all"} {
		dead, changing := s.count(name, killed), s.count(name, killed, changesRuns, changesTests)
		if changing > 0 {
			fmt.Fprintf(&out, "%s: %d killed of %d that change behaviour (%.1f%%); %d change nothing seen, %d never reached\n",
				name, dead, changing, 100*float64(dead)/float64(changing), s.count(name, changesNothing), s.count(name, unreached))
		}
	}
	if withBlind {
		out.WriteString(s.gainOfGuidance())
	}
	return out.String()
}

// gainOfGuidance takes the mutants for which either way needs many runs, so that luck favours neither.
// A blind hunt that finds nothing counts with the runs that it played.
func (s score) gainOfGuidance() string {
	const many = 100
	var shares []float64
	for _, v := range s {
		if v.fate == killed && max(v.blind.runs, v.guided.runs) > many {
			shares = append(shares, float64(v.guided.runs)/float64(v.blind.runs))
		}
	}
	if len(shares) == 0 {
		return fmt.Sprintf("no mutant took over %d runs\n", many)
	}
	slices.Sort(shares)
	median := (shares[(len(shares)-1)/2] + shares[len(shares)/2]) / 2
	return fmt.Sprintf("of the %d that took over %d runs, guidance needs %.2f of blind seeds' runs at the median\n", len(shares), many, median)
}
