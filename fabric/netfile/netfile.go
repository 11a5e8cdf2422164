// Package netfile reads topology files: the output of ibnetdiscover, the classic
// ibsim's net files, and ibdm's .topo files. The format is told by content.
package netfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/textfile"
)

// Load returns the fabric that spec names: a generator, or else a file.
// Each warning tells of something that was assumed or passed over.
func Load(spec string) (t *topo.Topology, warnings []string, err error) {
	if topo.IsGenerator(spec) {
		t, err = topo.Generate(spec)
		return t, nil, err
	}
	text, err := textfile.Read(spec)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("topology %q is neither a file nor one of the generators %s", spec, strings.Join(topo.Generators(), ", "))
	}
	if err != nil {
		return nil, nil, err
	}
	return Parse(spec, text)
}

// Parse is Load for the text of a file. The name appears in messages.
func Parse(name, text string) (t *topo.Topology, warnings []string, err error) {
	f := &file{name: name, lines: splitLines(text), topology: new(topo.Topology)}
	if err := f.read(); err != nil {
		return nil, nil, err
	}
	if err := f.validate(); err != nil {
		return nil, nil, err
	}
	if f.unrated > 0 {
		f.warnings = append(f.warnings, fmt.Sprintf("%s: no speed is stated for %d of the links, so they run at SDR", name, f.unrated))
	}
	return f.topology, f.warnings, nil
}

var colourCode = regexp.MustCompile(`\x1b\[[0-9;]*[mK]`)

// splitLines also removes what a terminal log or a web page adds to a line.
func splitLines(text string) []string {
	text = strings.ReplaceAll(colourCode.ReplaceAllLiteralString(text, ""), "\u00a0", " ")
	var lines []string
	for line := range strings.Lines(text) {
		// Any number of CRs before an LF is one line end; a CR elsewhere is another.
		for part := range strings.SplitSeq(strings.TrimRight(line, "\r\n"), "\r") {
			lines = append(lines, strings.TrimSpace(part))
		}
	}
	return lines
}

// file is what the readers of all formats share. Lines are numbered from 1.
type file struct {
	name     string
	lines    []string
	topology *topo.Topology
	nodeLine []int // where each node was first seen
	cables   int
	unrated  int // cables without a stated speed
	warnings []string
}

func (f *file) read() error {
	switch {
	case slices.ContainsFunc(f.lines, nodeHeader.MatchString):
		return readNet(f)
	case slices.ContainsFunc(f.lines, ibdmCable.MatchString):
		return readIBDM(f)
	}
	for i, text := range f.lines {
		if err := diagnose(text); err != nil {
			return f.errorf(i+1, "%w", err)
		}
	}
	return f.errorf(1, `no node found: expected ibnetdiscover's default output, an ibsim net file (Switch 8 "name") or an ibdm file (P1 -> TYPE NAME P1)`)
}

func (f *file) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", f.name, line, fmt.Errorf(format, args...))
}

func (f *file) warnf(line int, format string, args ...any) {
	f.warnings = append(f.warnings, f.errorf(line, format, args...).Error())
}

func (f *file) add(line int, nodeType wire.NodeType, id string, ports int) (*topo.Node, error) {
	if n := f.topology.ByID(id); n != nil {
		return nil, fmt.Errorf("there is already a node %q, on line %d", id, f.nodeLine[n.Index])
	}
	f.nodeLine = append(f.nodeLine, line)
	return f.topology.Add(nodeType, id, ports)
}

func (f *file) validate() error {
	err := f.topology.Validate()
	if clash, ok := errors.AsType[*topo.GUIDClash](err); ok {
		return f.errorf(f.nodeLine[clash.Second.Index], "%w", err)
	}
	if err != nil {
		return f.errorf(len(f.lines), "%w", err)
	}
	if f.cables == 0 {
		return f.errorf(len(f.lines), "no cable is listed: is the file cut off?")
	}
	return nil
}

// cableEnd is one line's word on a cable. A part of rate that it leaves out is zero.
type cableEnd struct {
	line int
	port *topo.Port
	rate wire.Rate
}

// connect lays a cable at the best rate that both ends allow.
func (f *file) connect(a, b cableEnd) error {
	rate := wire.Rate{Width: lower(a.rate.Width, b.rate.Width), Speed: lower(a.rate.Speed, b.rate.Speed)}
	if rate.Width == 0 {
		rate.Width = 4
	}
	if rate.Speed == 0 {
		rate.Speed = wire.SDR
		f.unrated++
	}
	says := func(end cableEnd) wire.Rate {
		return wire.Rate{Width: cmp.Or(end.rate.Width, rate.Width), Speed: cmp.Or(end.rate.Speed, rate.Speed)}
	}
	if says(a) != says(b) {
		f.warnf(a.line, "%v says %v, but its peer on line %d says %v; the link runs at %v", a.port, says(a), b.line, says(b), rate)
	}
	if err := topo.Connect(a.port, b.port, rate); err != nil {
		return f.errorf(a.line, "%w", err)
	}
	f.cables++
	return nil
}

// lower returns the lesser of the values that are stated.
func lower[T wire.Width | wire.Speed](a, b T) T {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// excerpt keeps a message short when the line is not.
func excerpt(line string) string { return fmt.Sprintf("%.60q", line) }
