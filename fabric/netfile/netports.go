package netfile

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"regexp"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

const portDecor = `(?:\s*\[ext\s*\d+\])?(?:\s*\((?:0x)?([0-9a-fA-F]{1,16})\))?(?:\s*\[ext\s*\d+\])?`

var (
	// [port](guid) "peer"[port](guid) options # comment
	portRE   = regexp.MustCompile(`^\[\s*(\d+)\s*\]` + portDecor + `\s*"([^"]*)"(?:\s*\[\s*(\d+)\s*\])?` + portDecor + `([^#]*)(?:#(.*))?$`)
	optionRE = regexp.MustCompile(`^(w|s|e|width|speed|extspeed)=(\w+)$`)
	rateRE   = regexp.MustCompile(`(?i)(\blid\s+\d+\s+)?(\b\d+|\?+)x([\w?]*)`)
)

// portLine is one end of a cable, whose other end may come later in the file.
type portLine struct {
	cableEnd
	peerID   string
	peerPort int
	enabled  linkMasks
}

// readPort takes the parts of a line that portRE matches.
func (r *netReader) readPort(line int, m []string) error {
	if r.node == nil {
		return errors.New("a port is listed before any node header")
	}
	num, _ := strconv.Atoi(m[1]) // digits; too many of them give the largest int, which Port refuses
	port, err := r.node.Port(num)
	if err != nil {
		return err
	}
	if earlier, listed := r.byPort[port]; listed {
		return fmt.Errorf("%v is used twice: it is also on line %d", port, r.ends[earlier].line)
	}
	end := portLine{cableEnd: cableEnd{line: line, port: port}, peerID: m[3], enabled: r.enabled}
	end.peerPort, _ = strconv.Atoi(cmp.Or(m[4], "1"))
	for option := range strings.FieldsSeq(m[6]) {
		if err := end.enabled.setOption(option); err != nil {
			return err
		}
	}
	before, _, after := splitQuoted(m[7])
	if end.rate, err = parseRate(cmp.Or(after, before)); err != nil {
		return err
	}
	if r.node.Type != wire.Switch {
		port.GUID = cmp.Or(parseGUID(m[2]), port.GUID)
		if strings.Contains(before, "lmc") { // else the LID is the peer's
			port.LID = parseLID(before)
		}
	}
	r.byPort[port], r.ends = len(r.ends), append(r.ends, end)
	return nil
}

// parseRate finds a rate such as 4xQDR in a comment; it is zero if there is none.
// Only after a LID, where ibnetdiscover puts it, is a bad rate an error: elsewhere
// "2x" or "0x1f" may be part of a remark.
func parseRate(comment string) (wire.Rate, error) {
	for _, m := range rateRE.FindAllStringSubmatch(comment, -1) {
		width, widthErr := wire.ParseWidth(m[2] + "x")
		speed, speedErr := wire.ParseSpeed(m[3])
		if err := cmp.Or(widthErr, speedErr); err == nil || m[1] != "" {
			return wire.Rate{Width: width, Speed: speed}, err
		}
	}
	return wire.Rate{}, nil
}

// layCables joins the ends, which must name each other.
func (r *netReader) layCables() error {
	for _, end := range r.ends {
		node := r.topology.ByID(end.peerID)
		if node == nil {
			return r.errorf(end.line, "%v is cabled to the unknown node %q: is the file cut off?", end.port, end.peerID)
		}
		peer, err := node.Port(end.peerPort)
		if err != nil {
			return r.errorf(end.line, "%w", err)
		}
		i, listed := r.byPort[peer]
		if !listed {
			return r.errorf(end.line, "%v is cabled to %v, but that node (line %d) does not list the port", end.port, peer, r.nodeLine[node.Index])
		}
		other := r.ends[i]
		if other.peerID != end.port.Node.ID || other.peerPort != int(end.port.Num) {
			return r.errorf(end.line, "%v is cabled to %v, but line %d cables that to %s:%d", end.port, peer, other.line, other.peerID, other.peerPort)
		}
		if end.port.Peer != nil {
			continue
		}
		if err := r.rateByMasks(&end, &other); err != nil {
			return r.errorf(end.line, "%w", err)
		}
		if err := r.connect(end.cableEnd, other.cableEnd); err != nil {
			return err
		}
	}
	return nil
}

// rateByMasks gives a rate to an end whose comment states none.
func (r *netReader) rateByMasks(end, other *portLine) (err error) {
	if end.rate.Valid() {
		end, other = other, end
	}
	if end.rate.Valid() {
		return nil
	}
	peer := other.enabled
	if other.rate.Valid() {
		peer = linkMasks{} // a port's comment overrides its own masks
	}
	end.rate, err = negotiate(end.enabled, peer, end.port)
	// The classic ibsim's examples offer "w=4" as if it were a number of lanes.
	if err == nil && (end.enabled.width == 4 || peer.width == 4) {
		r.warnf(end.line, "the width mask 4 means 8x; for 4x, write 2")
	}
	return err
}

// linkMasks are the widths and speeds that a port enables, in PortInfo's bits. Zero is unstated.
type linkMasks struct{ width, speed, extended uint8 }

func (l *linkMasks) setOption(option string) error {
	m := optionRE.FindStringSubmatch(option)
	if m == nil {
		return fmt.Errorf("cannot read %s after the peer: expected w=, s=, e= or a # comment", excerpt(option))
	}
	mask, err := strconv.ParseUint(m[2], 0, 8)
	if err != nil {
		return fmt.Errorf("%s is not a bit mask", excerpt(option))
	}
	return l.set(m[1][0], mask)
}

func (l *linkMasks) set(which byte, mask uint64) error {
	switch {
	case which == 'w' && 0 < mask && mask < 32:
		l.width = uint8(mask)
	case which == 's' && mask < 8:
		l.speed = uint8(cmp.Or(mask, 4)) // the classic ibsim takes 0 for QDR
	case which == 'e' && mask < 16:
		l.extended = uint8(mask)
	default:
		return fmt.Errorf("%c=%d is no mask of widths or speeds that PortInfo has", which, mask)
	}
	return nil
}

// negotiate returns the best rate that both ends enable. An end that states nothing follows the other.
func negotiate(a, b linkMasks, port *topo.Port) (rate wire.Rate, err error) {
	common := func(a, b uint8) uint8 { return cmp.Or(a, b) & cmp.Or(b, a) }
	widths, speeds, extended := common(a.width, b.width), common(a.speed, b.speed), common(a.extended, b.extended)
	if widths == 0 && a.width != 0 {
		return rate, fmt.Errorf("%v and its peer enable no width in common", port)
	}
	if speeds == 0 && extended == 0 && a.speed != 0 {
		return rate, fmt.Errorf("%v and its peer enable no speed in common", port)
	}
	for bit, width := range []wire.Width{1, 4, 8, 12, 2} {
		if widths&(1<<bit) != 0 {
			rate.Width = max(rate.Width, width)
		}
	}
	rate.Speed = wire.Speed(bits.Len8(speeds))
	if extended != 0 {
		rate.Speed = wire.FDR + wire.Speed(bits.Len8(extended)-1)
	}
	return rate, nil
}
