package script

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
)

// badInput is the panic that stops a run over a mistake in the scenario or its input.
type badInput struct{ cause error }

// unwinding is the panic that ends a program which is still waiting when the run ends.
type unwinding struct{}

func stopf(format string, args ...any) { panic(badInput{fmt.Errorf(format, args...)}) }

func must(err error) {
	if err != nil {
		panic(badInput{err})
	}
}

// Stopf ends the run as bad input, with a message.
func (r *Run) Stopf(format string, args ...any) { stopf(format, args...) }

// guard runs fn, and turns a panic into the run's outcome. The first one stands.
func (r *Run) guard(fn func()) {
	defer func() {
		cause := recover()
		if cause == nil || cause == (unwinding{}) || r.ended() {
			return
		}
		top, scenario := panicSites()
		bad, isBad := cause.(badInput)
		if r.panicked = !isBad; isBad {
			r.badInput = fmt.Errorf("%s%w", scenario, bad.cause)
		} else if scenario != "" {
			r.failure = fmt.Sprintf("%spanic: %v", scenario, cause)
		} else {
			r.failure = fmt.Sprintf("panic in %s: %v", top, cause)
		}
	}()
	fn()
}

func (r *Run) ended() bool { return r.badInput != nil || r.failure != "" || r.invariants.breached }

// heedInterrupt ends the run if it has been told to.
func (r *Run) heedInterrupt() bool {
	select {
	case <-r.interrupt:
		r.interrupted, r.failure = true, r.stuckReport(fmt.Sprintf("interrupted at %v", r.Now()))
	default:
	}
	return r.interrupted
}

// panicSites returns the function that panicked, and "file:line: " of the innermost call in a user's scenario.
func panicSites() (top, scenario string) {
	self := reflect.TypeFor[Run]().PkgPath()
	module := strings.TrimSuffix(self, "scenarios/script")
	callers := make([]uintptr, 128)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		root, _, _ := strings.Cut(frame.Function, "/")
		// The standard library's paths have no dot before their first slash, or no slash.
		library := !strings.HasPrefix(root, "main.") && (root == frame.Function || !strings.Contains(root, "."))
		switch {
		case frame.Function == self+".(*Run).guard":
			return top, ""
		case library:
		case !strings.HasPrefix(frame.Function, module) || strings.HasSuffix(frame.File, "_test.go"):
			return top, fmt.Sprintf("%s:%d: ", frame.File, frame.Line)
		case top == "":
			top = strings.TrimPrefix(frame.Function, module)
		}
	}
	return top, ""
}
