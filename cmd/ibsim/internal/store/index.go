package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/pb"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Index knows where each run is stored, and reads it when it is needed.
type Index struct {
	dir        string
	experiment uint64
	files      map[string]*runsFile
	open       []*runsFile
	points     map[string]*point
	metrics    map[string]bool   // whether any run has it above zero
	builds     map[string]string // by each mark that runs carry, a file with such a run
	// Conflicts counts the times that Each met a run stored twice, with different results.
	Conflicts int
}

type runsFile struct {
	path    string
	scanned int64 // the end of its last whole record
	handle  *os.File
}

type point struct {
	values []string
	runs   []location
	sorted bool
}

type location struct {
	seed   uint64
	file   *runsFile
	offset int64
	size   int
}

const maxOpenFiles = 256

// NewIndex returns an empty index of a folder's runs.
func NewIndex(dir string, experiment uint64) *Index {
	return &Index{dir: dir, experiment: experiment, files: map[string]*runsFile{}, points: map[string]*point{}, metrics: map[string]bool{}, builds: map[string]string{}}
}

func shardNames(dir string) (names []string, err error) {
	entries, err := os.ReadDir(filepath.Join(dir, runsFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if name, isRuns := strings.CutSuffix(entry.Name(), ".pb"); isRuns {
			names = append(names, name)
		}
	}
	return names, err
}

// Refresh takes in what has been stored since the last call.
func (x *Index) Refresh() error {
	names, err := shardNames(x.dir)
	for i := 0; i < len(names) && err == nil; i++ {
		err = x.RefreshShard(names[i])
	}
	return err
}

// RefreshShard is Refresh for one file, which need not exist yet.
func (x *Index) RefreshShard(name string) error {
	if x.files[name] == nil {
		x.files[name] = &runsFile{path: shardPath(x.dir, name)}
	}
	f := x.files[name]
	file, err := os.Open(f.path) // anew, as NFS shows other machines' writes only then
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	from := f.scanned
	var run pb.Run
	return scanRecords(io.NewSectionReader(file, from, math.MaxInt64-from), func(offset int64, payload []byte) error {
		if err := x.decode(payload, &run); err != nil {
			return fmt.Errorf("%s: byte %d: %w", f.path, from+offset, err)
		}
		x.add(&run, location{run.Seed, f, from + offset, len(payload)})
		f.scanned = from + offset + int64(len(payload))
		return nil
	})
}

func (x *Index) decode(payload []byte, run *pb.Run) error {
	if err := cmp.Or(proto.Unmarshal(payload, run), checkVersion(run.FormatVersion)); err != nil {
		return err
	}
	if run.ExperimentId != x.experiment {
		return errors.New("the run is of another experiment than the folder")
	}
	return nil
}

func pointKey(values []string) string { return strings.Join(values, "\x00") }

func (x *Index) add(run *pb.Run, at location) {
	p := x.points[pointKey(run.Values)]
	if p == nil {
		p = &point{values: run.Values}
		x.points[pointKey(run.Values)] = p
	}
	p.runs = append(p.runs, at)
	p.sorted = false
	x.builds[run.Build] = at.file.path
	for name, value := range run.Metrics {
		x.metrics[name] = x.metrics[name] || value > 0
	}
}

func (x *Index) runsAt(values []string) []location {
	p := x.points[pointKey(values)]
	if p == nil {
		return nil
	}
	if !p.sorted {
		slices.SortStableFunc(p.runs, func(a, b location) int { return cmp.Compare(a.seed, b.seed) })
		p.sorted = true
	}
	return p.runs
}

// Has reports whether a run is stored. The values are in the order of the experiment's keys.
func (x *Index) Has(values []string, seed uint64) bool {
	_, found := slices.BinarySearchFunc(x.runsAt(values), seed, func(at location, seed uint64) int { return cmp.Compare(at.seed, seed) })
	return found
}

// Points returns the values of all that have a run, in no order.
func (x *Index) Points() (all [][]string) {
	for _, p := range x.points {
		all = append(all, p.values)
	}
	return all
}

// Metrics returns the names that any run has, sorted.
func (x *Index) Metrics() []string { return slices.Sorted(maps.Keys(x.metrics)) }

// AnyAboveZero reports whether any run has a metric above zero.
func (x *Index) AnyAboveZero(metric string) bool { return x.metrics[metric] }

// Each calls fn with the runs of a point, in the order of their seeds, and each seed once.
func (x *Index) Each(values []string, fn func(*pb.Run) error) error {
	var last *pb.Run
	for _, at := range x.runsAt(values) {
		run, err := x.read(at)
		switch {
		case err != nil:
			return err
		case last == nil || last.Seed != run.Seed:
			last = run
			if err := fn(run); err != nil {
				return err
			}
		case last.Digest != run.Digest || last.Outcome != run.Outcome || !maps.Equal(last.Metrics, run.Metrics):
			x.Conflicts++
		}
	}
	return nil
}

func (x *Index) read(at location) (run *pb.Run, err error) {
	if at.file.handle == nil {
		if len(x.open) == maxOpenFiles {
			x.Close()
		}
		at.file.handle, err = os.Open(at.file.path)
		if err != nil {
			return nil, err
		}
		x.open = append(x.open, at.file)
	}
	payload, run := make([]byte, at.size), new(pb.Run)
	if _, err := at.file.handle.ReadAt(payload, at.offset); err != nil {
		return nil, fmt.Errorf("%s: %w", at.file.path, err)
	}
	return run, x.decode(payload, run)
}

// Close closes the files that Each has opened. The index stays usable.
func (x *Index) Close() {
	for _, f := range x.open {
		_ = f.handle.Close() // it was only read
		f.handle = nil
	}
	x.open = nil
}

// Sample gathers the runs of a point whose seeds are wanted.
func (x *Index) Sample(values []string, wanted func(seed uint64) bool) (*study.Sample, error) {
	s := new(study.Sample)
	return s, x.Each(values, func(run *pb.Run) error {
		if wanted(run.Seed) {
			s.Add(run.Seed, script.Outcome(run.Outcome), run.Digest, run.Metrics)
			s.AddCeilings(run.Ceilings)
		}
		return nil
	})
}
