// Package ibsim is a discrete-event simulator of InfiniBand fabrics.
// Scenarios are written with [github.com/ibsim/ibsim/scenarios/script].
package ibsim

import (
	"embed"

	"github.com/ibsim/ibsim/internal/worker"
)

// sources holds the library, less its tests and internal/testing. A pattern cannot exclude files, so
// each line has four, which match the names whose ends differ from _test.go in some letter.
// A new file needs no change here. A package at a new depth needs a line, and a test says so.
//
//go:embed errprofile/*[^t].go errprofile/*[^s]?.go errprofile/*[^e]??.go errprofile/*[^_]????.go
//go:embed fabric/*[^t].go fabric/*[^s]?.go fabric/*[^e]??.go fabric/*[^_]????.go
//go:embed fabric/*/*[^t].go fabric/*/*[^s]?.go fabric/*/*[^e]??.go fabric/*/*[^_]????.go
//go:embed internal/*/*[^t].go internal/*/*[^s]?.go internal/*/*[^e]??.go internal/*/*[^_]????.go
//go:embed internal/*[^g]/*/*[^t].go internal/*[^g]/*/*[^s]?.go internal/*[^g]/*/*[^e]??.go internal/*[^g]/*/*[^_]????.go
//go:embed nodes/*/*[^t].go nodes/*/*[^s]?.go nodes/*/*[^e]??.go nodes/*/*[^_]????.go
//go:embed scenarios/*[^t].go scenarios/*[^s]?.go scenarios/*[^e]??.go scenarios/*[^_]????.go
//go:embed scenarios/*/*[^t].go scenarios/*/*[^s]?.go scenarios/*/*[^e]??.go scenarios/*/*[^_]????.go
//go:embed scenarios/*/internal/*/*[^t].go scenarios/*/internal/*/*[^s]?.go scenarios/*/internal/*/*[^e]??.go scenarios/*/internal/*/*[^_]????.go
//go:embed sim/*[^t].go sim/*[^s]?.go sim/*[^e]??.go sim/*[^_]????.go
//go:embed sim/*/*[^t].go sim/*/*[^s]?.go sim/*/*[^e]??.go sim/*/*[^_]????.go
//go:embed internal/hardware/profiles/*.conf
//go:embed internal/outside/standin/c/*.c internal/outside/standin/c/*.h
//go:embed go.mod go.sum
var sources embed.FS

func init() { worker.Sources = sources }
