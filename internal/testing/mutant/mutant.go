// Package mutant is the switch in code that the command mutants has rewritten. That code holds all mutants
// at once, and the environment turns one of them on. No other code imports this package.
package mutant

import (
	"os"
	"strconv"
	"sync"
)

// The environment variables.
const (
	Env        = "IBSIM_MUTANT"         // the number of the mutant; none is 0
	ReachedEnv = "IBSIM_MUTANT_REACHED" // a file to make when the mutant's code first runs
)

// ID numbers a mutant, from 1.
type ID int

var (
	chosen, _   = strconv.Atoi(os.Getenv(Env))
	noteReached = sync.OnceFunc(func() { _ = os.WriteFile(os.Getenv(ReachedEnv), nil, 0o666) }) // nobody may have asked
)

// On reports whether a mutant is the one that is turned on.
func On(id ID) bool {
	if id != ID(chosen) {
		return false
	}
	noteReached()
	return true
}

// Pick returns the second value for the mutant, and else the first.
func Pick[T any](id ID, original, mutated T) T {
	if On(id) {
		return mutated
	}
	return original
}

type number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Plus subtracts for the mutant.
func Plus[T number](id ID, a, b T) T { return Pick(id, a+b, a-b) }

// Minus adds for the mutant.
func Minus[T number](id ID, a, b T) T { return Pick(id, a-b, a+b) }

// Times divides for the mutant.
func Times[T number](id ID, a, b T) T {
	if On(id) {
		return a / b
	}
	return a * b
}

// Over multiplies for the mutant.
func Over[T number](id ID, a, b T) T {
	if On(id) {
		return a * b
	}
	return a / b
}

// Min takes the greater for the mutant.
func Min[T number](id ID, a, b T) T { return Pick(id, min(a, b), max(a, b)) }

// Max takes the lesser for the mutant.
func Max[T number](id ID, a, b T) T { return Pick(id, max(a, b), min(a, b)) }
