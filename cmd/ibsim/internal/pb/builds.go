package pb

import "slices"

// HasBuild reports whether a build may have added runs to the folder.
func (m *Manifest) HasBuild(b *Build) bool {
	return slices.ContainsFunc(m.Builds, func(known *Build) bool { return known.LibrarySha256 == b.LibrarySha256 })
}
