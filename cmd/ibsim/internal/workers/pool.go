package workers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ibsim/ibsim/internal/base/watchdog"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Pool has as many workers as there are calls of Do at once.
type Pool struct {
	// Program is that of a Go scenario. Without one, Name is that of a built-in scenario.
	Program *Program
	Name    string
	// Patience, if above 0, replaces that of the workers' watchdog.
	Patience time.Duration

	mutex sync.Mutex
	idle  []*process
	spent atomic.Int64 // workers that were ended by isSpent
}

type process struct {
	*Worker
	outsideCause bool // of its end, by what it has printed
}

var outsideCauses = regexp.MustCompile(`(fatal error|runtime): .*(out of memory|cannot allocate memory)|^out of memory|SIGQUIT: quit`)

// Write passes on the worker's standard error. Go's runtime ends a program in the same way over
// a panic, a want of memory and SIGQUIT, so only its output tells whether the scenario is at fault.
func (w *process) Write(text []byte) (int, error) {
	w.outsideCause = w.outsideCause || outsideCauses.Match(text)
	return os.Stderr.Write(text)
}

// Refusal is the error of a scenario that refuses its input.
type Refusal struct{ Cause error }

func (r Refusal) Error() string { return r.Cause.Error() }

// Hang is the error of a run that the worker's watchdog gave up. Do returns its result too.
type Hang struct{ Detail string }

func (h Hang) Error() string { return h.Detail }

// Crashed reports whether an error of Do is the scenario's own crash.
func Crashed(err error) bool {
	return errors.Is(err, ErrDied) && !errors.Is(err, ErrKilled)
}

// Do plays a run. It tries once more if the worker is killed, which says nothing of the run.
func (p *Pool) Do(ctx context.Context, job Job) (*script.Result, world.Readings, error) {
	result, readings, err := p.try(ctx, job)
	if errors.Is(err, ErrKilled) {
		return p.try(ctx, job)
	}
	return result, readings, err
}

func (p *Pool) try(ctx context.Context, job Job) (*script.Result, world.Readings, error) {
	w, err := p.take(ctx)
	if err != nil {
		return nil, world.Readings{}, err
	}
	result, readings, err := w.do(job)
	if Crashed(err) && w.outsideCause {
		err = fmt.Errorf("%s: %w (out of memory, or SIGQUIT)", w.path, ErrKilled)
	}
	if err == nil && result.Outcome == script.Hung {
		err = Hang{result.Checks[0].Detail}
	}
	_, hung := errors.AsType[Hang](err)
	isLost := hung || errors.Is(err, ErrDied)
	if isLost || p.isSpent(w) {
		w.Close()
	} else {
		p.mutex.Lock()
		p.idle = append(p.idle, w)
		p.mutex.Unlock()
	}
	if err != nil && !isLost {
		err = Refusal{err}
	}
	return result, readings, err
}

// isSpent reports whether a worker's next run might see something of its last. Results would then depend on which worker plays what.
func (p *Pool) isSpent(w *process) bool {
	const worthANote = 500 // processes, which take some seconds to start
	if p.Program == nil {
		return false
	}
	cause := cmp.Or(p.Program.UnseenState, w.leftover)
	if cause != "" && p.spent.Add(1) == worthANote {
		fmt.Fprintf(os.Stderr, "note: %d runs have each needed a new process, which slows small runs, because %s\n", worthANote, cause)
	}
	return cause != ""
}

func (p *Pool) take(ctx context.Context) (*process, error) {
	p.mutex.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		defer p.mutex.Unlock()
		w := p.idle[last]
		p.idle = p.idle[:last]
		return w, nil
	}
	p.mutex.Unlock()
	name, cmd, err := p.command(ctx)
	if err != nil {
		return nil, err
	}
	// A run has one thread of control, and the other cores have workers of their own.
	cmd.Env = append(os.Environ(), "GOMAXPROCS=1")
	if p.Patience > 0 {
		cmd.Env = append(cmd.Env, fmt.Sprint(watchdog.Env, "=", p.Patience))
	}
	w := new(process)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = os.Stderr, w, time.Second
	w.Worker, err = Start(name, cmd)
	return w, err
}

// command returns what starts a worker, and what messages call it.
func (p *Pool) command(ctx context.Context) (name string, cmd *exec.Cmd, err error) {
	if p.Program != nil {
		return p.Program.Files[0], exec.CommandContext(ctx, p.Program.Path), nil
	}
	self, err := os.Executable()
	return p.Name, exec.CommandContext(ctx, self, "worker", p.Name, LibraryHash()), err
}

// Close ends the workers, once no Do is under way.
func (p *Pool) Close() {
	for _, w := range p.idle {
		w.Close()
	}
	p.idle = nil
}
