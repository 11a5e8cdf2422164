package lookup

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/phrase"
)

// item returns the matches of one item of a list, and at least one.
func (f *Finder) item(item string) ([]match, error) {
	item = lidRange.ReplaceAllString(item, "lid:[$1]")
	matches, err := f.withoutBrackets(item)
	if err == nil || !brackets.MatchString(item) {
		return matches, err
	}
	names, namesErr := f.hostList(item)
	m := bracketedPorts.FindStringSubmatch(item)
	if m == nil {
		return names, namesErr
	}
	// leaf1[1-4] is leaf11 to leaf14 for Slurm, and four ports of leaf1 in a topology file's notation.
	if _, err := f.named(m[1]); err != nil {
		return names, namesErr
	}
	ports, portsErr := f.hostList(m[1] + ":[" + m[2] + "]")
	switch {
	case namesErr != nil:
		return ports, portsErr
	case portsErr == nil:
		return nil, fmt.Errorf("%q could be ports of %s, or other nodes: write %s:[%s] for the ports, or put the whole number in the brackets", item, m[1], m[1], m[2])
	}
	return names, nil
}

var (
	bracketedPorts = regexp.MustCompile(`^(.+?)\s*\[([\d\s,-]+)\]$`)
	lidRange       = regexp.MustCompile(`(?i)^lid:(\d+-\d+)$`)
)

// hostList refuses a list of which any name is missing, since a result without that node would pass for one with it.
func (f *Finder) hostList(list string) (all []match, err error) {
	names, err := expand(list)
	if err != nil {
		return nil, fmt.Errorf("in %q: %w", list, err)
	}
	const mostMissing = 1000 // each takes a search of the whole fabric
	var missing []string
	var firstErr error
	for _, name := range names {
		if len(missing) == mostMissing {
			return nil, fmt.Errorf("the fabric lacks over %d of %q, from %s on", mostMissing, list, missing[0])
		}
		matches, err := f.withoutBrackets(name)
		if err != nil {
			missing = append(missing, name)
			firstErr = cmp.Or(firstErr, err)
		}
		for _, m := range matches {
			m.plural = true
			all = append(all, m)
		}
	}
	switch len(missing) {
	case 0:
		return all, nil
	case 1:
		return nil, fmt.Errorf("in %q: %w", list, firstErr)
	}
	return nil, fmt.Errorf("the fabric lacks these of %q: %s; a pattern with * takes only what there is", list, phrase.List(missing))
}

var withPorts = regexp.MustCompile(`^(.+?)\s*(?::\s*(\*|\d+(?:-\d+)?)|\[(\d+)\])$`)

// withoutBrackets is item for all but a host list.
func (f *Finder) withoutBrackets(item string) ([]match, error) {
	matches, err := f.named(item)
	if err == nil || spelledLID.MatchString(item) {
		return matches, err
	}
	m := withPorts.FindStringSubmatch(item)
	if m == nil {
		return f.orPattern(item, nil, err)
	}
	matches, err = f.named(m[1])
	matches, err = f.orPattern(m[1], matches, err)
	if err != nil {
		return f.orPattern(item, nil, err) // such as MF0;leaf04:*
	}
	return portsOf(matches, m[2]+m[3])
}

// portsOf takes a number, a range or *. A pattern passes over the nodes that have no cable there.
func portsOf(nodes []match, ports string) (all []match, err error) {
	var numbers []string
	if ports != "*" {
		numbers, err = expandRanges(ports)
		if err != nil {
			return nil, err
		}
	}
	var missing error
	for _, m := range nodes {
		found := slices.Collect(m.node.Cabled())
		if numbers != nil {
			found = nil
		}
		for _, number := range numbers {
			num, _ := strconv.Atoi(number) // expandRanges wrote it
			p, err := m.node.CabledPort(num)
			switch {
			case err == nil:
				found = append(found, p)
			case !m.optional:
				return nil, err
			}
			missing = cmp.Or(missing, err)
		}
		for _, p := range found {
			all = append(all, match{node: m.node, port: p, optional: m.optional})
		}
	}
	if all == nil {
		return nil, cmp.Or(missing, fmt.Errorf("node %q has no cable", nodes[0].node))
	}
	return all, nil
}

// orPattern takes a name that was not found for a pattern, if it has a * or a ?.
func (f *Finder) orPattern(name string, found []match, notFound error) (matches []match, err error) {
	if notFound == nil || !strings.ContainsAny(name, "*?") {
		return found, notFound
	}
	glob, err := regexp.Compile("^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(name)) + "$")
	if err != nil {
		return nil, err
	}
	ownNames := func(n *topo.Node) []string { return append(f.namesOf(n), n.ID) }
	// Servers come second, or *1 would be rail mlx5_1 and all of server node01 too.
	kinds := []func(*topo.Node) []string{ownNames, f.serverNames}
	if f.serversFirst {
		slices.Reverse(kinds)
	}
	for _, namesOf := range kinds {
		for _, n := range f.Topology.Nodes {
			if slices.ContainsFunc(namesOf(n), glob.MatchString) {
				matches = append(matches, match{node: n, plural: true, optional: true})
			}
		}
		if matches != nil {
			return matches, nil
		}
	}
	return nil, fmt.Errorf("no node's name, id or description fits %q", name)
}

var spelledLID = regexp.MustCompile(`(?i)^(lid\s*[: ]\s*)?(0x[0-9a-f]{1,4}|\d{1,5})$`)

// named finds a node, a server or a LID.
func (f *Finder) named(name string) ([]match, error) {
	trimmed := strings.TrimSpace(name)
	if trimmed == "" && f.Topology.ByID(name) == nil {
		return nil, errors.New("a name is empty")
	}
	nodes := f.called(name)
	if nodes == nil {
		nodes = f.called(trimmed)
	}
	if len(nodes) == 1 && (!f.serversFirst || f.servers[trimmed] == nil) {
		return []match{{node: nodes[0]}}, nil
	}
	if adapters := f.server(trimmed); adapters != nil {
		return adapters, nil
	}
	n, err := f.Topology.Find(name) // by a GUID, or for its error
	if err == nil {
		return []match{{node: n, port: f.portByGUID(n, trimmed), byGUID: true}}, nil
	}
	m := spelledLID.FindStringSubmatch(trimmed)
	switch {
	case m == nil && nodes == nil && f.serversFirst:
		return nil, unknownServer{f, trimmed}
	case m == nil || nodes != nil:
		return nil, err
	case m[1] == "" && !f.BareLIDs:
		return nil, fmt.Errorf("there is no node %q; a LID is written lid:%[1]s, and several ports of a node as in leaf1:[1,%[1]s]", trimmed)
	}
	owner, err := f.ownerOf(m[2])
	if err != nil {
		return nil, err
	}
	if len(match{node: owner.Node, plural: true}.endPorts()) == 1 {
		return []match{{node: owner.Node}}, nil
	}
	return []match{{node: owner.Node, port: owner}}, nil
}

// portByGUID returns nil unless the name is the GUID of one of an adapter's ports.
func (f *Finder) portByGUID(n *topo.Node, name string) *topo.Port {
	if n.Type == wire.Switch || len(slices.Collect(n.Cabled())) < 2 {
		return nil
	}
	p, _ := f.Topology.FindPort(name) // it refuses any other name of such a node
	return p
}

func (f *Finder) ownerOf(digits string) (*topo.Port, error) {
	base := 10
	if hex, isHex := strings.CutPrefix(strings.ToLower(digits), "0x"); isHex {
		digits, base = hex, 16
	}
	number, err := strconv.ParseUint(digits, base, 16)
	lid := wire.LID(number)
	switch {
	case err != nil || !lid.IsUnicast():
		return nil, fmt.Errorf("a LID is from 1 to %d", wire.MaxUnicastLID)
	case f.OwnerOfLID != nil:
		return f.OwnerOfLID(lid)
	}
	return OwnerOfLID(f.Topology, lid)
}

// HasLIDs reports whether a fabric's ports have LIDs before any SM runs, as those of a dump do.
func HasLIDs(t *topo.Topology) bool {
	return len(t.Ports(func(p *topo.Port) bool { return p.LID != 0 })) > 0
}

// OwnerOfLID returns the end port that a topology gives a LID.
func OwnerOfLID(t *topo.Topology, lid wire.LID) (*topo.Port, error) {
	owners := t.Ports(func(p *topo.Port) bool { return p.IsEndPort() && p.LID == lid })
	if len(owners) == 0 {
		owners = t.Ports(func(p *topo.Port) bool {
			lmc := max(p.LMC, t.LMC)
			return p.IsEndPort() && p.Num > 0 && p.LID != 0 && p.LID>>lmc == lid>>lmc
		})
	}
	switch {
	case len(owners) > 1:
		return nil, fmt.Errorf("both %v and %v have LID %d: use a name", owners[0], owners[1], lid)
	case len(owners) == 1:
		return owners[0], nil
	case !HasLIDs(t):
		return nil, fmt.Errorf("the LIDs of this fabric are not known here, so %d names no node: use a name", lid)
	}
	return nil, fmt.Errorf("no port has LID %d", lid)
}

// EndPort takes the exact name of a node or port.
// It returns a switch's port 0, or the named or else the first cabled port of another node.
func EndPort(t *topo.Topology, name string) (*topo.Port, error) {
	n, err := t.Find(name)
	if err != nil {
		p, err := t.FindPort(name)
		if err != nil || p.IsEndPort() {
			return p, err
		}
		n = p.Node
	}
	for i := range n.Ports {
		if p := &n.Ports[i]; p.IsEndPort() {
			return p, nil
		}
	}
	return nil, fmt.Errorf("node %q has no cable", n)
}
