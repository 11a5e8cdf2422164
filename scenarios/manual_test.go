package scenarios_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/param"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
)

func parameterTable(heading string, params []script.Param) string {
	text := "\n" + heading + "\n\n| Parameter | Default | Meaning |\n|---|---|---|\n"
	for _, p := range params {
		text += parameterRow(p.Name, p.Default, p.Help)
	}
	return text
}

func parameterRow(name, value, help string) string {
	shown := "`" + value + "`"
	if value == "" {
		shown = "none"
	}
	return fmt.Sprintf("| `%s` | %s | %s |\n", name, shown, strings.ReplaceAll(help, "*", `\*`))
}

func TestTheManualListsEveryParameter(t *testing.T) {
	const page, mark = "../docs/reference/parameters.md", "<!-- The rest is written by: go test ./scenarios -run Manual -update -->\n"
	old, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	want, _, _ := strings.Cut(string(old), mark)
	want += mark + "\n## Every scenario\n"
	var group param.Group
	for _, p := range world.CommonParams() {
		if p.Group != group {
			group = p.Group
			want += parameterTable(fmt.Sprintf("### %s (`%s`)", group.Title, group.Name), nil)
		}
		want += parameterRow(p.Name, p.Default, p.Help)
	}
	for _, s := range scenarios.All() {
		if len(s.Params) > 0 {
			want += parameterTable("## "+s.Name, s.Params)
		}
	}
	if *testkit.Update {
		if err := os.WriteFile(page, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(old) != want {
		t.Errorf("%s is out of date: run this test with -update", page)
	}
}

func TestTheManualListsEveryMetric(t *testing.T) {
	page, err := os.ReadFile("../docs/reference/metrics.md")
	if err != nil {
		t.Fatal(err)
	}
	// These keep a run short, or bring out the metrics that depend on a parameter.
	settings := map[string][]string{
		"allreduce":    {"bytes=4096"},
		"app":          {"graph=../testdata/scenarios/halo.goal"},
		"collective":   {"bytes=4096 iterations=10"},
		"jobs":         {"job.a.servers=H0,H1 job.a.bytes=4096"},
		"cm-storm":     {"connects=10"},
		"faulty-links": {"duration=10ms"},
		"link-flap":    {"flaps=1 load=0.0001"},
		"sm-failover":  {"revive_after=1s"},
		"traffic":      {"load=0.1", "flows=../testdata/scenarios/flows.csv"},
	}
	for _, s := range scenarios.All() {
		if s.Name == "programs" {
			continue // it sets no metric, and needs a C compiler
		}
		runs := settings[s.Name]
		if runs == nil {
			runs = []string{""}
		}
		for _, run := range runs {
			result, err := script.Execute(s, script.Options{Seed: 1, Set: study.Settings(run)})
			if err != nil {
				t.Fatal(err)
			}
			for name := range result.Metrics {
				name = strings.TrimPrefix(name, "a.")
				if !strings.Contains(string(page), "`"+name+"`") {
					t.Errorf("the manual lacks %s, of %s", name, s.Name)
				}
			}
		}
	}
}
