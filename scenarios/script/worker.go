package script

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/ibsim/ibsim/internal/outside"
	"github.com/ibsim/ibsim/internal/worker"
	"github.com/ibsim/ibsim/internal/worker/carryover"
)

type reply = worker.Reply[Progress, Result]

// workFor plays the jobs that ibsim sends, until it hangs up.
func workFor(parent worker.Conn, s Scenario) error {
	start := carryover.Note(&s)
	err := parent.Encode(s.description())
	for err == nil {
		var job worker.Job[Options]
		err = parent.Decode(&job)
		if err == nil {
			last := s.do(job, parent)
			last.Leftover = start.Difference()
			err = parent.Encode(last)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// description is the scenario without its policies. They are the user's types, which ibsim cannot decode and has no use for.
func (s Scenario) description() Scenario {
	s.Params = convert(s.Params, func(p Param) Param { return p.withTransports(s.Transports) })
	s.Choosers, s.Controls, s.Resends, s.Transports = nil, nil, nil, nil
	return s
}

// do returns the last reply to a job, and sends those before it itself.
func (s Scenario) do(job worker.Job[Options], parent worker.Conn) reply {
	if job.TidyOnly {
		tidy, err := s.Tidy(job.Options.Set...)
		if err != nil {
			return reply{Error: err.Error()}
		}
		return reply{Result: &Result{Scenario: "-", Params: tidy}} // gob would leave out an empty one
	}
	o := job.Options
	var err error
	o.Topology, err = job.Fabric.Topology()
	if err != nil {
		return reply{Error: err.Error()}
	}
	send := func(news reply) { exitIfHungUp(parent.Encode(news)) }
	o.Progress = func(p Progress) { send(reply{Progress: &p}) }
	if job.Interruptible {
		o.Interrupt = worker.Interrupt()
	}
	if request := job.Instruments.Outside; request != nil {
		ignoreSignals := sync.OnceFunc(func() { signal.Ignore(os.Interrupt, syscall.SIGTERM) }) // ibsim will say when to quit
		request.Exchange = func(status outside.Status) (turn outside.Turn) {
			ignoreSignals()
			send(reply{Outside: &status})
			exitIfHungUp(parent.Decode(&turn))
			return turn
		}
	}
	flushTrace := worker.Relay(job.Instruments.Trace, func(news *worker.TraceNews) { send(reply{Trace: news}) })
	defer flushTrace()
	result, readings, err := ExecuteWith(s, o, job.Instruments)
	if err != nil {
		return reply{Error: err.Error()}
	}
	return reply{Result: result, Readings: readings}
}

// exitIfHungUp ends the worker once ibsim is gone, as nobody awaits the result.
func exitIfHungUp(err error) {
	if err != nil {
		os.Exit(2)
	}
}
