package hunt

import (
	"cmp"
	"fmt"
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
	Setting []string // a line for each variant, and for each part of the workload that is left
	// LastEvents has the states and last events of the ends that were last at work, unless the failed check tells of some.
	LastEvents []string
	Filters    []string // of ibsim trace, for the packets that bear on it
	GaveUp     bool     // the run was still at work long after the faults, and its limit is the hunt's choice
}

// explain takes a run whose probe has kept the hits.
func (x *hunter) explain(t trial, probed Played) *Failure {
	f := &Failure{Story: x.story(t.Faults, probed.Probe)}
	for _, s := range t.Set {
		f.Setting = append(f.Setting, s.Key+"="+s.Value)
	}
	if report := probed.Probe; report != nil {
		f.Setting = append(f.Setting, tellWorkload(t.Pins, report.Workload)...)
		f.Filters = chartFilters(report)
		if probed.Outcome != script.Stuck {
			f.LastEvents = report.LastEvents
		}
	}
	if gaveUp(probed) { // a replay must end without the hunt's patience
		t, f.GaveUp = t.limited(probed.Probe), true
	}
	t.probe = nil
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
		l := line{vtime.Time(f.Start), x.tell(f)}
		if f.AfterUp {
			l.at = report.Up.Add(f.Start)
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
	if f.Verb == stall && x.hasPrograms() {
		return fmt.Sprintf("pause the programs on %s for %v", f.Target, f.Span)
	}
	if training := x.baseline.Probe.Training; slices.Contains([]verb{linkDown, flap, isolate, kill}, f.Verb) && training > 0 {
		return fmt.Sprintf("%v (a link then trains for %v, and carries no data until an SM has activated it)", f, training)
	}
	return f.String()
}

func (f fault) String() string {
	noun := map[string]string{"data": "data packet", "ack": "ACK", "control": "control packet", "mad": "MAD", "gmp": "MAD of a CM or the SA", "all": "packet", "no-smp": "packet"}[f.On]
	late := map[verb]string{delay: " by " + f.By.String(), reorder: " by " + f.By.String() + ", and let others overtake", replay: " again, " + f.By.String() + " later"}[f.Verb]
	action := cmp.Or(map[verb]string{reorder: "delay", replay: "play"}[f.Verb], string(f.Verb))
	switch {
	case f.isAimed() && f.isTimed():
		return fmt.Sprintf("%s one %s from %s%s", action, noun, f.Target, late)
	case f.Share == 1 && f.On == "all" && f.Target != "all":
		return fmt.Sprintf("for %v, the link from %s is dead in that direction", f.Span, f.Target)
	case f.Verb == restart:
		return fmt.Sprintf("restart %s, which loses its endpoints while its link stays up", f.Target)
	case f.isAimed():
		return fmt.Sprintf("%s the %s %s from %s%s", action, ordinal(f.Nth), noun, f.Target, late)
	case f.isRandom():
		return fmt.Sprintf("for %v, %s %.3g%% of the %ss from %s%s", f.Span, action, 100*f.Share, noun, f.Target, late)
	case f.Verb == flap:
		return fmt.Sprintf("for %v, pull the cable of %s for %v in every %v", f.Span, f.Target, f.Down, f.Period)
	}
	return fmt.Sprintf(map[verb]string{
		stall: "leave %s without receive buffers for %v", linkDown: "pull the cable of %s for %v",
		pause: "stop the processors of %s for %v, while its adapter goes on", isolate: "cut %s, with the hosts there, off from the rest of the fabric for %v",
		kill: "kill %s, and boot it %v later", killSM: "kill the SM on %s, and start it again %v later",
	}[f.Verb], f.Target, f.Span)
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
	section := func(head, indent string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(&out, "%s\n\n%s%s\n\n", head, indent, strings.Join(lines, "\n"+indent))
		}
	}
	opening := fmt.Sprint("With seed ", f.Options.Seed)
	if len(f.Setting) > 0 {
		section(opening+", this setting and workload (any other draw has its plain value):", "  ", f.Setting)
		opening = "and with"
	} else {
		opening += " and"
	}
	section(opening+" these faults:", "", f.Story)
	if len(f.Story) == 0 {
		out.WriteString(opening + " no added fault:\n\n")
	}
	const indent = "\n          "
	for _, c := range f.Result.Checks {
		if !c.Passed {
			fmt.Fprintf(&out, "  FAIL  %s\n", strings.ReplaceAll(strings.TrimSuffix(c.Name+": "+c.Detail, ": "), "\n", indent))
		}
	}
	if len(f.LastEvents) > 0 {
		out.WriteString(indent[1:] + strings.Join(f.LastEvents, indent) + "\n")
	}
	if f.GaveUp {
		out.WriteString("\nThe hunt set that limit, as the run was still at work long after the faults.\n")
	}
	return phrase.Visible(out.String())
}
