package results

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/pb"
	"github.com/ibsim/ibsim/internal/base/wholefile"
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/scenarios/script"
)

// CSVFiles names the files that WriteCSVs makes.
func CSVFiles() []string {
	return []string{"runs.csv", "summary.csv", "paired.csv", "latencies.csv", "thresholds.csv", "healthy.csv"}
}

// table is a CSV file that appears whole or not at all.
type table struct {
	*csv.Writer
	file *wholefile.Draft
}

// add leaves a failure to commit, for which the writer keeps it.
func (t table) add(row []string) { _ = t.Write(row) }

type tables struct {
	runs, points, differences, latencies, thresholds, healthy table
	all                                                       []table
}

func (r *reader) open() {
	pointColumns := []string{"runs", "passed", "failed", "stuck", "crashed"}
	for _, rate := range measure.SweepRates() {
		pointColumns = append(pointColumns, rate, rate+"_low", rate+"_high")
	}
	for _, metric := range r.metrics {
		pointColumns = append(pointColumns, metric+"_mean", metric+"_low", metric+"_high", metric+"_n")
	}
	pooledColumns := []string{"pooled_latency_p50_us", "pooled_latency_p90_us", "pooled_latency_p99_us", "pooled_latency_p999_us", "pooled_latency_max_us"}
	assumed := assumptionCells(func(what Assumption) string { return what.csvColumn })
	columns := [][]string{
		slices.Concat([]string{"seed", "passed"}, r.metrics, assumed, []string{"outcome", "reason", "warnings", "digest", "replay"}),
		slices.Concat(pointColumns, pooledColumns, assumed, []string{"one_run"}),
		{"axis", "baseline", "metric", "difference", "low", "high", "pairs", "one_run"},
		{"latency_us", "messages_up_to_it"},
		{"question", "bound", "crossing", "low", "high", "seeds", "note"},
		healthyColumns(),
	}
	for i, t := range []*table{&r.runs, &r.points, &r.differences, &r.latencies, &r.thresholds, &r.healthy} {
		file := wholefile.Replace(filepath.Join(r.folder.Dir, CSVFiles()[i]), 0o666)
		*t = table{csv.NewWriter(file), file}
		r.all = append(r.all, *t)
		t.add(r.header(columns[i]))
	}
}

// header puts the keys first. A column that would have the name of an earlier one gets an _ after it.
func (r *reader) header(columns []string) (names []string) {
	for _, a := range r.sweep.Axes {
		names = append(names, a.Key)
	}
	for _, name := range columns {
		for slices.Contains(names, name) {
			name += "_"
		}
		names = append(names, name)
	}
	return names
}

func (r *reader) commit() error {
	for _, t := range r.all {
		t.Flush()
		if t.Error() != nil {
			return t.Error()
		}
	}
	isEmpty := map[table]bool{r.thresholds: len(r.sweep.Thresholds) == 0, r.healthy: len(r.sweep.Comparisons) == 0}
	for i, t := range r.all {
		if !isEmpty[t] {
			if err := t.file.Commit(); err != nil {
				return err
			}
		} else if err := os.Remove(filepath.Join(r.folder.Dir, CSVFiles()[i])); !errors.Is(err, fs.ErrNotExist) && err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) discard() {
	for _, t := range r.all {
		t.file.Discard()
	}
}

// csvText keeps a spreadsheet from taking a cell for a formula.
func csvText(cell string) string {
	if _, err := strconv.ParseFloat(cell, 64); err != nil && strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
		return "'" + cell
	}
	return cell
}

// csvNumbers are exact. What is unknown is an empty cell.
func csvNumbers(values ...float64) []string {
	cells := make([]string, len(values))
	for i, v := range values {
		switch size := math.Abs(v); {
		case math.IsNaN(v):
		case math.IsInf(v, 1):
			cells[i] = "Inf" // a spreadsheet would take +Inf for a formula
		case size >= 1e-4 && size < 1e21:
			cells[i] = strconv.FormatFloat(v, 'f', -1, 64)
		default:
			cells[i] = strconv.FormatFloat(v, 'g', -1, 64)
		}
	}
	return cells
}

func csvEstimate(e study.Estimate) []string {
	return csvNumbers(e.Value, e.Low, e.High, float64(e.Runs))
}

func (r *reader) row(place Place, cells ...string) (row []string) {
	for axis, n := range place {
		row = append(row, csvText(r.sweep.Axes[axis].Values[n]))
	}
	return append(row, cells...)
}

func (r *reader) writeRun(place Place, run *pb.Run, replay string) {
	row := r.row(place, fmt.Sprint(run.Seed), fmt.Sprint(script.Outcome(run.Outcome) == script.Passed))
	for _, metric := range r.metrics {
		value, known := run.Metrics[metric]
		if !known {
			value = math.NaN()
		}
		row = append(row, csvNumbers(value)...)
	}
	row = append(row, assumptionCells(func(what Assumption) string { return what.of(run) })...)
	r.runs.add(append(row, run.Outcome, csvText(run.Reason), csvText(strings.Join(run.Warnings, "; ")), run.Digest, replay))
}

func (r *reader) writePoint(p Point, s *study.Sample, latencies []script.LatencyBin) {
	t := p.Tally
	row := r.row(p.Place, csvNumbers(float64(t.Runs), float64(t.Passed), float64(t.Failed+t.Hung), float64(t.Stuck), float64(t.Crashed))...)
	for _, rate := range measure.SweepRates() {
		row = append(row, csvEstimate(s.Estimate(rate))[:3]...)
	}
	for _, metric := range r.metrics {
		row = append(row, csvEstimate(s.Estimate(metric))...)
	}
	for _, thousandths := range []int{500, 900, 990, 999, 1000} {
		row = append(row, csvNumbers(permille(latencies, thousandths))...)
	}
	row = append(row, assumptionCells(func(what Assumption) string { return strings.Join(p.Assumed[what.Name], " ") })...)
	r.points.add(append(row, strconv.FormatBool(s.OneRun())))
	sum := 0
	for _, bin := range latencies {
		sum += bin.Messages
		r.latencies.add(r.row(p.Place, csvNumbers(microseconds(bin), float64(sum))...))
	}
}

func (r *reader) writeDifference(place Place, axis int, metric string, e study.Estimate) {
	a := r.sweep.Axes[axis]
	r.differences.add(slices.Concat(r.row(place, a.Key, csvText(a.Values[0]), metric), csvEstimate(e), []string{strconv.FormatBool(e.OneRun)}))
}

func (r *reader) writeThresholds() {
	for _, t := range r.sweep.Thresholds {
		row := slices.Concat(r.row(t.Place, csvText(t.Question)), csvNumbers(t.Bound), csvEstimate(t.At), []string{t.Note})
		row[t.Axis] = "" // the crossing is its value
		r.thresholds.add(row)
	}
}
