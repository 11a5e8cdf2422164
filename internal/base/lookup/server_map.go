package lookup

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/phrase"
)

// mapping is what a server map says of a node. It has either a server or a name.
type mapping struct {
	server string // from a list of servers
	name   string // from a node-name-map; it stands in for the node's description
	line   int
	order  int // among the map's nodes, from 1
}

// ReadServerMap takes servers from the text of a file, for the adapters that it names. Call it before any search.
// A line has a server and its adapters, or is one of a node-name-map:
//
//	gpu01  H0, H1
//	0x0002c90300a1b2c3 "gpu02 mlx5_0"
//
// The path appears in messages. Each warning tells of something that was passed over.
func (f *Finder) ReadServerMap(path, text string) (warnings []string, err error) {
	r := &mapReader{find: &Finder{Topology: f.Topology}, mapped: map[*topo.Node]mapping{}, byGUID: nodesByGUID(f.Topology), spellings: map[string]string{}}
	for i, line := range lineEnd.Split(text, -1) {
		r.line = i + 1
		if err := r.read(line); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, r.line, err)
		}
	}
	switch {
	case len(r.mapped) == 0 && r.absent != nil:
		return nil, fmt.Errorf("%s seems to be of another fabric: this one has none of its GUIDs, such as %s", path, r.absent[0])
	case len(r.mapped) == 0:
		return nil, fmt.Errorf("%s names no server: %s", path, expectedLines)
	case r.absent != nil:
		warnings = append(warnings, fmt.Sprintf("%s: the fabric lacks %s: %s", path, phrase.Count(len(r.absent), "GUID"), phrase.List(r.absent)))
	}
	if !r.hasAdapter {
		warnings = append(warnings, path+" names no adapter, so servers are found by their descriptions alone")
	}
	f.mapped = r.mapped
	return warnings, nil
}

const expectedLines = `expected lines such as gpu01 H0,H1 or 0x0002c90300a1b2c3 "gpu01 mlx5_0"`

type mapReader struct {
	find      *Finder
	byGUID    map[wire.GUID]*topo.Node
	line      int
	table     *serverTable      // nil unless a heading has named columns
	spellings map[string]string // of servers, by their names in lower case

	mapped     map[*topo.Node]mapping
	hasAdapter bool
	absent     []string // GUIDs, as of an adapter whose link was down when the fabric was dumped
}

func nodesByGUID(t *topo.Topology) map[wire.GUID]*topo.Node {
	nodes := map[wire.GUID]*topo.Node{}
	for _, n := range t.Nodes {
		for p := range n.Cabled() {
			nodes[p.GUID] = n
		}
	}
	for _, n := range t.Nodes { // a node's own GUID counts before a port's
		nodes[n.GUID] = n
	}
	return nodes
}

var (
	// firstField fits a word or a text in quotes, and the separator after it.
	firstField = regexp.MustCompile(`^(?:"([^"]*)"|([^\s,;:="]+))\s*[,;:=]?\s*`)
	// field fits what follows it: texts in quotes, and others up to a separator outside brackets.
	field = regexp.MustCompile(`"[^"]*"?|(?:\[[^\]]*\]|[^,;\t"])+`)
	// beforeComment fits a line up to a # that starts a word outside quotes.
	beforeComment = regexp.MustCompile(`^(?:"[^"]*"?|[^\s"#]#*|\s)*`)
	spelledGUID   = regexp.MustCompile(`(?i)^(?:0x([0-9a-f]{1,16})|([0-9a-f]{16}))$`)
	plainMarks    = strings.NewReplacer("“", `"`, "”", `"`, "\u00a0", " ")
)

func (r *mapReader) read(line string) error {
	row := beforeComment.FindString(plainMarks.Replace(line))
	line = strings.TrimSpace(row)
	switch {
	case strings.Trim(line, `,;" `+"\t") == "", strings.HasPrefix(line, "sep="): // as spreadsheets write
		return nil
	case r.table != nil:
		return r.readRow(row)
	case len(r.mapped) == 0:
		r.table = parseHeading(row)
		if r.table != nil {
			return nil
		}
	}
	m := firstField.FindStringSubmatch(line)
	if m == nil || strings.Count(line, `"`)%2 != 0 {
		return fmt.Errorf("cannot read %.60q: %s", line, expectedLines)
	}
	first, rest := strings.TrimSpace(m[1]+m[2]), line[len(m[0]):]
	if guid, isGUID := parseGUID(first); isGUID {
		return r.readName(guid, strings.Trim(rest, `",; `+"\t"))
	}
	return r.readServer(first, rest)
}

func parseGUID(text string) (guid wire.GUID, isGUID bool) {
	m := spelledGUID.FindStringSubmatch(text)
	if m == nil {
		return 0, false
	}
	number, _ := strconv.ParseUint(m[1]+m[2], 16, 64) // the pattern has checked it
	return wire.GUID(number), true
}

// readName takes a line of a node-name-map.
func (r *mapReader) readName(guid wire.GUID, name string) error {
	n := r.byGUID[guid]
	switch {
	case name == "":
		return fmt.Errorf("the GUID %v has no name after it", guid)
	case n == nil:
		r.absent = append(r.absent, guid.String())
		return nil
	}
	return r.add(n, mapping{name: strings.Join(strings.Fields(name), " ")})
}

// readServer takes a line of a list of servers.
func (r *mapReader) readServer(server, adapters string) error {
	fields := field.FindAllString(adapters, -1)
	if server == "" {
		return fmt.Errorf("%.60q has no server", adapters)
	}
	if fields == nil {
		return fmt.Errorf("%.60q has no adapters after it: %s", server, expectedLines)
	}
	for _, field := range fields {
		for _, item := range r.items(strings.Trim(field, `" `)) {
			nodes, err := r.adapters(item)
			for _, n := range nodes {
				err = errors.Join(err, r.add(n, mapping{server: server}))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// items cuts a field at its blanks, but keeps together the words of a description.
func (r *mapReader) items(field string) (items []string) {
	words := strings.Fields(field)
	if len(words) > 1 && r.isKnown(field) {
		return []string{field}
	}
	for len(words) > 0 {
		count := 1
		if len(words) > 1 && (isDevice.MatchString(words[1]) || r.isKnown(words[0]+" "+words[1])) {
			count = 2
		}
		items = append(items, strings.Join(words[:count], " "))
		words = words[count:]
	}
	return items
}

// isKnown reports whether a text with blanks in it is one name, or one pattern.
func (r *mapReader) isKnown(text string) bool {
	if !strings.ContainsAny(text, "*?[:,") { // which saves a search of the whole fabric
		return r.find.called(text) != nil
	}
	_, err := r.find.EndPorts(text)
	return err == nil
}

func (r *mapReader) adapters(item string) ([]*topo.Node, error) {
	if len(Files(item)) > 0 {
		return nil, errors.New("a server map cannot name another file")
	}
	if guid, isGUID := parseGUID(item); isGUID {
		n := r.byGUID[guid]
		if n == nil {
			r.absent = append(r.absent, guid.String())
			return nil, nil
		}
		item = n.ID
	}
	return collect(r.find, item, func(m match) ([]*topo.Node, error) {
		if m.node.Type != wire.CA || isCabled(m.node) && !hasHosts(m.node) {
			return nil, fmt.Errorf("%q is not an adapter of a server", m.node)
		}
		return []*topo.Node{m.node}, nil
	})
}

func (r *mapReader) add(n *topo.Node, m mapping) error {
	if hasHosts(n) {
		if err := r.checkSpelling(m.label().server); err != nil {
			return err
		}
	}
	earlier, isRepeated := r.mapped[n]
	switch {
	case !isRepeated:
		m.line, m.order = r.line, len(r.mapped)+1
		r.mapped[n] = m
		r.hasAdapter = r.hasAdapter || hasHosts(n)
	case hasHosts(n) && earlier.label().server != m.label().server:
		return fmt.Errorf("%q cannot be in %q, since line %d puts it in %q", n, m.label().server, earlier.line, earlier.label().server)
	}
	return nil
}

// checkSpelling refuses the slips that would split a server in two, unseen.
func (r *mapReader) checkSpelling(server string) error {
	folded := strings.ToLower(server)
	switch earlier := r.spellings[folded]; {
	case strings.ContainsFunc(server, func(c rune) bool { return !unicode.IsPrint(c) }):
		return fmt.Errorf("the name %q has a character that cannot be printed", server)
	case earlier != "" && earlier != server:
		return fmt.Errorf("the servers %q and %q differ only in case", earlier, server)
	}
	r.spellings[folded] = server
	return nil
}

func (m mapping) label() label {
	if m.server != "" {
		return label{server: m.server}
	}
	return readLabel(m.name)
}
