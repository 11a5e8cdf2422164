package mad

import (
	"bytes"
	"slices"
)

// Components is a set of a record's fields: those that count in a query. Their bits follow the layout.
type Components uint64

// Has reports whether all of some components are in the set.
func (c Components) Has(some Components) bool { return c&some == some }

// The bytes of each component, in the records whose components are whole bytes.
var componentBytes = map[Attribute][]int{
	AttrNodeRecord:    {2, 2, 1, 1, 1, 1, 8, 8, 8, 2, 2, 4, 1, 3, 64},
	AttrServiceRecord: slices.Concat([]int{8, 16, 2, 2, 4, 16, 64}, slices.Repeat([]int{1}, 16), slices.Repeat([]int{2}, 8), []int{4, 4, 4, 4, 8, 8}),
}

func differing(attribute Attribute, a, b []byte) (c Components) {
	for i, width := range componentBytes[attribute] {
		if !bytes.Equal(a[:width], b[:width]) {
			c |= 1 << i
		}
		a, b = a[width:], b[width:]
	}
	return c
}

// Components returns an SA MAD's component mask.
func (m *MAD) Components() Components { return Components(be.Uint64(m[48:])) }

// Mismatch returns the components that a request for NodeRecords or ServiceRecords
// names, and in which the bytes of a record differ from its own.
func (m *MAD) Mismatch(record []byte) Components {
	return m.Components() & differing(m.Attribute(), m.Data(), record)
}

// Given returns the components that are not zero.
func (n NodeRecord) Given() Components {
	return differing(AttrNodeRecord, n.Bytes(), NodeRecord{}.Bytes())
}

// Given returns the components that are not zero. Each element of the data is one.
func (s ServiceRecord) Given() Components {
	return differing(AttrServiceRecord, s.Bytes(), ServiceRecord{}.Bytes())
}

// Given returns the components that are not zero, of those that a query can name.
func (p PathRecord) Given() (c Components) {
	add := func(component Components, given bool) {
		if given {
			c |= component
		}
	}
	add(PathService, p.Service != 0)
	add(PathDGID, p.DGID != GID{})
	add(PathSGID, p.SGID != GID{})
	add(PathDLID, p.DLID != 0)
	add(PathSLID, p.SLID != 0)
	add(PathReversible, p.Reversible)
	add(PathNumPaths, p.NumPaths != 0)
	add(PathPKey, p.PKey != 0)
	add(PathSL, p.SL != 0)
	add(PathMTU, p.MTU != 0)
	add(PathRateLimit, p.Rate != 0)
	add(PathLifetime, p.Lifetime != 0)
	return c
}
