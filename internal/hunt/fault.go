package hunt

import (
	"fmt"
	"strconv"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// verb is the key of a script.Fault that says what it does.
type verb string

const (
	drop      verb = "drop"
	corrupt   verb = "corrupt"
	duplicate verb = "duplicate"
	delay     verb = "delay"
	reorder   verb = "reorder"
	replay    verb = "replay"
	stall     verb = "stall"
	pause     verb = "pause"
	linkDown  verb = "link_down"
	flap      verb = "flap"
	isolate   verb = "isolate"
	kill      verb = "kill"
	killSM    verb = "kill_sm"
	restart   verb = "restart"
)

// fault is a script.Fault in a shape that is easy to vary. It is aimed at one packet,
// or hits a share of them for a time, or is an outage. A corpus stores it.
type fault struct {
	Kind   string `json:"kind"`
	Verb   verb   `json:"verb"`
	Target string `json:"target"` // ports, links or nodes

	On  string         `json:"on,omitempty"`
	Nth int            `json:"nth,omitempty"` // from its Start on
	By  vtime.Duration `json:"by_ps,omitempty"`

	Share float64 `json:"share,omitempty"`
	Burst float64 `json:"burst,omitempty"`

	AfterUp bool           `json:"after_up,omitempty"`
	Start   vtime.Duration `json:"start_ps,omitempty"`
	Span    vtime.Duration `json:"span_ps,omitempty"`
	Down    vtime.Duration `json:"down_ps,omitempty"`
	Period  vtime.Duration `json:"period_ps,omitempty"`
}

func (f fault) isAimed() bool  { return f.Nth > 0 }
func (f fault) isRandom() bool { return f.Share > 0 }

// isTimed reports whether it starts at a time. One that is not is aimed by a packet's number alone.
func (f fault) isTimed() bool { return f.AfterUp || f.Start > 0 || f.Span > 0 }

func aimed(port string, p observe.ProbedPacket, v errprofile.Verdict) fault {
	f := fault{Verb: drop, Target: port, On: p.Class.String(), Nth: p.N}
	switch by, overtaken := v.Lateness(); {
	case v == errprofile.Corrupt:
		f.Verb = corrupt
	case v == errprofile.Duplicate:
		f.Verb = duplicate
	case v&errprofile.Duplicate != 0:
		f.Verb, f.By = replay, by
	case overtaken:
		f.Verb, f.By = reorder, by
	case by > 0:
		f.Verb, f.By = delay, by
	}
	return f
}

func (f fault) settings() (all []script.Setting) {
	add := func(wanted bool, key string, value fmt.Stringer) {
		if wanted {
			all = append(all, script.Setting{Key: key, Value: value.String()})
		}
	}
	onPackets := f.isAimed() || f.isRandom()
	add(f.isAimed(), "nth", text(strconv.Itoa(f.Nth)))
	add(f.isAimed() && f.Verb != drop, "as", text(f.Verb))
	add(f.isRandom(), string(f.Verb), number(f.Share))
	add(!onPackets, string(f.Verb), text(f.Target))
	add(f.Burst > 0, "burst", number(f.Burst))
	add(f.By > 0, "by", f.By)
	add(onPackets, "on", text(f.On))
	add(onPackets, "ports", text(f.Target))
	add(f.Verb == flap, "down", f.Down)
	add(f.Verb == flap, "period", f.Period)
	add(f.AfterUp, "after_up", f.Start)
	add(f.isTimed() && !f.AfterUp, "at", f.Start)
	add(f.Span > 0, "for", f.Span)
	return all
}

type (
	text   string
	number float64
)

func (t text) String() string   { return string(t) }
func (n number) String() string { return strconv.FormatFloat(float64(n), 'g', -1, 64) }
