// Package trace records a job into a trace file (trace.proto) and a pcap file, and leaves both valid however the run ends.
// It also reads traces and shows them: as lines, as JSON, as a sequence chart, by message, and against another trace.
package trace

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/workers"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wholefile"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/internal/worker"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Plan is what to record. Either path may be empty.
type Plan struct {
	Trace        string
	Filter       []observe.Term
	PayloadBytes int

	Pcap  string
	Ports []string
}

// ErrInterrupted means that the run gave no result after an interrupt. The files are closed, but it may still be going, so the process must exit.
var ErrInterrupted = errors.New("interrupted, and the run gave no result")

// interruptGrace is how long an interrupt may take to get here, when the same Ctrl-C has already ended the worker.
const interruptGrace = 200 * time.Millisecond

// Record is j.Run, which the end of ctx interrupts. Bad input that is found before the first event leaves the files as they were.
func Record(ctx context.Context, j *job.Job, plan Plan) (*script.Result, error) {
	f := &files{plan: plan, header: header(j, plan)}
	request := &observe.TraceRequest{Begin: f.begin, Take: f.take}
	j.Options.Interrupt = ctx.Done()
	if plan.Trace+plan.Pcap != "" {
		j.Instruments.Trace = request
	}
	for _, output := range []struct {
		flag, path string
		tap        observe.Tap
	}{
		{"--trace", plan.Trace, observe.Tap{Origin: "--trace-filter", Filter: plan.Filter, PayloadBytes: plan.PayloadBytes}},
		{"--pcap", plan.Pcap, observe.Tap{Origin: "--pcap-ports", Filter: captureFilter(plan.Ports), PayloadBytes: wire.MaxMTU}},
	} {
		if output.path == "" {
			continue
		}
		if err := j.CheckOutput(output.path); err != nil {
			return nil, fmt.Errorf("%s %s: %w", output.flag, output.path, err)
		}
		request.Taps = append(request.Taps, output.tap)
	}

	var result *script.Result
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = j.Run()
		if errors.Is(err, workers.ErrKilled) {
			time.Sleep(interruptGrace)
		}
		done <- err
	}()
	if err := await(ctx, done); !errors.Is(err, ErrInterrupted) {
		return result, errors.Join(err, f.finishAfter(result, err))
	}
	return nil, errors.Join(ErrInterrupted, f.finish(End{Outcome: string(script.Interrupted)}))
}

// await gives up on a run that does not heed an interrupt, but only after a worker would have given up on itself.
func await(ctx context.Context, done <-chan error) (err error) {
	select {
	case err = <-done:
	case <-ctx.Done():
		select {
		case err = <-done:
		case <-time.After(worker.Patience + time.Second):
			return ErrInterrupted
		}
	}
	if ctx.Err() != nil && errors.Is(err, workers.ErrDied) {
		return ErrInterrupted
	}
	return err
}

func header(j *job.Job, plan Plan) Header {
	h := Header{Scenario: j.Scenario.Name, TopologyName: j.Options.TopologyName, Seed: j.Options.Seed, PayloadBytes: plan.PayloadBytes}
	for _, s := range j.Options.Set {
		h.Settings = append(h.Settings, s.Key+"="+s.Value)
	}
	for _, term := range plan.Filter {
		h.Filter = append(h.Filter, term.String())
	}
	return h
}

func (f *files) finishAfter(result *script.Result, err error) error {
	switch {
	case err == nil:
		return f.finish(End{Outcome: string(result.Outcome), Digest: result.DigestText()})
	case errors.Is(err, workers.ErrDied):
		return f.finish(End{Outcome: "died"})
	case f.opened:
		return f.finish(End{Outcome: "bad input"})
	}
	return nil
}

// files takes a run's events. An interrupt finishes it from another goroutine.
type files struct {
	plan   Plan
	header Header

	lock     sync.Mutex
	opened   bool
	finished bool
	outputs  []output // one for each tap
	err      error
}

// output is a trace or a capture.
type output struct {
	draft  *wholefile.Draft
	write  func(*observe.Event)
	finish func(End) error
}

func (f *files) begin(t *topo.Topology) {
	f.lock.Lock()
	defer f.lock.Unlock()
	f.header.Topology = t
}

func (f *files) take(tap int, e *observe.Event) {
	f.lock.Lock()
	defer f.lock.Unlock()
	if !f.finished && f.open() {
		f.outputs[tap].write(e)
	}
}

// open makes the files at first need, and reports whether all could be made.
func (f *files) open() bool {
	if !f.opened {
		f.opened = true
		if draft := f.create(f.plan.Trace); draft != nil {
			w := newFileWriter(draft, f.header)
			f.outputs = append(f.outputs, output{draft, w.write, w.finish})
		}
		if draft := f.create(f.plan.Pcap); draft != nil {
			w := newCaptureWriter(draft, f.header.Topology, f.plan.Ports)
			f.outputs = append(f.outputs, output{draft, w.write, func(End) error { return w.finish() }})
		}
	}
	return f.err == nil
}

func (f *files) create(path string) *wholefile.Draft {
	if path == "" {
		return nil
	}
	draft, err := wholefile.Create(path)
	f.err = errors.Join(f.err, err)
	return draft
}

// finish commits each file that is whole.
func (f *files) finish(end End) error {
	f.lock.Lock()
	defer f.lock.Unlock()
	f.finished = true
	if f.header.Topology == nil {
		return nil // the run never began
	}
	gotEvents := f.open()
	for _, out := range f.outputs {
		err := out.finish(end)
		if err == nil && gotEvents {
			err = out.draft.Commit()
		}
		out.draft.Discard()
		f.err = errors.Join(f.err, err)
	}
	return f.err
}
