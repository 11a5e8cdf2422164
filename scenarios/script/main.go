package script

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"

	"github.com/ibsim/ibsim/internal/instruments"
	"github.com/ibsim/ibsim/internal/outside"
	"github.com/ibsim/ibsim/internal/worker"
)

// Main is the body of a scenario file's main function, and does not return.
//
// Under ibsim run, it plays what the command line asks for. Started in any other way,
// it plays the scenario once, with its defaults and seed 1.
func Main(s Scenario) {
	var err error
	passed := true
	if parent, isWorker := worker.Parent(); isWorker {
		err = serve(s, parent)
	} else {
		passed, err = playAlone(s)
	}
	switch {
	case err != nil:
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	case !passed:
		os.Exit(1)
	}
	os.Exit(0)
}

func playAlone(s Scenario) (passed bool, err error) {
	if len(os.Args) > 1 {
		return false, errors.New("this scenario takes its arguments through ibsim run")
	}
	result, err := Execute(s, Options{Seed: 1})
	if err != nil {
		return false, err
	}
	_, err = fmt.Print(result)
	return result.Passed, err
}

func serve(s Scenario, parent worker.Conn) error {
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
				once.Do(func() { signal.Ignore(os.Interrupt) }) // ibsim will say when to quit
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
