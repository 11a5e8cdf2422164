package pb

import (
	"fmt"
	"slices"
)

// HasBuild reports whether a build may have added runs to the folder.
func (m *Manifest) HasBuild(b *Build) bool {
	return slices.ContainsFunc(m.Builds, func(known *Build) bool { return known.LibrarySha256 == b.LibrarySha256 })
}

// Mark is what the runs of a build carry. Those of release 0.1 carry none.
func (b *Build) Mark() string {
	if b.Release == "0.1.0" {
		return ""
	}
	return fmt.Sprintf("%.16s", b.LibrarySha256)
}
