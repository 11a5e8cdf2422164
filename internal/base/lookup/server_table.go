package lookup

import (
	"encoding/csv"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// serverTable is the layout of a server map that is CSV with a heading.
type serverTable struct {
	separator       rune
	columns         int
	server, adapter int // which of the columns
	// hasNames means that the server's column has whole names of adapters, as a node-name-map does.
	hasNames bool
}

var (
	serverHeading  = regexp.MustCompile(`(?i)^(server|host|node|machine)[ _]?(name)?$`)
	nameHeading    = regexp.MustCompile(`(?i)^(name|description)$`)
	guidHeading    = regexp.MustCompile(`(?i)^(node|port)?[ _]?guids?$`)
	adapterHeading = regexp.MustCompile(`(?i)^(adapter|hca|nic)s?$`)
)

// parseHeading returns nil unless a line names a column of servers and one of adapters.
func parseHeading(line string) *serverTable {
	for _, separator := range ",;\t " {
		t := &serverTable{separator: separator}
		cells, _ := t.cells(line) // a line that is no CSV is no heading
		t.columns = len(cells)
		column := func(heading *regexp.Regexp) int { return slices.IndexFunc(cells, heading.MatchString) }
		t.server, t.adapter = column(serverHeading), column(guidHeading)
		if t.server < 0 {
			t.server, t.hasNames = column(nameHeading), true
		}
		if t.adapter < 0 {
			t.adapter = column(adapterHeading)
		}
		if t.server >= 0 && t.adapter >= 0 {
			return t
		}
	}
	return nil
}

func (t *serverTable) cells(line string) ([]string, error) {
	reader := csv.NewReader(strings.NewReader(line))
	reader.Comma, reader.LazyQuotes = t.separator, true
	reader.TrimLeadingSpace = t.separator != '\t'
	cells, err := reader.Read()
	for i := range cells {
		cells[i] = strings.Trim(cells[i], `" `)
	}
	return cells, err
}

// readRow takes a line below the heading.
func (r *mapReader) readRow(line string) error {
	t := r.table
	cells, err := t.cells(line)
	if err != nil || len(cells) <= max(t.server, t.adapter) {
		return fmt.Errorf("%.60q lacks a column that the heading has", line)
	}
	server, adapters := cells[t.server], cells[t.adapter]
	if guid, isGUID := parseGUID(adapters); isGUID && t.hasNames {
		return r.readName(guid, server)
	}
	if t.adapter == t.columns-1 && len(cells) > t.columns { // a row may go on with more adapters
		adapters = strings.Join(cells[t.adapter:], ",")
	}
	return r.readServer(server, adapters)
}
