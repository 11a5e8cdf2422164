package netfile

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
)

var operandRE = regexp.MustCompile(`^\s*"([^"]*)"(?:\s*\[\s*(\d+)\s*\])?`)

// operand is a node, or one port of it, in a console command.
type operand struct {
	node *topo.Node
	portLine
}

// readCommand takes a line that hands a command to the classic ibsim's console.
func (r *netReader) readCommand(at place, command, rest string) error {
	change := map[string]func(operand, string) error{
		"link": r.doLink, "unlink": r.doUnlink, "clear": r.doClear, "guid": doGUID, "baselid": r.doBaseLID,
	}
	switch word := strings.ToLower(command); word {
	case "start", "verbose", "wait", "dump", "route", "attached", "help", "?", "#":
		return nil // these leave the fabric alone
	case "error":
		r.warnf(at, "do %s was passed over: for lossy ports, set the parameters drop and drop_ports", command)
		return nil
	case "performanceset":
		r.warnf(at, "do %s was passed over: counters start at zero", command)
		return nil
	default:
		if change[word] == nil {
			return fmt.Errorf("do %s has no place in a topology: Link, Unlink, Clear, Guid and Baselid have", excerpt(command))
		}
		target, rest, err := r.readOperand(at, rest)
		if err != nil {
			return err
		}
		return change[word](target, rest)
	}
}

func (r *netReader) readOperand(at place, text string) (o operand, rest string, err error) {
	m := operandRE.FindStringSubmatch(text)
	if m == nil {
		return o, "", fmt.Errorf(`expected "node" or "node"[port], not %s`, excerpt(text))
	}
	name, rest := r.inModule(m[1]), text[len(m[0]):]
	if alias, found := r.aliases[name]; found {
		alias.at = at
		return operand{alias.port.Node, alias}, rest, nil
	}
	if o.node = r.topology.ByID(name); o.node == nil {
		return o, "", fmt.Errorf("no node %q is listed before this line", name)
	}
	o.at, o.enabled = at, r.masksOf[o.node.Index]
	if num, _ := strconv.Atoi(m[2]); m[2] != "" && (num != 0 || o.node.Type != wire.Switch) {
		o.port, err = o.node.Port(num)
	}
	return o, rest, err
}

func (r *netReader) doLink(near operand, rest string) error {
	far, _, err := r.readOperand(near.at, rest)
	if err == nil && (near.port == nil || far.port == nil) {
		err = errors.New(`do Link needs both ports, as in "a"[1] "b"[2]`)
	}
	r.links = append(r.links, [2]portLine{near.portLine, far.portLine})
	return err
}

func (o operand) covers(p *topo.Port) bool { return p == o.port || o.port == nil && p.Node == o.node }

func (r *netReader) doUnlink(o operand, _ string) error {
	r.links = slices.DeleteFunc(r.links, func(l [2]portLine) bool { return o.covers(l[0].port) || o.covers(l[1].port) })
	for i := range o.node.Ports {
		p := &o.node.Ports[i]
		if _, listed := r.byPort[p]; listed && o.covers(p) {
			r.warnf(o.at, "the cable at %v stays: as in the classic ibsim, do runs before the listed cables are laid", p)
		}
	}
	return nil
}

func (r *netReader) doClear(o operand, rest string) error {
	for i := range o.node.Ports {
		if p := &o.node.Ports[i]; o.covers(p) {
			p.LID = 0
		}
	}
	return r.doUnlink(o, rest)
}

// numbers reads the values at the end of a command.
func numbers(text string) (values []uint64, err error) {
	text, _, _ = strings.Cut(text, "#")
	for word := range strings.FieldsSeq(text) {
		value, err := strconv.ParseUint(word, 0, 64)
		if err != nil {
			return nil, fmt.Errorf("%s is not a number", excerpt(word))
		}
		values = append(values, value)
	}
	return values, nil
}

func doGUID(o operand, rest string) error {
	values, err := numbers(rest)
	switch {
	case len(values) != 1:
		return cmp.Or(err, errors.New("do Guid takes one GUID"))
	case o.port != nil && o.node.Type != wire.Switch:
		o.port.GUID = wire.GUID(values[0])
	default:
		o.node.GUID = wire.GUID(values[0]) // its ports keep theirs
	}
	return nil
}

func (r *netReader) doBaseLID(o operand, rest string) error {
	values, err := numbers(rest)
	switch {
	case len(values) < 1 || len(values) > 2 || values[0] < 1 || values[0] > uint64(wire.MaxUnicastLID):
		return cmp.Or(err, errors.New("do Baselid takes a LID from 1 to 49151, and perhaps an LMC"))
	case o.node.Type == wire.Switch:
		o.node.Ports[0].LID = wire.LID(values[0])
	case o.port == nil:
		return fmt.Errorf(`do Baselid needs the port, as in %q[1]`, o.node.ID)
	case len(values) == 1:
		o.port.LID = wire.LID(values[0])
	default:
		return r.setAddress(o.at, o.port, wire.LID(values[0]), strconv.FormatUint(values[1], 10))
	}
	return nil
}

// layLinks adds the cables of do Link, less those that are listed too.
func (r *netReader) layLinks() error {
	for _, l := range r.links {
		if l[0].port.Peer != l[1].port {
			if err := r.join(l[0], l[1]); err != nil {
				return err
			}
		}
	}
	return nil
}
