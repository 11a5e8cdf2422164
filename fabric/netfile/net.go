package netfile

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

var (
	nodeHeader = regexp.MustCompile(`(?i)^(switch|ca|hca|rt)\s*(\d+)\s*"([^"]*)"\s*(?:#(.*))?$`)
	settingRE  = regexp.MustCompile(`(?i)^(switchguid|caguid|hcaguids|rtguid|sysimgguid|vendid|devid|width|speed|extspeed)\s*([=+])\s*([^\s(#]*)`)
	ownLID     = regexp.MustCompile(`\blid\s+(\d+)`)
	// What ibnetdiscover names a node after its type and GUID.
	guidInID = regexp.MustCompile(`^[SHR]-([0-9a-fA-F]{16})$`)
)

// netReader reads ibnetdiscover's format, of which the classic ibsim's is a superset.
type netReader struct {
	*file
	node   *topo.Node // whose ports are being listed
	ends   []portLine
	byPort map[*topo.Port]int // index into ends

	// Settings for the nodes to come.
	nextGUID, baseGUID [wire.Router + 1]wire.GUID
	systemGUID         wire.GUID
	vendorID           uint32
	deviceID           uint16
	enabled            linkMasks
	awaitsNode         int // the line of a setting that ibnetdiscover only prints before a node
}

func readNet(f *file) error {
	r := &netReader{file: f, byPort: map[*topo.Port]int{}}
	for t := wire.CA; t <= wire.Router; t++ {
		r.baseGUID[t], r.nextGUID[t] = topo.FirstGUID(t), topo.FirstGUID(t)
	}
	for i, text := range f.lines {
		if err := r.readLine(i+1, text); err != nil {
			return f.errorf(i+1, "%w", err)
		}
	}
	if err := r.layCables(); err != nil {
		return err
	}
	if r.awaitsNode != 0 {
		return f.errorf(r.awaitsNode, "no node follows this line: is the file cut off?")
	}
	return nil
}

func (r *netReader) readLine(line int, text string) error {
	if text == "" || text[0] == '#' {
		return nil
	}
	if m := portRE.FindStringSubmatch(text); m != nil {
		return r.readPort(line, m)
	}
	if m := settingRE.FindStringSubmatch(text); m != nil {
		return r.readSetting(line, strings.ToLower(m[1]), m[2] == "+", m[3])
	}
	if m := nodeHeader.FindStringSubmatch(text); m != nil {
		return r.readNode(line, m[1], m[2], m[3], m[4])
	}
	return diagnose(text)
}

func (r *netReader) readSetting(line int, key string, relative bool, text string) error {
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
		r.systemGUID, r.awaitsNode = wire.GUID(value), line
	case "vendid":
		r.vendorID, r.awaitsNode = uint32(value), line
	case "devid":
		r.deviceID = uint16(value)
	default:
		return r.enabled.set(key[0], value)
	}
	return nil
}

func (r *netReader) readNode(line int, word, count, id, comment string) error {
	nodeType := map[string]wire.NodeType{"switch": wire.Switch, "ca": wire.CA, "hca": wire.CA, "rt": wire.Router}[strings.ToLower(word)]
	ports, _ := strconv.Atoi(count) // digits; too many of them give the largest int, which Add refuses
	n, err := r.add(line, nodeType, id, ports)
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
	r.node, r.systemGUID, r.vendorID, r.awaitsNode = n, 0, 0, 0

	before, description, after := splitQuoted(comment)
	n.Description = cmp.Or(description, id)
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
