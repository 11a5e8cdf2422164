package netfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

var (
	ibdmSystem = regexp.MustCompile(`^([^\s#]+)\s+([^\s#]+)\s*(CFG\s*:[^#]*)?(?:#.*)?$`)
	// connector -width-speed-> type name connector
	ibdmCable = regexp.MustCompile(`^([^\s#]+?)\s*((?:-\d+[xX])?(?:-[\w.]+)?)->\s*(\S+)\s+(\S+)\s+([^\s#]+)\s*(?:#.*)?$`)
)

// chip is a system of one node, which ibdm calls U1. Connector Pn is its port n.
type chip struct {
	nodeType wire.NodeType
	ports    int
	names    []string
}

var chips = []chip{
	{wire.CA, 1, []string{"Cheetah", "MHGS18-XT", "MT25204"}},
	{wire.CA, 2, []string{
		"Cougar", "MT23108", "MTPB23108", "MHX-CE128-T", "MHX-CE256-T", "MHX-CE512-T", "MHXL-CF128-T", "MHXL-CF256-T", "MHXL-CF512-T",
		"Eagle", "MT25408", "MHEH28", "MHGH28", "LionMini", "MHEA28-XT", "MT25218",
		"Lion", "MT25208", "MTLP25208", "MHEL-CF128-T", "MHEL-CF256-T", "MHEL-CF512-T",
	}},
	{wire.Switch, 8, []string{"Buffalo", "MTS800"}},
	{wire.Switch, 24, []string{"Reindeer", "MTS2400", "MTS2400-24"}},
	{wire.Switch, 36, []string{"Shark", "MTS3600", "IS4", "F464M"}},
}

var ibdmSpeeds = map[string]wire.Speed{
	"2.5G": wire.SDR, "5G": wire.DDR, "10G": wire.QDR, "14G": wire.FDR, "25G": wire.EDR, "50G": wire.HDR, "100G": wire.NDR, "200G": wire.XDR,
}

// ibdmReader reads ibdm's .topo format, where a cable may be listed at one end or at both.
type ibdmReader struct {
	*file
	system *topo.Node
	listed [][2]cableEnd
	byPort map[*topo.Port]int // index into listed
}

func readIBDM(f *file) error {
	r := &ibdmReader{file: f, byPort: map[*topo.Port]int{}}
	for i, text := range f.lines {
		if err := r.readLine(i+1, text); err != nil {
			return f.errorf(i+1, "%w", err)
		}
	}
	for _, cable := range r.listed {
		if err := f.connect(cable[0], cable[1]); err != nil {
			return err
		}
	}
	return nil
}

func (r *ibdmReader) readLine(line int, text string) (err error) {
	if text == "" || text[0] == '#' {
		return nil
	}
	if m := ibdmCable.FindStringSubmatch(text); m != nil {
		return r.readCable(line, m[1], m[2], m[3], m[4], m[5])
	}
	m := ibdmSystem.FindStringSubmatch(text)
	if m == nil || strings.Contains(text, "->") || m[2][0] == '-' {
		return fmt.Errorf("cannot read %s: expected TYPE NAME, or a cable like P1 -> TYPE NAME P1", excerpt(text))
	}
	if r.system, err = r.node(line, m[1], m[2]); err == nil && m[3] != "" {
		err = fmt.Errorf("%s is a single chip, with no boards for CFG: to change", m[1])
	}
	return err
}

// node returns the system's node, which its first mention creates.
func (r *ibdmReader) node(line int, systemType, name string) (*topo.Node, error) {
	i := slices.IndexFunc(chips, func(c chip) bool {
		return slices.ContainsFunc(c.names, func(n string) bool { return strings.EqualFold(n, systemType) })
	})
	if i < 0 {
		return nil, fmt.Errorf("%s is no known single-chip system type, such as MT23108, MTS2400 or MTS3600; .ibnl definitions are not read", excerpt(systemType))
	}
	n := r.topology.ByID(name + "/U1")
	if n == nil {
		return r.add(line, chips[i].nodeType, name+"/U1", chips[i].ports)
	}
	if n.Type != chips[i].nodeType || n.NumPorts() != chips[i].ports {
		return nil, fmt.Errorf("%s is of type %s here, but of another on line %d", name, systemType, r.nodeLine[n.Index])
	}
	return n, nil
}

func (r *ibdmReader) readCable(line int, connector, arrow, peerType, peerName, peerConnector string) error {
	if r.system == nil {
		return errors.New("a cable is listed before any system")
	}
	peerNode, err := r.node(line, peerType, peerName)
	if err != nil {
		return err
	}
	near, far := cableEnd{line: line}, cableEnd{line: line}
	if near.port, err = connectorPort(r.system, connector); err != nil {
		return err
	}
	if far.port, err = connectorPort(peerNode, peerConnector); err != nil {
		return err
	}
	if near.rate, err = parseArrow(arrow); err != nil {
		return err
	}
	for _, port := range []*topo.Port{near.port, far.port} {
		i, used := r.byPort[port]
		if !used {
			continue
		}
		cable := &r.listed[i]
		listedOnce := cable[0].line == cable[1].line
		if listedOnce && cable[0].port == far.port && cable[1].port == near.port {
			cable[1] = near
			return nil
		}
		return fmt.Errorf("%v is used twice: it is also on line %d", port, cable[1].line)
	}
	r.byPort[near.port], r.byPort[far.port] = len(r.listed), len(r.listed)
	r.listed = append(r.listed, [2]cableEnd{near, far})
	return nil
}

func connectorPort(n *topo.Node, connector string) (*topo.Port, error) {
	digits, found := strings.CutPrefix(strings.ToUpper(connector), "P")
	num, err := strconv.Atoi(digits)
	if !found || err != nil {
		return nil, fmt.Errorf("node %q has no connector %s: it has P1 to P%d", n.ID, excerpt(connector), n.NumPorts())
	}
	return n.Port(num)
}

// parseArrow reads what stands before "->", such as "-4x-5G".
func parseArrow(arrow string) (rate wire.Rate, err error) {
	for _, word := range strings.Split(strings.ToUpper(arrow), "-")[1:] {
		if strings.HasSuffix(word, "X") {
			rate.Width, err = wire.ParseWidth(strings.ToLower(word))
		} else if rate.Speed = ibdmSpeeds[word]; rate.Speed == 0 {
			rate.Speed, err = wire.ParseSpeed(word)
		}
		if err != nil {
			return rate, err
		}
	}
	return rate, nil
}
