package pb

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/hardware"
	"github.com/ibsim/ibsim/internal/study"
)

// FirstRelease is release 0.1, as its files name it.
const FirstRelease = "0.1.0"

// FirstModel returns the settings that are now needed for what release 0.1 assumed in every run.
func FirstModel() []*Setting {
	return []*Setting{{Key: "hardware", Value: hardware.Ideal}, {Key: "forwarding", Value: "static"}}
}

// Replay returns the command that plays a run of the folder again.
func (m *Manifest) Replay(values []string, seed uint64) string {
	words, fabric := slices.Clone(m.Request.Replay), m.Request.Topology
	if len(m.Builds) > 0 && m.Builds[0].Release == FirstRelease {
		for _, s := range FirstModel() {
			words = append(words, "--set", s.Key+"="+s.Value)
		}
	}
	for _, s := range m.Settings(values) {
		if s.Key == study.Topo {
			words = append(words, "--topo", s.Value)
			fabric = s.Value
		} else {
			words = append(words, "--set", s.Key+"="+s.Value)
		}
	}
	for i := 0; i < len(m.Request.IbnlPath) && !topo.IsGenerator(fabric); i++ {
		words = append(words, "--ibnl-path", m.Request.IbnlPath[i])
	}
	return phrase.ShellCommand(append(words, "--seed", strconv.FormatUint(seed, 10))...)
}

// Points returns those that the latest command asked for, with their values in the order of the experiment's keys.
func (m *Manifest) Points() ([][]string, error) {
	axes := make([]study.Axis, len(m.Request.Axes))
	for _, a := range m.Request.Axes {
		axes[slices.Index(m.Experiment.Keys, a.Key)].Values = a.Values
	}
	return study.Points(axes, int(min(m.Request.Seeds, math.MaxInt32)))
}

// HasBuild reports whether a build may have added runs to the folder.
func (m *Manifest) HasBuild(b *Build) bool {
	return slices.ContainsFunc(m.Builds, func(known *Build) bool { return known.LibrarySha256 == b.LibrarySha256 })
}

// Mark is what the runs of a build carry. Those of release 0.1 carry none.
func (b *Build) Mark() string {
	if b.Release == FirstRelease {
		return ""
	}
	return fmt.Sprintf("%.16s", b.LibrarySha256)
}
