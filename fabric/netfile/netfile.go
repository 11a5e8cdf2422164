// Package netfile reads topology files: the output of ibnetdiscover, the classic
// ibsim's net files, and ibdm's .topo files. The format is told by content.
package netfile

import (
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

var lineEnd = regexp.MustCompile(`\r*\n|\r`)

// Parse is Load for the text of a file. The name appears in messages.
func Parse(name, text string) (t *topo.Topology, warnings []string, err error) {
	f := &file{name: name, lines: lineEnd.Split(text, -1), topology: new(topo.Topology)}
	for i, line := range f.lines {
		f.lines[i] = strings.TrimSpace(strings.ReplaceAll(line, "\u00a0", " ")) // as pasted from a web page
	}
	switch {
	case slices.ContainsFunc(f.lines, nodeHeader.MatchString):
		err = readNet(f)
	case slices.ContainsFunc(f.lines, ibdmCable.MatchString):
		err = readIBDM(f)
	default:
		err = f.errorf(1, `no node found: expected ibnetdiscover's default output, an ibsim net file (Switch 8 "name") or an ibdm file (P1 -> TYPE NAME P1)`)
	}
	if err == nil {
		err = f.validate()
	}
	if err != nil {
		return nil, nil, err
	}
	if f.unrated > 0 {
		f.warnings = append(f.warnings, fmt.Sprintf("%s: %d links state no speed and are taken as SDR", name, f.unrated))
	}
	return f.topology, f.warnings, nil
}

// file is what the readers of all formats share. Lines are numbered from 1.
type file struct {
	name     string
	lines    []string
	topology *topo.Topology
	nodeLine []int // where each node was first seen
	unrated  int   // links without a stated speed
	warnings []string
}

func (f *file) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", f.name, line, fmt.Errorf(format, args...))
}

func (f *file) warnf(line int, format string, args ...any) {
	f.warnings = append(f.warnings, f.errorf(line, format, args...).Error())
}

func (f *file) add(line int, nodeType wire.NodeType, id string, ports int) (*topo.Node, error) {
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
	if a.rate.Valid() && b.rate.Valid() && a.rate != b.rate {
		f.warnf(a.line, "%v says %v, but its peer on line %d says %v; the link runs at %v", a.port, a.rate, b.line, b.rate, rate)
	}
	if err := topo.Connect(a.port, b.port, rate); err != nil {
		return f.errorf(a.line, "%w", err)
	}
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
