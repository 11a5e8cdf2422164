package results

import (
	"strings"
	"testing"
)

func TestARankingOfRunsThatMissedLossesHasNoAnswer(t *testing.T) {
	for warning, want := range map[string]string{
		"the run was too short for its rarest losses.":        "No answer",
		"job a: the run was too short for its rarest losses.": "No answer",
		"fault late never started: the run ended at 1ms":      "No cable slowed",
	} {
		r := Ranking{Each: "cable", IsRandom: true, Sweep: &Sweep{Warnings: []string{warning}}}
		if got := r.Verdict(); !strings.HasPrefix(got, want) {
			t.Errorf("with the warning %q the verdict is %q", warning, got)
		}
	}
}
