package netfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/operand"
	"github.com/ibsim/ibsim/internal/outside"
)

// target is a node, or one port of it, in a console command.
type target struct {
	node *topo.Node
	portLine
}

// readCommand takes a line that hands a command to the classic ibsim's console.
func (r *netReader) readCommand(at place, command, rest string) error {
	change := map[string]func(target, string) error{
		"link": r.doLink, "unlink": r.doUnlink, "clear": r.doClear, "guid": doGUID, "baselid": r.doBaseLID,
	}
	switch word := strings.ToLower(command); word {
	case "start":
		r.topology.Commands = append(r.topology.Commands, outside.Start)
		return nil
	case "verbose", "wait", "dump", "route", "attached", "help", "?", "#":
		return nil // these leave the fabric alone
	case "error":
		return r.keepCommand(at, command, rest, "for lossy ports, set the parameters drop and drop_ports")
	case "performanceset":
		return r.keepCommand(at, command, rest, "counters start at zero")
	default:
		if change[word] == nil {
			return fmt.Errorf("do %s has no place in a topology: Link, Unlink, Clear, Guid and Baselid have", excerpt(command))
		}
		o, rest, err := r.readTarget(at, rest)
		if err != nil {
			return err
		}
		if o.port != nil && o.port.Num == 0 {
			o.port = nil // it takes no cable, and stands for its switch
		}
		return change[word](o, rest)
	}
}

func (r *netReader) readTarget(at place, text string) (o target, rest string, err error) {
	written, rest, err := operand.Cut(text)
	if err != nil {
		return o, "", err
	}
	name := r.inModule(written.Name)
	if alias, found := r.aliases[name]; found {
		alias.at = at
		return target{alias.port.Node, alias}, rest, nil
	}
	if o.node = r.topology.ByID(name); o.node == nil {
		return o, "", fmt.Errorf("no node %q is listed before this line", name)
	}
	o.at, o.enabled = at, r.masksOf[o.node.Index]
	o.port, err = written.PortOf(o.node)
	return o, rest, err
}

// keepCommand leaves a command to the console of a served run, which knows no modules or aliases. A comment says where it was.
func (r *netReader) keepCommand(at place, command, rest, otherwise string) error {
	if !r.served {
		r.warnf(at, "do %s was passed over: %s", command, otherwise)
		return nil
	}
	o, rest, err := r.readTarget(at, rest)
	if err != nil {
		return err
	}
	name := `"` + o.node.ID + `"`
	if o.port != nil {
		name += fmt.Sprintf("[%d]", o.port.Num)
	}
	r.topology.Commands = append(r.topology.Commands, fmt.Sprintf("%s %s %s # %v", command, name, operand.Uncommented(rest), at))
	return nil
}

func (r *netReader) doLink(near target, rest string) error {
	far, _, err := r.readTarget(near.at, rest)
	if err == nil && (near.port == nil || far.port == nil || far.port.Num == 0) {
		err = errors.New(`do Link needs both ports, as in "a"[1] "b"[2]`)
	}
	r.links = append(r.links, [2]portLine{near.portLine, far.portLine})
	return err
}

func (o target) covers(p *topo.Port) bool { return p == o.port || o.port == nil && p.Node == o.node }

func (r *netReader) doUnlink(o target, _ string) error {
	r.links = slices.DeleteFunc(r.links, func(l [2]portLine) bool { return o.covers(l[0].port) || o.covers(l[1].port) })
	for i := range o.node.Ports {
		p := &o.node.Ports[i]
		if _, listed := r.byPort[p]; listed && o.covers(p) {
			r.warnf(o.at, "the cable at %v stays: as in the classic ibsim, do runs before the listed cables are laid", p)
		}
	}
	return nil
}

func (r *netReader) doClear(o target, rest string) error {
	for i := range o.node.Ports {
		if p := &o.node.Ports[i]; o.covers(p) {
			p.LID = 0
		}
	}
	return r.doUnlink(o, rest)
}

func doGUID(o target, rest string) error {
	values, err := operand.Numbers(rest)
	if len(values) != 1 {
		return cmp.Or(err, errors.New("do Guid takes one GUID"))
	}
	operand.SetGUID(o.node, o.port, wire.GUID(values[0]))
	return nil
}

func (r *netReader) doBaseLID(o target, rest string) error {
	values, err := operand.Numbers(rest)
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
