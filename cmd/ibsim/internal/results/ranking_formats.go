package results

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/ibsim/ibsim/internal/base/phrase"
)

// Text is the ranking for a terminal, with so many entries at most.
func (r *Ranking) Text(top int) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n%s\n\n", r.Title(), r.Setting())
	shown := r.Entries[:min(len(r.Entries), top)]
	if len(shown) > 0 {
		out.WriteString(r.table(shown))
		if rest := r.Entries[len(shown):]; len(rest) > 0 {
			fmt.Fprintf(&out, "and %d more, of which %d slow the job by over 1%%; --top shows them\n", len(rest), countHarmful(rest))
		}
		fmt.Fprintf(&out, "\n%s\n", r.Method())
	}
	for _, line := range r.Remarks() {
		out.WriteString(line + "\n")
	}
	for _, warning := range r.Sweep.Warnings {
		out.WriteString("warning: " + warning + "\n")
	}
	out.WriteString("\n" + r.Verdict() + "\n")
	if len(shown) > 0 && shown[0].IsHarmful() && shown[0].Replay != "" {
		out.WriteString("  " + shown[0].Replay + "\n")
	}
	return out.String()
}

func countHarmful(entries []Entry) int {
	return len(slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return !e.IsHarmful() }))
}

// Method says what a slowdown is, and what it rests on.
func (r *Ranking) Method() string {
	if r.Seeds == 1 {
		return r.Sweep.SlowdownNote(r.Metric) + " It is of one seed, and so has no interval."
	}
	return fmt.Sprintf("%s It is a mean of %d seeds, with its 95%% interval.", r.Sweep.SlowdownNote(r.Metric), r.Seeds)
}

// Setting says what was modelled, and how the job does with nothing harmed.
func (r *Ranking) Setting() string {
	text := fmt.Sprintf("%s on %s: %s is %s without the fault", r.Sweep.Scenario, phrase.Count(r.Hosts, "host"), r.Metric, FormatEstimate(r.Baseline))
	for _, what := range assumptions {
		if values := r.Sweep.Assumed[what.Name]; len(values) > 0 {
			text += fmt.Sprintf("; %s: %s", what.Name, strings.Join(values, " or "))
		}
	}
	return text
}

func (r *Ranking) table(entries []Entry) string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintf(w, "\t%s\tslowdown\t%s\tload\t\n", r.Each, r.Metric) // a Builder takes everything
	for i, e := range entries {
		_, _ = fmt.Fprintf(w, "%d\t%s\t%s\t%s\t%.0f%%\t%s\n", i+1, e.What, FormatSlowdown(e.Slowdown), e.ValueText(), 100*e.Load, e.Note())
	}
	_ = w.Flush()
	var trimmed strings.Builder
	for line := range strings.Lines(out.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}

// ValueText is empty for a job that fails, whose metric tells of a part of it.
func (e Entry) ValueText() string {
	if e.Fails() {
		return ""
	}
	return FormatNumber(e.Value.Value)
}

// FailedSlowdown stands in JSON for that of a job which fails. JSON has no infinity, and null would not sort.
const FailedSlowdown = 1e99

type entryJSON struct {
	What        string   `json:"what"`
	Slowdown    float64  `json:"slowdown"`
	Low         *float64 `json:"low"`
	High        *float64 `json:"high"`
	Value       *float64 `json:"value"`
	Fails       bool     `json:"fails"`
	FailedSeeds int      `json:"failed_seeds"`
	CutOff      int      `json:"hosts_cut_off"`
	Load        float64  `json:"load"`
	Note        string   `json:"note"`
	Replay      string   `json:"replay"`
}

func finiteOrNull(v float64) *float64 {
	if !finite(v) {
		return nil
	}
	return &v
}

func entriesJSON(entries []Entry) []entryJSON {
	all := []entryJSON{}
	for _, e := range entries {
		s := e.Slowdown
		one := entryJSON{
			What: e.What, Slowdown: min(s.Value, FailedSlowdown), Low: finiteOrNull(s.Low), High: finiteOrNull(s.High),
			Fails: e.Fails(), FailedSeeds: s.Infinite, CutOff: e.CutOff, Load: e.Load, Note: e.Note(), Replay: e.Replay,
		}
		if !e.Fails() {
			one.Value = finiteOrNull(e.Value.Value)
		}
		all = append(all, one)
	}
	return all
}

// JSON is the ranking as one object. An empty list is [], never null.
func (r *Ranking) JSON() []byte {
	ranked := r.Entries
	if len(ranked) == 0 { // the job's own are then the worst, and hide no others
		ranked = r.Own
	}
	whole := struct {
		Scenario    string      `json:"scenario"`
		Each        string      `json:"each"`
		Question    string      `json:"question"`
		Verdict     string      `json:"verdict"`
		Metric      string      `json:"metric"`
		Baseline    *float64    `json:"baseline"`
		Seeds       int         `json:"seeds"`
		Runs        int         `json:"runs"`
		Missing     int         `json:"missing"`
		Ranking     []entryJSON `json:"ranking"`
		Own         []entryJSON `json:"own"`
		Skipped     int         `json:"skipped"`
		SkipReasons []SkipCount `json:"skip_reasons"`
		Warnings    []string    `json:"warnings"`
	}{
		r.Sweep.Scenario, r.Each, r.Title(), r.Verdict(), r.Metric, finiteOrNull(r.Baseline.Value), r.Seeds, r.Sweep.Tally.Runs, r.Sweep.Missing,
		entriesJSON(ranked), entriesJSON(r.Own), len(r.Skipped), append([]SkipCount{}, r.Skips()...), append([]string{}, r.Sweep.Warnings...),
	}
	text, err := json.MarshalIndent(whole, "", "  ")
	if err != nil {
		panic(err) // it has only texts and finite numbers
	}
	return append(text, '\n')
}

// CSV has a row for every cable or switch, played or not.
func (r *Ranking) CSV() []byte {
	rows := [][]string{{"rank", "what", "status", "slowdown", "low", "high", r.Metric, "load", "hosts_cut_off", "note", "replay"}}
	for i, e := range slices.Concat(r.Entries, r.Own, r.Unmeasured, r.Skipped) {
		place, numbers := "", []string{"", "", "", ""}
		if i < len(r.Entries) {
			place = fmt.Sprint(i + 1)
		}
		if e.Slowdown.Runs > 0 {
			numbers = csvNumbers(e.Slowdown.Value, e.Slowdown.Low, e.Slowdown.High, e.Value.Value)
		}
		status := cmp.Or(string(e.Skip), "played")
		rows = append(rows, slices.Concat([]string{place, csvText(e.What), status}, numbers, csvNumbers(e.Load, float64(e.CutOff)), []string{csvText(e.Note()), e.Replay}))
	}
	var out bytes.Buffer
	_ = csv.NewWriter(&out).WriteAll(rows) // a Buffer takes everything
	return out.Bytes()
}
