// Package flowfile reads lists of flows: CSV files and htsim's connection matrices.
package flowfile

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/sim/vtime"
)

// File is what a list says, with its hosts as they are written.
type File struct {
	Rows  []Row
	Nodes int      // that a matrix is for; 0 in a CSV file
	Notes []string // on what was passed over
}

// Row is one flow.
type Row struct {
	Line     int
	Name     string
	From, To Host
	Bytes    int
	Start    vtime.Duration
}

// Host is a source or a destination.
type Host struct {
	Text string
	As   Spelling
}

// Spelling says what a Host's text may be.
type Spelling uint8

// The spellings.
const (
	NameOrIndex Spelling = iota
	Name
	Index
)

const maxBytes = 1 << 50

var (
	lineEnds    = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	matrixStart = regexp.MustCompile(`^(?:\s|#.*\n)*(?:(?:Nodes|Connections|Triggers|Failures)[ \t]+\d+[ \t]*(?:[\n#]|$)|\d+->\d)`)
)

// Parse tells the format by the content. Its errors name the file and the line.
func Parse(path, text string) (*File, error) {
	text = lineEnds.Replace(text)
	parse := parseCSV
	if matrixStart.MatchString(text) {
		parse = parseMatrix
	}
	file, err := parse(text)
	if at, ok := errors.AsType[lineError](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", path, at.line, at.error)
	}
	if err == nil && len(file.Rows) == 0 {
		err = errors.New("the file lists no flow")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for i, note := range file.Notes {
		file.Notes[i] = path + ": " + note
	}
	return file, nil
}

type lineError struct {
	line int
	error
}

// textMark is how a spreadsheet is told that a cell is text.
const textMark = "'"

// AsText returns a cell that no spreadsheet takes for a formula or a number, and that Parse reads back.
func AsText(name string) string {
	_, err := strconv.ParseFloat(name, 64)
	if start := strings.TrimSpace(name); err == nil || strings.IndexAny(start, "=+-@"+textMark) == 0 {
		return textMark + name
	}
	return name
}
