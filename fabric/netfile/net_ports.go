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
	"github.com/ibsim/ibsim/internal/base/spelling"
)

const portDecor = `(?:\s*\[ext\s*\d+\])?(?:\s*\(([^()\s"]*)\))?(?:\s*\[ext\s*\d+\])?`

var (
	// [port](guid) "peer"[port](guid) options # comment
	portRE = regexp.MustCompile(`^\[\s*\+?(\d+)([^"]*)"([^"]*)"(?:(\s*)\[\s*\+?(\d+)[^\]\s#]*\s*\]?)?` + portDecor + `([^#]*)(?:#(.*))?$`)
	// beforePeer fits what ibnetdiscover puts between a port's number and its peer.
	beforePeer = regexp.MustCompile(`^\s*\]` + portDecor + `\s*$`)
	guidDigits = regexp.MustCompile(`^(?:0x)?([0-9a-fA-F]{1,16})$`)
	optionRE   = regexp.MustCompile(`\b(w|s|e|width|speed|extspeed)\s*=\s*(\w*)`)
	rateRE     = regexp.MustCompile(`(?i)(\blid\s+\d+\s+)?(\b\d+|\?+)x([\w?]*)`)
	// speedLike fits the names of all speeds so far, and so probably that of the next.
	speedLike = regexp.MustCompile(`(?i)^[a-z]DR\d*$`)
	// portWords fits all that has a meaning after a peer, even outside a comment.
	portWords = regexp.MustCompile(optionRE.String() + `|(?i)\b(lid|lmc)\s+\w+|\b\d+x[a-z]DR\d*\b|".*"`)
)

// portText is the parts of a port's line.
type portText struct {
	num, guid, peer, peerNum string
	options, comment         string
}

func (r *netReader) cutAnyPortLine(text string) (p portText, found bool) {
	m := portRE.FindStringSubmatch(text)
	if m == nil {
		return p, false
	}
	p = portText{num: m[1], peer: m[3], peerNum: cmp.Or(m[5], "1"), options: m[7], comment: m[8]}
	if m[4] != "" && r.asClassic { // the classic ibsim wants the bracket right after the quote
		p.peerNum, p.options = "1", "["+m[5]+"]"+p.options
	}
	if m[5] == "" && strings.HasPrefix(p.options, "[") {
		return p, false
	}
	if strings.TrimSpace(m[2]) == "]" {
		return p, true
	}
	if own := beforePeer.FindStringSubmatch(m[2]); own != nil {
		p.guid = own[1]
		return p, true
	}
	return p, r.classic.reads && (r.asClassic || !strings.Contains(m[2], "#"))
}

func (r *netReader) readPort(at place, line portText) error {
	end, err := r.ownEnd(at, line)
	if err != nil {
		return err
	}
	end.peerID = r.inModule(line.peer)
	end.peerPort, _ = strconv.Atoi(line.peerNum)
	if r.node.Type != wire.Switch {
		r.readAddress(at, end.port, line)
	}
	if earlier, listed := r.byPort[end.port]; listed && r.asClassic {
		r.warnf(at, "%v; as in the classic ibsim, the later line counts", usedTwice(end.port, at, r.ends[earlier].at))
		r.ends[earlier] = end
		return nil
	}
	return r.list(end)
}

func (r *netReader) readAddress(at place, port *topo.Port, line portText) {
	if m := guidDigits.FindStringSubmatch(line.guid); m != nil {
		port.GUID = cmp.Or(parseGUID(m[1]), port.GUID)
	} else if line.guid != "" {
		r.noteMasked(at, line.guid)
	}
	for _, text := range []string{line.options, line.comment} {
		before, _, _ := splitQuoted(text)
		if lid, lmc, found := usualAddress(before); found {
			r.setAddress(at, port, lidOf(lid), lmc)
		} else if lmc := ownLMC.FindStringSubmatch(before); lmc != nil { // without an LMC, a LID here is the peer's
			r.setAddress(at, port, parseLID(before), lmc[1])
		}
	}
}

// ownEnd returns a port of the node that is being listed, with the rate and the masks that its line states.
func (r *netReader) ownEnd(at place, line portText) (end portLine, err error) {
	if r.node == nil {
		return end, errors.New("a port is listed before any node header")
	}
	num, _ := strconv.Atoi(line.num) // too many digits give the largest int, which Port refuses
	end.at, end.enabled = at, r.enabled
	end.port, err = r.node.Port(num)
	if err != nil {
		return end, err
	}
	for _, text := range []string{line.options, line.comment} {
		before, _, after := splitQuoted(text)
		rate, err := parseRate(cmp.Or(after, before))
		if err != nil {
			r.warnf(at, "%v; it was passed over", err)
		}
		end.rate = cmp.Or(rate, end.rate)
	}
	for _, m := range optionsIn(line.options) {
		if err := r.readOption(&end, m[1], m[2]); err != nil {
			return end, err
		}
	}
	r.warnOfStray(at, line.options, portWords)
	if end.rate == (wire.Rate{}) {
		end.enabled.setFromComment(line.comment)
	}
	return end, nil
}

// optionsIn returns the matches of optionRE outside the quotes.
func optionsIn(text string) [][]string {
	if !strings.Contains(text, "=") {
		return nil
	}
	before, _, after := splitQuoted(text)
	return optionRE.FindAllStringSubmatch(before+" "+after, -1)
}

// readOption fails only on a mask that the classic ibsim refuses too. It knows only the options of one letter.
func (r *netReader) readOption(end *portLine, key, text string) error {
	mask, rest := spelling.CNumber(text)
	switch {
	case len(key) == 1 && rest != text:
		if rest != "" {
			r.warnf(end.at, "%s=%s was read as the bit mask %d, as in the classic ibsim", key, text, mask)
		}
		return end.enabled.set(key[0], mask)
	case text != "" && rest == "" && !r.asClassic:
		err := end.enabled.set(key[0], mask)
		if err == nil {
			return nil
		}
	}
	r.warnf(end.at, "%s was passed over: the options are w=, s= and e=, each with a bit mask", excerpt(key+"="+text))
	return nil
}

// parseRate finds a rate such as 4xQDR in a comment; it is zero if there is none.
// A bad rate is an error after a LID, where ibnetdiscover puts it, or with a word like a
// speed's, and the part of it that is known is returned too. Else "2x" or "0x1f" may be part of a remark.
func parseRate(comment string) (wire.Rate, error) {
	if !strings.ContainsAny(comment, "xX") {
		return wire.Rate{}, nil
	}
	if width, speed, found := usualRate(comment); found {
		return rateOf(width, speed)
	}
	for _, m := range rateRE.FindAllStringSubmatch(comment, -1) {
		rate, err := rateOf(m[2], m[3])
		if err == nil || m[1] != "" || speedLike.MatchString(m[3]) {
			return rate, err
		}
	}
	return wire.Rate{}, nil
}

func rateOf(lanes, name string) (wire.Rate, error) {
	width, widthErr := spelling.Width(lanes + "x")
	speed, speedErr := spelling.Speed(name)
	return wire.Rate{Width: width, Speed: speed}, cmp.Or(widthErr, speedErr)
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

// setFromComment takes the masks in a comment, as the classic ibsim does.
func (l *linkMasks) setFromComment(comment string) {
	for _, m := range optionsIn(comment) {
		if mask, rest := spelling.CNumber(m[2]); len(m[1]) == 1 && rest != m[2] {
			_ = l.set(m[1][0], mask) // what is no mask is a remark
		}
	}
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
	widths := common(a.width, b.width)
	speeds := common(a.speed, b.speed)
	extended := common(a.extended, b.extended)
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
