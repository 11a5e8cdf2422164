package world

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ibsim/ibsim/fabric/forward"
	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/internal/param"
	"github.com/ibsim/ibsim/nodes/congestion"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/transport"
)

// Policies are a scenario's own, which parameters can name beside the built-in ones.
type Policies struct {
	Engines  []route.Engine
	Choosers map[string]forward.Policy
	Controls map[string]congestion.Policy
	Resends  map[string]rdm.ResendPolicy

	Transports map[string]transport.Policy

	AreConfined bool // they and the scenario's error profiles share nothing among nodes
}

func (p Policies) check() error {
	routings := builtInRoutings()
	for _, e := range p.Engines {
		if !param.IsName(e.Name) || slices.Contains(routings, e.Name) || e.Compute == nil {
			return fmt.Errorf("the routing engine %q needs a Compute, and a Name of its own, of lower-case letters, digits and _", e.Name)
		}
		routings = append(routings, e.Name)
	}
	return errors.Join(
		checkOwn("Choosers", p.Choosers, builtInForwardings()),
		checkOwn("Controls", p.Controls, builtInControls()),
		checkOwn("Resends", p.Resends, builtInResends()),
		checkOwn("Transports", p.Transports, builtInTransports()),
	)
}

func (p Policies) routings() []string {
	names := builtInRoutings()
	for _, e := range p.Engines {
		names = append(names, e.Name)
	}
	return names
}

// checkOwn refuses the policies in a field of a scenario that a parameter could not name.
func checkOwn[P comparable](field string, own map[string]P, builtIn []string) error {
	var none P
	for _, name := range slices.Sorted(maps.Keys(own)) {
		switch {
		case !param.IsName(name):
			return fmt.Errorf("the name %q in the scenario's %s must be of lower-case letters, digits and _", name, field)
		case slices.Contains(builtIn, name):
			return fmt.Errorf("the name %q in the scenario's %s is that of a built-in one", name, field)
		case own[name] == none:
			return fmt.Errorf("%q in the scenario's %s is nil", name, field)
		}
	}
	return nil
}

// policyWords returns what a parameter takes: the built-in names, and then the scenario's own.
func policyWords[P any](builtIn []string, own map[string]P) []param.Word[string] {
	return param.Words(slices.Concat(builtIn, slices.Sorted(maps.Keys(own)))...)
}

// usesOwnPolicy reports whether the data path calls one of the scenario's Choosers, Controls or Resends.
func (c *Config) usesOwnPolicy() bool {
	return c.own.Choosers[c.forwarding.name] != nil || c.own.Controls[c.congestion.name] != nil || c.own.Resends[c.rdmResend] != nil
}
