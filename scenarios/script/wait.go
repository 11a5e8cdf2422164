package script

import (
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// After calls fn once, d from now, unless the timer is stopped. fn must not wait.
func (r *Run) After(d vtime.Duration, fn func()) sim.Timer { return r.whole().Programs.After(d, fn) }

// Every calls fn each period, from one period on, until the timer is stopped. fn must not wait.
func (r *Run) Every(period vtime.Duration, fn func()) sim.Timer {
	return r.whole().Programs.Every(period, fn)
}

// Sleep lets d of virtual time pass.
func (r *Run) Sleep(d vtime.Duration) { r.whole().Programs.Sleep(d) }

// WaitUntil waits for a condition, which what describes should the run get stuck.
//
// The condition is tried after every event, so keep it cheap. The passing of time is
// no event: for that, use Sleep.
func (r *Run) WaitUntil(what string, holds func() bool) { r.whole().Programs.WaitUntil(what, holds) }

// Go starts a program beside the others. It first runs when the caller waits, and
// is ended, with its deferred calls, when Play returns: Await its task to let it finish.
func (r *Run) Go(name string, program func()) *Task {
	return &Task{r, r.whole().Programs.Go(name, program)}
}

// Task is something that finishes once. Waiting for one costs nothing, unlike WaitUntil.
type Task struct {
	run  *Run
	task *world.Task
}

// NewTask returns an unfinished task. what completes "waits for ...". progress may be
// nil; else it returns the share that is done, for the progress bar.
func (r *Run) NewTask(what string, progress func() float64) *Task {
	return &Task{r, r.whole().Programs.NewTask(what, progress)}
}

// Finish ends the task and wakes those who wait for it.
func (t *Task) Finish() {
	t.run.whole()
	t.task.Finish()
}

// Done reports whether the task has finished.
func (t *Task) Done() bool {
	t.run.whole()
	return t.task.Done()
}

// Await waits until all the tasks have finished.
func (r *Run) Await(tasks ...*Task) {
	r.whole().Programs.Await(convert(tasks, func(t *Task) *world.Task { return t.task })...)
}
