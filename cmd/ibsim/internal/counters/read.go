package counters

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/formats"
	"github.com/ibsim/ibsim/internal/base/textfile"
)

// Snapshot is what the tools printed at one time.
type Snapshot struct {
	path     string
	records  []*record
	sweeps   []*sweep
	warnings []string
	skipped  []int // the lines that are no tool's output
}

// source is the kind of output that a record comes from.
type source string

// The sources of ibqueryerrors. Those of perfquery are the titles of its headings.
const (
	errorList   source = "Errors"
	trafficList source = "Data Counters"
)

// record is one port's line of ibqueryerrors, or its block of perfquery.
type record struct {
	line   int
	source source
	guid   wire.GUID // from ibqueryerrors
	name   string    // likewise: the node's description, or what a node-name-map calls it
	lid    wire.LID  // from perfquery
	port   wire.PortNum
	values map[register]uint64
	link   *linkInfo // from ibqueryerrors --report-port
	sweep  *sweep    // the run of ibqueryerrors that listed these errors
}

// Read parses a file with the output of ibqueryerrors, of perfquery, or of several runs of them.
func Read(path string) (*Snapshot, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return parse(path, text)
}

// reader is the state between the lines of a snapshot.
type reader struct {
	*Snapshot
	line int

	// Of ibqueryerrors: the last heading, the last port's line, and the run that they belong to.
	list   source
	name   string
	listed *record
	sweep  *sweep

	// blocks has perfquery's last heading by the text before it, as pdsh mixes the lines of many hosts.
	blocks map[string]*record
}

var (
	lineEnd      = regexp.MustCompile(`\r*\n|\r`)
	terminalCode = regexp.MustCompile(`\x1b\[[\d;?]*[A-Za-z]`) // as in the log of a terminal, or the output of grep --color
)

func parse(path, text string) (*Snapshot, error) {
	r := reader{Snapshot: &Snapshot{path: path}, blocks: map[string]*record{}}
	if archive := formats.Archive(text); archive != nil {
		return nil, fmt.Errorf("%s: %v", path, archive)
	}
	for _, line := range lineEnd.Split(terminalCode.ReplaceAllString(text, ""), -1) {
		r.line++
		if err := r.read(strings.Join(strings.Fields(line), " ")); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, r.line, err)
		}
	}
	if len(r.records) > 0 || len(r.sweeps) > 0 {
		r.warnOfSweeps()
		return r.Snapshot, nil
	}
	if other, line := formats.Other(text, formats.Counters); other != nil {
		return nil, fmt.Errorf("%s:%d: expected the output of ibqueryerrors or perfquery, but %v", path, line, other)
	}
	return nil, fmt.Errorf("%s has no output of ibqueryerrors or perfquery", path)
}

// lineForm is a kind of line. No pattern is tied to the start of the line, where a quoted mail or pdsh has its own text.
type lineForm struct {
	hint    string // that every such line holds; it spares most lines the pattern
	pattern *regexp.Regexp
	read    func(r *reader, groups []string) error
}

var lineForms = []lineForm{
	{":.", dottedField, (*reader).readField},
	{"GUID", portLine, (*reader).readPortLine},
	{"Link info:", linkLine, (*reader).readLinkInfo},
	{" for ", nodeHeading, (*reader).readNodeHeading},
	{"Summary:", summaryLine, (*reader).readSummary},
	{"Thresholds:", thresholdsLine, (*reader).readThresholds},
	{"Suppress", suppressedLine, (*reader).readSuppressed},
	{"##", summaryDetail, func(*reader, []string) error { return nil }},
	{"#", blockHeading, (*reader).readBlockHeading},
	{"fail", failure, (*reader).readFailure},
	{"==", strayCounter, func(*reader, []string) error { return errStrayCounter }},
	{":", plainField, (*reader).readPlainField},
}

var (
	failure      = regexp.MustCompile(`(?:ibwarn|iberror): .*fail.*|\d+ PMA query failures`)
	strayCounter = regexp.MustCompile(`\[\w+ ==|== \d+( \(.*\))?\]|\]? ?==\(.*\)==>.*0x[0-9a-f]{16}`)

	errStrayCounter = errors.New(`expected a port's line of ibqueryerrors, which starts as in "GUID 0x2c9 port 1:"; were long lines wrapped?`)
)

// read takes a line with single spaces between its words.
func (r *reader) read(line string) error {
	for _, form := range lineForms {
		if !strings.Contains(line, form.hint) {
			continue
		}
		if groups := form.pattern.FindStringSubmatch(line); groups != nil {
			return form.read(r, groups)
		}
	}
	if line != "" {
		r.skip()
	}
	return nil
}

func (r *reader) skip() { r.skipped = append(r.skipped, r.line) }

func (r *reader) readFailure(groups []string) error {
	r.warnings = append(r.warnings, fmt.Sprintf("%s:%d: a tool could not read every port: %s", r.path, r.line, groups[0]))
	return nil
}

// set reads a counter's value into a record.
func (rec *record) set(reg register, text string) error {
	value, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return fmt.Errorf("%s is %q, but must be a whole number", reg.counter, text)
	}
	if _, again := rec.values[reg]; again {
		return fmt.Errorf("%s comes twice for the port of line %d; is a heading missing?", reg.counter, rec.line)
	}
	rec.values[reg] = value
	return nil
}

func parsePort(text string) (wire.PortNum, error) {
	num, err := strconv.ParseUint(text, 10, 8)
	if err != nil {
		return 0, fmt.Errorf("%q is not a port's number", text)
	}
	return wire.PortNum(num), nil
}

func parseLID(text string) (wire.LID, error) {
	lid, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0, fmt.Errorf("%q is not a LID", text)
	}
	return wire.LID(lid), nil
}

func parseGUID(text string) (wire.GUID, error) {
	guid, err := strconv.ParseUint(text, 0, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a GUID", text)
	}
	return wire.GUID(guid), nil
}
