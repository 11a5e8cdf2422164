package hunt

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/check/oracle"
	"github.com/ibsim/ibsim/internal/check/udoracle"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Report is the outcome of a hunt. Its JSON has what shards add up.
type Report struct {
	How         string         `json:"how"`   // the way in which it chose its runs
	Runs        int            `json:"runs"`  // up to the first that failed
	Stale       int            `json:"stale"` // the runs of the corpus that the scenario refused
	Transitions map[string]int `json:"transitions"`
	// Pairs has the events that each state of each protocol has met.
	Pairs    map[string]map[string][]string `json:"pairs"`
	Required []string                       `json:"required"`
	Warnings []string                       `json:"warnings"` // of the run without faults

	Failure *Failure `json:"-"` // nil if all passed
	// Unfinished is the run that hung, or that the hunt was waiting for when its context ended.
	Unfinished *script.Options `json:"-"`
	// UnfinishedStory has a line for each of its faults.
	UnfinishedStory []string `json:"-"`
	// Shortest is the failing run with the fewest faults so far. It outlasts a hunt whose context ends before there is a Failure.
	Shortest *script.Options `json:"-"`

	corpus corpus // the runs that are worth keeping; empty if the hunt did not get past its baseline run
	isMet  map[oracle.Pair]bool
}

func (r *Report) meet(p oracle.Pair) {
	if r.isMet[p] {
		return
	}
	if r.isMet == nil {
		r.isMet, r.Pairs = map[oracle.Pair]bool{}, map[string]map[string][]string{}
	}
	if r.Pairs[p.Protocol] == nil {
		r.Pairs[p.Protocol] = map[string][]string{}
	}
	r.isMet[p] = true
	r.Pairs[p.Protocol][p.State] = append(r.Pairs[p.Protocol][p.State], p.Event)
}

// Merge adds up the reports of shards.
func Merge(shards []Report) (all Report) {
	all.Transitions = map[string]int{}
	for _, r := range shards {
		all.Runs, all.Stale = all.Runs+r.Runs, all.Stale+r.Stale
		all.How, all.Required, all.Warnings = r.How, r.Required, r.Warnings
		for name, count := range r.Transitions {
			all.Transitions[name] += count
		}
		for protocol, states := range r.Pairs {
			for state, events := range states {
				for _, event := range events {
					all.meet(oracle.Pair{Protocol: protocol, State: state, Event: event})
				}
			}
		}
	}
	return all
}

func checkRequired(required []string, transitions map[string]int) error {
	for _, name := range required {
		if _, known := transitions[name]; !known {
			return fmt.Errorf("the scenario requires %q, which is neither among its Transitions nor one of a protocol that it uses; the nearest are: %s",
				name, phrase.Nearest(name, slices.Sorted(maps.Keys(transitions))))
		}
	}
	return nil
}

// Missed returns the required transitions that no run reached.
func (r Report) Missed() []string {
	return slices.DeleteFunc(slices.Clone(r.Required), func(name string) bool { return r.Transitions[name] > 0 })
}

// Passed reports whether no run failed, and all that is required was reached.
func (r Report) Passed() bool { return r.Failure == nil && len(r.Missed()) == 0 }

// Describe words the report of a hunt in a scenario.
func (r Report) Describe(scenario string) string {
	if r.Failure != nil {
		return fmt.Sprintf("FAILED %s, in run %d of %s\n\n%v", scenario, r.Runs, r.How, r.Failure)
	}
	text := fmt.Sprintf("PASSED %s: %d runs, %s\n\n", scenario, r.Runs, r.How)
	if missed := r.Missed(); len(missed) > 0 {
		text = "FAILED" + strings.TrimPrefix(text, "PASSED") + "  FAIL  required, but never reached: " + strings.Join(missed, "\n  FAIL  required, but never reached: ") + "\n\n"
	}
	text += r.coverage()
	if excused := r.Transitions[observe.Excused]; excused > 0 {
		text += fmt.Sprintf("\nIn %s a program lost its peer: its retries ran out, its port was down, or the peer\n"+
			"had closed before it could repeat a lost ACK. There it may give up, and only a crash counts.\n", phrase.Count(excused, "run"))
	}
	if r.Stale > 0 {
		text += fmt.Sprintf("warning: the scenario refused %s of the corpus, as it has changed since\n", phrase.Count(r.Stale, "run"))
	}
	for _, warning := range r.Warnings {
		text += "warning: " + warning + "\n"
	}
	return phrase.Visible(text)
}

// rankOf puts the user's protocols first, and the SM, which every run has, last.
func rankOf(protocol string) int {
	return map[string]int{observe.OwnProtocol: -1, "RC": 1, "RDM": 1, "CM": 1, "SM": 2}[protocol]
}

// coverage says what the runs reached, by protocol. It lists what they never did only for those that the hunt is about.
func (r Report) coverage() string {
	all, missed := map[string]int{}, map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(r.Transitions)) {
		protocol, rest, _ := strings.Cut(name, ": ")
		if rankOf(protocol) < 1 {
			protocol, rest = observe.OwnProtocol, name
		}
		if name != observe.Excused {
			all[protocol]++
		}
		if r.Transitions[name] == 0 && name != observe.Excused {
			missed[protocol] = append(missed[protocol], rest)
		}
	}
	protocols := slices.Concat(slices.Collect(maps.Keys(all)), slices.Collect(maps.Keys(r.Pairs)))
	slices.SortFunc(protocols, func(a, b string) int { return cmp.Or(rankOf(a)-rankOf(b), strings.Compare(a, b)) })
	protocols = slices.DeleteFunc(slices.Compact(protocols), func(p string) bool { return p == udoracle.Protocol })
	var out strings.Builder
	for _, protocol := range protocols {
		pairs, neverMet := r.pairsOf(protocol)
		var clauses []string
		if all[protocol] > 0 {
			clauses = append(clauses, fmt.Sprintf("%d of %d transitions reached", all[protocol]-len(missed[protocol]), all[protocol]))
		}
		if pairs > 0 && protocol != observe.OwnProtocol {
			clauses = append(clauses, phrase.Count(pairs, "pair")+" of state and event met")
		}
		fmt.Fprintf(&out, "%s: %s\n", protocol, strings.Join(clauses, "; "))
		never := missed[protocol]
		if rankOf(protocol) == 0 {
			never = neverMet
		} else if isBeneath := rankOf(protocol) > max(rankOf(protocols[0]), 0) || protocol == "SM" && len(r.Pairs) > 0; isBeneath {
			never = nil
		}
		for _, name := range never {
			out.WriteString("  never: " + name + "\n")
		}
	}
	return out.String()
}

// pairsOf counts a protocol's pairs. For each state it also words the events that only other states have met.
func (r Report) pairsOf(protocol string) (count int, neverMet []string) {
	const mostLines = 20
	states := r.Pairs[protocol]
	events := slices.Concat(slices.Collect(maps.Values(states))...)
	count = len(events)
	slices.Sort(events)
	events = slices.Compact(events)
	for _, state := range slices.Sorted(maps.Keys(states)) {
		lacking := slices.DeleteFunc(slices.Clone(events), func(e string) bool { return slices.Contains(states[state], e) })
		if len(lacking) > 0 && len(neverMet) < mostLines {
			neverMet = append(neverMet, fmt.Sprintf("%s, on %s", state, strings.Join(lacking, ", or on ")))
		}
	}
	return count, neverMet
}
