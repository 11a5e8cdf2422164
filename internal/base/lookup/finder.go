// Package lookup names a fabric's nodes as people do, and finds the nodes and ports that people name.
//
// A list has items joined by commas. An item is one of these, with a port such as :3, :1-4 or :* after it or without:
//
//	leaf4, H-e09d7303007a4bd8    a node's id, name, description or GUID
//	luna-0533                    a server: each adapter with that host name in its description, or in the server map
//	lid:73                       the owner of a LID
//	dgx-*, leaf?                 a pattern
//	luna-[0001-0032]             a Slurm host list
//	@nodes.txt                   a file with such items on each line
package lookup

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/base/textfile"
)

// Finder finds things in one fabric.
type Finder struct {
	Topology *topo.Topology
	// Texts has the files that were read beforehand, by path. Any other is read from the disk.
	Texts map[string]string
	// OwnerOfLID, if set, takes the place of the function of that name.
	OwnerOfLID func(wire.LID) (*topo.Port, error)

	// BareLIDs lets a number alone be a LID. Elsewhere it could be a count, a share or a port.
	BareLIDs bool

	mapped map[*topo.Node]mapping // the nodes of the server map
	// serversFirst tries a name or a pattern on servers before nodes.
	serversFirst bool

	// These are nil until they are needed.
	names, servers map[string][]*topo.Node
	allServers     []*Server
	serverOf       map[*topo.Node]*Server
}

// index finds the nodes of each name and description.
func (f *Finder) index() {
	if f.names == nil {
		f.names = f.nodesBy(f.namesOf)
	}
}

func (f *Finder) nodesBy(namesOf func(*topo.Node) []string) map[string][]*topo.Node {
	nodes := map[string][]*topo.Node{}
	for _, n := range f.Topology.Nodes {
		for _, name := range namesOf(n) {
			nodes[name] = append(nodes[name], n)
		}
	}
	return nodes
}

// namesOf returns what a node is called, besides its id.
func (f *Finder) namesOf(n *topo.Node) []string {
	names := slices.Compact([]string{n.String(), strings.TrimSpace(n.Description)})
	if name := f.mapped[n].name; name != "" && !slices.Contains(names, name) {
		names = append(names, name)
	}
	return names
}

// match is a node that an item names.
type match struct {
	node *topo.Node
	port *topo.Port // nil unless the item names a port
	// byGUID means that the port was named by its GUID, which also stands for its node.
	byGUID bool
	// plural means that the item may name many, so that a node stands for all its ports.
	plural bool
	// optional means that the item is a pattern, which passes over the nodes that do not suit.
	optional bool
}

// Nodes returns the nodes of a list, in its order and each once.
func (f *Finder) Nodes(list string) ([]*topo.Node, error) {
	return collect(f, list, func(m match) ([]*topo.Node, error) {
		if m.port != nil && !m.byGUID {
			return nil, fmt.Errorf("%v is a port, but a whole node is wanted, such as %q", m.port, m.node)
		}
		return []*topo.Node{m.node}, nil
	})
}

// Switches is Nodes for a list that may name only switches.
func (f *Finder) Switches(list string) ([]*topo.Node, error) {
	return collect(f, list, func(m match) ([]*topo.Node, error) {
		if m.node.Type != wire.Switch || m.port != nil {
			return nil, fmt.Errorf("%q is not a switch", m)
		}
		return []*topo.Node{m.node}, nil
	})
}

// Ports returns the cabled ports of a list. A node that is named alone must have just one.
func (f *Finder) Ports(list string) ([]*topo.Port, error) {
	return collect(f, list, func(m match) ([]*topo.Port, error) {
		if m.port != nil {
			return []*topo.Port{m.port}, nil
		}
		cabled := slices.Collect(m.node.Cabled())
		switch {
		case len(cabled) == 0:
			return nil, fmt.Errorf("node %q has no cable", m.node)
		case len(cabled) > 1 && !m.plural:
			return nil, fmt.Errorf("node %q has %d cabled ports; name one, as in %q, or all by %q", m.node, len(cabled), cabled[0], m.node.String()+":*")
		}
		return cabled, nil
	})
}

// EndPorts returns the ports of a list that take a LID. For a switch that is its port 0,
// and for another node that is named alone its first cabled port.
func (f *Finder) EndPorts(list string) ([]*topo.Port, error) {
	return f.EndPortsWith(list, func(*topo.Port) error { return nil })
}

// EndPortsWith is EndPorts for a list whose ports must pass a check. A pattern passes over those that do not.
func (f *Finder) EndPortsWith(list string, check func(*topo.Port) error) ([]*topo.Port, error) {
	return collect(f, list, func(m match) ([]*topo.Port, error) {
		ends := m.endPorts()
		if len(ends) == 0 {
			return nil, fmt.Errorf("node %q has no cable", m.node)
		}
		firstErr := check(ends[0])
		ends = slices.DeleteFunc(ends, func(p *topo.Port) bool { return check(p) != nil })
		if len(ends) == 0 {
			return nil, firstErr
		}
		return ends, nil
	})
}

func (m match) String() string {
	if m.port != nil {
		return m.port.String()
	}
	return m.node.String()
}

func (m match) endPorts() (ends []*topo.Port) {
	if m.port != nil && m.port.IsEndPort() {
		return []*topo.Port{m.port}
	}
	for i := range m.node.Ports {
		if p := &m.node.Ports[i]; p.IsEndPort() && (m.plural || ends == nil) {
			ends = append(ends, p)
		}
	}
	return ends
}

// One returns the only thing that a name stands for. find is a method of Finder, or one like it.
func One[T fmt.Stringer](name string, find func(list string) ([]T, error)) (one T, err error) {
	if len(Files(name)) > 0 {
		return one, fmt.Errorf("%q is a file of names, but one name is wanted", name)
	}
	found, err := find(name)
	switch {
	case err != nil:
		return one, err
	case len(found) > 1:
		var names []string
		for _, thing := range found {
			names = append(names, thing.String())
		}
		return one, fmt.Errorf("%q fits %d, but one is wanted: %s", name, len(found), phrase.List(names))
	}
	return found[0], nil
}

// collect returns what take makes of a list's matches. That is never nothing, without an error.
func collect[T comparable](f *Finder, list string, take func(match) ([]T, error)) ([]T, error) {
	var all []T
	err := f.eachItem(list, true, func(item string) error {
		matches, err := f.item(item)
		if err != nil {
			return err
		}
		var unsuited error
		before := len(all)
		for _, m := range matches {
			things, err := take(m)
			if err != nil && !m.optional {
				return err
			}
			all = append(all, things...)
			unsuited = cmp.Or(unsuited, err)
		}
		if len(all) == before {
			return fmt.Errorf("nothing that fits %q will do: %w", item, unsuited)
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case len(all) == 0:
		return nil, errors.New("that names no node")
	}
	return Distinct(all), nil
}

func (f *Finder) eachItem(list string, filesAllowed bool, do func(item string) error) error {
	if f.isLiteral(list) { // an id or a description may hold commas
		return do(list)
	}
	for _, item := range Split(list) {
		var err error
		switch path, isFile := strings.CutPrefix(item, "@"); {
		case !isFile:
			err = do(item)
		case !slices.Equal(Files(item), []string{path}):
			err = fmt.Errorf("%q cannot name a file: its name is empty, or has an =", item)
		case filesAllowed:
			err = f.eachItemOfFile(path, do)
		default:
			err = errors.New("a file of names cannot name another file")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isLiteral reports whether a text is, as it stands, a node's id or description, or a port of one.
func (f *Finder) isLiteral(text string) bool {
	names := []string{text, strings.TrimSpace(text)}
	if m := withPorts.FindStringSubmatch(names[1]); m != nil {
		names = append(names, m[1])
	}
	return names[1] != "" && slices.ContainsFunc(names, func(name string) bool { return f.called(name) != nil })
}

// called returns the node with an id, or else those with a name or a description.
func (f *Finder) called(name string) []*topo.Node {
	if n := f.Topology.ByID(name); n != nil {
		return []*topo.Node{n}
	}
	f.index()
	return f.names[name]
}

func (f *Finder) eachItemOfFile(path string, do func(item string) error) (err error) {
	text, given := f.Texts[path]
	if !given {
		text, err = textfile.Read(path)
		if err != nil {
			return err
		}
	}
	empty := true
	for i, line := range lineEnd.Split(text, -1) {
		if !f.isLiteral(line) { // a description may hold a # or quotes
			line = strings.ReplaceAll(comment.ReplaceAllString(line, ""), `"`, "")
		}
		empty = empty && len(Split(line)) == 0
		if err := f.eachItem(line, false, do); err != nil {
			return fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
	}
	if empty {
		return fmt.Errorf("%s has no names", path)
	}
	return nil
}

var (
	lineEnd = regexp.MustCompile(`\r\n?|\n`)
	comment = regexp.MustCompile(`(^|\s)#.*`)
)
