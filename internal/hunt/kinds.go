package hunt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/internal/base/spelling"
)

// Only a scenario that asks for them gets these kinds: a host that restarts has lost its endpoints, and none takes no time.
const hostRestart, peerRestart, idealHosts = "host-restart", "peer-restart", "ideal"

// Kinds lists the kinds of fault that a hunt may mix in.
func Kinds() []string {
	return []string{
		"loss", "burst", "corrupt", "duplicate", "delay", "reorder", "replay", "one-way", "slow-receiver", "pause",
		"flap", "partition", "switch-restart", "sm-restart", hostRestart, peerRestart, "adaptive", "congestion", idealHosts,
	}
}

// ParseKinds reads names of kinds, or "all". With none, it returns the usual ones.
func ParseKinds(names []string) (kinds []string, err error) {
	if len(names) == 0 {
		return slices.DeleteFunc(Kinds(), func(k string) bool { return k == hostRestart || k == peerRestart || k == idealHosts }), nil
	}
	for _, name := range names {
		switch kind := strings.ReplaceAll(spelling.Key(name), "_", "-"); {
		case kind == "all":
			kinds = append(kinds, Kinds()...)
		case slices.Contains(Kinds(), kind):
			kinds = append(kinds, kind)
		default:
			return nil, fmt.Errorf("%q is no kind of fault; they are %s, or all", name, strings.Join(Kinds(), " "))
		}
	}
	return slices.DeleteFunc(Kinds(), func(k string) bool { return !slices.Contains(kinds, k) }), nil
}

// variant is a kind that is no fault, but a parameter of the whole run.
type variant struct {
	key    string
	values []string
}

var variants = map[string]variant{
	"adaptive":   {"forwarding", []string{"adaptive"}},
	idealHosts:   {"hardware", []string{"ideal"}},
	"congestion": {"congestion", []string{"ib", "dcqcn", "delay"}},
}

// freeVariants returns those of the hunt's kinds that are variants which neither the user nor the scenario has set.
func (x *hunter) freeVariants() (free []variant) {
	for _, kind := range x.Kinds {
		v, isVariant := variants[kind]
		if isVariant && !slices.Contains(x.baseline.Probe.Given, v.key) {
			free = append(free, v)
		}
	}
	return free
}
