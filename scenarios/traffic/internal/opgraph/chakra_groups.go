package opgraph

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/internal/base/fileset"
	"github.com/ibsim/ibsim/internal/base/textfile"
)

// processGroups has the groups that a trace defines, by their pg_name.
type processGroups map[string]processGroup

type processGroup struct {
	members []Rank
	path    string // of the file that defines it
}

// readFile reads ASTRA-sim's JSON, which maps each group's name to its ranks.
func (groups processGroups) readFile(file fileset.File) error {
	var named map[string][]Rank
	if err := json.Unmarshal([]byte(textfile.Decode(file.Data)), &named); err != nil {
		return fmt.Errorf(`%s: expected the trace's process groups, such as {"1": [0, 1], "2": [2, 3]}: %w`, file.Path, err)
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if err := groups.define(name, named[name], file.Path); err != nil {
			return fmt.Errorf("%s: %w", file.Path, err)
		}
	}
	return nil
}

// readMetadata reads the groups that PyTorch lists in a node's inputs, as JSON within a Python list.
// A node with other inputs defines none.
func (groups processGroups) readMetadata(inputs, path string, ranks int) error {
	var listed []struct {
		Name  *string `json:"pg_name"`
		Ranks []Rank  `json:"ranks"`
		Size  int     `json:"group_size"`
	}
	start := max(strings.Index(inputs, "[{"), 0)
	if json.NewDecoder(strings.NewReader(inputs[start:])).Decode(&listed) != nil {
		listed = nil
	}
	for _, g := range listed {
		if g.Name == nil {
			continue
		}
		if len(g.Ranks) == 0 { // PyTorch's way to say all
			if g.Size != 0 && g.Size != ranks {
				return fmt.Errorf("it says that the job has %d ranks, but %s", g.Size, filesFor(ranks))
			}
			g.Ranks = allRanks(ranks)
		}
		if err := groups.define(*g.Name, g.Ranks, path); err != nil {
			return err
		}
	}
	return nil
}

func allRanks(n int) []Rank {
	ranks := make([]Rank, n)
	for i := range ranks {
		ranks[i] = Rank(i)
	}
	return ranks
}

func (groups processGroups) define(name string, members []Rank, path string) error {
	if earlier, known := groups[name]; known {
		if !slices.Equal(earlier.members, members) {
			return fmt.Errorf("process group %q has other ranks here than in %s", name, earlier.path)
		}
		return nil
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(members))); len(distinct) < len(members) {
		return fmt.Errorf("process group %q lists a rank twice", name)
	}
	groups[name] = processGroup{members, path}
	return nil
}
