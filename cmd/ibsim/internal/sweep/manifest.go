package sweep

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/pb"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/workers"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/lookup"
	"github.com/ibsim/ibsim/internal/param"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/internal/worker"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios/script"
)

// newRunner reads and hashes all that goes into a job's runs over some axes, and completes the request.
func newRunner(j *job.Job, axes []study.Axis, request *pb.Request) (*runner, error) {
	e := &pb.Experiment{Scenario: j.Scenario.Name}
	r := &runner{
		Manifest: &pb.Manifest{Experiment: e, Request: request, Builds: []*pb.Build{thisBuild()}},
		Program:  j.Program, Options: j.Options, Expect: j.Expect, Fabrics: map[string]*worker.Fabric{},
	}
	r.Options.Files, request.FirstSeed, request.IbnlPath = map[string]string{}, j.Options.Seed, j.IBNLPath
	if j.Program != nil {
		e.ScenarioSha256 = j.Program.Hash
	}
	for _, a := range axes {
		e.Keys = append(e.Keys, a.Key)
		request.Axes = append(request.Axes, &pb.Axis{Key: a.Key, Values: a.Values})
		if err := r.readAxis(j, a); err != nil {
			return nil, err
		}
	}
	slices.Sort(e.Keys)
	if err := r.readFaults(j, axes); err != nil {
		return nil, err
	}
	for _, x := range j.Expect {
		e.Expect = append(e.Expect, &pb.Setting{Key: x.Key, Value: x.Wanted()})
	}
	if err := r.readFixedFabric(j); err != nil {
		return nil, err
	}
	if len(j.IBNLPath) > 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(r.Fabrics)), func(name string) bool { return !topo.IsGenerator(name) }) {
		return nil, errors.New("a path for .ibnl files was given, but no ibdm file")
	}
	if err := r.readExecutables(j, axes); err != nil {
		return nil, err
	}
	return r, r.readParams(j)
}

func thisBuild() *pb.Build {
	return &pb.Build{Release: workers.Release, LibrarySha256: workers.LibraryHash()}
}

// readFaults describes the faults as the settings leave them, less the keys that are varied.
func (r *runner) readFaults(j *job.Job, axes []study.Axis) error {
	first := j.Options
	for _, a := range axes {
		first.Set = append(slices.Clip(first.Set), script.Setting{Key: a.Key, Value: a.Values[0]})
	}
	first, err := first.ResolveFaults()
	if err != nil {
		return err
	}
	for _, fault := range first.Faults {
		described, err := r.readFault(j, fault)
		if err != nil {
			return err
		}
		r.Manifest.Experiment.Faults = append(r.Manifest.Experiment.Faults, described)
	}
	return nil
}

func (r *runner) readFault(j *job.Job, f script.Fault) (*pb.Fault, error) {
	name := ""
	for _, s := range f.Settings {
		if study.Key(s.Key) == "name" {
			name = s.Value
		}
	}
	var all []*pb.Setting
	for _, s := range f.Settings {
		fullKey, value := world.FaultKey(name, s.Key), strings.TrimSpace(s.Value)
		if slices.Contains(r.Manifest.Experiment.Keys, fullKey) {
			continue
		}
		// A fault with no name keeps its spelling, which stored sweeps have hashed.
		if p, err := world.ParseFaultSetting(param.Setting{Key: fullKey, Value: value}); err == nil {
			value = p.String()
		}
		hash, err := r.readFile(j, "", s)
		if err != nil {
			return nil, err
		}
		all = append(all, &pb.Setting{Key: study.Key(s.Key), Value: value, Sha256: hash})
	}
	slices.SortFunc(all, func(a, b *pb.Setting) int { return strings.Compare(a.Key, b.Key) })
	return &pb.Fault{Settings: all}, nil
}

func (r *runner) readAxis(j *job.Job, a study.Axis) (err error) {
	for _, value := range a.Values {
		s := &pb.Setting{Key: a.Key, Value: value}
		if a.Key == study.Topo {
			s.Sha256, err = r.readFabric(value, j.IBNLPath)
		} else {
			s.Sha256, err = r.readFile(j, study.KindOf(j.Scenario, a.Key), script.Setting{Key: a.Key, Value: value})
		}
		if err != nil {
			return err
		}
		if s.Sha256 != "" {
			r.Manifest.Inputs = append(r.Manifest.Inputs, s)
		}
	}
	return nil
}

func (r *runner) readFixedFabric(j *job.Job) (err error) {
	named := j.Topology()
	if named.Value == "" || slices.Contains(r.Manifest.Experiment.Keys, study.Topo) {
		return nil
	}
	r.Options.TopologyName, r.Manifest.Request.Topology = named.Value, named.Value
	r.Manifest.Experiment.TopologySha256, err = r.readFabric(named.Value, j.IBNLPath)
	return job.WithOrigin(named, err)
}

func (r *runner) readFabric(name string, ibnlPath []string) (hash string, err error) {
	if topo.IsGenerator(name) {
		ibnlPath = nil
	}
	t, err := job.LoadTopology(name, os.Stderr, ibnlPath...)
	if err != nil {
		return "", err
	}
	r.Fabrics[name] = worker.Flatten(t)
	return hashFabric(t), nil
}

// readFile returns no hash unless the setting names a file to read.
func (r *runner) readFile(j *job.Job, kind script.ParamKind, s script.Setting) (hash string, err error) {
	hashOf := func(path string) string { return workers.HashText(r.Options.Files[path]) }
	switch lists := job.NameFiles(s); {
	case s.Path() == "":
	case kind == script.OutputFileKind:
		err = job.Refuse(s, errors.New("every run of a sweep would write that same file; replay a run to get it"))
	case kind == script.InputFileKind:
		err = j.ReadInput(r.Options.Files, s)
		hash = hashOf(s.Path())
	case len(lists) > 0: // the texts of the files count, in place of their paths
		err = job.ReadFiles(r.Options.Files, s, lists...)
		hash = workers.HashText(lookup.MoveFiles(s.Value, hashOf))
	}
	return hash, err
}

func (r *runner) readParams(j *job.Job) error {
	e, request := r.Manifest.Experiment, r.Manifest.Request
	tidy, err := j.Tidy(j.Options.Set...)
	if err != nil {
		return err
	}
	for p, inForce := range j.Params() {
		if slices.Contains(e.Keys, p.Name) {
			continue
		}
		s := &pb.Setting{Key: p.Name, Value: inForce.Value}
		s.Sha256, err = r.readFile(j, p.Kind, inForce)
		if err != nil {
			return err
		}
		if value, given := tidy[p.Name]; given || s.Sha256 != "" {
			s.Value = cmp.Or(value.Text, s.Value)
			e.Set = append(e.Set, s)
			continue
		}
		if _, ofScenario := j.Scenario.Defaults[p.Name]; world.FollowsHardware(p.Name) && !ofScenario {
			s.Value = "by the hardware profile"
		}
		request.Defaults = append(request.Defaults, s)
	}
	return nil
}
