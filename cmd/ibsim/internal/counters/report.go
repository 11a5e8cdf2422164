package counters

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Report is what was derived from the counters, and what was not.
type Report struct {
	Ports         int      `json:"ports"`      // the fabric's cabled ports
	PortsRead     int      `json:"ports_read"` // those whose errors are known
	PeriodSeconds float64  `json:"period_s,omitempty"`
	Faults        []Fault  `json:"faults"` // from the worst
	NotDerived    []Remark `json:"not_derived"`
	Warnings      []string `json:"warnings"`
	Skipped       []string `json:"skipped_lines"`

	runFaults []script.Fault
}

// RunFaults returns the faults for a run.
func (r *Report) RunFaults() []script.Fault { return r.runFaults }

func (r *Report) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s from the errors of %d of the fabric's %s\n", phrase.Count(len(r.Faults), "fault"), r.PortsRead, phrase.Count(r.Ports, "port"))
	if len(r.Faults) > 0 {
		text.WriteString("\n" + r.FaultTable())
	}
	if len(r.NotDerived) > 0 {
		text.WriteString("\nNot derived:\n")
		r.writeRemarks(&text)
	}
	if len(r.Warnings)+len(r.Skipped) > 0 {
		text.WriteString("\n")
	}
	for _, warning := range r.Warnings[:min(len(r.Warnings), mostWarnings)] {
		fmt.Fprintln(&text, "warning:", warning)
	}
	if more := len(r.Warnings) - mostWarnings; more > 0 {
		fmt.Fprintf(&text, "warning: and %d more; --json lists all\n", more)
	}
	if len(r.Skipped) > 0 {
		fmt.Fprintf(&text, "Skipped, as no output of the tools: %s\n", phrase.List(r.Skipped))
	}
	return text.String()
}

// How much of each list the text shows.
const (
	mostWarnings = 20
	mostPorts    = 5
)

// FaultTable returns a line for each fault, and then the reasons for those that are only lower bounds.
func (r *Report) FaultTable() string {
	var text, bounds strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "  name\tlink\tfault\t95% interval\tfrom")
	for _, f := range r.Faults {
		direction := ">"
		if f.Kind.isOutage() {
			direction = "-"
		}
		_, _ = fmt.Fprintf(table, "  %s\t%v %s %v\t%s\t%s\t%s\n", f.Name, f.port, direction, f.port.Peer, f.summary(), f.interval(), f.Evidence)
		if f.Rate != nil && f.Rate.AtLeast != "" {
			fmt.Fprintf(&bounds, "  %s may be worse: %s\n", f.Name, f.Rate.AtLeast)
		}
	}
	_ = table.Flush() // a Builder takes all
	return text.String() + bounds.String()
}

func (f *Fault) summary() string {
	switch f.Kind {
	case LinkDown:
		return string(f.Kind)
	case Retrain:
		return fmt.Sprint("retrain to ", f.to)
	case Flap:
		return fmt.Sprintf("flap %s an hour", formatRate(f.Rate.Value))
	}
	return fmt.Sprint(f.Kind, " ", formatRate(f.Rate.Value))
}

func (f *Fault) interval() string {
	switch {
	case f.Rate == nil:
		return ""
	case f.Rate.AtLeast != "":
		return formatRate(f.Rate.Low) + " or more"
	}
	return formatRate(f.Rate.Low) + " to " + formatRate(f.Rate.High)
}

// writeRemarks groups the remarks by reason and counter, as a large cluster has thousands.
func (r *Report) writeRemarks(text *strings.Builder) {
	for rest := r.NotDerived; len(rest) > 0; {
		first, size := rest[0], 1
		for size < len(rest) && rest[size].Reason == first.Reason && rest[size].Counter == first.Counter {
			size++
		}
		var ports []string
		for _, remark := range rest[:min(size, mostPorts)] {
			ports = append(ports, remark.portAndCount())
		}
		if size > mostPorts {
			ports = append(ports, fmt.Sprintf("and %d more", size-mostPorts))
		}
		fmt.Fprintf(text, "  %s: %s\n    %s\n", first.Counter, first.Reason, strings.Join(ports, ", "))
		rest = rest[size:]
	}
}

func (r Remark) portAndCount() string {
	if r.Full {
		return fmt.Sprintf("%s (%d, full)", r.Port, r.Count)
	}
	return fmt.Sprintf("%s (%d)", r.Port, r.Count)
}
