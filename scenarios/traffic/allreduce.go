package traffic

import (
	"cmp"
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic/internal/collective"
	"github.com/ibsim/ibsim/sim/vtime"
)

// AllReduceSpec describes a sum of vectors of 32-bit integers, one from each host, that all hosts get.
type AllReduceSpec struct {
	Transport  Transport      // RDM if empty; any but UD
	Hosts      []*script.Host // the run's if nil. The rings take their servers in this order
	Bytes      int            // in each host's vector: a multiple of 4
	Iterations int            // 1 if 0
	Chunk      int            // the most bytes in a message: a multiple of 4, or 0 for as many as may be
	SL         wire.SL
	Payload    bool // really sum, and compare the result, which changes no time
	Skip       bool // as in a JobSpec
}

// maxChunks bounds the messages of one round.
const maxChunks = 1 << 24

// AllReduce is the textbook's ring all-reduce under way: a Job in which no library takes time. It has a ring for each rail.
type AllReduce struct{ *Job }

// StartAllReduce begins the first iteration, on a subnet that is up. A spec that makes no sense stops the run.
func StartAllReduce(r *script.Run, spec AllReduceSpec) *AllReduce {
	job, err := spec.job(r)
	if err != nil {
		r.Stopf("%w", err)
	}
	return &AllReduce{StartJobs(r, job)[0]}
}

// Validate says why StartAllReduce would refuse the spec. It needs no subnet, so it can spare the wait for one.
func (s AllReduceSpec) Validate(r *script.Run) error {
	job, err := s.job(r)
	if err != nil {
		return err
	}
	return job.Validate(r)
}

func (s AllReduceSpec) job(r *script.Run) (JobSpec, error) {
	s.Chunk = cmp.Or(s.Chunk, verbs.MaxMessageBytes)
	if s.Hosts == nil {
		s.Hosts = r.Hosts()
	}
	switch {
	case len(s.Hosts) < 2:
		return JobSpec{}, fmt.Errorf("an all-reduce needs two hosts or more, but has %d", len(s.Hosts))
	case s.Bytes%collective.ElementBytes != 0:
		return JobSpec{}, fmt.Errorf("bytes is %d, but must be a multiple of 4", s.Bytes)
	case s.Chunk < 0 || s.Chunk > verbs.MaxMessageBytes || s.Chunk%collective.ElementBytes != 0:
		return JobSpec{}, fmt.Errorf("chunk is %d, but must be a multiple of 4, from 0 to 2GiB", s.Chunk)
	case s.Bytes/s.Chunk > maxChunks:
		return JobSpec{}, fmt.Errorf("that makes %d chunks, over the limit of %d: raise chunk", s.Bytes/s.Chunk, maxChunks)
	}
	return JobSpec{
		Bytes: s.Bytes, Payload: s.Payload, Servers: r.ServersOf(s.Hosts), Transport: cmp.Or(s.Transport, RDM), SL: s.SL,
		Iterations: s.Iterations, Skip: s.Skip, plainChunk: s.Chunk,
	}, nil
}

// Time returns the mean time of the iterations that have ended, or 0 with none.
func (a *AllReduce) Time() vtime.Duration { return a.IterationTime() }
