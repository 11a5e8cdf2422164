package scenarios

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic"
)

// Jobs runs several jobs side by side, and then each alone, to tell how much they slow each other.
func Jobs() script.Scenario {
	graph := traffic.GraphParams("graph")
	each := slices.Concat(collectiveParams(), graph[:1], jobParams("with no job set, two share all"), []script.Param{
		script.Duration("start", 0, "when it starts, counted from when the subnet is up"),
	})
	return script.Scenario{
		Name:       "jobs",
		About:      "run several jobs at once, and compare each with running alone",
		Topology:   "leafspine:leaves=4,spines=2,hosts_per_leaf=4",
		Params:     slices.Concat(script.ForEach("job", []string{"a", "b"}, each...), graph[1:], jobRunParams()),
		Withstands: jobFaults,
		Play:       playJobs,
	}
}

func playJobs(r *script.Run) {
	graphs := map[string]*traffic.Graph{}
	specs := readJobs(r, graphs)
	lastEnd := 0.0
	report := func(i int, j *traffic.Job) {
		reportJob(r, specs[i].Name+".", specs[i], j)
		lastEnd = max(lastEnd, (specs[i].Start + j.Time()).Microseconds())
		if !j.HasEnded() {
			lastEnd = math.Inf(1)
			r.Metric(specs[i].Name+".slowdown", math.Inf(1))
		}
		r.Metric("job_time_us", lastEnd)
	}
	for i, together := range runJobs(r, report, specs...) {
		switch {
		case !together.HasEnded():
		case len(specs) == 1:
			reportSlowdown(r, specs[i].Name, together, together)
		default:
			var alone *traffic.Job
			r.PlayAgain(func(r *script.Run) { runJobs(r, func(_ int, j *traffic.Job) { alone = j }, readJobs(r, graphs)[i]) })
			reportSlowdown(r, specs[i].Name, together, alone)
		}
	}
}

// enoughStalls is how many timeouts a job must meet in each of two runs for chance to move their ratio by under 15%.
const enoughStalls = 100

// reportSlowdown takes nil for a job that never started when it ran alone.
func reportSlowdown(r *script.Run, name string, together, alone *traffic.Job) {
	if alone == nil || !alone.HasEnded() {
		r.Warnf("job %s has no slowdown, since it did not end when it ran alone", name)
		return
	}
	for _, warning := range alone.Warnings() {
		r.Warnf("%s", warning)
	}
	switch stalls := min(together.Stalls(), alone.Stalls()); {
	case together.WasAlone():
		alone = together // any difference would be the faults' luck
	case together.Stalls()+alone.Stalls() > 0 && stalls < enoughStalls:
		r.Warnf("job %s has no slowdown, since a few timeouts would decide it. Run it for longer, or without the faults", name)
		return
	}
	slowdown := 1.0
	if alone.IterationTime() > 0 {
		slowdown = float64(together.IterationTime()) / float64(alone.IterationTime())
	}
	r.Metric(name+".slowdown", slowdown)
	r.Metric(name+".iteration_alone_us", alone.IterationTime().Microseconds())
}

// readJobs reads a graph only if it is not among those that it is given, and adds it to them.
func readJobs(r *script.Run, graphs map[string]*traffic.Graph) (specs []traffic.JobSpec) {
	names := r.Members("job")
	for i, name := range names {
		prefix := "job." + name + "."
		spec := readJob(r, prefix)
		spec.Name, spec.Start = name, r.Duration(prefix+"start")
		spec.Op, spec.Bytes = traffic.Op(r.Text(prefix+"op")), r.Int(prefix+"bytes")
		switch {
		case r.IsSet(prefix + "servers"):
		case r.NamesMembers("job"): // or a mistyped name would add a job
			r.Stopf("job %s has no servers: set %sservers. The settings name the jobs %s", name, prefix, strings.Join(names, ", "))
		default:
			spec.Servers = everyNth(spec.Servers, i, len(names))
		}
		if r.IsSet(prefix + "graph") {
			if r.IsSet(prefix+"op") || r.IsSet(prefix+"bytes") {
				r.Refuse(prefix+"graph", errors.New("a job has a graph, or else op and bytes"))
			}
			if graphs[name] == nil {
				graphs[name] = readGraph(r, prefix+"graph")
			}
			spec.Graph = graphs[name]
		}
		specs = append(specs, spec)
	}
	return specs
}

func everyNth(servers []*script.Server, first, n int) (some []*script.Server) {
	some = []*script.Server{}
	for i := first; i < len(servers); i += n {
		some = append(some, servers[i])
	}
	return some
}
