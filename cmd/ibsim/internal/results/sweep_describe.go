package results

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/pb"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/workers"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/scenarios/script"
)

// describe says what was run.
func describe(m *pb.Manifest) *Sweep {
	e := m.Experiment
	s := &Sweep{Scenario: e.Scenario, Command: phrase.ShellCommand(m.Request.Command...), X: -1, Assumed: Assumed{}}
	s.Plot, s.Labels, s.hasDuration = m.Request.Plot, m.Request.Labels, m.HasDuration()
	origin := func(name, value string) {
		if value != "" {
			s.Origin = append(s.Origin, &pb.Setting{Key: name, Value: value})
		}
	}
	for _, b := range m.Builds {
		origin("ibsim", b.Release+", from sources with the SHA-256 "+b.LibrarySha256)
	}
	origin("scenario's SHA-256", e.ScenarioSha256)
	origin("topology", m.Request.Topology)
	origin("topology's SHA-256", e.TopologySha256)
	for _, input := range slices.Concat(e.Set, m.Inputs) {
		origin(fmt.Sprintf("SHA-256 of %s=%s", input.Key, input.Value), input.Sha256)
	}
	origin("figures", phrase.ShellCommand(figureFlags(m.Request)...))
	s.Set, s.Defaults = slices.Clone(e.Set), m.Request.Defaults
	for _, fault := range e.Faults {
		var words []string
		for _, setting := range fault.Settings {
			words = append(words, setting.Key+"="+setting.Value)
		}
		s.Set = append(s.Set, &pb.Setting{Key: "fault", Value: strings.Join(words, " ")})
	}
	for _, x := range e.Expect {
		s.Set = append(s.Set, &pb.Setting{Key: "expect " + x.Key, Value: x.Value})
	}
	return s
}

// figureFlags are all that ibsim sweep and ibsim merge have said of the figures.
func figureFlags(r *pb.Request) (words []string) {
	for _, text := range r.Plot {
		words = append(words, "--plot", text)
	}
	for _, text := range r.Labels {
		words = append(words, "--label", text)
	}
	return words
}

// olderModel warns of a folder whose runs this release would not play in the same way.
func olderModel(m *pb.Manifest) []string {
	if len(m.Builds) == 0 || slices.ContainsFunc(m.Builds, func(b *pb.Build) bool { return b.Release == workers.Release }) {
		return nil
	}
	return []string{fmt.Sprintf("ibsim %s played these runs, by its own model and metrics; replaying them with this one, %s, may give other results", m.Builds[0].Release, workers.Release)}
}

// sideFigure matches the metrics that are shown only on request: times of survivors alone, and that of the warm-up.
var sideFigure = regexp.MustCompile(`^((latency|fct)_delivered|connect_established|(allreduce|recovery)_completed)_|^warmup_us$`)

// ofEachJob returns the names that a metric has in the jobs of a run that lists them.
func (r *reader) ofEachJob(metric string) []string {
	return slices.DeleteFunc(slices.Clone(r.metrics), func(name string) bool { return !strings.HasSuffix(name, "."+metric) })
}

// jobFigures returns the metrics by which jobs are judged, of each job if there are several. It is empty if the runs have no job.
func (r *reader) jobFigures() (names []string) {
	if !slices.Contains(r.metrics, jobTime) {
		return nil
	}
	for _, figure := range []string{paceMetric(r.folder.Manifest), "slowdown", "busbw_gbps"} {
		if slices.Contains(r.metrics, figure) {
			names = append(names, figure)
		}
		names = append(names, r.ofEachJob(figure)...)
	}
	return names
}

// candidates returns the metrics that were asked for, or else the usual ones and the scenario's own; and the rates.
func (r *reader) candidates() []string {
	const most = 8
	request := r.folder.Manifest.Request
	shown := slices.DeleteFunc(slices.Clone(request.Metrics), func(name string) bool { return !measure.IsSweepRate(name) && !slices.Contains(r.metrics, name) })
	if len(shown) == 0 {
		shown = []string{"subnet_up_us", "sm_smps"}
		switch {
		case slices.Contains(r.metrics, "half_rtt_us"): // a ping-pong keeps one message under way, so its goodput says nothing
			shown = []string{"half_rtt_us"}
		case r.folder.AnyAboveZero("messages_posted"):
			shown = []string{"goodput_gbps", "latency_p50_us", "latency_p99_us", "retransmits"}
		}
		if ofJobs := r.jobFigures(); len(ofJobs) > 0 {
			shown = slices.Concat(ofJobs[:min(len(ofJobs), most-2)], []string{"latency_p99_us", "retransmits"})
		}
		idle, _ := script.Execute(script.Scenario{Play: func(*script.Run) {}}, script.Options{}) // for the standard names
		for _, withUnit := range []bool{true, false} {                                           // times and rates say more than counts
			for _, name := range r.metrics {
				if _, standard := idle.Metrics[name]; !standard && !slices.Contains(shown, name) && !sideFigure.MatchString(name) && len(shown) < most && (Unit(name) != "") == withUnit {
					shown = append(shown, name)
				}
			}
		}
	}
	for _, t := range r.folder.Manifest.Thresholds {
		shown = append(shown, t.Metric)
	}
	var unique []string
	for _, name := range append(shown, measure.SweepRates()...) {
		if !slices.Contains(unique, name) && name != FaultSlowdown { // which has a table and a plot of its own
			unique = append(unique, name)
		}
	}
	return unique
}

// dropIdleRates keeps those that were asked for. Others are shown only if they are above 0 somewhere.
func (r *reader) dropIdleRates() {
	m := r.folder.Manifest
	r.sweep.Metrics = slices.DeleteFunc(r.sweep.Metrics, func(name string) bool {
		return measure.IsSweepRate(name) && !slices.Contains(m.Request.Metrics, name) &&
			!slices.ContainsFunc(m.Thresholds, func(t *pb.Threshold) bool { return t.Metric == name }) &&
			!slices.ContainsFunc(r.sweep.Points, func(p Point) bool { return p.Estimates[name].Value > 0 })
	})
}

// warnings counts the runs that gave each of the first few.
type warnings struct {
	texts     []string
	runs      []int
	others    int
	conflicts int
	skewed    []string // metrics, each with a point
}

// These match the words of a warning up to its figures, which differ from run to run.
var (
	// missedLosses is of a run that met too few hits or timeouts. A job that has a name puts that first.
	missedLosses = regexp.MustCompile(`^(job [^:]+: )?the run was too short[^,.]*`)
	// tooShort is of a run that ended too soon, for that or for a fault.
	tooShort = regexp.MustCompile(missedLosses.String() + `|^.* never started: the run ended`)
)

func isSameWarning(a, b string) bool {
	kind := tooShort.FindString(a)
	return a == b || kind != "" && kind == tooShort.FindString(b)
}

func (w *warnings) add(texts []string) {
	const most = 10
	for _, text := range texts {
		switch i := slices.IndexFunc(w.texts, func(known string) bool { return isSameWarning(known, text) }); {
		case i >= 0:
			w.runs[i]++
		case len(w.texts) < most:
			w.texts = append(w.texts, text)
			w.runs = append(w.runs, 1)
		default:
			w.others++
		}
	}
}

func (w *warnings) lines(total int) (lines []string) {
	if w.conflicts > 0 {
		lines = append(lines, phrase.Count(w.conflicts, "run")+" came out differently when played twice: the scenario is not reproducible. The first result counts")
	}
	if len(w.skewed) > 0 {
		lines = append(lines, "a few seeds lie far from the rest, so these intervals may be too narrow; add seeds: "+phrase.List(w.skewed))
	}
	for i, text := range w.texts {
		// A setting for one transport is no mistake where the transport is varied.
		if w.runs[i] > 1 && tooShort.MatchString(text) {
			lines = append(lines, fmt.Sprintf("%s (in %d runs; these are the figures of the first, and runs.csv has all)", text, w.runs[i]))
		} else if w.runs[i] == total || !strings.HasSuffix(text, "which the run did not use") {
			lines = append(lines, fmt.Sprintf("%s (in %s)", text, phrase.Count(w.runs[i], "run")))
		}
	}
	if w.others > 0 {
		lines = append(lines, fmt.Sprintf("%d more warnings are in runs.csv", w.others))
	}
	return lines
}
