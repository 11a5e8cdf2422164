package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strconv"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
	"github.com/ibsim/ibsim/internal/observe"
)

//go:embed ranking.html
var rankingHTML string

type rankingPage struct {
	*results.Ranking
	Map   *fabricMap
	Table table
}

// RenderRanking returns the page of a ranking.
func RenderRanking(r *results.Ranking) ([]byte, error) {
	page := rankingPage{Ranking: r, Map: drawRanking(r), Table: rankingTable(r)}
	var html bytes.Buffer
	err := newPage(rankingHTML+mapHTML, template.FuncMap{"px": pixels}).Execute(&html, page)
	return html.Bytes(), err
}

func rankingTable(r *results.Ranking) table {
	head := []cell{number(""), {Text: results.Label(r.Each)}, number("Slowdown"), number(results.Heading(r.Metric)), number("Load, of the busiest"), {Text: "Note"}}
	place := 0
	return tableOf(head, r.Entries, func(e results.Entry) []cell {
		place++
		return []cell{number(strconv.Itoa(place)), {Text: e.What}, number(results.FormatSlowdown(e.Slowdown)), number(e.ValueText()), number(percent(e.Load)), {Text: e.Note()}}
	})
}

// A map's figure is a slowdown, but for these two. The job's own get the least, so that they hide nothing.
const (
	unrankedFigure = 0
	ownFigure      = math.SmallestNonzeroFloat64
)

func drawRanking(r *results.Ranking) *fabricMap {
	record := r.Fabric.Activity()
	figures := map[*observe.PortActivity]float64{}
	paint := func(entries []results.Entry, figure func(results.Entry) float64) {
		for _, e := range entries {
			for _, port := range e.Ports {
				figures[&record.Ports[port]] = figure(e)
			}
		}
	}
	paint(r.Own, func(results.Entry) float64 { return ownFigure })
	paint(r.Entries, func(e results.Entry) float64 { return e.Slowdown.Value })
	s := slowdownScale(r)
	s.figure = func(p *observe.PortActivity) float64 { return figures[p] }
	g := newGraph(record)
	l := g.arrange()
	byPort := drawMap(record, g, l, s)
	if r.Each == "cable" { // a switch has no answer of its own
		for i := range byPort.Hubs {
			hub := &byPort.Hubs[i]
			hub.Depth, hub.Tip = 0, record.Nodes[g.hubs[i].node].Name
		}
		return byPort
	}
	blank := *s
	blank.figure = func(*observe.PortActivity) float64 { return unrankedFigure }
	m := drawMap(record, g, l, &blank)
	m.Hubs = byPort.Hubs
	return m
}

// slowdownScale has one shade for no harm, two for the lesser and the greater harm, and one for a job that fails.
func slowdownScale(r *results.Ranking) *scale {
	s := &scale{Name: "slowdown", Legend: []shade{{Label: "skipped"}}, words: slowdownWords}
	if len(r.Own) > 0 {
		s.Legend = append(s.Legend, shade{1, "the job's own", ownFigure})
	}
	if len(r.Entries) > 0 {
		s.Legend = append(s.Legend, shade{2, "slowdown up to " + fmt.Sprint(results.Harmless), results.Harmless})
	}
	if i := slices.IndexFunc(r.Entries, func(e results.Entry) bool { return !e.Fails() }); i >= 0 && r.Entries[i].IsHarmful() {
		worst := r.Entries[i].Slowdown.Value
		middle := math.Sqrt(results.Harmless * worst)
		s.Legend = append(s.Legend, shade{3, "up to " + results.FormatNumber(middle), middle}, shade{4, "up to " + results.FormatNumber(worst), worst})
	}
	if len(r.Entries) > 0 && r.Entries[0].Fails() {
		s.Legend = append(s.Legend, shade{5, "the job fails", math.Inf(1)})
	}
	return s
}

func slowdownWords(figure float64) string {
	switch {
	case figure == ownFigure:
		return "the job's own"
	case math.IsInf(figure, 1):
		return "the job fails"
	}
	return "a slowdown of " + results.FormatNumber(figure)
}
