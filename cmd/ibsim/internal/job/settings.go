package job

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Overrides is what a command line lays over a scenario or a run file. A field left zero changes nothing.
type Overrides struct {
	Topology string
	IBNLPath []string
	Seed     *uint64
	Programs []HostCommand
	Set      []script.Setting
	Threads  int
}

// Override puts those in place of the job's own.
func (j *Job) Override(o Overrides) {
	if o.Topology != "" {
		j.SetTopology(o.Topology)
	}
	if len(o.IBNLPath) > 0 {
		j.IBNLPath, j.ibnlFromFile = o.IBNLPath, false
	}
	if o.Seed != nil {
		j.Options.Seed = *o.Seed
	}
	j.Options.Threads = cmp.Or(o.Threads, j.Options.Threads)
	for _, c := range o.Programs {
		j.addProgram(c)
	}
	j.Options.Set = append(j.Options.Set, o.Set...)
}

// Params yields every parameter of the scenario, by name, with the setting in force: the last one given, or its default.
func (j *Job) Params() iter.Seq2[script.Param, script.Setting] {
	return func(yield func(script.Param, script.Setting) bool) {
		var keys []string
		for _, s := range j.Options.Set {
			keys = append(keys, s.Key)
		}
		params := study.Params(j.Scenario.WithMembers(keys...))
		slices.SortFunc(params, func(a, b script.Param) int { return strings.Compare(a.Name, b.Name) })
		for _, p := range params {
			last := script.Setting{Key: p.Name, Value: cmp.Or(j.Scenario.Defaults[p.Name], p.Default)}
			for _, s := range j.Options.Set {
				if spelling.Key(s.Key) == p.Name {
					last = s
				}
			}
			if !yield(p, last) {
				return
			}
		}
	}
}

// CheckSeeds refuses a count of seeds that would run past the last one, from the job's on.
func (j *Job) CheckSeeds(count int) error {
	if j.Options.Seed > math.MaxUint64-uint64(count-1) {
		return fmt.Errorf("%d seeds from %d on would pass the last seed", count, j.Options.Seed)
	}
	return nil
}

// ParseSeed reads a seed, in decimal even with leading zeros. A program that writes JSON may have added ".0".
func ParseSeed(text string) (uint64, error) {
	seed, err := strconv.ParseUint(strings.TrimSuffix(strings.TrimSpace(text), ".0"), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("the seed is %q, but must be a whole number from 0 to %d", text, uint64(math.MaxUint64))
	}
	return seed, nil
}

// Refuse names a setting, and where it was made, before what is wrong with it.
func Refuse(s script.Setting, err error) error {
	return WithOrigin(s, fmt.Errorf("%s=%s: %w", s.Key, s.Value, err))
}

// WithOrigin names where a setting was made, before what is wrong with it, if anything is.
func WithOrigin(s script.Setting, err error) error {
	if s.Origin == "" || err == nil {
		return err
	}
	return fmt.Errorf("%s: %w", s.Origin, err)
}
