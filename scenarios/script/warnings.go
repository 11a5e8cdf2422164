package script

import (
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/internal/suggest"
)

const maxWarnings = 100

// Warnf adds a warning to the result, once however often it is given. It does not fail the run.
func (r *Run) Warnf(format string, args ...any) {
	switch warning := fmt.Sprintf(format, args...); {
	case len(r.warnings) > maxWarnings || slices.Contains(r.warnings, warning):
	case len(r.warnings) == maxWarnings:
		r.warnings = append(r.warnings, fmt.Sprintf("the scenario's warnings after the first %d were left out", maxWarnings))
	default:
		r.warnings = append(r.warnings, warning)
	}
}

// leftUndone tells of the work that Play's return cut short, which the metrics would hide.
func (r *Run) leftUndone() []string {
	if r.ended() {
		return nil // that says it already
	}
	var notes, unstarted []string
	if waits := r.subnet.Waiting(); len(waits) > 0 {
		note := fmt.Sprintf("Play returned at %v with sends unfinished: %s", r.Now(), waits[0])
		if len(waits) > 1 {
			note += fmt.Sprintf("; and %d more like that", len(waits)-1)
		}
		notes = append(notes, note)
	}
	for _, p := range r.processes {
		if !p.started {
			unstarted = append(unstarted, p.name)
		}
	}
	if len(unstarted) > 0 {
		notes = append(notes, "programs never ran, as Play returned without waiting for them: "+suggest.List(unstarted))
	}
	return notes
}
