// Package watchdog gives up on a run whose Go code loops or blocks for ever, and says where that code stands.
//
// It bounds the wall time between two signs of life, and not that of the whole run, so a long run has nothing to fear.
package watchdog

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// Env names the variable that sets the patience: a duration such as 5m, or off.
const Env = "IBSIM_WATCHDOG"

const (
	defaultPatience = 30 * time.Second
	// bulkFactor lengthens the patience for ibsim's own work on a whole fabric or input file, which is slow more often than endless.
	bulkFactor = 10
)

// Hang is a run that was given up.
type Hang struct {
	Silence time.Duration
	Place   string   // "file:line" of the innermost call in the user's code, or else in ibsim's; may be empty
	Calls   []string // the stack there, innermost first
}

// String has the gist in its first line.
func (h *Hang) String() string {
	gist := fmt.Sprintf("hung: no progress in %v of wall time", h.Silence.Round(time.Millisecond))
	if h.Place != "" {
		gist += ", at " + h.Place
	}
	advice := "The code seems to loop or block for ever. If it is only slow, set " + Env + " to a longer time, or to off."
	return strings.Join(append(append([]string{gist}, h.Calls...), advice), "\n")
}

// readPatience returns 0 for off.
func readPatience() (time.Duration, error) {
	text := os.Getenv(Env)
	switch strings.ToLower(text) {
	case "":
		return defaultPatience, nil
	case "off", "0":
		return 0, nil
	}
	patience, err := time.ParseDuration(text)
	if err != nil || patience < time.Millisecond {
		return 0, fmt.Errorf("%s=%s: it must be off, or a duration such as 90s or 5m", Env, text)
	}
	return patience, nil
}

// Watch calls run, and returns when that has, or has hung. An error means that Env is set wrongly.
//
// Go cannot end a goroutine. That of a hung run goes on until its next Beat, or until the process ends.
func Watch(run func(*Pulse)) (*Hang, error) {
	patience, err := readPatience()
	if err != nil {
		return nil, err
	}
	pulse := new(Pulse)
	if patience == 0 {
		run(pulse)
		return nil, nil
	}
	w := &watch{pulse: pulse, patience: patience, label: strconv.FormatUint(watches.Add(1), 10), ended: make(chan ending, 1)}
	go w.play(run)
	return w.await(), nil
}

// watches counts those of the process, to give each a label.
var watches atomic.Uint64

type watch struct {
	pulse    *Pulse
	patience time.Duration
	label    string // of the run's goroutine, and of all that it starts
	ended    chan ending
}

// ending is how the run's goroutine has ended. The zero value stands for runtime.Goexit, as in a test's Fatal.
type ending struct {
	returned bool
	panic    error
}

// repeat makes the caller's goroutine end in the same way.
func (e ending) repeat() {
	switch {
	case e.panic != nil:
		panic(e.panic)
	case !e.returned:
		runtime.Goexit()
	}
}

func (w *watch) play(run func(*Pulse)) {
	var end ending
	defer func() {
		if cause := recover(); cause != nil {
			end.panic = fmt.Errorf("%v\n\n%s", cause, debug.Stack())
		}
		w.ended <- end
	}()
	pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels(labelKey, w.label)))
	growStack(0)
	run(w.pulse)
	end.returned = true
}

// growStack enlarges the goroutine's stack while that is cheap. Doubling it again and again
// under a deep call takes a twentieth of a small run's time.
//
//go:noinline
func growStack(index int) byte {
	var frame [12 << 10]byte
	return frame[index]
}

func (w *watch) await() *Hang {
	period := min(time.Second, w.patience/10)
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	var silence time.Duration
	var isSuspect bool // one look is not enough, as the run's excuse may have ended just before it
	for last := time.Now(); ; last = time.Now() {
		select {
		case end := <-w.ended:
			end.repeat()
			return nil
		case <-ticker.C:
		}
		wasSuspended := time.Since(last) > period+time.Second
		switch {
		case w.pulse.isAlive():
			silence, isSuspect = 0, false
		case !wasSuspended:
			silence += period
			hang := w.judge(silence + period)
			if hang != nil && isSuspect && w.pulse.abandon() {
				hang.Silence = silence
				return hang
			}
			isSuspect = isSuspect || hang != nil
		}
	}
}

// judge returns nil if a silence of that length is too short, or has an excuse.
func (w *watch) judge(silence time.Duration) *Hang {
	patience := w.patience + w.pulse.allowance()
	if silence < patience || isDebugged() {
		return nil
	}
	all := takeStacks()
	if all.isWriting() { // its reader may be a pager, or suspended
		return nil
	}
	stack := all.busiest(w.label)
	if stack.isBulkWork() && silence/bulkFactor < patience {
		return nil
	}
	return &Hang{Place: stack.place(), Calls: stack.lines()}
}

var hasTracer = regexp.MustCompile(`(?m)^TracerPid:\s*[1-9]`)

// isDebugged reports whether a debugger is attached. Only Linux tells.
func isDebugged() bool {
	status, _ := os.ReadFile("/proc/self/status")
	return hasTracer.Match(status)
}
