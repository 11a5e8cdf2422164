// Package ibsim is a discrete-event simulator of InfiniBand fabrics.
// Scenarios are written with [github.com/ibsim/ibsim/scenarios/script].
package ibsim

import (
	"embed"
	"io/fs"
)

//go:embed errprofile fabric internal nodes scenarios sim
var sources embed.FS

// Sources returns the library's own source files. The ibsim command compiles
// a .go scenario against them, so that it needs no checkout and no network.
// Which files there are, and what they hold, changes from release to release.
func Sources() fs.FS { return sources }
