package hunt

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Failure is a run that does not pass.
type Failure struct {
	Options script.Options // that play it
	Result  Played
	Story   []string // a line for each fault of the hunt's, in order of time
	GaveUp  bool     // the run was still at work long after them, and its limit is the hunt's choice
}

// explain takes a run whose probe has kept the hits.
func (x *hunter) explain(t trial, probed Played) *Failure {
	f := &Failure{Story: x.story(t.faults, probed.Probe)}
	t.probe = nil
	if gaveUp(probed) { // a replay must end without the hunt's patience
		unit := vtime.Duration(math.Pow(10, math.Floor(math.Log10(float64(probed.Probe.End)))))
		t.set = []script.Setting{{Key: "limit", Value: ((vtime.Duration(probed.Probe.End)/unit + 1) * unit).String()}}
		f.GaveUp = true
	}
	f.Options, f.Result = x.options(t), x.play(t)
	if f.Result.Passed {
		f.Result = probed
		f.Story = append(f.Story, "(played once more, it passed: the scenario is not reproducible)")
	}
	return f
}

func (x *hunter) story(faults []fault, report *observe.ProbeReport) []string {
	if report == nil { // the run left no word of when things happened
		var story []string
		for _, f := range faults {
			story = append(story, fmt.Sprintf("%14s us  %v", "?", x.tell(f)))
		}
		return story
	}
	type line struct {
		at   vtime.Time
		text string
	}
	var lines []line
	for i, f := range faults {
		l := line{vtime.Time(f.start), x.tell(f)}
		if f.afterUp {
			l.at = report.Up.Add(f.start)
		}
		for _, p := range report.Packets {
			if f.isAimed() && slices.ContainsFunc(p.Hits, func(h observe.Hit) bool { return h.Fault == len(x.Options.Faults)+i }) {
				l = line{p.At, l.text + " (" + describe(p) + ")"}
			}
		}
		lines = append(lines, l)
	}
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(a.at, b.at) })
	story := make([]string, len(lines))
	for i, l := range lines {
		story[i] = observe.NameInstant(l.at) + "  " + l.text
	}
	return story
}

// tell words a fault by what it does to this scenario.
func (x *hunter) tell(f fault) string {
	if f.verb == stall && x.hasPrograms() {
		return fmt.Sprintf("pause the programs on %s for %v", f.target, f.span)
	}
	return f.String()
}

func (f fault) String() string {
	noun := map[string]string{"data": "data packet", "ack": "ACK", "control": "control packet", "mad": "MAD", "all": "packet"}[f.on]
	late := map[verb]string{delay: " by " + f.by.String(), reorder: " by " + f.by.String() + ", and let others overtake"}[f.verb]
	action := string(f.verb)
	if f.verb == reorder {
		action = string(delay)
	}
	switch {
	case f.isAimed():
		return fmt.Sprintf("%s the %s %s from %s%s", action, ordinal(f.nth), noun, f.target, late)
	case f.isRandom():
		return fmt.Sprintf("for %v, %s %.3g%% of the %ss from %s%s", f.span, action, 100*f.share, noun, f.target, late)
	case f.verb == flap:
		return fmt.Sprintf("for %v, pull the cable of %s for %v in every %v", f.span, f.target, f.down, f.period)
	}
	return fmt.Sprintf(map[verb]string{
		stall: "leave %s without receive buffers for %v", linkDown: "pull the cable of %s for %v",
		kill: "kill %s, and boot it %v later", killSM: "kill the SM on %s, and start it again %v later",
	}[f.verb], f.target, f.span)
}

func ordinal(n int) string {
	if last := n % 10; last >= 1 && last <= 3 && n/10%10 != 1 {
		return fmt.Sprint(n, []string{"st", "nd", "rd"}[last-1])
	}
	return fmt.Sprint(n, "th")
}

func describe(p observe.ProbedPacket) string {
	var text string
	switch body := p.Body; {
	case body.IsMAD():
		text = observe.NameMAD((*mad.MAD)(body.Payload))
	case body.Opcode == wire.UDSend && len(body.Payload) > 8:
		text = fmt.Sprintf("a datagram that starts % x", body.Payload[:8])
	case body.Opcode == wire.UDSend && len(body.Payload) > 0:
		text = fmt.Sprintf("the datagram % x", body.Payload)
	default:
		text = fmt.Sprint(p.Name, ", PSN ", body.PSN)
	}
	if p.From != "" && p.To != "" {
		text += ", " + p.From + " to " + p.To
	}
	return text
}

// String tells the story, and how it ends.
func (f *Failure) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "With seed %d and %s:\n\n", f.Options.Seed, map[bool]string{true: "no added fault", false: "these faults"}[len(f.Story) == 0])
	for _, line := range f.Story {
		out.WriteString(line + "\n")
	}
	if len(f.Story) > 0 {
		out.WriteString("\n")
	}
	for _, c := range f.Result.Checks {
		if !c.Passed {
			fmt.Fprintf(&out, "  FAIL  %s\n", strings.ReplaceAll(strings.TrimSuffix(c.Name+": "+c.Detail, ": "), "\n", "\n          "))
		}
	}
	if f.GaveUp {
		out.WriteString("\nThe hunt set that limit, as the run was still at work long after the faults.\n")
	}
	return phrase.Visible(out.String())
}

// coverage counts the transitions that the runs reached, by protocol, and lists those that they never did.
func (r Report) coverage() string {
	all, missed := map[string]int{}, map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(r.Transitions)) {
		if name == observe.Excused {
			continue
		}
		protocol, rest, found := strings.Cut(name, ": ")
		if !found {
			protocol, rest = "the scenario", name
		}
		all[protocol]++
		if r.Transitions[name] == 0 {
			missed[protocol] = append(missed[protocol], rest)
		}
	}
	var out strings.Builder
	for _, protocol := range slices.Sorted(maps.Keys(all)) {
		fmt.Fprintf(&out, "%s: %d of %d transitions reached\n", protocol, all[protocol]-len(missed[protocol]), all[protocol])
		for _, name := range missed[protocol] {
			out.WriteString("  never: " + name + "\n")
		}
	}
	return out.String()
}

// Describe words the report of a hunt in a scenario.
func (h *Hunt) Describe(scenario string, r Report) string {
	how := "mixes of " + strings.Join(h.Kinds, ", ")
	if h.Exhaustive > 0 {
		how = fmt.Sprintf("every way to drop up to %d packets", h.Exhaustive)
	}
	if r.Failure != nil {
		return fmt.Sprintf("FAILED %s, in run %d of %s\n\n%v", scenario, r.Runs, how, r.Failure)
	}
	text := fmt.Sprintf("PASSED %s: %d runs, %s\n\n%s", scenario, r.Runs, how, r.coverage())
	if excused := r.Transitions[observe.Excused]; excused > 0 {
		text += fmt.Sprintf("\nIn %s a program lost its peer: its retries ran out, its port was down, or the peer\n"+
			"had closed before it could repeat a lost ACK. There it may give up, and only a crash counts.\n", phrase.Count(excused, "run"))
	}
	for _, warning := range r.Warnings {
		text += "warning: " + warning + "\n"
	}
	return text
}
