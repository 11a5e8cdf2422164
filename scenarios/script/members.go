package script

import (
	"slices"
	"strings"

	"github.com/ibsim/ibsim/internal/base/lookup"
	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/param"
)

// anyMember stands for a member's name in the parameters of ForEach.
const anyMember = ".NAME."

// ForEach declares parameters once for each member of a family, as FAMILY.NAME.KEY. The members are
// those that the settings name, or the usual ones if they name none. Run.Members lists them.
func ForEach(family string, usual []string, params ...Param) []Param {
	return convert(params, func(p Param) Param {
		p.Name, p.usualMembers = family+anyMember+p.Name, usual
		return p
	})
}

// WithMembers returns the scenario with the parameters of ForEach declared for the members that some keys name.
func (s Scenario) WithMembers(keys ...string) Scenario {
	var params []Param
	for _, p := range s.Params {
		family, key, isTemplate := strings.Cut(p.Name, anyMember)
		if !isTemplate {
			params = append(params, p)
			continue
		}
		members := membersOf(family, keys)
		if members == nil {
			members = p.usualMembers
		}
		for _, member := range members {
			p.Name = family + "." + member + "." + key
			params = append(params, p)
		}
	}
	s.Params = params
	return s
}

func membersOf(family string, keys []string) (members []string) {
	for _, key := range keys {
		if parts := strings.Split(spelling.Key(key), "."); len(parts) == 3 && parts[0] == family {
			members = append(members, parts[1])
		}
	}
	return lookup.Distinct(members)
}

// Members returns the names of a family's members, in the order in which the settings first name them.
func (r *Run) Members(family string) []string {
	var names []string
	for _, p := range r.world.Config.Params.All() {
		names = append(names, p.Name)
	}
	return membersOf(family, names)
}

// NamesMembers reports whether the settings name members of a family, so that it does not have its usual ones.
func (r *Run) NamesMembers(family string) bool {
	isSet := func(p *param.Param) bool { return p.Given != nil && strings.HasPrefix(p.Name, family+".") }
	return slices.ContainsFunc(r.world.Config.Params.All(), isSet)
}
