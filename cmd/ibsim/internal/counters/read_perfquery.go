package counters

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	blockHeading = regexp.MustCompile(`^(.*?) ?# (Port[^:#]*|SwPort[^:#]*): (?:Lid (\S+))?.*? port (\S+)(?: \(CapMask.*\))?$`)
	dottedField  = regexp.MustCompile(`^(?:(.*?) )?(\w+):\.+ ?(.*?)(?: #.*)?$`)
	plainField   = regexp.MustCompile(`^(?:(.*?) )?(\w+): ?(.*?)(?: #.*)?$`)
)

// The titles of perfquery's blocks that hold standard counters.
const (
	portCounters     source = "Port counters"
	extendedCounters source = "Port extended counters"
)

func (r *reader) readBlockHeading(groups []string) (err error) {
	prefix, title, lid, port := groups[1], groups[2], groups[3], groups[4]
	block := &record{line: r.line, source: source(title), values: map[register]uint64{}}
	if lid != "" {
		block.lid, err = parseLID(lid)
	}
	if err == nil {
		block.port, err = parsePort(port)
	}
	r.records = append(r.records, block)
	r.blocks[prefix] = block
	return err
}

// readField takes a line such as "PortRcvErrors:....5". Other tools print their fields in the same way.
func (r *reader) readField(groups []string) error {
	block, c, value := r.blocks[groups[1]], counterNamed(groups[2]), groups[3]
	switch {
	case block == nil && c.isStandard():
		return fmt.Errorf(`%s belongs to no port: keep perfquery's heading, as in "# Port counters: Lid 5 port 1"`, c)
	case c == "PortSelect" || strings.HasPrefix(string(c), "CounterSelect"):
		return nil
	case c.isStandard() || c.isTraffic() && block != nil:
		return block.set(register{c, block.source == extendedCounters}, value)
	case block == nil || block.set(register{c, block.source == extendedCounters}, value) != nil:
		r.skip()
	}
	return nil
}

// readPlainField takes a field with no dots, which is a counter only if its name says so.
func (r *reader) readPlainField(groups []string) error {
	if counterNamed(groups[2]).isStandard() {
		return r.readField(groups)
	}
	r.skip()
	return nil
}
