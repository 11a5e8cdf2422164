package rank

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/sweep"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/exposure"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// survey is what the job's runs without the fault have told, over all seeds. A folder keeps it as JSON.
type survey struct {
	Question   Question // with its Metric chosen
	Hosts      int      // of the job
	Fabric     results.Fabric
	Candidates []candidate
}

// candidate is a cable or a switch.
type candidate struct {
	exposure.Part
	What   string
	Target string  // the value of the sweep's axis for it; empty if it is not played
	Load   float64 // of its busiest port, as a share of that of the fabric's
	Skip   results.Skip
}

// surveyor plays the runs of a survey.
type surveyor struct {
	Question
	runs  *sweep.Chosen
	jobs  int
	seeds int
	looks []sweep.Look // one for each seed, and then those that check routes
}

func (s *surveyor) look(seed uint64, check []int) sweep.Look {
	request := &exposure.Request{Switches: s.Each == Switch, Only: s.Only, Check: check}
	if s.isOnlyUsed() {
		request.Only = ""
	}
	return sweep.Look{Seed: seed, Instruments: world.Instruments{Exposure: request}}
}

// watchJob plays each seed, and refuses a job that cannot be ranked.
func (s *surveyor) watchJob() error {
	for n := range s.seeds {
		s.looks = append(s.looks, s.look(s.runs.Seed()+uint64(n), nil))
	}
	if err := s.runs.Take(s.looks); err != nil {
		return err
	}
	for _, look := range s.looks {
		if err := s.checkRun(look.Result, look.Readings.Exposure); err != nil {
			return fmt.Errorf("%w\nThe run was: %s", err, s.runs.Replay(world.Nowhere, look.Seed))
		}
	}
	return nil
}

// checkRun also chooses the metric, if the question has none.
func (s *surveyor) checkRun(result *script.Result, report *exposure.Report) error {
	if s.Metric == "" {
		s.Metric = results.JobMetric(s.runs.Manifest(), func(metric string) bool { return result.Metrics[metric] > 0 })
	}
	value, known := result.Metrics[s.Metric]
	during, _ := vtime.ParseDuration(s.During) // the sweep has checked it
	took := result.Metrics["virtual_time_us"] - result.Metrics["subnet_up_us"]
	switch {
	case !result.Passed:
		return fmt.Errorf("the job does not pass even with no %s harmed: %s", s.Each, results.Reasons(result)[0])
	case report.Hosts == 0:
		return errors.New("the scenario sends nothing, so it has no job that could be slowed")
	case s.Metric == "":
		return errors.New("the scenario has no time or goodput to go by: name one of its metrics with --metric")
	case !known:
		names := slices.Collect(maps.Keys(result.Metrics))
		return fmt.Errorf("the run has no metric %s; the nearest are %s", s.Metric, phrase.Nearest(s.Metric, names))
	case value == 0 || math.IsInf(value, 0):
		return fmt.Errorf("%s is %s with no %s harmed, so no slowdown can be a multiple of it: name another with --metric", s.Metric, results.FormatNumber(value), s.Each)
	case s.During != "" && during.Microseconds() >= took:
		return fmt.Errorf("--during %s is too late: the job ends after %sus", s.During, results.FormatNumber(took))
	}
	return nil
}

// checkReroutes settles the roles that are Unchecked. Seeds with the same routes and flows share the answer.
func (s *surveyor) checkReroutes() error {
	parts := s.mergeParts()
	var checks []sweep.Look
	settings, unchecked := map[uint64]bool{}, map[int]bool{}
	for _, look := range s.looks {
		report := look.Readings.Exposure
		var open []int
		for i, part := range report.Parts {
			if part.Role == exposure.Unchecked && parts[i].Role == exposure.Unchecked && !settings[report.Setting] {
				open, unchecked[i] = append(open, i), true
			}
		}
		settings[report.Setting] = true
		const fewestInAShare = 50 // each share plays the job once more
		for share := range slices.Chunk(open, max((len(open)+s.jobs-1)/s.jobs, fewestInAShare)) {
			checks = append(checks, s.look(look.Seed, share))
		}
	}
	if len(checks) == 0 {
		return nil
	}
	note("checking %s that the job does not use, as a loss may still move its routes; --only used saves that", s.Each.count(len(unchecked)))
	if err := s.runs.Take(checks); err != nil {
		return err
	}
	s.looks = append(s.looks, checks...)
	return nil
}

// mergeParts gives each part the greatest role that it has in any look.
func (s *surveyor) mergeParts() []exposure.Part {
	parts := slices.Clone(s.looks[0].Readings.Exposure.Parts)
	for _, look := range s.looks[1:] {
		for i, part := range look.Readings.Exposure.Parts {
			parts[i].Role, parts[i].CutOff = max(parts[i].Role, part.Role), max(parts[i].CutOff, part.CutOff)
			parts[i].StrandsJob = parts[i].StrandsJob || part.StrandsJob
		}
	}
	return parts
}

// checkSameParts refuses seeds that differ in what there is to rank.
func (s *surveyor) checkSameParts() error {
	first := s.looks[0].Readings.Exposure.Parts
	for _, look := range s.looks[1:] {
		if !slices.EqualFunc(first, look.Readings.Exposure.Parts, func(a, b exposure.Part) bool { return slices.Equal(a.Ports, b.Ports) }) {
			return fmt.Errorf("--only %s draws other cables with each seed: name them, or give --seeds 1", s.Only)
		}
	}
	return nil
}

func (s *surveyor) survey() (*survey, error) {
	if err := s.checkSameParts(); err != nil {
		return nil, err
	}
	if s.takesLinksDown() && !s.All && !s.isOnlyUsed() {
		if err := s.checkReroutes(); err != nil {
			return nil, err
		}
	}
	fabric := s.looks[0].Readings.Exposure.Fabric
	found := &survey{Question: s.Question, Fabric: results.FabricOf(fabric)}
	for _, look := range s.looks {
		found.Hosts = max(found.Hosts, look.Readings.Exposure.Hosts)
	}
	loads := s.relativeLoads()
	for _, part := range s.mergeParts() {
		if len(part.Ports) > 0 { // a switch with no cable is no part of the fabric
			found.Candidates = append(found.Candidates, s.candidate(part, fabric, loads))
		}
	}
	return found, nil
}

// relativeLoads returns each port's load over all seeds, as a share of the busiest one's.
// A share of the job's time would be too low where iterations are counted without being played.
func (s *surveyor) relativeLoads() []float64 {
	loads := make([]float64, len(s.looks[0].Readings.Exposure.Fabric.Ports))
	for _, look := range s.looks[:s.seeds] {
		for i, p := range look.Readings.Exposure.Fabric.Ports {
			loads[i] += p.Load
		}
	}
	busiest := slices.Max(loads)
	for i := range loads {
		loads[i] /= busiest
	}
	return loads
}

func (s *surveyor) candidate(part exposure.Part, fabric *observe.Activity, loads []float64) candidate {
	c := candidate{Part: part}
	var names, harmed []string
	for _, port := range part.Ports {
		p := &fabric.Ports[port]
		names = append(names, fmt.Sprintf("%s:%d", fabric.Nodes[p.Node].Name, p.Num))
		if s.slows(p.Rate) {
			harmed = append(harmed, names[len(names)-1])
		}
		c.Load = max(c.Load, loads[port])
	}
	switch node := fabric.Nodes[fabric.Ports[part.Ports[0]].Node].Name; {
	case s.Each == Cable:
		c.What, c.Target = strings.Join(names, ","), names[0]
	case s.isLoss():
		c.What, c.Target = node, node
	case len(harmed) == len(names):
		c.What, c.Target = node, node+":*"
	default:
		c.What, c.Target = node, strings.Join(harmed, ",")
	}
	c.Skip = s.skip(part.Role, len(harmed) > 0)
	if c.Skip != results.Played {
		c.Target = ""
	}
	return c
}

// skip says why a part needs no run, if it needs none.
func (s *surveyor) skip(role exposure.Role, isHarmed bool) results.Skip {
	switch {
	case !isHarmed:
		return results.AlreadySlow
	case role < exposure.Carries && s.isOnlyUsed():
		return results.Unused
	case s.All:
		return results.Played
	case role < exposure.Carries && !s.takesLinksDown():
		return results.CarriesNothing
	case role < exposure.Moves: // any that is still Unchecked has been found Idle in a run with the same setting
		return results.MovesNothing
	case role == exposure.Cuts && s.isLoss():
		return results.CutsTheJob
	case role == exposure.Own && s.isLoss():
		return results.JobsOwn
	}
	return results.Played
}

func (e Each) count(n int) string { return results.CountOf(n, string(e)) }
