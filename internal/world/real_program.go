package world

import (
	"fmt"
	"strings"

	"github.com/ibsim/ibsim/internal/outside/lockstep"
)

// RealProgram is a real program, and what the run's journal has of it.
type RealProgram struct {
	Host       string
	Words      []string
	Task       *Task
	End        *lockstep.End // nil while it runs
	Repeatable bool
	Loss       string // when a transport of its first had no answer, and what came of that
	Excused    bool   // only a signal fails its check

	OnEnd, OnLostPeer func() // may be nil

	world        *World
	program      *lockstep.Program
	failures     int
	firstFailure string
}

// Name returns what messages call it.
func (p *RealProgram) Name() string { return p.program.Name }

// Output returns what it has written so far.
func (p *RealProgram) Output() string { return p.program.Output() }

// Kill ends it, unless it has ended.
func (p *RealProgram) Kill() { p.program.Kill("by the scenario") }

// programWatcher is a RealProgram as the lockstep sees it. It implements lockstep.Watcher.
type programWatcher RealProgram

func (p *programWatcher) log(what string) { p.world.Journal.Logf("%s %s", p.program.Name, what) }

func (p *programWatcher) Began() { p.log("starts") }

func (p *programWatcher) Warn(what string) { p.world.Journal.Warnf("%s %s", p.program.Name, what) }

func (p *programWatcher) Unrepeatable(reason string) {
	p.Repeatable = false
	p.Warn(reason + ". So the run has no digest")
}

func (p *programWatcher) Failed(what string) {
	const mostLogged = 3
	p.failures++
	if p.failures == 1 {
		p.firstFailure = fmt.Sprintf("at %v it %s", p.world.Now(), what)
	}
	if p.failures <= mostLogged {
		p.log(what)
	}
}

func (p *programWatcher) LostPeer(what string) {
	p.Failed(what)
	if p.Loss != "" {
		return
	}
	p.Loss = fmt.Sprintf("at %v, %s %s", p.world.Now(), p.program.Name, what)
	if p.OnLostPeer != nil {
		p.OnLostPeer()
	}
}

func (p *programWatcher) Ended(end lockstep.End) {
	p.End = &end
	how := fmt.Sprint("exited with ", end.Exit)
	switch {
	case end.Killed != "":
		how = "was killed " + end.Killed
	case end.Signal != 0:
		how = fmt.Sprintf("died of signal %d (%v)", end.Signal, end.Signal)
	}
	p.log(how)
	if end.Computed && end.Exit != 0 && end.Killed == "" {
		p.Warn("ran for long with no call, and nothing could arrive meanwhile. If it waits in a loop that counts its turns, call sched_yield there")
	}
	if !end.Blameless {
		p.check(end.Exit == 0 || p.Excused && end.Signal == 0, how)
	}
	p.Task.Finish()
	if p.OnEnd != nil {
		p.OnEnd()
	}
}

func (p *programWatcher) check(passed bool, how string) {
	var detail []string
	if !passed {
		detail = append(detail, "it "+how)
		if p.firstFailure != "" {
			detail = append(detail, p.firstFailure)
		}
		if last := lastLine(p.program.Output()); last != "" {
			detail = append(detail, fmt.Sprintf("its last line was %q", last))
		}
	}
	p.world.Journal.Check(p.program.Name+" exits with 0", passed, "%s", strings.Join(detail, "; "))
}

func lastLine(text string) string {
	const longest = 200
	text = strings.TrimSpace(text)
	line := strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
	return fmt.Sprintf("%.*s", longest, line)
}
