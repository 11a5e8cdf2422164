package opgraph

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// goalScanner takes GOAL text apart without copying it. Its first error sticks, and ends the text.
type goalScanner struct {
	rest string
	line int32
	err  error
}

func (s *goalScanner) failf(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
	s.rest = ""
}

// expected fails, and quotes what stands in the place of something.
func (s *goalScanner) expected(what string) {
	found := s.rest[:min(len(s.rest), 40)]
	if end := strings.IndexAny(found, "\r\n"); end >= 0 {
		found = found[:end]
	}
	if found == "" {
		s.failf("expected %s before the end of the line", what)
	} else {
		s.failf("expected %s, not %q", what, strings.TrimSpace(found))
	}
}

// noBreakSpace stands for a space in text that was copied from a web page or a PDF file.
const noBreakSpace = "\u00a0"

// skipBlanks passes over spaces and comments, up to the end of the line.
func (s *goalScanner) skipBlanks() {
	for s.rest != "" {
		switch c := s.rest[0]; {
		case c == ' ' || c == '\t':
			s.rest = s.rest[1:]
		case isWordByte(c):
			return
		case c == '#' || strings.HasPrefix(s.rest, "//"):
			s.skipLineComment()
		case strings.HasPrefix(s.rest, "/*"):
			s.skipBlockComment()
		case strings.HasPrefix(s.rest, noBreakSpace):
			s.rest = s.rest[len(noBreakSpace):]
		default:
			return
		}
	}
}

func (s *goalScanner) skipLineComment() {
	end := strings.IndexAny(s.rest, "\r\n")
	if end < 0 {
		end = len(s.rest)
	}
	s.rest = s.rest[end:]
}

func (s *goalScanner) skipBlockComment() {
	comment, rest, closed := strings.Cut(s.rest[len("/*"):], "*/")
	if !closed {
		s.failf("the comment that starts here has no */")
		return
	}
	s.line += int32(strings.Count(comment, "\n"))
	s.rest = rest
}

// nextStatement passes over empty lines, and reports whether any text is left.
func (s *goalScanner) nextStatement() bool {
	for s.take('\n') || s.takeReturn() {
		s.line++
	}
	return s.rest != ""
}

// takeReturn takes a line's end of CR, or of CR and LF.
func (s *goalScanner) takeReturn() bool {
	if !s.take('\r') {
		return false
	}
	s.rest = strings.TrimPrefix(s.rest, "\n")
	return true
}

func (s *goalScanner) atEndOfStatement() bool {
	s.skipBlanks()
	return s.rest == "" || s.rest[0] == '\n' || s.rest[0] == '\r' || s.rest[0] == '}'
}

func (s *goalScanner) endStatement() {
	if !s.atEndOfStatement() {
		s.expected("the end of the line")
	}
}

func (s *goalScanner) take(c byte) bool {
	s.skipBlanks()
	if s.rest == "" || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// takeKeyword needs no space after the word, since txt2bin needs none and generators leave some out.
func (s *goalScanner) takeKeyword(word string) (found bool) {
	s.skipBlanks()
	s.rest, found = strings.CutPrefix(s.rest, word)
	return found
}

func (s *goalScanner) needKeyword(word string) {
	if !s.takeKeyword(word) {
		s.expected(strconv.Quote(word))
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || isDigit(c) || 'A' <= c && c <= 'Z' || c == '_'
}

// word returns a label or a keyword, or "" if none comes next.
func (s *goalScanner) word() string {
	s.skipBlanks()
	n := 0
	for n < len(s.rest) && isWordByte(s.rest[n]) {
		n++
	}
	word := s.rest[:n]
	s.rest = s.rest[n:]
	return word
}

// number reads a whole number. It returns least if it fails.
func (s *goalScanner) number(what string, least, most int64) int64 {
	s.skipBlanks()
	end := len(s.rest) - len(strings.TrimPrefix(s.rest, "-"))
	for end < len(s.rest) && isDigit(s.rest[end]) {
		end++
	}
	n, err := strconv.ParseInt(s.rest[:end], 10, 64)
	switch {
	case errors.Is(err, strconv.ErrSyntax), end < len(s.rest) && (s.rest[end] == '.' || s.rest[end] == ','):
		s.expected("a whole number for " + what)
	case err != nil || n < least || n > most:
		s.failf("%s is %s, but must be from %d to %d", what, s.rest[:end], least, most)
	default:
		s.rest = s.rest[end:]
		return n
	}
	return least
}
