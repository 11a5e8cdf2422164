package job

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Figures is the keys plot and labels of a run file's sweep. Each key and value, joined by =, reads as after the flag.
type Figures struct{ Plot, Labels []script.Setting }

// flatten returns the values in a table and in the tables within it. The keys on the way to each are joined.
func (f *runFile) flatten(table field, joint func(outer string) string) (settings []script.Setting, err error) {
	var walk func(table field, prefix string) error
	walk = func(table field, prefix string) error {
		all, err := fields(table.key, table.value)
		for i := 0; i < len(all) && err == nil; i++ {
			one := all[i]
			one.key = prefix + one.key
			if one.value.Kind == yaml.MappingNode {
				err = walk(one, one.key+joint(one.key))
				continue
			}
			var s script.Setting
			s, err = f.setting(one)
			settings = append(settings, s)
		}
		return err
	}
	err = walk(table, "")
	return settings, err
}

func (f *runFile) readPlot(table field) (err error) {
	f.Figures.Plot, err = f.flatten(table, func(string) string { return "." })
	return err
}

// readLabels allows for TOML, which reads the dots of a bare fault.NAME.KEY as tables.
func (f *runFile) readLabels(table field) (err error) {
	f.Figures.Labels, err = f.flatten(table, func(outer string) string {
		if world.IsFaultKey(outer+".") && strings.Count(outer, ".") < 2 {
			return "."
		}
		return "="
	})
	return err
}
