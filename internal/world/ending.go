package world

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/ibsim/ibsim/internal/base/frames"
)

// Ending is what has cut a run short. The zero value means that nothing has.
type Ending struct {
	Failure     string // why the run did not get to its end
	Panicked    bool
	Interrupted bool

	badInput error
	breached bool // an invariant has broken
}

func (e *Ending) isOver() bool { return e.badInput != nil || e.Failure != "" || e.breached }

// badInput is the panic that stops a run over a mistake in the scenario or its input.
type badInput struct{ cause error }

// unwinding is the panic that ends a program which is still waiting when the run ends.
type unwinding struct{}

// Stopf ends the run as bad input, with a message.
func Stopf(format string, args ...any) { panic(badInput{fmt.Errorf(format, args...)}) }

// Must ends the run as bad input if there is an error.
func Must(err error) {
	if err != nil {
		panic(badInput{err})
	}
}

// guard runs fn, and turns a panic into the run's ending. The first one stands.
func (e *Ending) guard(fn func()) {
	defer func() {
		cause := recover()
		if cause == nil || cause == (unwinding{}) || e.isOver() {
			return
		}
		top, scenario := panicSites()
		if bad, isBad := cause.(badInput); isBad {
			e.badInput = fmt.Errorf("%s%w", scenario, bad.cause)
			return
		}
		e.Panicked = true
		if scenario != "" {
			e.Failure = fmt.Sprintf("%spanic: %v", scenario, cause)
		} else {
			e.Failure = fmt.Sprintf("panic in %s: %v", top, cause)
		}
	}()
	fn()
}

// panicSites returns the function that panicked, and "file:line: " of the innermost call in a user's scenario.
func panicSites() (top, scenario string) {
	callers := make([]uintptr, 128)
	stack := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = stack.Next()
		switch owner := frames.OwnerOf(frame.Function, frame.File); {
		case frame.Function == frames.Module+"internal/world.(*Ending).guard":
			return top, ""
		case owner == frames.Standard:
		case owner == frames.User:
			return top, fmt.Sprintf("%s:%d: ", frame.File, frame.Line)
		case top == "":
			top = strings.TrimPrefix(frame.Function, frames.Module)
		}
	}
	return top, ""
}
