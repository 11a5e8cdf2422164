package workers

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/ibsim/ibsim/internal/worker"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Worker is the running program of a Go scenario.
type Worker struct {
	Scenario script.Scenario // without its functions

	path  string
	cmd   *exec.Cmd
	conn  worker.Conn
	pipes []*os.File
	// leftover says why the next run might see something of the latest. It is empty if nothing is left.
	leftover string
}

// The ways in which a worker can end in the middle of a run.
var (
	ErrDied   = errors.New("the scenario's program ended before its run did")
	ErrKilled = fmt.Errorf("%w, for a cause outside it", ErrDied)
)

// Start starts a program that calls script.Main. Messages call it by the path of its source.
func Start(path string, cmd *exec.Cmd) (*Worker, error) {
	theirJobs, jobs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	replies, theirReplies, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, theirJobs.Close(), jobs.Close())
	}
	w := &Worker{path: path, cmd: cmd, conn: worker.NewConn(replies, jobs), pipes: []*os.File{jobs, replies}}
	w.cmd.Env = append(cmd.Environ(), worker.Env+"=1")
	w.cmd.ExtraFiles = []*os.File{theirJobs, theirReplies}
	dieWithParent(cmd)
	if err := errors.Join(w.cmd.Start(), theirJobs.Close(), theirReplies.Close()); err != nil {
		w.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if w.conn.Decode(&w.Scenario) != nil {
		if err := w.exitError(); errors.Is(err, ErrKilled) {
			return nil, err
		}
		return nil, fmt.Errorf("%s: the program ended (%v) without calling script.Main", path, w.cmd.ProcessState)
	}
	w.Scenario.Name = cmp.Or(w.Scenario.Name, strings.TrimSuffix(filepath.Base(path), ".go"))
	return w, nil
}

// Execute is script.ExecuteWith, in the worker.
func (w *Worker) Execute(o script.Options, with world.Instruments) (*script.Result, world.Readings, error) {
	fabric := worker.Flatten(o.Topology)
	o.Topology = nil
	over := make(chan struct{})
	defer close(over)
	go func() {
		select {
		case <-o.Interrupt:
			_ = w.cmd.Process.Signal(syscall.SIGTERM) // it may have ended already
		case <-over:
		}
	}()
	return w.do(Job{Options: o, Instruments: with, Fabric: fabric, Interruptible: o.Interrupt != nil})
}

// Tidy is script.Scenario.Tidy, in the worker.
func (w *Worker) Tidy(settings ...script.Setting) (map[string]script.Value, error) {
	result, _, err := w.do(Job{Options: script.Options{Set: settings}, TidyOnly: true})
	if err != nil {
		return nil, err
	}
	return result.Params, nil
}

// Job is what a worker is asked to do.
type Job = worker.Job[script.Options]

// do has the worker do a job. An error other than ErrDied means bad input.
func (w *Worker) do(job Job) (*script.Result, world.Readings, error) {
	for err := w.conn.Encode(job); err == nil; {
		var reply worker.Reply[script.Progress, script.Result]
		err = w.conn.Decode(&reply)
		w.leftover = reply.Leftover
		switch {
		case err != nil:
		case reply.Result != nil:
			reply.Result.Scenario = w.Scenario.Name
			return reply.Result, reply.Readings, nil
		case reply.Outside != nil:
			err = w.conn.Encode(job.Instruments.Outside.Exchange(*reply.Outside))
		case reply.Trace != nil:
			err = reply.Trace.Deliver(job.Instruments.Trace)
		case reply.Progress == nil:
			return nil, world.Readings{}, errors.New(reply.Error)
		case job.Options.Progress != nil:
			job.Options.Progress(*reply.Progress)
		}
	}
	return nil, world.Readings{}, w.exitError()
}

func (w *Worker) exitError() error {
	w.Close()
	how := ErrDied
	if status, _ := w.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		how = ErrKilled // Go's runtime turns a program's own faults into an exit
	}
	return fmt.Errorf("%s: %w (%v)", w.path, how, w.cmd.ProcessState)
}

// Kill ends a worker that does not heed its signals. It may be called from any goroutine.
func (w *Worker) Kill() { _ = w.cmd.Process.Kill() } // it may have ended already

// Close ends the worker, and may be called again.
func (w *Worker) Close() {
	for _, pipe := range w.pipes {
		_ = pipe.Close() // nothing is buffered
	}
	_ = w.cmd.Wait() // how it ended is in ProcessState
}
