package gofile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/ibsim/ibsim/internal/worker"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Worker is the running program of a scenario file.
type Worker struct {
	Scenario script.Scenario // without its functions

	path  string
	cmd   *exec.Cmd
	conn  worker.Conn
	pipes []*os.File
}

// ErrDied marks a worker that ended in the middle of a run.
var ErrDied = errors.New("the scenario's program ended before its run did")

// Start compiles and starts a scenario file. All that the program prints goes to output.
func Start(path string, output io.Writer) (*Worker, error) {
	program, err := build(path)
	if err != nil {
		return nil, err
	}
	theirJobs, jobs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	replies, theirReplies, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, theirJobs.Close(), jobs.Close())
	}
	w := &Worker{path: path, cmd: exec.Command(program), conn: worker.NewConn(replies, jobs), pipes: []*os.File{jobs, replies}}
	w.cmd.Env, w.cmd.ExtraFiles = append(os.Environ(), worker.Env+"=1"), []*os.File{theirJobs, theirReplies}
	w.cmd.Stdout, w.cmd.Stderr = output, output
	if err := errors.Join(w.cmd.Start(), theirJobs.Close(), theirReplies.Close()); err != nil {
		w.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if w.conn.Decode(&w.Scenario) != nil {
		w.Close()
		return nil, fmt.Errorf("%s: the program ended (%v) without calling script.Main", path, w.cmd.ProcessState)
	}
	w.Scenario.Name = cmp.Or(w.Scenario.Name, strings.TrimSuffix(filepath.Base(path), ".go"))
	return w, nil
}

// Execute is script.Execute, in the worker.
func (w *Worker) Execute(o script.Options) (*script.Result, error) {
	job := worker.Job[script.Options]{Options: o, Fabric: worker.Flatten(o.Topology)}
	job.Options.Topology = nil
	for err := w.conn.Encode(job); err == nil; {
		var reply worker.Reply[script.Progress, script.Result]
		switch err = w.conn.Decode(&reply); {
		case err != nil:
		case reply.Result != nil:
			reply.Result.Scenario = w.Scenario.Name
			return reply.Result, nil
		case reply.Progress == nil:
			return nil, errors.New(reply.Error)
		case o.Progress != nil:
			o.Progress(*reply.Progress)
		}
	}
	w.Close()
	return nil, fmt.Errorf("%s: %w (%v)", w.path, ErrDied, w.cmd.ProcessState)
}

// Close ends the worker, and may be called again.
func (w *Worker) Close() {
	for _, pipe := range w.pipes {
		_ = pipe.Close() // nothing is buffered
	}
	_ = w.cmd.Wait() // how it ended is in ProcessState
}
