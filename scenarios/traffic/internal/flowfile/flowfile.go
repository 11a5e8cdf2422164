// Package flowfile reads lists of flows: CSV files, htsim's connection matrices and HPCC's flow files.
// It also reads distributions of their sizes.
package flowfile

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/internal/base/formats"
	"github.com/ibsim/ibsim/sim/vtime"
)

// File is what a list says, with its hosts as they are written.
type File struct {
	Rows     []Row
	Nodes    int // the count of nodes that a matrix states; 0 in a CSV file
	Triggers map[TriggerID]Trigger
	Groups   []int    // the priority groups of a file of HPCC's kind
	Notes    []string // what was passed over, for the run's warnings
	Suspects []Suspect
}

// Suspect is a line that starts with # and cannot be read as a flow. It is a comment, unless it names two hosts.
type Suspect struct {
	Row       // only its line and hosts are set
	Err error // why it is no flow
}

// Row is one flow.
type Row struct {
	Line     int
	Name     string
	From, To Host
	Bytes    int
	Start    vtime.Duration
	// Doubtful marks a line whose source starts with #. It is a comment unless a host has that name.
	Doubtful bool

	After, OnSent, OnDelivered TriggerID // 0 for none
}

// TriggerID is a trigger's number in a connection matrix.
type TriggerID int

// Trigger is what some flows wait for, and others activate.
type Trigger struct {
	Count     int // how many activations fire it
	Multishot bool
}

// Needs returns how many activations it takes to start so many of the flows that wait for it.
func (t Trigger) Needs(flows int) int {
	if t.Multishot {
		return flows
	}
	return max(t.Count, 1)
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
	Node // a node's number in an ns-3 topology, which counts the switches too
)

const maxBytes = 1 << 50

var (
	lineEnds    = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	matrixStart = regexp.MustCompile(`^(?:\s|#.*\n)*(?:(?:Nodes|Connections|Triggers|Failures)[ \t]+\d+[ \t]*(?:[\n#]|$)|\d+->\d)`)
)

// ErrNoFlow is for a file that has only a header or comments.
var ErrNoFlow = errors.New("the file lists no flow")

// IsMatrix reports whether a text starts as a connection matrix does.
func IsMatrix(text string) bool {
	const enough = 1 << 20
	return matrixStart.MatchString(lineEnds.Replace(text[:min(len(text), enough)]))
}

// Parse tells the format by the content. Its errors name the file and the line.
func Parse(path, text string) (*File, error) {
	text = lineEnds.Replace(text)
	parse := parseCSV
	if matrixStart.MatchString(text) {
		parse = parseMatrix
	} else if hpccStart.MatchString(text) {
		parse = parseHPCC
	}
	file, err := parse(text)
	if err != nil {
		if other, line := formats.Other(text, formats.FlowTable, formats.FlowMatrix, formats.FlowsOfHPCC); other != nil {
			err = lineError{line, fmt.Errorf("expected a list of flows, but %v", other)}
		}
	}
	if err == nil && len(file.Rows) == 0 {
		err = ErrNoFlow
	}
	if err != nil {
		return nil, withPlace(path, err)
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

// withPlace adds the file to an error, and the line if that is known.
func withPlace(path string, err error) error {
	if at, ok := errors.AsType[lineError](err); ok {
		return fmt.Errorf("%s:%d: %w", path, at.line, at.error)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// textMark is how a spreadsheet is told that a cell is text.
const textMark = "'"

// AsText returns a cell that no spreadsheet takes for a formula or a number, nor Parse for a comment or an index.
func AsText(name string) string {
	start := strings.TrimSpace(name)
	_, err := strconv.ParseFloat(strings.Replace(start, ",", ".", 1), 64)
	if err == nil || strings.IndexAny(start, "=+-@#"+textMark) == 0 {
		return textMark + name
	}
	return name
}
