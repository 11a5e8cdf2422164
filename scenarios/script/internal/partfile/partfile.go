// Package partfile reads OpenSM's partitions.conf.
package partfile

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
	smcore "github.com/ibsim/ibsim/internal/nodes/sm"
	"github.com/ibsim/ibsim/internal/suggest"
)

type reader struct {
	smcore.Partitions
	topology *topo.Topology
	ends     []*topo.Port
	byGUID   map[wire.GUID]*topo.Port
	byName   map[string]wire.PKey
	taken    map[wire.PKey]bool
	absent   []string
	line     int
}

// Multicast is not simulated, so its groups go the way of the comments.
var ignored = regexp.MustCompile(`#.*|\bmgid\s*=[^;#\n]*`)

// Parse reads the rules for a fabric. A member may also be given by its name there.
func Parse(path, text string, t *topo.Topology) (p *smcore.Partitions, warnings []string, err error) {
	r := &reader{
		Partitions: smcore.Partitions{Ports: map[wire.GUID]wire.PKeyTable{}, AsMaster: map[wire.GUID]wire.PKeyTable{}}, topology: t, line: 1,
		ends: t.Ports((*topo.Port).IsEndPort), byGUID: map[wire.GUID]*topo.Port{},
		byName: map[string]wire.PKey{"Default": wire.DefaultPKey.Partition()}, taken: map[wire.PKey]bool{},
	}
	for _, end := range r.ends {
		r.byGUID[end.GUID] = end
	}
	for rule := range strings.SplitAfterSeq(ignored.ReplaceAllString(text, ""), ";") {
		if err := r.readRule(rule); err != nil {
			return nil, nil, fmt.Errorf("%s:%d: %w", path, r.line, err)
		}
	}
	if len(r.absent) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s: the fabric has no port with these GUIDs: %s", path, suggest.List(r.absent)))
	}
	return &r.Partitions, warnings, nil
}

// each calls fn with the entries of a list, and keeps the line number in step.
func (r *reader) each(list string, fn func(key, value string) error) error {
	for line := range strings.Lines(list) {
		for entry := range strings.SplitSeq(line, ",") {
			if key, value, _ := strings.Cut(entry, "="); strings.TrimSpace(entry) != "" {
				if err := fn(strings.TrimSpace(key), strings.TrimSpace(value)); err != nil {
					return err
				}
			}
		}
		r.line += strings.Count(line, "\n")
	}
	return nil
}

func (r *reader) readRule(rule string) error {
	body := strings.TrimSpace(rule)
	if body == "" {
		return nil
	}
	before, after, _ := strings.Cut(rule, body)
	r.line += strings.Count(before, "\n")
	body, ended := strings.CutSuffix(body, ";")
	head, members, found := strings.Cut(body, ":")
	switch {
	case body == "":
		return nil
	case !found:
		return fmt.Errorf(`expected a rule such as "blue=0x10 : H0=full, H1 ;", but found %.40q`, body)
	case !ended:
		return errors.New("this rule does not end with a semicolon: is the file cut off?")
	}
	key, err := r.readHead(head)
	if err != nil {
		return err
	}
	err = r.each(members, func(name, membership string) error { return r.addMember(name, membership, key) })
	r.line += strings.Count(after, "\n")
	return err
}

// readHead returns the key of a member that does not state its membership.
func (r *reader) readHead(head string) (key wire.PKey, err error) {
	title, flags, _ := strings.Cut(head, ",")
	name, number, numbered := strings.Cut(title, "=")
	name, number = strings.TrimSpace(name), strings.TrimSpace(number)
	if key = r.byName[name]; numbered {
		n, err := strconv.ParseUint(number, 0, 16)
		if key = wire.PKey(n).Partition(); err != nil || key == 0 {
			return 0, fmt.Errorf("%.40q is no P_Key from 0x0001 to 0x7fff", number)
		}
	}
	for next := wire.PKey(1); key == 0; next++ {
		if !r.taken[next] {
			key = next
		}
	}
	if r.taken[key] = true; name != "" {
		r.byName[name] = cmp.Or(r.byName[name], key)
	}
	r.line += strings.Count(title, "\n")
	err = r.each(flags, func(flag, value string) (err error) {
		switch strings.ToLower(flag) {
		case "defmember":
			key, err = withMembership(key, value)
		case "ipoib", "indx0", "rate", "mtu", "sl", "scope", "q_key", "tclass", "flowlabel":
		default:
			err = fmt.Errorf("unknown flag %.40q; the members come after the colon", flag)
		}
		return err
	})
	return key, err
}

// withMembership takes the beginning of a word for the word, as OpenSM does. "both" is full there by default.
func withMembership(key wire.PKey, word string) (wire.PKey, error) {
	begins := func(whole string) bool { return strings.HasPrefix(whole, strings.ToLower(word)) }
	switch {
	case word == "":
		return key, nil
	case begins("limited"):
		return key.Partition(), nil
	case begins("full"), begins("both"):
		return key | wire.FullMember, nil
	}
	return 0, fmt.Errorf("a membership is full, limited or both, not %.40q; is a comma or a semicolon missing?", word)
}

// addMember lets a later entry for a port override an earlier one.
func (r *reader) addMember(name, membership string, key wire.PKey) error {
	key, err := withMembership(key, membership)
	if err != nil {
		return err
	}
	join := func(table wire.PKeyTable) wire.PKeyTable {
		return append(slices.DeleteFunc(table, func(own wire.PKey) bool { return own.Partition() == key.Partition() }), key)
	}
	ports, err := r.find(name)
	for _, p := range ports {
		if name != "SELF" {
			r.Ports[p.GUID] = join(r.Ports[p.GUID])
		}
		keys := join(r.AsMaster[p.GUID])
		if r.AsMaster[p.GUID] = keys; len(keys) > wire.MaxPKeys || len(keys) == wire.MaxPKeys && keys.Own(wire.DefaultPKey) == 0 {
			return fmt.Errorf("%v is in too many partitions: its table holds %d keys, the default one included", p, wire.MaxPKeys)
		}
	}
	return err
}

func (r *reader) find(name string) ([]*topo.Port, error) {
	if name == "ALL" || name == "SELF" { // any port may become the master's
		return r.ends, nil
	}
	if kind, isGroup := map[string]wire.NodeType{"ALL_CAS": wire.CA, "ALL_SWITCHES": wire.Switch, "ALL_ROUTERS": wire.Router}[name]; isGroup {
		return slices.DeleteFunc(slices.Clone(r.ends), func(p *topo.Port) bool { return p.Node.Type != kind }), nil
	}
	if guid, err := strconv.ParseUint(name, 0, 64); err == nil {
		if p := r.byGUID[wire.GUID(guid)]; p != nil {
			return []*topo.Port{p}, nil
		}
		if i := slices.IndexFunc(r.ends, func(p *topo.Port) bool { return p.Node.GUID == wire.GUID(guid) }); i >= 0 {
			return nil, fmt.Errorf("%s is the GUID of a node, but a member is a port, such as %v", name, r.ends[i].GUID)
		}
		r.absent = append(r.absent, name) // a real file also lists the hosts that are down
		return nil, nil
	}
	p, err := r.topology.FindEndPort(name)
	if err != nil {
		return nil, err
	}
	return []*topo.Port{p}, nil
}
