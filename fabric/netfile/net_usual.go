package netfile

import (
	"slices"
	"strconv"
	"strings"
)

// The regular expressions take every spelling that some tool or person has used, and are slow for it. The functions here
// take only what ibnetdiscover writes today, which is nearly all of a large file, and find the same parts in it.

// usualPortLine reads `[1](guid) "peer"[2](guid) # comment`, in which the GUIDs and the comment are optional.
func usualPortLine(text string) (p portText, found bool) {
	s := scanner{rest: text}
	p.num = s.enclosed("[", decimal, "]")
	p.guid = s.optionalGUID()
	s.span(blank)
	s.expect(`"`)
	p.peer = s.upTo(`"`)
	p.peerNum = s.enclosed("[", decimal, "]")
	s.optionalGUID()
	p.options = s.span(blank)
	p.comment = s.comment()
	return p, !s.failed
}

// usualHeader reads `Switch 36 "id" # comment`.
func usualHeader(text string) (h header, found bool) {
	s := scanner{rest: text}
	h.word = s.span(letter)
	if h.word != "Switch" && h.word != "Ca" {
		return h, false
	}
	s.span(blank)
	h.ports, _ = strconv.Atoi(s.some(decimal)) // too many digits give the largest int, which Add refuses
	s.span(blank)
	s.expect(`"`)
	h.id = s.upTo(`"`)
	h.rest = s.span(blank)
	h.comment = s.comment()
	return h, !s.failed
}

var usualKeys = strings.Split(settingKeys, "|")

// usualSetting reads `vendid=0x2c9`, or `switchguid=0x1(1)`.
func usualSetting(text string) (key, value string, found bool) {
	s := scanner{rest: text}
	key = s.span(letter)
	s.expect("=")
	value = s.some(letter | decimal)
	s.optionalGUID()
	return key, value, s.isAtEnd() && slices.Contains(usualKeys, key)
}

// usualRate reads ` lid 7 4xHDR`, with which the comment of a port ends.
func usualRate(text string) (width, speed string, found bool) {
	s := scanner{rest: text}
	s.enclosed(" lid ", decimal, " ")
	width = s.some(decimal)
	s.expect("x")
	speed = s.some(letter | decimal)
	return width, speed, s.isAtEnd()
}

// usualAddress reads ` lid 7 lmc 0 `, with which the comment of an adapter's port begins.
func usualAddress(text string) (lid, lmc string, found bool) {
	s := scanner{rest: text}
	lid = s.enclosed(" lid ", decimal, " ")
	lmc = s.enclosed("lmc ", decimal, " ")
	return lid, lmc, s.isAtEnd()
}

// class is some kinds of ASCII characters.
type class uint8

const (
	decimal class = 1 << iota
	hexadecimal
	letter
	blank
)

var classes = func() (of [256]class) {
	mark := func(c class, characters string) {
		for _, character := range characters {
			of[character] |= c
		}
	}
	mark(decimal, "0123456789")
	mark(hexadecimal, "0123456789abcdefABCDEF")
	mark(letter, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
	mark(blank, " \t")
	return of
}()

// scanner takes one part of a text after another. Once it has failed, what it returns means nothing.
type scanner struct {
	rest   string
	failed bool
}

func (s *scanner) isAtEnd() bool { return !s.failed && s.rest == "" }

func (s *scanner) expect(word string) {
	rest, found := strings.CutPrefix(s.rest, word)
	s.rest = rest
	s.failed = s.failed || !found
}

// span takes any number of characters of a class.
func (s *scanner) span(c class) (part string) {
	end := 0
	for end < len(s.rest) && classes[s.rest[end]]&c != 0 {
		end++
	}
	part, s.rest = s.rest[:end], s.rest[end:]
	return part
}

// some takes at least one.
func (s *scanner) some(c class) string {
	part := s.span(c)
	s.failed = s.failed || part == ""
	return part
}

func (s *scanner) enclosed(before string, c class, after string) string {
	s.expect(before)
	part := s.some(c)
	s.expect(after)
	return part
}

// upTo takes the end too, but does not return it.
func (s *scanner) upTo(end string) string {
	part, rest, found := strings.Cut(s.rest, end)
	s.rest = rest
	s.failed = s.failed || !found
	return part
}

func (s *scanner) optionalGUID() string {
	if !strings.HasPrefix(s.rest, "(") {
		return ""
	}
	return s.enclosed("(", hexadecimal, ")")
}

// comment takes the rest, which must be empty or start with a #.
func (s *scanner) comment() string {
	if s.rest != "" {
		s.expect("#")
	}
	return s.rest
}
