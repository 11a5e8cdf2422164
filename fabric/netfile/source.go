package netfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/internal/base/textfile"
)

// source is the text of one file, in lines without the blanks around them.
type source struct {
	name        string
	lines       []string
	indented    []bool // whether each line began with a blank
	bytes       int
	endsMidLine bool // the text stops without a line end
}

var colourCode = regexp.MustCompile(`\x1b\[[0-9;]*[mK]`)

// newSource also removes what a terminal log, a web page or cat adds to a line.
func newSource(name, text string) *source {
	s := &source{name: name, bytes: len(text), endsMidLine: !strings.HasSuffix(text, "\n") && !strings.HasSuffix(text, "\r")}
	if strings.Contains(text, "\x1b") { // else the text would be copied for nothing
		text = colourCode.ReplaceAllLiteralString(text, "")
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\u00a0", " "), "\ufeff", "")
	s.lines = slices.Grow(s.lines, strings.Count(text, "\n")+1)
	for line := range strings.Lines(text) {
		// Any number of CRs before an LF is one line end; a CR elsewhere is another.
		for part := range strings.SplitSeq(strings.TrimRight(line, "\r\n"), "\r") {
			s.lines = append(s.lines, strings.TrimSpace(part))
			s.indented = append(s.indented, strings.TrimLeft(part, " \t") != part)
		}
	}
	return s
}

// hasContent reports whether a line is neither blank nor a comment.
func hasContent(line string) bool { return line != "" && line[0] != '#' }

// each reads the lines that have content. An error gets the place of its line, unless it has one.
func (s *source) each(read func(at place, text string) error) error {
	for i, text := range s.lines {
		if !hasContent(text) {
			continue
		}
		at := place{s.name, i + 1}
		if err := read(at, text); err != nil {
			return at.ifUnplaced(err)
		}
	}
	return nil
}

func (s *source) countStarting(prefix string) (lines int) {
	for _, line := range s.lines {
		if strings.HasPrefix(line, prefix) {
			lines++
		}
	}
	return lines
}

func (s *source) end() place { return place{s.name, max(1, len(s.lines))} }

// place is a line of a file, numbered from 1.
type place struct {
	file string
	line int
}

func (p place) String() string { return fmt.Sprintf("%s:%d", p.file, p.line) }

// from describes the place for a message about another one.
func (p place) from(other place) string {
	if p.file == other.file {
		return fmt.Sprint("line ", p.line)
	}
	return fmt.Sprintf("line %d of %s", p.line, p.file)
}

// placedError starts with a file and line.
type placedError struct{ error }

func (p place) errorf(format string, args ...any) error {
	return placedError{fmt.Errorf("%v: %w", p, fmt.Errorf(format, args...))}
}

func (p place) ifUnplaced(err error) error {
	if _, placed := errors.AsType[placedError](err); placed || err == nil {
		return err
	}
	return p.errorf("%w", err)
}

// excerpt keeps a message short when the line is not.
func excerpt(line string) string { return fmt.Sprintf("%.60q", line) }

// disk holds the files that a topology refers to. The fuzzer, which makes up paths, has one in memory.
type disk interface {
	read(path string) (string, error)
	list(folder string) (names []string, err error)
	// realPath is the same for all the paths of one file.
	realPath(path string) (string, error)
	// ibdmFolders returns where this machine keeps .ibnl files: by the user's choice, and by installation.
	ibdmFolders() (chosen, installed []string)
}

type hostDisk struct{}

func (hostDisk) read(path string) (string, error) { return textfile.Read(path) }

func (hostDisk) list(folder string) (names []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names, err
}

func (hostDisk) realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func (hostDisk) ibdmFolders() (chosen, installed []string) {
	chosen = strings.FieldsFunc(os.Getenv("IBDM_IBNL_PATH"), func(r rune) bool { return strings.ContainsRune(":, ", r) })
	for _, pattern := range []string{"/usr/lib/*-linux-*/ibdm*/ibnl", "/usr/lib*/ibdm*/ibnl"} {
		found, _ := filepath.Glob(pattern) // fails only on a bad pattern
		installed = append(installed, found...)
	}
	return chosen, installed
}
