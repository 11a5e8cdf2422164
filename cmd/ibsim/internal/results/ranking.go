package results

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/internal/study"
)

// Ranking is the cables or the switches of a fabric, by the harm that a fault on each does to a job.
type Ranking struct {
	Sweep    *Sweep // of the runs that it rests on
	Each     string // "cable" or "switch"
	Harm     string // completes "What if each cable ..."
	IsRandom bool   // the fault hits packets by chance, so a short run may miss what it costs
	Metric   string
	Baseline study.Estimate // of that, with none harmed
	Seeds    int
	Hosts    int // that the job has
	Fabric   Fabric

	Entries []Entry // the worst first
	// Own are those of the job's own hosts, whose loss ends it. Nobody needs a ranking to know that, so they stand apart.
	Own        []Entry
	Skipped    []Entry
	Unmeasured []Entry // their runs are missing, or lack the metric
}

// Entry is a cable or a switch.
type Entry struct {
	What     string // a switch, or both ends of a cable, as a fault takes them
	Ports    []int  // in the ranking's Fabric
	Slowdown study.Estimate
	Value    study.Estimate // of the ranking's Metric
	Load     float64        // the time for which its busiest port sends when unharmed, as a share of that of the fabric's busiest
	CutOff   int            // the job's hosts that its loss parts from the rest
	// MovesRoutes says that it was played although it carries nothing, as its loss makes the SM route the job anew.
	MovesRoutes bool
	StrandsJob  bool // its loss parts the job from the only SM
	Skip        Skip
	Reason      string // why a run failed
	Replay      string // a command, for a shell; empty if it was not played
}

// Fails reports whether the job fails with any seed.
func (e Entry) Fails() bool { return e.Slowdown.Infinite > 0 }

// Note is what else a reader should know of an entry.
func (e Entry) Note() string {
	switch {
	case e.CutOff > 0 && e.Fails():
		return "cuts off " + phrase.Count(e.CutOff, "host")
	case e.StrandsJob && e.Fails():
		return "cuts off the only SM, so nothing routes round it; the parameter sm places SMs"
	case e.MovesRoutes:
		return Clauses("carries nothing, but the SM routes anew", e.Reason)
	}
	return e.Reason
}

// Skip is why a cable or a switch was not played. Stored surveys have these words.
type Skip string

// The reasons.
const (
	Played         Skip = ""
	CarriesNothing Skip = "carries nothing"
	MovesNothing   Skip = "carries nothing and moves no route"
	Unused         Skip = "unused"
	AlreadySlow    Skip = "already as slow"
	CutsTheJob     Skip = "cuts the job"
	JobsOwn        Skip = "the job's own"
)

// SkipCount is how many were skipped for one reason.
type SkipCount struct {
	Count  int    `json:"count"`
	Reason string `json:"reason"`
}

// Skips counts the Skipped by their reasons.
func (r *Ranking) Skips() (all []SkipCount) {
	for _, kind := range []struct {
		Skip
		reason string
	}{
		{CarriesNothing, "no route or port group of the job crosses them"},
		{MovesNothing, "no route or port group of the job crosses them, and without them its data takes the same ways"},
		{Unused, "no route or port group of the job crosses them, and --only used leaves them out"},
		{AlreadySlow, "they are no faster than that already"},
	} {
		if count := len(slices.DeleteFunc(slices.Clone(r.Skipped), func(e Entry) bool { return e.Skip != kind.Skip })); count > 0 {
			all = append(all, SkipCount{count, kind.reason})
		}
	}
	return all
}

// CountOf writes "1 switch" or "2 switches", and likewise for cables.
func CountOf(n int, each string) string {
	if each == "switch" && n != 1 {
		return fmt.Sprint(n, " switches")
	}
	return phrase.Count(n, each)
}

// Title is the question.
func (r *Ranking) Title() string { return fmt.Sprintf("What if one %s %s?", r.Each, r.Harm) }

// Harmless is the slowdown up to which a job counts as unharmed, and the ratio up to which two slowdowns count as equal.
const Harmless = 1.01

// IsHarmful reports whether the job is slower by more than 1%.
func (e Entry) IsHarmful() bool { return e.Slowdown.Value > Harmless }

// helps reports whether the job is surely faster, and by more than 1%.
func (e Entry) helps() bool { return e.Slowdown.Value*Harmless < 1 && !(e.Slowdown.High >= 1) }

// tied counts the entries at the top that are within 1% of the first, and those that the seeds cannot tell from it.
func (r *Ranking) tied() (equal, inDoubt int) {
	first := r.Entries[0]
	for _, e := range r.Entries {
		switch {
		case first.Fails():
			if e.Slowdown.Infinite == first.Slowdown.Infinite && e.CutOff == first.CutOff {
				equal++
			}
		case e.Slowdown.Value*Harmless >= first.Slowdown.Value:
			equal++
		case e.Slowdown.High >= first.Slowdown.Low:
			inDoubt++
		}
	}
	return equal, inDoubt
}

// Verdict is the answer in a sentence or two.
func (r *Ranking) Verdict() string {
	switch {
	case len(r.Unmeasured) > 0 || r.Sweep.Missing > 0:
		return fmt.Sprintf("INCOMPLETE: %s missing, and %s not ranked.", phrase.Count(r.Sweep.Missing, "run"), CountOf(len(r.Unmeasured), r.Each))
	case countHarmful(r.Entries) == 0 && r.isTooShort():
		return "No answer: the runs were too short to show what the fault costs. The warnings say how long they must be."
	case countHarmful(r.Entries) == 0:
		return r.verdictOfNoHarm()
	}
	first := r.Entries[0]
	harm := "a slowdown of " + FormatNumber(first.Slowdown.Value)
	if first.Fails() {
		harm = FormatSlowdown(first.Slowdown)
	}
	equal, inDoubt := r.tied()
	verdict := fmt.Sprintf("The worst is %s: %s.", first.What, harm)
	if equal > 1 {
		verdict = fmt.Sprintf("The first %d are equally bad: %s.", equal, harm)
	}
	if inDoubt > 0 {
		verdict += fmt.Sprintf(" But the intervals allow %d more to be as bad: add seeds to tell them apart.", inDoubt)
	}
	if r.isTooShort() {
		verdict += " The runs were too short, though, so a long job may rank otherwise: see the warnings."
	}
	return verdict
}

// isTooShort reports whether the fault is a random one, and a run has warned that it missed hits or timeouts.
func (r *Ranking) isTooShort() bool {
	return r.IsRandom && slices.ContainsFunc(r.Sweep.Warnings, missedLosses.MatchString)
}

func (r *Ranking) verdictOfNoHarm() string {
	verdict := fmt.Sprintf("No %s slowed the job by more than 1%%.", r.Each)
	if len(r.Own) > 0 {
		verdict = fmt.Sprintf("Besides the job's own, no %s slowed it by more than 1%%.", r.Each)
	}
	if len(r.Sweep.Warnings) > 0 {
		verdict += " But see the warnings."
	}
	return verdict
}

// Remarks tell of all that the top of the Entries does not show.
func (r *Ranking) Remarks() (lines []string) {
	if helpful := slices.DeleteFunc(slices.Clone(r.Entries), func(e Entry) bool { return !e.helps() }); len(helpful) > 0 {
		e := slices.MaxFunc(helpful, func(a, b Entry) int { return cmp.Compare(a.Load/a.Slowdown.Value, b.Load/b.Slowdown.Value) })
		lines = append(lines, fmt.Sprintf("The job is faster with the fault on %s: a slowdown of %s. Look there for a bottleneck.", e.What, FormatNumber(e.Slowdown.Value)))
	}
	if len(r.Own) > 0 {
		var names []string
		for _, e := range r.Own[:min(len(r.Own), 2)] {
			names = append(names, e.What)
		}
		if len(r.Own) > len(names) {
			names = append(names, "...")
		}
		lines = append(lines, fmt.Sprintf("The job's hosts hang on %s, and it fails without any one: %s", CountOf(len(r.Own), r.Each), strings.Join(names, "; ")))
	}
	for _, skip := range r.Skips() {
		lines = append(lines, fmt.Sprintf("Skipped %s: %s.", CountOf(skip.Count, r.Each), skip.Reason))
	}
	return lines
}

// Fabric is the nodes and cables of a fabric, as a map needs them.
type Fabric struct {
	Nodes []observe.NodeActivity
	Ports []FabricPort
}

// FabricPort is the fields of an observe.PortActivity that place it.
type FabricPort struct {
	Node, Num, Peer int
	IsHost          bool
}

// FabricOf leaves out what happened in the fabric.
func FabricOf(record *observe.Activity) Fabric {
	f := Fabric{Nodes: record.Nodes}
	for _, p := range record.Ports {
		f.Ports = append(f.Ports, FabricPort{p.Node, p.Num, p.Peer, p.IsHost})
	}
	return f
}

// IsWhole reports whether each port's node and peer exist.
func (f Fabric) IsWhole() bool {
	return len(f.Nodes) > 0 && !slices.ContainsFunc(f.Ports, func(p FabricPort) bool {
		return p.Node < 0 || p.Node >= len(f.Nodes) || p.Peer < observe.NoPeer || p.Peer >= len(f.Ports)
	})
}

// Activity undoes FabricOf.
func (f Fabric) Activity() *observe.Activity {
	record := &observe.Activity{Nodes: f.Nodes}
	for _, p := range f.Ports {
		record.Ports = append(record.Ports, observe.PortActivity{Node: p.Node, Num: p.Num, Peer: p.Peer, IsHost: p.IsHost})
	}
	return record
}
