package report

import (
	"bytes"
	_ "embed"
	"html/template"
	"maps"
	"slices"

	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/scenarios/script"
)

var (
	//go:embed run.html
	runHTML string
	//go:embed map.html
	mapHTML string
	//go:embed sequence.html
	sequenceHTML string
	//go:embed queues.html
	queuesHTML string
)

type runPage struct {
	*script.Result
	Activity            *observe.Activity
	DropMap, LoadMap    *fabricMap
	Given               map[string]script.Value // the parameters that were set
	Causes              string
	Rankings            []ranking
	Waiting             *queuesSection
	Throughput, Opening *throughputPlot
	Latency             *latencyPlot
	Sequence            *sequence
}

// RenderRun returns the page of a run that was played with those settings.
func RenderRun(result *script.Result, record *observe.Activity, settings []script.Setting) ([]byte, error) {
	g := newGraph(record)
	l := g.arrange()
	r := runPage{
		Result: result, Activity: record, Causes: allCauses(record.Ports), Given: map[string]script.Value{}, Sequence: drawSequence(record.Excerpt),
		Throughput: plotThroughput(record.Timeline), Opening: plotThroughput(record.Opening), Latency: plotLatency(result.Latencies),
		DropMap: drawMap(record, g, l, dropScale(record.Ports)), LoadMap: drawMap(record, g, l, loadScale(record.Ports)),
		Waiting: drawQueues(record, g, l),
		Rankings: []ranking{
			rank(record, "Most packets lost", drops), rank(record, "Busiest", load), rank(record, "Most waiting for credits", waits),
		},
	}
	for _, s := range settings {
		if value, isParam := result.Params[spelling.Key(s.Key)]; isParam { // the keys of faults show with their faults
			r.Given[spelling.Key(s.Key)] = value
		}
	}
	var html bytes.Buffer
	err := newPage(runHTML+mapHTML+queuesHTML+sequenceHTML, template.FuncMap{
		"count": count[uint64], "integer": count[int], "whole": count[float64],
		"rounded": rounded, "percent": percent, "duration": duration, "instant": instant,
		"metric": metric, "halves": halves[float64], "paramHalves": halves[script.Value], "px": pixels, "visible": phrase.Visible,
		"microseconds": microseconds, "meanSize": phrase.Size, "size": func(bytes int) string { return phrase.Size(float64(bytes)) },
	}).Execute(&html, r)
	return html.Bytes(), err
}

// halves splits a table into two columns, by its sorted keys.
func halves[V any](table map[string]V) [2]map[string]V {
	split := [2]map[string]V{{}, {}}
	for i, key := range slices.Sorted(maps.Keys(table)) {
		split[2*i/len(table)][key] = table[key]
	}
	return split
}
