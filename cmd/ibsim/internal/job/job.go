// Package job turns what the command line names into something to run, whether
// that is a built-in scenario, a .go file or a run file.
package job

import (
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/gofile"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/runfile"
	"github.com/ibsim/ibsim/fabric/netfile"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Job is a scenario with its inputs, which flags may still change.
type Job struct {
	Scenario script.Scenario
	Options  script.Options // but for the topology
	Topology script.Setting // a generator or a file; empty if the scenario builds its own

	worker *gofile.Worker // nil for a built-in scenario
	stderr io.Writer
}

// Open finds or compiles a scenario. Warnings, and what a .go scenario prints, go to stderr.
func Open(name string, stderr io.Writer) (*Job, error) {
	j := &Job{Options: script.Options{Seed: 1}, stderr: stderr}
	if !runfile.Is(name) {
		return j, j.openScenario(name)
	}
	file, err := runfile.Read(name)
	if err != nil {
		return nil, err
	}
	j.Options.Set, j.Options.Faults = file.Params, file.Faults
	if file.Seed.Origin != "" {
		if j.Options.Seed, err = ParseSeed(file.Seed.Value); err != nil {
			return nil, from(file.Seed, err)
		}
	}
	scenario := file.Scenario.Value
	if isGoFile(scenario) {
		scenario = beside(name, scenario)
	}
	if err := j.openScenario(scenario); err != nil {
		return nil, from(file.Scenario, err)
	}
	if file.Topology.Origin != "" {
		j.Topology = file.Topology
		j.Topology.Value = topologyBeside(name, file.Topology.Value)
	}
	return j, nil
}

// ParseSeed reads a seed, in decimal even with leading zeros.
func ParseSeed(text string) (uint64, error) {
	seed, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("the seed is %q, but must be a whole number from 0 to %d", text, uint64(math.MaxUint64))
	}
	return seed, nil
}

func isGoFile(name string) bool { return strings.HasSuffix(name, ".go") }

func (j *Job) openScenario(name string) (err error) {
	if isGoFile(name) {
		if j.worker, err = gofile.Start(name, j.stderr); err != nil {
			return err
		}
		j.Scenario = j.worker.Scenario
		j.Topology = script.Setting{Value: topologyBeside(name, j.Scenario.Topology), Origin: name}
		return nil
	}
	var names []string
	for _, s := range scenarios.All() {
		if strings.EqualFold(s.Name, strings.TrimSpace(name)) {
			j.Scenario, j.Topology.Value = s, s.Topology
			return nil
		}
		names = append(names, s.Name)
	}
	return fmt.Errorf("there is no scenario %q: name one of %s, a .go file, or a run file (.yaml, .toml, .json)", name, strings.Join(names, ", "))
}

// beside resolves a path that a file names from that file's folder.
func beside(file, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(file), path)
}

func topologyBeside(file, spec string) string {
	if spec == "" || topo.IsGenerator(spec) {
		return spec
	}
	return beside(file, spec)
}

// from names where a setting was made, before what is wrong with it.
func from(s script.Setting, err error) error {
	if s.Origin == "" {
		return err
	}
	return fmt.Errorf("%s: %w", s.Origin, err)
}

// LoadTopology returns the fabric of a generator or a file, and prints any warnings.
func LoadTopology(spec string, stderr io.Writer) (*topo.Topology, error) {
	t, warnings, err := netfile.Load(spec)
	for _, warning := range warnings {
		_, _ = fmt.Fprintln(stderr, "warning:", warning)
	}
	return t, err
}

// Run plays the scenario once.
func (j *Job) Run() (result *script.Result, err error) {
	options := j.Options
	if j.Topology.Value != "" {
		if options.Topology, err = LoadTopology(j.Topology.Value, j.stderr); err != nil {
			return nil, from(j.Topology, err)
		}
	}
	if j.worker != nil {
		return j.worker.Execute(options)
	}
	return script.Execute(j.Scenario, options)
}

// Close ends the job's worker process, if it has one.
func (j *Job) Close() {
	if j.worker != nil {
		j.worker.Close()
	}
}
