// Package carryover tells whether a run has left anything behind in a Go scenario's process, which the next run might see.
// If it has not, the process can play another run, and that costs far less than a new process.
//
// What outlives a run is what the scenario and the package-level variables of the user's packages lead to.
// The package copies all that before the first run, and compares it after each.
package carryover

import (
	"fmt"
	"reflect"
	"runtime"
)

// variables is filled by init functions that may run before this package's turn, so it has no initial value.
var variables []variable

type variable struct {
	name    string
	address any
}

// Declare names a package-level variable of the user's. The file that ibsim adds to each of the user's packages
// calls it through go:linkname, as it cannot import this package.
func Declare(name string, address any) { variables = append(variables, variable{name, address}) }

// Start is the state of the process before its first run.
type Start struct {
	roots      []root
	goroutines int
	unseen     string // why some state cannot be compared; empty if all can
}

// root is a variable, and a copy of all that it leads to.
type root struct {
	name string
	*snapshot
}

// Note copies the state of the declared variables, and of the scenario that the pointer names.
func Note(scenario any) *Start {
	return note(append([]variable{{"the scenario", scenario}}, variables...))
}

func note(variables []variable) *Start {
	start := &Start{goroutines: runtime.NumGoroutine()}
	w := newWalk()
	for _, v := range variables {
		w.snapshot = new(snapshot)
		w.follow(reflect.ValueOf(v.address))
		if w.obstacle != "" {
			start.unseen = fmt.Sprintf("%s holds %s", v.name, w.obstacle)
			break
		}
		start.roots = append(start.roots, root{v.name, w.snapshot})
	}
	return start
}

// Difference says why the process may no longer be as it was. It returns "" if it is.
func (s *Start) Difference() string {
	if s.unseen != "" {
		return s.unseen
	}
	if s.hasMoreGoroutines() {
		return "a run leaves a goroutine behind"
	}
	for _, r := range s.roots {
		if !r.isCurrent() {
			return "a run changes " + r.name
		}
	}
	return ""
}

// hasMoreGoroutines first gives a turn to those that are about to end, such as the run's own.
func (s *Start) hasMoreGoroutines() bool {
	const turns = 3
	for range turns {
		if runtime.NumGoroutine() <= s.goroutines {
			return false
		}
		runtime.Gosched()
	}
	return true
}
