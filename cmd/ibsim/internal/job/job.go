// Package job turns what the command line names into something to run: a built-in scenario, Go sources, or a run file.
// A run file is YAML, TOML or JSON that names a scenario and gives its topology, seed, parameters, timed faults, expectations and sweep.
package job

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/workers"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/formats"
	"github.com/ibsim/ibsim/internal/base/textfile"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
)

// DefaultSeed is that of a job which states none.
const DefaultSeed = 1

// Idle names the scenario of a fabric that is only served.
const Idle = "idle"

// Job is a scenario with its inputs, which flags may still change.
type Job struct {
	Scenario script.Scenario
	Options  script.Options // with the name of the topology, which Inputs reads
	// Instruments is attached to each Run, and Readings is what they found in the latest.
	Instruments world.Instruments
	Readings    world.Readings

	IBNLPath []string // folders with the definitions of an ibdm file's system types
	// DuplicateGUIDs lets the nodes of a topology file share a GUID.
	DuplicateGUIDs bool
	// Expect is the run file's. Run applies it; whoever plays the job in another way calls ApplyExpectations.
	Expect []Expectation

	Axes    []script.Axis    // that the run file varies
	Sweep   []script.Setting // the run file's other keys for a sweep
	Figures Figures
	// Program is that of a Go scenario, and nil for a built-in one.
	Program *workers.Program

	build    Builder
	topology script.Setting  // a generator or a file's path; empty if the scenario builds its own
	worker   *workers.Worker // nil for a built-in scenario
	sources  []string        // the run file, the scenario's files and the topology's files
	stderr   io.Writer

	ibnlFromFile bool
}

// Builder is workers.Build, or another way to get the program of a Go scenario.
type Builder func(files []string) (*workers.Program, error)

// Open finds or compiles a scenario. Warnings, and what a .go scenario prints, go to stderr.
func Open(name string, stderr io.Writer) (*Job, error) { return OpenWith(name, stderr, workers.Build) }

// OpenWith is Open with another Builder.
func OpenWith(name string, stderr io.Writer, build Builder) (*Job, error) {
	j := &Job{Options: script.Options{Seed: DefaultSeed}, stderr: stderr, build: build}
	if !IsRunFile(name) {
		return j, j.openScenario(name, "")
	}
	file, err := readRunFile(name)
	if err != nil {
		return nil, err
	}
	return j.openFile(name, file)
}

// OpenEmbedded is Open for the YAML that a file of another kind holds.
func OpenEmbedded(path, text string, stderr io.Writer) (*Job, error) {
	file, err := (&runFile{path: path, format: "yaml"}).parse(text)
	if err != nil {
		return nil, err
	}
	return (&Job{stderr: stderr, build: workers.Build}).openFile(path, file)
}

func (j *Job) openFile(name string, file *runFile) (_ *Job, err error) {
	place := func(value string) string { return namesBeside(name, value) }
	j.Options.Set, j.Options.Faults = moveNames(file.Params, place), moveFaults(file.Faults, place)
	j.Axes, j.Sweep, j.Figures = file.Axes, file.Sweep, file.Figures
	for i := range j.Options.Set {
		j.Options.Set[i].Dir = filepath.Dir(name)
	}
	j.sources = append(j.sources, name)
	j.Expect = file.Expect
	if file.Seed.Origin != "" {
		j.Options.Seed, err = ParseSeed(file.Seed.Value)
		if err != nil {
			return nil, WithOrigin(file.Seed, err)
		}
	}
	if err := j.openScenario(file.Scenario.Value, name); err != nil {
		return nil, WithOrigin(file.Scenario, err)
	}
	if file.Topology.Origin != "" {
		j.nameTopology(file.Topology, name)
	}
	if err := j.takeIBNLPath(file, name); err != nil {
		j.Close()
		return nil, err
	}
	j.placeFiles(j.Axes, name)
	j.placePrograms(name)
	return j, nil
}

// goFiles returns the files of the Go scenario that a run file names, or the command line if runFile is "".
// It returns none if the name is not that of a Go scenario.
func goFiles(name, runFile string) ([]string, error) {
	paths := workers.SplitName(name)
	if runFile != "" {
		for i, path := range paths {
			paths[i] = beside(runFile, strings.TrimSpace(path))
		}
	}
	if !strings.HasSuffix(name, ".go") && (name == Idle || isBuiltIn(name) || !isFolder(paths[0])) {
		return nil, nil
	}
	return workers.NamedFiles(paths)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// openProgram compiles a Go scenario, and starts its worker.
func (j *Job) openProgram(files []string) (err error) {
	j.Program, err = j.build(files)
	if err != nil {
		return err
	}
	main := files[0]
	cmd := exec.Command(j.Program.Path)
	cmd.Stdout, cmd.Stderr = j.stderr, j.stderr
	cmd.WaitDelay = time.Second // a child of the scenario may hold its output open
	j.worker, err = workers.Start(main, cmd)
	if err != nil {
		return err
	}
	j.Scenario = j.worker.Scenario
	j.sources = append(j.sources, j.Program.SourcePaths()...)
	j.nameTopology(script.Setting{Value: j.Scenario.Topology, Origin: main}, main)
	j.placeFiles(j.Scenario.Axes, main)
	return nil
}

func (j *Job) openScenario(name, runFile string) error {
	files, err := goFiles(name, runFile)
	if err != nil {
		return err
	}
	if files != nil {
		return j.openProgram(files)
	}
	if name == Idle {
		j.Scenario = script.Scenario{Name: Idle, About: "do nothing", Play: func(r *script.Run) {
			if len(r.SMs()) > 0 && !r.IsSet("sm_start") { // so that the first tool finds the subnet up
				r.AwaitSubnetUp()
			}
		}}
		return nil
	}
	var names []string
	for _, s := range scenarios.All() {
		if strings.EqualFold(s.Name, strings.TrimSpace(name)) {
			j.Scenario = s
			j.SetTopology(s.Topology)
			return nil
		}
		names = append(names, s.Name)
	}
	text, _ := textfile.Read(name) // what is no file has no format
	if other, line := formats.Other(text); other != nil {
		return fmt.Errorf("%s:%d: expected a scenario, but %v", name, line, other)
	}
	return fmt.Errorf("there is no scenario %q: name one of %s, a .go file or its folder, or a run file (.yaml, .toml, .json)", name, strings.Join(names, ", "))
}

// beside resolves a path that a file names from that file's folder.
func beside(file, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(file), path)
}

// placeFiles makes the paths among the values of a file's axes count from the current folder.
func (j *Job) placeFiles(axes []script.Axis, file string) {
	for _, a := range axes {
		key := study.Key(a.Key)
		if holdsWords(key) {
			continue
		}
		for i, value := range a.Values {
			isPath := key == study.Topo && !topo.IsGenerator(value) || j.isInputPath(key)
			if isPath && (script.Setting{Key: key, Value: value}).Path() != "" {
				a.Values[i] = pathValue(key, beside(file, value))
			} else {
				a.Values[i] = namesBeside(file, value)
			}
		}
	}
}

// isInputPath tells the keys whose values count from the folder of the file that has them.
func (j *Job) isInputPath(key string) bool {
	kind := study.KindOf(j.Scenario, key)
	return kind == script.InputFileKind || kind == script.FolderKind
}

// Tidy is script.Scenario.Tidy.
func (j *Job) Tidy(settings ...script.Setting) (map[string]script.Value, error) {
	if j.worker != nil {
		return j.worker.Tidy(settings...)
	}
	return j.Scenario.Tidy(settings...)
}

// Inputs returns the job's Options, with its fabric and files read.
func (j *Job) Inputs() (options script.Options, err error) {
	options = j.Options
	options.Files, err = j.readInputs()
	if err == nil {
		options.Topology, err = j.loadTopology()
	}
	return options, err
}

// Run plays the scenario once, and holds it to what is expected.
func (j *Job) Run() (result *script.Result, err error) {
	options, err := j.Inputs()
	if err != nil {
		return nil, err
	}
	if j.worker != nil {
		result, j.Readings, err = j.worker.Execute(options, j.Instruments)
	} else {
		result, j.Readings, err = script.ExecuteWith(j.Scenario, options, j.Instruments)
	}
	if err == nil {
		err = ApplyExpectations(j.Expect, result)
	}
	if err != nil {
		return nil, err
	}
	return result, nil
}

// Kill ends the run of a .go scenario, from any goroutine.
func (j *Job) Kill() {
	if j.worker != nil {
		j.worker.Kill()
	}
}

// Close ends the job's worker process, if it has one.
func (j *Job) Close() {
	if j.worker != nil {
		j.worker.Close()
	}
}
