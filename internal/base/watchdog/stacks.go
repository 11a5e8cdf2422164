package watchdog

import (
	"cmp"
	"fmt"
	"reflect"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/internal/base/frames"
)

const labelKey = "ibsim_run"

type frame struct{ function, place string }

func (f frame) owner() frames.Owner {
	file, _, _ := strings.Cut(f.place, ".go:")
	return frames.OwnerOf(f.function, file+".go")
}

// stack is the calls of a goroutine, innermost first.
type stack []frame

type goroutine struct {
	labels string
	stack
}

type goroutines []goroutine

// takeStacks reads the goroutine profile, which unlike runtime.Stack has the labels that tell runs apart.
func takeStacks() (all goroutines) {
	var profile strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1) // a Builder takes everything
	for record := range strings.SplitSeq(profile.String(), "\n\n") {
		var g goroutine
		for line := range strings.SplitSeq(record, "\n") {
			switch fields := strings.FieldsFunc(line, func(r rune) bool { return r == '\t' }); {
			case strings.HasPrefix(line, "# labels:"):
				g.labels = line
			case len(fields) == 4: // #, the address, the function with an offset, and the place
				function, _, _ := strings.Cut(fields[2], "+0x")
				g.stack = append(g.stack, frame{function, truePlace(fields[1], fields[3])})
			}
		}
		all = append(all, g)
	}
	return all
}

// truePlace puts an empty loop, which the compiler gives line 1, at the start of its function.
func truePlace(address, place string) string {
	pc, err := strconv.ParseUint(address, 0, 64)
	code := runtime.FuncForPC(uintptr(pc))
	if err != nil || code == nil || !strings.HasSuffix(place, ".go:1") {
		return place
	}
	file, line := code.FileLine(code.Entry())
	return fmt.Sprint(file, ":", line)
}

func (all goroutines) isWriting() bool {
	isWrite := func(f frame) bool { return f.function == "os.(*File).Write" }
	return slices.ContainsFunc(all, func(g goroutine) bool { return slices.ContainsFunc(g.stack, isWrite) })
}

// busiest returns the stack that holds up a run. Its other goroutines wait for their turn, or for that one.
func (all goroutines) busiest(label string) stack {
	var ours []stack
	for _, g := range all {
		if strings.Contains(g.labels, fmt.Sprintf("%q:%q", labelKey, label)) && len(g.stack) > 0 {
			ours = append(ours, g.stack)
		}
	}
	if ours == nil {
		return nil
	}
	return slices.MaxFunc(ours, func(a, b stack) int { return cmp.Compare(a.suspicion(), b.suspicion()) })
}

// innermost returns the innermost call that is not in Go's own packages.
func (s stack) innermost() frame {
	for _, f := range s {
		if f.owner() != frames.Standard {
			return f
		}
	}
	return frame{}
}

func (s stack) has(owner frames.Owner) bool {
	return slices.ContainsFunc(s, func(f frame) bool { return f.owner() == owner })
}

func (s stack) suspicion() int {
	switch {
	case strings.HasPrefix(s[0].function, "iter.Pull"): // a coroutine, or its scheduler, whose turn it is not
		return 0
	case !s.has(frames.Library): // a goroutine of the user's own
		return 1
	case strings.HasPrefix(s.innermost().function, frames.Module+"internal/base/crew."): // a thread that waits for the others
		return 2
	case !s.has(frames.User):
		return 3
	}
	return 4
}

// isBulkWork reports whether the code is ibsim's own, and no part of a protocol, whose steps are all short.
func (s stack) isBulkWork() bool {
	inner := s.innermost()
	isProtocol := strings.HasPrefix(inner.function, frames.Module+"internal/transport/") || strings.HasPrefix(inner.function, frames.Module+"internal/hca")
	return inner.function != "" && inner.owner() == frames.Library && !isProtocol
}

func (s stack) place() string {
	for _, f := range s {
		if f.owner() == frames.User {
			return f.place
		}
	}
	return s.innermost().place
}

// lines lists the innermost calls, up to the watchdog's own or to the start of a coroutine.
func (s stack) lines() (lines []string) {
	const most = 12
	self := reflect.TypeFor[watch]().PkgPath() + ".(*watch)."
	for _, f := range s[:min(len(s), most)] {
		if strings.HasPrefix(f.function, self) || strings.HasSuffix(f.function, ".(*Ending).guard") {
			break
		}
		lines = append(lines, fmt.Sprintf("in %s (%s)", strings.TrimPrefix(f.function, frames.Module), f.place))
	}
	return lines
}
