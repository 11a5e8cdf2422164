package store

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/pb"
)

// CheckBuilds refuses a folder with runs of a build that has never joined it, as after files were copied in by hand.
func (f *Folder) CheckBuilds() error {
	m, err := readManifest(f.Dir) // anew, as another build may have joined meanwhile
	if err != nil {
		return err
	}
	for _, b := range m.Builds {
		if err := sameRelease(f.Dir, m, b); err != nil {
			return err
		}
	}
	return f.checkBuilds(m.Builds)
}

func (x *Index) checkBuilds(joined []*pb.Build) error {
	for _, mark := range slices.Sorted(maps.Keys(x.builds)) {
		if !slices.ContainsFunc(joined, func(b *pb.Build) bool { return b.Mark() == mark }) {
			return fmt.Errorf("%s has runs from another build of ibsim than its folder, so its model may differ: move that file out", x.builds[mark])
		}
	}
	return nil
}

// sameRelease refuses to put runs of two releases together. Their models differ, though a few runs may not show it.
func sameRelease(dir string, stored *pb.Manifest, other *pb.Build) error {
	for _, b := range stored.Builds {
		if series(b.Release) != series(other.Release) {
			return fmt.Errorf("%s was made by ibsim %s, whose model differs from that of %s, and a sweep never mixes two", dir, b.Release, other.Release)
		}
	}
	return nil
}

// series is a release's name without its patch number, such as "0.2".
func series(release string) string {
	major, rest, _ := strings.Cut(release, ".")
	minor, _, _ := strings.Cut(rest, ".")
	return major + "." + minor
}
