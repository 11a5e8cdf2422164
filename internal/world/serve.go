package world

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/classic"
	"github.com/ibsim/ibsim/internal/outside"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// served is a run that takes inputs from outside. Between inputs its clock only goes from
// event to event, so nothing in the run can tell how it was paced.
type served struct {
	outside.Request
	world   *World
	guests  *outside.Guests
	console *outside.Console
	quit    *Task
	// sweepEnd fires when an outside SM has paused in its Sets: nothing else tells that its sweep has ended.
	sweepEnd sim.Timer

	turn         outside.Turn
	steps        int // left of the turn
	scenarioOver bool
	started      bool // by the net file
}

const (
	stepsPerTurn    = 1024
	pauseAfterSweep = 20 * vtime.Millisecond
)

func startServing(w *World, request *outside.Request) *served {
	if request == nil {
		return nil
	}
	s := &served{
		Request: *request, world: w, guests: outside.NewGuests(w.Engine, w.Topology, w.Subnet),
		console: outside.NewConsole(w.Topology, w.Network, w.Subnet, int(w.faults.consoleLayer())),
		quit:    w.Programs.NewTask("the word to quit", nil),
	}
	s.sweepEnd = w.Engine.NewTimer(s.noteSweep)
	w.Use("SA") // a real program may ask it
	for _, line := range w.Topology.Commands {
		if line == classic.Start {
			s.started = true
			continue
		}
		_, known, err := s.console.Do(line)
		if !known || err != nil {
			Stopf("do %s: %v", line, cmp.Or(err, errors.New("the console has no such command")))
		}
	}
	return s
}

// isScenarioOver reports whether the run only goes on to serve. s may be nil.
func (s *served) isScenarioOver() bool { return s != nil && s.scenarioOver }

// smPorts returns the ports where a real SM runs. s may be nil.
func (s *served) smPorts() []*topo.Port {
	if s == nil {
		return nil
	}
	return s.guests.SMPorts()
}

// advance is Engine.Run, as far as the world outside allows.
func (s *served) advance(limit vtime.Time, budget int) (atLimit bool) {
	e := s.world.Engine
	switch {
	case s.scenarioOver:
		limit = vtime.Time(vtime.MaxDuration)
	case s.Unpaced:
		return e.Run(limit, budget)
	}
	if due := e.Due(); len(s.turn.Inputs) == 0 && (s.steps <= 0 || due > s.turn.Until) {
		s.world.Pulse.Rest()
		s.turn = s.Exchange(outside.Status{Now: e.Now(), Due: min(due, limit), ScenarioOver: s.scenarioOver, Started: s.started, Outputs: s.guests.Outputs})
		s.world.Pulse.Beat()
		s.steps = stepsPerTurn
		s.guests.Outputs = s.guests.Outputs[:0]
	}
	s.steps--
	switch due := min(e.Due(), limit); {
	case len(s.turn.Inputs) > 0:
		reached := e.Run(min(s.turn.At, limit), budget)
		if !reached || s.turn.At > limit {
			return e.Now() == limit && e.Due() > limit
		}
		inputs := s.turn.Inputs
		s.turn.Inputs = nil
		for _, in := range inputs {
			s.take(in)
		}
	case due <= s.turn.Until:
		return e.Run(due, budget) && due == limit
	}
	return false
}

func (s *served) take(in outside.Input) {
	w := s.world
	switch in.Action {
	case outside.Quit:
		s.quit.Finish()
		if !s.scenarioOver {
			w.giveUp(fmt.Sprintf("told to quit at %v, before the scenario's end", w.Now()))
		}
	case outside.Command:
		text, known, err := s.console.Do(in.Text)
		out := outside.Output{Action: in.Action, Text: text}
		if !known {
			out.Error = "command '" + in.Text + "' unknown - skipped"
		} else if err != nil {
			out.Error = "# " + err.Error()
		}
		s.guests.Outputs = append(s.guests.Outputs, out)
	case outside.Send:
		configures := in.MAD.Class().IsSMP() || in.MAD.Class() == mad.Congestion
		if configures && in.MAD.Method() == mad.Set && !s.scenarioOver {
			s.sweepEnd.Set(w.Now().Add(pauseAfterSweep))
		}
		s.guests.Take(in)
	default:
		if s.sweepEnd.Deadline() != vtime.Never { // the SM may be about to leave
			s.noteSweep()
		}
		s.guests.Take(in)
		if len(s.smPorts()) > 0 {
			w.Journal.Warnf("a real SM took part, but all counts and events of SMs, and the times that come from them, are of simulated ones alone")
		}
	}
}

// noteSweep follows the end of a real SM's sweep.
func (s *served) noteSweep() {
	if len(s.smPorts()) > 0 {
		s.world.SMs.judgeUp()
		s.world.SMs.announce()
	}
}

// serveUntilQuit ends what the scenario has left running, and waits for the word to quit.
func (s *served) serveUntilQuit() {
	w := s.world
	w.Programs.stopOthers()
	s.scenarioOver, s.steps = true, 0
	if s.ClearProfiles {
		for _, p := range w.Ports() {
			for layer := range w.faults.probeLayer() {
				w.SetProfile(p, layer, nil)
			}
		}
	}
	w.Programs.Await(s.quit)
}
