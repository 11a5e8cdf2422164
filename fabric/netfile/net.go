package netfile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

var (
	nodeHeader       = regexp.MustCompile(`(?i)^(switch|ca|hca|rt)\s*(\d+)\s*"([^"]*)"\s*(?:#(.*))?$`)
	settingRE        = regexp.MustCompile(`(?i)^(switchguid|caguid|hcaguids|rtguid|sysimgguid|vendid|devid|width|speed|extspeed)\s*([=+])\s*([^\s(#]*)`)
	ownLID           = regexp.MustCompile(`\blid\s+(\d+)`)
	ownLMC           = regexp.MustCompile(`\blmc\s+(\d+)`)
	afterDescription = regexp.MustCompile(`(^|\s)((base|enhanced) port|lid|lmc)\s+\d.*`)
	// What ibnetdiscover names a node after its type and GUID.
	guidInID = regexp.MustCompile(`^[SHR]-([0-9a-fA-F]{16})$`)
)

// netReader reads ibnetdiscover's format, of which the classic ibsim's is a superset.
type netReader struct {
	*draft
	listing
	extras
	node    *topo.Node             // whose ports are being listed
	masksOf []linkMasks            // by node: what its ports enable unless they say otherwise
	lmcs    [wire.MaxLMC + 1]place // where each LMC first appears

	// Settings for the nodes to come.
	nextGUID, baseGUID [wire.Router + 1]wire.GUID
	systemGUID         wire.GUID
	vendorID           uint32
	deviceID           uint16
	enabled            linkMasks
	awaitsNode         place // of a setting that ibnetdiscover only prints before a node
}

func readNet(f *draft, main *source) error {
	r := &netReader{draft: f}
	for t := wire.CA; t <= wire.Router; t++ {
		r.baseGUID[t], r.nextGUID[t] = topo.FirstGUID(t), topo.FirstGUID(t)
	}
	if err := r.readFile(main); err != nil {
		return err
	}
	if err := r.resolveAliases(); err != nil {
		return err
	}
	if err := r.layCables(f); err != nil {
		return err
	}
	if r.awaitsNode.line != 0 {
		return r.awaitsNode.errorf("no node follows this line: is the file cut off?")
	}
	r.settleLMC()
	return r.layLinks()
}

func (r *netReader) readLine(at place, text string) error {
	if m := portRE.FindStringSubmatch(text); m != nil {
		return r.readPort(at, m)
	}
	if m := settingRE.FindStringSubmatch(text); m != nil {
		return r.readSetting(at, strings.ToLower(m[1]), m[2] == "+", m[3])
	}
	if m := nodeHeader.FindStringSubmatch(text); m != nil {
		return r.readNode(at, m[1], m[2], m[3], m[4])
	}
	return r.readExtra(at, text)
}

func (r *netReader) readSetting(at place, key string, relative bool, text string) error {
	size := cmp.Or(map[string]int{"vendid": 24, "devid": 16}[key], 64)
	value, err := strconv.ParseUint(text, 0, size)
	if err != nil {
		return fmt.Errorf("%s is %s, which is not a number of up to %d bits, such as 0x1f", key, excerpt(text), size)
	}
	guidOf := func(t wire.NodeType) {
		if !relative {
			r.baseGUID[t], value = wire.GUID(value), 0
		}
		r.nextGUID[t] = r.baseGUID[t] + wire.GUID(value)
	}
	switch key {
	case "switchguid":
		guidOf(wire.Switch)
	case "caguid", "hcaguids":
		guidOf(wire.CA)
	case "rtguid":
		guidOf(wire.Router)
	case "sysimgguid":
		r.systemGUID, r.awaitsNode = wire.GUID(value), at
	case "vendid":
		r.vendorID, r.awaitsNode = uint32(value), at
	case "devid":
		r.deviceID = uint16(value)
	default:
		return r.enabled.set(key[0], value)
	}
	return nil
}

func (r *netReader) readNode(at place, word, count, id, comment string) error {
	nodeType := map[string]wire.NodeType{"switch": wire.Switch, "ca": wire.CA, "hca": wire.CA, "rt": wire.Router}[strings.ToLower(word)]
	ports, _ := strconv.Atoi(count) // digits; too many of them give the largest int, which Add refuses
	n, err := r.add(at, nodeType, r.inModule(id), ports)
	if err != nil {
		return err
	}
	guid := r.nextGUID[nodeType]
	if m := guidInID.FindStringSubmatch(id); m != nil {
		// More reliable than switchguid=, which ibdiagnet repeats for the chips of one box.
		guid = parseGUID(m[1])
	}
	n.SetGUID(guid)
	r.nextGUID[nodeType] = n.Ports[ports].GUID + 1
	n.SystemGUID, n.VendorID, n.DeviceID = cmp.Or(r.systemGUID, n.GUID), r.vendorID, r.deviceID
	r.node, r.systemGUID, r.vendorID, r.awaitsNode = n, 0, 0, place{}
	r.masksOf = append(r.masksOf, r.enabled)

	before, description, after := splitQuoted(comment)
	if !strings.Contains(comment, `"`) { // as before 2007, and in the classic ibsim
		description = strings.TrimSpace(afterDescription.ReplaceAllLiteralString(comment, ""))
	}
	n.Description = cmp.Or(description, n.ID)
	if nodeType == wire.Switch {
		n.EnhancedPort0 = strings.Contains(before+after, "enhanced")
		n.Ports[0].LID = parseLID(before + after)
	}
	return nil
}

// splitQuoted cuts at the first and the last quote, since a description may hold quotes itself.
func splitQuoted(comment string) (before, quoted, after string) {
	first, last := strings.IndexByte(comment, '"'), strings.LastIndexByte(comment, '"')
	if first == last {
		return comment, "", ""
	}
	return comment[:first], comment[first+1 : last], comment[last+1:]
}

// parseGUID takes up to 16 hexadecimal digits, and gives 0 for none.
func parseGUID(digits string) wire.GUID {
	guid, _ := strconv.ParseUint(digits, 16, 64)
	return wire.GUID(guid)
}

// parseLID gives 0 where the text shows no usable LID, as before a fabric's first sweep.
func parseLID(text string) wire.LID {
	if m := ownLID.FindStringSubmatch(text); m != nil {
		if n, err := strconv.ParseUint(m[1], 10, 16); err == nil && wire.LID(n).IsUnicast() {
			return wire.LID(n)
		}
	}
	return 0
}

// setAddress notes the LID and LMC of a port that is not a switch's.
func (r *netReader) setAddress(at place, port *topo.Port, lid wire.LID, lmcDigits string) error {
	lmc, err := strconv.ParseUint(lmcDigits, 10, 8)
	if err != nil || lmc > wire.MaxLMC {
		return fmt.Errorf("the LMC is %s, but must be from 0 to %d", excerpt(lmcDigits), wire.MaxLMC)
	}
	if port.LID = lid; lid != 0 || lmc != 0 { // else no SM has set it
		r.lmcs[lmc] = cmp.Or(r.lmcs[lmc], at)
	}
	return nil
}

// settleLMC gives the fabric one LMC, as an SM does.
func (r *netReader) settleLMC() {
	var highest place
	for lmc, at := range slices.Backward(r.lmcs[:]) {
		if highest.line == 0 {
			highest, r.topology.LMC = at, uint8(lmc)
		} else if at.line != 0 {
			r.warnf(at, "the LMC is %d here, but %d on %s; the fabric takes the higher", lmc, r.topology.LMC, highest.from(at))
		}
	}
}
