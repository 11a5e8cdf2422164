package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/workers"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/base/textfile"
	"github.com/ibsim/ibsim/internal/base/wholefile"
	"github.com/ibsim/ibsim/internal/hunt"
	"github.com/ibsim/ibsim/internal/worker"
)

// shardReport is the file that a shard of a hunt leaves in its folder.
type shardReport struct {
	Version int        `json:"ibsim_hunt_shard"`
	Hunt    string     `json:"hunt"` // a hash of all that its shards must share
	Shard   hunt.Shard `json:"shard"`
	huntFindings

	dir string // where it was read
}

const (
	shardReportVersion = 1
	shardReportName    = "hunt-%v-of-%v.shard" // it is JSON, but ibsim run would take a .json of the folder for a run file
)

func (f *huntFlags) binDir() string { return filepath.Join(f.dir, "bin") }

func (f *huntFlags) identity(j *job.Job) string {
	o, program := f.Options, ""
	if j.Program != nil {
		program = j.Program.Hash
	}
	fabric := worker.Flatten(o.Topology)
	if fabric != nil {
		fabric.Files = nil // paths, which another machine may spell otherwise
	}
	files := slices.Sorted(maps.Values(o.Files))
	sum := sha256.Sum256(fmt.Appendln(nil, workers.LibraryHash(), program, j.Scenario.Name, o.Seed, o.Set, o.Faults, files, fabric, f.Kinds, f.Seeds, f.budget))
	return fmt.Sprintf("%x", sum[:8])
}

// endShard leaves it to the merge to judge what is required: another shard may reach it.
func (f *huntFlags) endShard(j *job.Job, found huntFindings) error {
	text, err := json.MarshalIndent(shardReport{Version: shardReportVersion, Hunt: f.identity(j), Shard: f.Shard, huntFindings: found}, "", "\t")
	if err != nil {
		return err
	}
	path := filepath.Join(f.dir, fmt.Sprintf(shardReportName, f.Shard.Number, f.Shard.Of))
	if err := wholefile.Replace(path, 0o666).Fill(append(text, '\n')); err != nil {
		return err
	}
	if f.task >= 0 {
		return nil
	}
	defer fmt.Fprintln(os.Stderr, "when all shards are done:", phrase.ShellCommand("ibsim", "merge", f.dir))
	found.Report.Required = nil
	return found.print(f.dir)
}

func readShardReport(path string) (report shardReport, err error) {
	text, err := textfile.Read(path)
	if err != nil {
		return report, err
	}
	err = json.Unmarshal([]byte(text), &report)
	report.dir = filepath.Dir(path)
	switch {
	case err != nil:
		return report, fmt.Errorf("%s: %w", path, err)
	case report.Version > shardReportVersion:
		return report, fmt.Errorf("%s has version %d, which needs a later ibsim", path, report.Version)
	case report.Version < 1 || report.Hunt == "" || report.Shard.Number < 1 || report.Shard.Number > report.Shard.Of:
		return report, fmt.Errorf("%s is not the report of a hunt's shard", path)
	}
	return report, nil
}

// shardReportsIn returns the paths of those in some folders, and those among the names that are such files themselves.
func shardReportsIn(names []string) (paths []string, err error) {
	isReport := func(path string) bool {
		fits, _ := filepath.Match(fmt.Sprintf(shardReportName, "*", "*"), filepath.Base(path))
		return fits
	}
	for _, name := range names {
		if isReport(name) {
			paths = append(paths, name)
			continue
		}
		files, unread := os.ReadDir(name)
		err = cmp.Or(err, unread)
		for _, file := range files {
			if isReport(file.Name()) {
				paths = append(paths, filepath.Join(name, file.Name()))
			}
		}
	}
	return paths, err
}

// mergeHunt prints the verdict of all shards. Of their failures it tells that of the lowest shard, and names the others.
func mergeHunt(paths []string) error {
	var shards []shardReport
	for _, path := range paths {
		shard, err := readShardReport(path)
		if err != nil {
			return err
		}
		if len(shards) > 0 && (shard.Hunt != shards[0].Hunt || shard.Shard.Of != shards[0].Shard.Of) {
			return fmt.Errorf("%s and %s are of different hunts: the scenario, its settings, the flags or ibsim differ", paths[0], path)
		}
		shards = append(shards, shard)
	}
	slices.SortStableFunc(shards, func(a, b shardReport) int { return a.Shard.Number - b.Shard.Number })
	shards = slices.CompactFunc(shards, func(a, b shardReport) bool { return a.Shard == b.Shard })
	var reports []hunt.Report
	var failures []shardReport
	for _, shard := range shards {
		reports = append(reports, shard.Report)
		if shard.Failure != nil || shard.Hang != nil {
			failures = append(failures, shard)
		}
	}
	if len(failures) > 0 {
		return printFailures(failures)
	}
	if of := shards[0].Shard.Of; len(shards) < of {
		return fmt.Errorf("only %d of the hunt's %d shards are done; none of those has found a failure", len(shards), of)
	}
	return huntFindings{Scenario: shards[0].Scenario, Report: hunt.Merge(reports)}.print("")
}

func printFailures(shards []shardReport) error {
	status := shards[0].print(shards[0].dir)
	for _, other := range shards[1:] {
		fmt.Printf("Shard %d has found a failure too: %s\n", other.Shard.Number, filepath.Join(other.dir, cmp.Or(other.Failure, other.Hang).File))
	}
	return status
}

// huntOnSlurm has each task run this same command, as one shard.
func (f *huntFlags) huntOnSlurm(ctx context.Context, j *job.Job) error {
	a, identity := f.array, f.identity(j)
	a.Dir = filepath.Join(f.dir, "slurm")
	self, err := workers.KeepSelf(f.binDir())
	if err == nil && j.Program != nil {
		err = j.Program.Keep(f.binDir())
	}
	if err := cmp.Or(err, os.MkdirAll(a.Dir, 0o777)); err != nil {
		return err
	}
	arguments := os.Args[1:]
	if dash := slices.Index(arguments, "--"); dash >= 0 {
		arguments = arguments[:dash]
	}
	a.Command = slices.Concat([]string{self}, arguments, []string{"--task"})
	paths, isDone := make([]string, a.Tasks), map[int]bool{}
	for task := range paths {
		paths[task] = filepath.Join(f.dir, fmt.Sprintf(shardReportName, task+1, a.Tasks))
	}
	a.Done = func(task int) bool {
		if report, err := readShardReport(paths[task]); err == nil && report.Hunt == identity {
			isDone[task] = true
		}
		return isDone[task]
	}
	bar := results.NewProgressCounter(a.Tasks)
	a.Note = bar.Say
	a.Progress = func(pending, running int) {
		bar.ShowTasks(len(isDone), a.Tasks, fmt.Sprintf("%d pending, %d running", pending, running))
	}
	err = a.Run(ctx)
	bar.Close()
	if ctx.Err() != nil {
		printError(fmt.Errorf("%w; the finished shards are kept, and the same command plays the rest", err))
		return interrupted
	}
	if err != nil {
		return err
	}
	return mergeHunt(paths)
}
