package scenarios

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic"
)

// This file has what the scenarios collective, app and jobs share.

// jobLimit leaves room for a long job, once the subnet is up. A job that is stuck ends long before it.
const jobLimit = "168h"

// jobFaults are those that a job withstands. Whatever else lasts long enough fails a send, and with it the job.
var jobFaults = []string{"duplicate", "slow-receiver", "sm-restart"}

func collectiveParams() []script.Param {
	return []script.Param{
		script.Choice("op", []string{"allreduce", "allgather", "reducescatter", "alltoall", "broadcast"}, "the collective"),
		script.Bytes("bytes", 16<<20, 0, traffic.MaxCollectiveBytes, "in the whole vector, as nccl-tests counts them"),
	}
}

// jobParams are those of each job.
func jobParams(servers string) []script.Param {
	return []script.Param{
		script.Text("servers", "", "where it runs: names such as node-[01-32], @file, a count or all; "+servers),
		script.Choice("placement", []string{"packed", "spread", "random", "list"}, "how ranks map to servers; under list, servers has an entry for each rank"),
		script.Int("ranks_per_server", 0, 0, 1<<16, "0 for one on each adapter"),
		script.Choice("algorithm", []string{"auto", "ring", "tree"}, "of an all-reduce; auto takes the quicker for the size"),
		script.Int("iterations", 1, 1, traffic.MaxMessages, "times that it is played, one after another"),
		script.Duration("duration", 0, "go on for so long, or until iterations are done if that is set too; 0 to go by iterations"),
		slParam(),
	}
}

const usualServers = "unless set, all that have the usual number of adapters"

// jobRunParams are those that all jobs of a run share.
func jobRunParams() []script.Param {
	return slices.Concat([]script.Param{script.Choice("transport", []string{"rc", "rdm"}, "what carries the messages"), skipParam()}, lossParams(0))
}

func skipParam() script.Param {
	return script.Bool("skip", true, "count iterations that meet no fault without playing them")
}

// readJob reads the jobParams, whose names may have a prefix.
func readJob(r *script.Run, prefix string) traffic.JobSpec {
	// NCCL and Open MPI both wait longer for an ACK than plain verbs programs do.
	r.SetDefault("timeout", "20")
	spec := traffic.JobSpec{
		Algorithm: traffic.Algorithm(r.Text(prefix + "algorithm")), Placement: traffic.Placement(r.Text(prefix + "placement")),
		RanksPerServer: r.Int(prefix + "ranks_per_server"), Iterations: r.Int(prefix + "iterations"), Duration: r.Duration(prefix + "duration"),
		SL: wire.SL(r.Int(prefix + "sl")), Transport: traffic.Transport(r.Text("transport")), Skip: r.Bool("skip"),
	}
	if spec.Duration > 0 && !r.IsSet(prefix+"iterations") {
		spec.Iterations = 0
	}
	var err error
	switch list := r.Text(prefix + "servers"); {
	case list == "" && spec.Placement == traffic.Listed:
		r.Refuse(prefix+"placement", errors.New("it needs servers, with an entry for each rank"))
	case list == "":
		spec.Servers = likeServers(r)
	case spec.Placement == traffic.Listed:
		spec.Servers, err = r.FindRankPlaces(list)
	default:
		spec.Servers, err = r.FindServers(list)
	}
	r.Refuse(prefix+"servers", err)
	return spec
}

// likeServers returns the kind of server, by its number of adapters, that has most of the fabric's. A management
// or storage node among them would hold a collective to its one or two rails.
func likeServers(r *script.Run) []*script.Server {
	all, hosts, usual := r.Servers(), map[int]int{}, 0
	for _, s := range all {
		hosts[len(s.Hosts)] += len(s.Hosts)
		if hosts[len(s.Hosts)] > hosts[usual] {
			usual = len(s.Hosts)
		}
	}
	var others []string
	like := slices.DeleteFunc(all, func(s *script.Server) bool {
		if len(s.Hosts) != usual {
			others = append(others, s.Name)
		}
		return len(s.Hosts) != usual
	})
	if others != nil {
		r.Warnf("servers is not set, so only those with %s take part. That leaves out %s", phrase.Count(usual, "adapter"), phrase.List(others))
	}
	return like
}

// runJobs brings the subnet up, and plays jobs to their end. It reports on each even if the run gets stuck.
func runJobs(r *script.Run, report func(index int, j *traffic.Job), specs ...traffic.JobSpec) []*traffic.Job {
	for _, spec := range specs {
		if err := spec.Validate(r); err != nil {
			r.Stopf("%w", err)
		}
	}
	awaitLossySubnet(r)
	r.SetDefault("limit", jobLimit)
	jobs := traffic.StartJobs(r, specs...)
	var hosts []*script.Host
	for i, j := range jobs {
		defer report(i, j)
		hosts = append(hosts, j.Hosts()...)
		r.Logf("%s: %s", jobName(specs[i]), j.Describe())
	}
	r.WarnOfBadRoutes(hosts...)
	for i, j := range jobs {
		check := jobName(specs[i]) + " ran to its end"
		if err := j.Wait(); err != nil {
			r.Check(check, false, "%v", err)
		} else if specs[i].Payload {
			r.Check(check, true, "each result was compared")
		} else {
			r.Check(check, true, "")
		}
	}
	return jobs
}

func jobName(spec traffic.JobSpec) string {
	if spec.Name == "" {
		return "the job"
	}
	return fmt.Sprint("job ", spec.Name)
}

// reportJob counts a job that never ended as infinitely long.
func reportJob(r *script.Run, prefix string, spec traffic.JobSpec, j *traffic.Job) {
	all, mean, slowest := j.Time().Microseconds(), j.IterationTime().Microseconds(), j.SlowestIteration().Microseconds()
	algorithm, bus := j.Gbps()
	if !j.HasEnded() {
		all, mean, slowest, algorithm, bus = math.Inf(1), math.Inf(1), math.Inf(1), 0, 0
	}
	r.Metric(prefix+"job_time_us", all)
	r.Metric(prefix+"iteration_time_us", mean)
	r.Metric(prefix+"iteration_max_us", slowest)
	r.Metric(prefix+"iterations", float64(j.Iterations()))
	r.Metric(prefix+"iterations_played", float64(j.Played()))
	r.Metric(prefix+"ranks", float64(j.Ranks()))
	if spec.Graph != nil {
		r.Metric(prefix+"operations", float64(spec.Graph.Operations()))
		return
	}
	r.Metric(prefix+"algbw_gbps", algorithm)
	r.Metric(prefix+"busbw_gbps", bus)
	reportCeilings(r, prefix, j)
}

func reportCeilings(r *script.Run, prefix string, j *traffic.Job) {
	if algorithm, bus := j.CeilingGbps(); bus > 0 {
		r.Ceiling(prefix+"algbw_gbps", algorithm)
		r.Ceiling(prefix+"busbw_gbps", bus)
	}
}

// runJob is runJobs for a scenario that has one.
func runJob(r *script.Run, spec traffic.JobSpec) {
	runJobs(r, func(_ int, j *traffic.Job) { reportJob(r, "", spec, j) }, spec)
}
