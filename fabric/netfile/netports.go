package netfile

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"regexp"
	"slices"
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
	// The names of all speeds so far, and so probably of the next.
	speedLike = regexp.MustCompile(`(?i)^[a-z]DR\d*$`)
)

// readPort takes the parts of a line that portRE matches.
func (r *netReader) readPort(at place, m []string) error {
	end, err := r.ownEnd(at, m[1], m[6])
	if err != nil {
		return err
	}
	end.peerID = r.inModule(m[3])
	end.peerPort, _ = strconv.Atoi(cmp.Or(m[4], "1"))
	before, _, after := splitQuoted(m[7])
	if end.rate, err = parseRate(cmp.Or(after, before)); err != nil {
		return err
	}
	if r.node.Type != wire.Switch {
		end.port.GUID = cmp.Or(parseGUID(m[2]), end.port.GUID)
		if lmc := ownLMC.FindStringSubmatch(before); lmc != nil { // else the LID is the peer's
			err = r.setAddress(at, end.port, parseLID(before), lmc[1])
		}
	}
	return cmp.Or(err, r.list(end))
}

// ownEnd returns a port of the node that is being listed.
func (r *netReader) ownEnd(at place, digits, options string) (end portLine, err error) {
	if r.node == nil {
		return end, errors.New("a port is listed before any node header")
	}
	num, _ := strconv.Atoi(digits) // too many of them give the largest int, which Port refuses
	end.at, end.enabled = at, r.enabled
	end.port, err = r.node.Port(num)
	for option := range strings.FieldsSeq(options) {
		err = cmp.Or(err, end.enabled.setOption(option))
	}
	return end, err
}

// parseRate finds a rate such as 4xQDR in a comment; it is zero if there is none.
// A bad rate is an error after a LID, where ibnetdiscover puts it, or with a word like a
// speed's. Else "2x" or "0x1f" may be part of a remark.
func parseRate(comment string) (wire.Rate, error) {
	for _, m := range rateRE.FindAllStringSubmatch(comment, -1) {
		width, widthErr := wire.ParseWidth(m[2] + "x")
		speed, speedErr := wire.ParseSpeed(m[3])
		if err := cmp.Or(widthErr, speedErr); err == nil || m[1] != "" || speedLike.MatchString(m[3]) {
			return wire.Rate{Width: width, Speed: speed}, err
		}
	}
	return wire.Rate{}, nil
}

// linkMasks are the widths and speeds that a port enables, in PortInfo's bits. Zero is unstated.
type linkMasks struct{ width, speed, extended uint8 }

var widthOfBit = []wire.Width{1, 4, 8, 12, 2}

// masksFor enables a rate's width, and its speed and all below. They stop at HDR,
// since the classic ibsim refuses a higher mask before version 0.12.
func masksFor(rate wire.Rate) linkMasks {
	m := linkMasks{width: 1 << slices.Index(widthOfBit, rate.Width), speed: 1<<min(rate.Speed, wire.QDR) - 1}
	if rate.Speed >= wire.FDR {
		m.extended = 1<<(min(rate.Speed, wire.HDR)-wire.FDR+1) - 1
	}
	return m
}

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
	for bit, width := range widthOfBit {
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
