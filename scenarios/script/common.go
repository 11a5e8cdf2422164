package script

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// CommonParams returns the parameters that every scenario has.
// In the help, a star marks a default that is our assumption, and a leading
// "RC:", "RDM:", "CM:" or "SA:" a parameter of that protocol alone.
func CommonParams() []Param {
	return slices.Concat([]Param{
		Text("hosts", "all", "the hosts that take part: a count, or names and patterns such as dgx-*"),
		Duration("limit", vtime.Hour, "virtual time after which the run counts as stuck"),
		Choice("invariants", []string{"cheap", "all", "off"}, "which of the built-in invariants are checked"),
		Bool("heal", false, "after the scenario, wait for the timed faults to end and for the subnet to be in order again"),
		checked(Bytes("mtu", wire.MaxMTU, 0, 1<<30, "payload bytes in a packet: 256 to 4096"), func(text string) error {
			bytes, _ := strconv.Atoi(text)
			return wire.CheckMTU(bytes)
		}),
	}, linkParams(), smParams(), routingParams(), partitionParams(), rcParams(), rdmParams(), cmParams(), saParams())
}

// checked adds a condition on a parameter's standard spelling.
func checked(p Param, check func(text string) error) Param {
	tidy := p.tidy
	p.tidy = func(text string) (string, error) {
		text, err := tidy(text)
		if err != nil {
			return "", err
		}
		return text, check(text)
	}
	return p
}

func within(p Param, least, most vtime.Duration) Param {
	return checked(p, func(text string) error {
		if d, _ := vtime.ParseDuration(text); d < least || d > most {
			return fmt.Errorf("it must be from %v to %v", least, most)
		}
		return nil
	})
}

func zeroOr(p Param) Param {
	tidy := p.tidy
	p.tidy = func(text string) (string, error) {
		if d, err := vtime.ParseDuration(text); err == nil && d == 0 {
			return d.String(), nil
		}
		return tidy(text)
	}
	return p
}

// idleSettings tells of settings for a transport that the run never used. They are no
// error, since one set of them may serve runs of several transports.
func (r *Run) idleSettings() []string {
	used := map[string]bool{"RC": r.usedRC, "RDM": r.usedRDM, "CM": r.usedCM, "SA": r.usedSA}
	var notes []string
	for _, p := range CommonParams() {
		transport, _, _ := strings.Cut(p.Help, ":")
		inherited := p.Name == "rnr_retry" && r.usedRDM && !r.params.isSet("rdm_rnr_retry")
		if inUse, applies := used[transport]; applies && !inUse && !inherited && r.params.isSet(p.Name) {
			notes = append(notes, fmt.Sprintf("%s had no effect: it is for %s, which the run did not use", p.Name, transport))
		}
	}
	return notes
}
