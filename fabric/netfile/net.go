package netfile

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/spelling"
)

const settingKeys = `switchguid|caguid|hcaguids|rtguid|sysimgguid|vendid|devid|width|speed|extspeed`

var (
	nodeHeader       = regexp.MustCompile(`(?i)^(switch|ca|hca|rt)\s*(\d+)\s*"([^"]*)"([^#]*)(?:#(.*))?$`)
	settingRE        = regexp.MustCompile(`(?i)^(` + settingKeys + `)\s*([=+])\s*([^\s(#]*)`)
	ownLID           = regexp.MustCompile(`\blid\s+(0x[0-9a-fA-F]+|\d+)`)
	ownLMC           = regexp.MustCompile(`\blmc\s+(\d+)`)
	afterDescription = regexp.MustCompile(`(^|\s)((base|enhanced) port|lid|lmc)\s+\d.*`)
	// guidInID fits the id that ibnetdiscover makes of a node's type and GUID.
	guidInID = regexp.MustCompile(`^[SHR]-([0-9a-fA-F]{16})$`)
)

// netReader reads ibnetdiscover's format, of which the classic ibsim's is a superset.
type netReader struct {
	*draft
	listing
	extras
	classic classicCursor
	node    *topo.Node             // the node whose ports are being listed
	masksOf []linkMasks            // what each node's ports enable unless they say otherwise
	lmcs    [wire.MaxLMC + 1]place // where each LMC first appears

	origins       []guidOrigin // by node
	masked        int          // how many GUIDs were no numbers
	firstMasked   string
	firstMaskedAt place

	// Settings for the nodes to come.
	nextGUID, baseGUID [wire.Router + 1]wire.GUID
	baseIsMasked       [wire.Router + 1]bool
	systemGUID         wire.GUID
	vendorID           uint32
	deviceID           uint16
	enabled            linkMasks
	awaitsNode         place // the line of a setting that a node should follow, until one does
}

func readNet(f *draft, main *source) error {
	first := [wire.Router + 1]wire.GUID{wire.CA: 0x100000, wire.Switch: 0x200000} // as in the classic ibsim
	r := &netReader{draft: f, baseGUID: first, nextGUID: first}
	r.linkedAt, r.aliases = map[*topo.Port]place{}, map[string]portLine{}
	r.reserve(main.countStarting("["))
	f.isNet = true
	if err := r.push(main); err != nil {
		return err
	}
	if err := r.readLines(main); err != nil {
		return err
	}
	if err := r.resolveAliases(); err != nil {
		return err
	}
	r.listLinks()
	f.listsCables = len(r.ends) > 0
	if err := r.layCables(f); err != nil {
		return err
	}
	if r.awaitsNode.line != 0 {
		r.warnf(r.awaitsNode, "no node follows this line: is the file cut off?")
	}
	r.resolveLMC()
	r.resolveGUIDs()
	return nil
}

func (r *netReader) readLine(at place, text string) error {
	if line, found := usualPortLine(text); found {
		return r.readPort(at, line)
	}
	if key, value, found := usualSetting(text); found {
		return r.readSetting(at, key, false, value)
	}
	if h, found := usualHeader(text); found {
		return r.readNode(at, h)
	}
	return r.readAnyLine(at, text)
}

func (r *netReader) readAnyLine(at place, text string) error {
	if line, found := r.cutAnyPortLine(text); found {
		return r.readPort(at, line)
	}
	if m := r.classic.match(text, settingRE, classicSetting); m != nil {
		return r.readSetting(at, strings.ToLower(m[1]), m[2] == "+", m[3])
	}
	if h, found := anyHeader(text); found {
		return r.readNode(at, h)
	}
	if h, found := looseHeader(text); found && r.classic.reads {
		r.warnf(at, "as in the classic ibsim, this line was read as %s %d %q", h.word, h.ports, h.id)
		return r.readNode(at, h)
	}
	return r.readExtra(at, text)
}

// settingBits has the settings that are narrower than a GUID.
var settingBits = map[string]int{"vendid": 24, "devid": 16}

func (r *netReader) readSetting(at place, key string, relative bool, text string) error {
	value, rest := spelling.CNumber(text)
	isNumber := text != "" && rest == ""
	bits, limited := settingBits[key]
	if limited && value>>bits != 0 {
		value &= 1<<bits - 1
		isNumber = false
	}
	switch {
	case isNumber:
	case strings.Contains(key, "guid"):
		r.noteMasked(at, text)
	default:
		r.warnf(at, "%s is %s, which was read as %#x, as in the classic ibsim", key, excerpt(text), value)
	}
	setGUID := func(t wire.NodeType) {
		if relative {
			r.nextGUID[t] = r.baseGUID[t] + wire.GUID(value)
			return
		}
		r.baseGUID[t], r.nextGUID[t] = wire.GUID(value), wire.GUID(value)
		r.baseIsMasked[t] = !isNumber
	}
	switch key {
	case "switchguid":
		setGUID(wire.Switch)
	case "caguid", "hcaguids":
		setGUID(wire.CA)
	case "rtguid":
		setGUID(wire.Router)
	case "sysimgguid":
		r.systemGUID, r.awaitsNode = 0, at // what is left of a masked one would join separate systems
		if isNumber {
			r.systemGUID = wire.GUID(value)
		}
	case "vendid":
		r.vendorID, r.awaitsNode = uint32(value), at
	case "devid":
		r.deviceID = uint16(value)
	default:
		return r.enabled.set(key[0], value)
	}
	return nil
}

// header is the parts of the line that begins a node.
type header struct {
	word          string
	ports         int
	id            string
	rest, comment string // before and after the #
}

func anyHeader(text string) (h header, found bool) {
	m := nodeHeader.FindStringSubmatch(text)
	if m == nil {
		return h, false
	}
	ports, _ := strconv.Atoi(m[2]) // too many digits give the largest int, which Add refuses
	return header{m[1], ports, m[3], m[4], m[5]}, true
}

var nodeTypes = map[string]wire.NodeType{"switch": wire.Switch, "ca": wire.CA, "hca": wire.CA, "rt": wire.Router}

func (r *netReader) readNode(at place, h header) error {
	nodeType := nodeTypes[strings.ToLower(h.word)]
	n, err := r.add(at, nodeType, r.inModule(h.id), h.ports)
	if err != nil {
		return err
	}
	if r.classic.reads {
		r.classic.portsLeft = h.ports
	}
	r.warnOfStray(at, h.rest, afterDescription)
	guid, origin := r.nextGUID[nodeType], fromSetting
	if m := guidInID.FindStringSubmatch(h.id); m != nil && parseGUID(m[1]) != guid {
		// More reliable than switchguid=, which ibdiagnet repeats for the chips of one box.
		guid, origin = parseGUID(m[1]), fromID
	} else if r.baseIsMasked[nodeType] {
		origin = fromMasked
	}
	r.origins = append(r.origins, origin)
	n.SetGUID(guid)
	r.nextGUID[nodeType] = n.Ports[h.ports].GUID + 1
	n.SystemGUID, n.VendorID, n.DeviceID = cmp.Or(r.systemGUID, n.GUID), r.vendorID, r.deviceID
	r.systemGUID, r.vendorID = 0, 0 // these two settings hold for one node only
	r.node, r.awaitsNode = n, place{}
	r.masksOf = append(r.masksOf, r.enabled)

	before, description, after := splitQuoted(h.comment)
	if !strings.Contains(h.comment, `"`) { // a description has no quotes in dumps from before 2007, or in the classic ibsim
		description = strings.TrimSpace(afterDescription.ReplaceAllLiteralString(h.comment, ""))
	}
	n.Description = cmp.Or(description, n.ID)
	if nodeType == wire.Switch {
		n.EnhancedPort0 = strings.Contains(h.rest+before+after, "enhanced")
		n.Ports[0].LID = parseLID(h.rest + " " + before + after)
	}
	return nil
}

// warnOfStray tells of text after a name that means nothing, and that the classic ibsim passes over too.
func (r *netReader) warnOfStray(at place, text string, meaningful *regexp.Regexp) {
	if strings.TrimSpace(text) == "" {
		return
	}
	text = strings.TrimSpace(meaningful.ReplaceAllLiteralString(text, ""))
	if strings.Trim(text, ",; \t") != "" {
		r.warnf(at, "%s was passed over; a comment starts with #", excerpt(text))
	}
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
		return lidOf(m[1])
	}
	return 0
}

// lidOf gives 0 for a number that is no unicast LID.
func lidOf(digits string) wire.LID {
	base := 10
	if hex, found := strings.CutPrefix(digits, "0x"); found {
		digits, base = hex, 16
	}
	if n, err := strconv.ParseUint(digits, base, 16); err == nil && wire.LID(n).IsUnicast() {
		return wire.LID(n)
	}
	return 0
}

// setAddress notes the LID and LMC of a port that is not a switch's.
func (r *netReader) setAddress(at place, port *topo.Port, lid wire.LID, lmcDigits string) {
	port.LID = lid
	lmc, err := strconv.ParseUint(lmcDigits, 10, 8)
	if err != nil || lmc > wire.MaxLMC {
		r.warnf(at, "the LMC %s was passed over: it must be from 0 to %d", excerpt(lmcDigits), wire.MaxLMC)
		return
	}
	if lid != 0 || lmc != 0 { // both are 0 until an SM sets them
		r.lmcs[lmc] = cmp.Or(r.lmcs[lmc], at)
	}
}

// resolveLMC gives the fabric one LMC, as an SM does.
func (r *netReader) resolveLMC() {
	var highest place
	for lmc, at := range slices.Backward(r.lmcs[:]) {
		if highest.line == 0 {
			highest, r.topology.LMC = at, uint8(lmc)
		} else if at.line != 0 {
			r.warnf(at, "the LMC is %d here, but %d on %s; the fabric takes the higher", lmc, r.topology.LMC, highest.from(at))
		}
	}
}
