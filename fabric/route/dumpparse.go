package route

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ibsim/ibsim/fabric/wire"
)

// listing is what a dump says, before it is held against a fabric.
type listing struct {
	tables map[wire.GUID]*listedTable // by switch
	order  []*listedTable
	owners []owner // by LID

	open  *listedTable // whose last line has yet to come
	line  int
	stray int // the line of the first entry outside any table
}

type listedTable struct {
	guid        wire.GUID
	line        int
	entries     Table
	highest     wire.PortNum // of the entries' ports
	highestLine int
}

// owner is the port that has a LID, and the first line to say so; 0 if none does.
type owner struct {
	guid wire.GUID
	line int
}

// terminalCode is what a terminal's log has between its words, such as a colour.
var terminalCode = regexp.MustCompile(`\x1b\[[0-9;?]*[a-zA-Z]`)

// parseListing leaves line at the place of an error.
func parseListing(text string) (*listing, error) {
	l := &listing{tables: map[wire.GUID]*listedTable{}}
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	for line := range strings.Lines(text) {
		if l.line++; strings.Contains(line, "\x1b") {
			line = terminalCode.ReplaceAllLiteralString(line, "")
		}
		if err := l.parseLine(strings.TrimSpace(line)); err != nil {
			return l, err
		}
		if l.stray != 0 && len(l.order) > 0 { // without any table, it is a file of another kind
			l.line = l.stray
			return l, errors.New(`an entry outside any table: the line "Unicast lids ..." is missing before it`)
		}
	}
	if l.open != nil {
		return l, fmt.Errorf(`the file is cut off: the table that begins at line %d has no last line, "... lids dumped"`, l.open.line)
	}
	if len(l.order) == 0 {
		l.line = 1
		return l, errors.New(`no line begins with "Unicast lids": this is neither an opensm-lfts.dump nor the output of dump_fts`)
	}
	return l, nil
}

func (l *listing) parseLine(line string) error {
	first, rest := cutWord(line)
	second, _ := cutWord(rest)
	switch {
	case strings.HasPrefix(first, "0x") && l.open != nil:
		return l.parseEntry(first, rest)
	case strings.HasPrefix(first, "0x") && len(first) == len("0x0001"):
		l.stray = cmp.Or(l.stray, l.line)
	case first == "Unicast" && second == "lids":
		return l.parseHead(rest)
	case l.open == nil: // a prompt, or a tool's remark
	case first == "" || first[0] == '#' || first == "ibwarn:" || first == "Lid" && second == "Out" || first == "Port" && second == "Info":
	case strings.HasSuffix(strings.Join(strings.Fields(line), " "), " lids dumped"):
		l.open = nil
	default:
		return fmt.Errorf(`expected an entry such as "0x0001 012 # ...", but found %.40q`, line)
	}
	return nil
}

// cutWord splits off the first word of a line that begins with one.
func cutWord(line string) (word, rest string) {
	if i := strings.IndexFunc(line, unicode.IsSpace); i >= 0 {
		return line[:i], strings.TrimSpace(line[i:])
	}
	return line, ""
}

// guidAfter reads the GUID behind the first use of a key.
func guidAfter(text, key string) (guid wire.GUID, found bool, err error) {
	if _, text, found = strings.Cut(text, key); !found {
		return 0, false, nil
	}
	word, _ := cutWord(strings.TrimSpace(text))
	n, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimRight(word, ":)"), "0x"), 16, 64)
	if err != nil {
		return 0, true, fmt.Errorf("%.40q is no GUID", word)
	}
	return wire.GUID(n), true, nil
}

func (l *listing) parseHead(text string) error {
	guid, found, err := guidAfter(text, "guid")
	switch {
	case err != nil:
		return err
	case !found:
		return errors.New("the head of this table does not give its switch's guid")
	case l.open != nil:
		return fmt.Errorf(`a new table begins, but the one from line %d has had no last line, "... lids dumped"`, l.open.line)
	case l.tables[guid] != nil:
		return fmt.Errorf("switch %v has a table already, at line %d", guid, l.tables[guid].line)
	}
	l.open = &listedTable{guid: guid, line: l.line, entries: slices.Repeat(Table{wire.NoPort}, int(topOf(text))+1)}
	l.tables[guid], l.order = l.open, append(l.order, l.open)
	return nil
}

// topOf reads a table's last LID from the range in its head, [0-15] or [0x0-0xf]; without one, the entries tell.
func topOf(head string) wire.LID {
	_, top, _ := strings.Cut(head, "-")
	top, _, _ = strings.Cut(top, "]")
	if n, err := strconv.ParseUint(top, 0, 16); err == nil && wire.LID(n).IsUnicast() {
		return wire.LID(n)
	}
	return 0
}

func (l *listing) parseEntry(lidWord, rest string) error {
	portWord, remark := cutWord(rest)
	number, badLID := strconv.ParseUint(lidWord[len("0x"):], 16, 16)
	out, badPort := strconv.ParseUint(portWord, 10, 8)
	lid, port, t := wire.LID(number), wire.PortNum(out), l.open
	switch {
	case badPort != nil:
		return fmt.Errorf("%.40q is no port number from 0 to 255", portWord)
	case badLID == nil && port == wire.NoPort:
		return nil // dump_fts -a lists the unused entries too
	case badLID != nil || !lid.IsUnicast():
		return fmt.Errorf("%.40q is no unicast LID, from 0x0001 to 0xbfff", lidWord)
	}
	for len(t.entries) <= int(lid) {
		t.entries = append(t.entries, wire.NoPort)
	}
	if t.entries[lid] != wire.NoPort {
		return fmt.Errorf("this table has an entry for LID %s already", lidWord)
	}
	if t.entries[lid] = port; port > t.highest {
		t.highest, t.highestLine = port, l.line
	}
	guid, found, err := guidAfter(remark, "portguid")
	if !found || err != nil {
		return err
	}
	return l.noteOwner(lid, guid)
}

func (l *listing) noteOwner(lid wire.LID, guid wire.GUID) error {
	for len(l.owners) <= int(lid) {
		l.owners = append(l.owners, owner{})
	}
	if o := &l.owners[lid]; o.line == 0 {
		*o = owner{guid, l.line}
	} else if o.guid != guid {
		return fmt.Errorf("LID %d belongs to port %v here, but to %v at line %d", lid, guid, o.guid, o.line)
	}
	return nil
}
