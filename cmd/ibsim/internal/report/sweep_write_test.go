package report

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/pb"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
	"github.com/ibsim/ibsim/internal/testing/realtools"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writeReport writes a sweep, and returns the path of its page.
func writeReport(t *testing.T, s *results.Sweep) string {
	t.Helper()
	dir := t.TempDir()
	check(t, WriteSweep(dir, s))
	return filepath.Join(dir, "report.html")
}

func listing(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	check(t, err)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

func TestPage(t *testing.T) {
	s := typical()
	s.Missing, s.Warnings = 2, []string{"a warning"}
	path := writeReport(t, s)
	page := realtools.OpenPage(t, path)
	text := strings.Join(strings.Fields(page.Text()), " ")
	for _, want := range []string{
		"200 runs at 10 points: 197 passed, 3 stuck; 2 missing.", s.Command, "a warning", "3 runs at 1 point did not pass",
		"rc 0.01 20 3 stuck 0.300 ± 0.030 from 17 of 20", "rdm 0.001 20 8000 ± 800 31.0 ± 3.1",
		"rdm minus rc 0.01 20 2500 ± 250 from 17 of 20",
		"goodput_gbps=50% transport=rdm 6000 Gb/s drop 0.00180 [0.00140, 0.00230]",
		"first 1 of 3", "transport=rc, drop=0.01, seed 7: stuck host3 waits for an ACK " + s.FailedRuns[0].Replay,
		"Goodput, by drop rate. Mean over 17 to 20 seeds", "bytes 16384", "release 0.4.0",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	links := strings.Fields(page.Eval(`[...document.querySelectorAll("figure:has(svg) a")].map(a => a.getAttribute("href")).join(" ")`))
	if len(links) != 3*(5+2+5) {
		t.Errorf("the figures link to %q", links)
	}
	for _, link := range links {
		_, err := os.Stat(filepath.Join(filepath.Dir(path), link))
		check(t, err)
	}
}

func TestHostileNamesStayText(t *testing.T) {
	const name = `../</title></svg><script>alert(1)</script>"&$x$=1+1`
	s := compareAlongFirstAxis(grid(words(name, name, name+"2"), words(name, name, "\x00\n")))
	s.Scenario, s.Command, s.Warnings, s.Metrics = name, name, []string{name}, []string{name, strings.ToUpper(name), ""}
	s.Set, s.Tally.Passed = []*pb.Setting{{Key: name, Value: name}}, 79
	s.FailedRuns = []results.FailedRun{{Place: results.Place{0, 0}, Reason: name, Replay: name}}
	s.Thresholds = []results.Threshold{{Question: name, Metric: name, Axis: 1, Place: results.Place{0, 0}, Note: name}}
	path := writeReport(t, s)
	page := realtools.OpenPage(t, path)
	if got := page.Eval(`[document.querySelectorAll("script").length, document.querySelectorAll("svg").length, document.querySelector("svg title").textContent].join()`); got != "0,3,"+name {
		t.Errorf("the scripts, the figures and a title are %s", got)
	}
	if !strings.Contains(page.Text(), "Sweep of "+name) {
		t.Errorf("the page reads %s", page.Text())
	}
	dir := filepath.Dir(path)
	if top, plots := listing(t, dir), listing(t, filepath.Join(dir, "plots")); len(top) != 2 || len(plots) != 1+3*4 {
		t.Errorf("the files are %q and %q", top, plots)
	}
}

func TestOnlyOwnStalePlotsAreRemoved(t *testing.T) {
	s := grid()
	s.Metrics = []string{"kept", "stale", "edited"}
	dir := filepath.Dir(writeReport(t, s))
	plots := filepath.Join(dir, "plots")
	for _, name := range []string{"edited.svg", "mine.png"} {
		check(t, os.WriteFile(filepath.Join(plots, name), []byte("the user's"), 0o666))
	}

	// A call that fails half way must leave neither a draft nor a plot that the next one cannot account for.
	s.Metrics = []string{"orphan", "blocked"}
	check(t, os.MkdirAll(filepath.Join(plots, "blocked.svg", "folder"), 0o777))
	if err := WriteSweep(dir, s); err == nil || !strings.Contains(err.Error(), "blocked.svg") {
		t.Fatalf("writing over a folder gave %v", err)
	}
	s.Metrics = []string{"kept"}
	check(t, WriteSweep(dir, s))
	want := []string{".written", "blocked.svg", "edited.svg", "kept.pdf", "kept.png", "kept.svg", "kept.txt", "mine.png"}
	if got := listing(t, plots); !slices.Equal(got, want) {
		t.Errorf("the plots are %q, want %q", got, want)
	}
}

func TestHugeSweepHasABoundedPage(t *testing.T) {
	s := compareAlongFirstAxis(grid(counting("a", 10), counting("b", 40), counting("x", 25)))
	html, err := renderSweep(s, plotsOf(s))
	check(t, err)
	for _, want := range []string{"first 300 of 10000 points; summary.csv", "first 300 of 9000 differences", "12 of 40 panels", "keep this page small"} {
		if !strings.Contains(string(html), want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	if len(html) > 7<<20 {
		t.Errorf("the page has %d bytes", len(html))
	}
}

func TestSweepWithNoRuns(t *testing.T) {
	s := grid(words("transport", "rc", "rdm"), counting("x", 2))
	s.Points, s.Tally, s.Missing = nil, results.Tally{}, 80
	html, err := os.ReadFile(writeReport(t, s))
	check(t, err)
	if !strings.Contains(string(html), ">no data<") || !strings.Contains(string(html), "lacks 80 runs") {
		t.Errorf("the page is %s", html)
	}
}
