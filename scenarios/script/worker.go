package script

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/ibsim/ibsim/internal/instruments"
	"github.com/ibsim/ibsim/internal/outside"
	"github.com/ibsim/ibsim/internal/worker"
)

// workFor plays the jobs that ibsim sends, until it hangs up.
func workFor(parent worker.Conn, s Scenario) error {
	type reply = worker.Reply[Progress, Result]
	send := func(news reply) {
		if parent.Encode(news) != nil {
			os.Exit(2) // ibsim is gone, and nobody awaits the result
		}
	}
	err := parent.Encode(s)
	for err == nil {
		var job worker.Job[Options]
		if err = parent.Decode(&job); err != nil {
			break
		}
		job.Options.Progress = func(p Progress) { send(reply{Progress: &p}) }
		flushTrace := worker.Relay(job.Instruments.Trace, func(news *worker.TraceNews) { send(reply{Trace: news}) })
		if job.Instruments.Outside != nil {
			var once sync.Once
			job.Instruments.Outside.Exchange = func(s outside.Status) (turn outside.Turn) {
				once.Do(func() { signal.Ignore(os.Interrupt, syscall.SIGTERM) }) // ibsim will say when to quit
				if send(reply{Outside: &s}); parent.Decode(&turn) != nil {
					os.Exit(2)
				}
				return turn
			}
		}
		if job.Interruptible {
			job.Options.Interrupt = worker.Interrupt()
		}
		var done reply
		if job.TidyOnly {
			var tidy map[string]Value
			if tidy, err = s.Tidy(job.Options.Set...); err == nil {
				done.Result = &Result{Scenario: "-", Params: tidy} // gob would leave out an empty one
			}
		} else if job.Options.Topology, err = job.Fabric.Topology(); err == nil {
			*instruments.Of(&job.Options) = job.Instruments
			if done.Result, err = Execute(s, job.Options); err == nil {
				done.Readings = *instruments.Read(done.Result)
			}
		}
		if flushTrace(); err != nil {
			done.Error = err.Error()
		}
		err = parent.Encode(done)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
