package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/workers"
	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/param"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios"
)

func listCommand() *cobra.Command {
	var common, profiles bool
	cmd := &cobra.Command{
		Use:   "list [SCENARIO...]",
		Short: "Show the scenarios, and the parameters that they take",
		Example: "  ibsim list\n  ibsim list traffic my.go\n  ibsim list --params\n  ibsim list --params rc rdm\n" +
			"  ibsim list --hardware\n  ibsim list --hardware hdr > mine.conf",
		RunE: func(_ *cobra.Command, names []string) (err error) {
			var text string
			switch {
			case common && profiles:
				err = errors.New("give either --params or --hardware")
			case profiles:
				text, err = listProfiles(names)
			case common:
				text, err = listGroups(names)
			case len(names) > 0:
				text, err = listScenarios(workers.GroupFiles(names))
			default:
				text = overview()
			}
			if err == nil {
				_, err = fmt.Print(text)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&common, "params", false, "show the parameters that every scenario takes: all, or those of the groups named")
	cmd.Flags().BoolVar(&profiles, "hardware", false, "show the hardware profiles, or the file of the one named, to copy and edit")
	return cmd
}

const starNote = "A * marks a default that is our assumption.\n"

func overview() string {
	var out strings.Builder
	for _, s := range scenarios.All() {
		fmt.Fprintf(&out, "%s: %s\n", s.Name, s.About)
		var settings []string
		for _, p := range s.Params {
			settings = append(settings, p.Name+"="+p.Default)
		}
		out.WriteString(wrapped(settings))
	}
	out.WriteString("\nibsim list SCENARIO explains a scenario's parameters. Every scenario also takes\nthose of these groups, which ibsim list --params [GROUP...] shows:\n")
	for _, group := range commonGroups() {
		out.WriteString(row(group.Name, group.Title))
	}
	out.WriteString("\nibsim list --hardware shows the hardware profiles.\n")
	return out.String()
}

// wrapped fills indented lines with words.
func wrapped(words []string) (text string) {
	const indent, width = "   ", 100
	line := indent
	for _, word := range words {
		if line != indent && len(line)+len(word) >= width {
			text += line + "\n"
			line = indent
		}
		line += " " + word
	}
	if line == indent {
		return text
	}
	return text + line + "\n"
}

func commonGroups() (groups []param.Group) {
	for _, p := range world.CommonParams() {
		groups = append(groups, p.Group)
	}
	return slices.Compact(groups)
}

// listGroups shows all groups if none is named.
func listGroups(names []string) (string, error) {
	var known []string
	for _, group := range commonGroups() {
		known = append(known, group.Name)
	}
	if len(names) == 0 {
		names = known
	}
	var out strings.Builder
	for _, name := range names {
		params := slices.DeleteFunc(world.CommonParams(), func(p *param.Param) bool { return !strings.EqualFold(p.Group.Name, name) })
		if len(params) == 0 {
			return "", fmt.Errorf("there is no group of parameters %q: name one of %s; for a scenario's own, leave out --params", name, strings.Join(known, ", "))
		}
		fmt.Fprintf(&out, "%s: %s\n", params[0].Group.Name, params[0].Group.Title)
		for _, p := range params {
			out.WriteString(row(p.Name+"="+p.Default, p.Help))
		}
		out.WriteString("\n")
	}
	return out.String() + starNote, nil
}

func listScenarios(names []string) (string, error) {
	var out strings.Builder
	for _, name := range names {
		j, err := job.Open(name, os.Stderr)
		if err != nil {
			return "", err
		}
		j.Close()
		out.WriteString(listing(j) + "\n")
	}
	return out.String() + starNote + "ibsim list --params shows the parameters that every scenario takes.\n", nil
}

// listing shows what a job would run with: a run file's values stand in place of the defaults.
func listing(j *job.Job) string {
	s, values := j.Scenario, map[string]string{}
	maps.Copy(values, s.Defaults)
	for _, set := range j.Options.Set {
		values[spelling.Key(set.Key)] = set.Value
	}
	var out strings.Builder
	fmt.Fprintln(&out, strings.TrimSuffix(s.Name+": "+s.About, ": "))
	if j.Options.TopologyName != "" {
		out.WriteString(row("--topo "+j.Options.TopologyName, ""))
	}
	if j.Options.Seed != job.DefaultSeed {
		out.WriteString(row(fmt.Sprint("--seed ", j.Options.Seed), ""))
	}
	for _, p := range s.Params {
		value, set := values[p.Name]
		delete(values, p.Name)
		if !set {
			value = p.Default
		}
		out.WriteString(row(p.Name+"="+value, p.Help))
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		note := "in place of the common default"
		if study.KindOf(s, key) == "" {
			note = "there is no such key"
		} else if world.CommonParam(key) == nil {
			note = ""
		}
		out.WriteString(row(key+"="+values[key], note))
	}
	for _, a := range slices.Concat(s.Axes, j.Axes) {
		out.WriteString(row("--vary "+a.Key+"="+strings.Join(a.Values, ","), "under ibsim sweep"))
	}
	for _, fault := range j.Options.Faults {
		line := "fault:"
		for _, set := range fault.Settings {
			line += " " + set.Key + "=" + set.Value
		}
		out.WriteString(row(line, ""))
	}
	for _, e := range j.Expect {
		out.WriteString(row("expect "+e.Key+": "+e.Wanted(), ""))
	}
	return out.String()
}

// row puts the help on a line of its own where the setting is too long for its column.
func row(setting, help string) string {
	const column = 24
	if len(setting) >= column && help != "" {
		return row(setting, "") + row("", help)
	}
	return strings.TrimRight(fmt.Sprintf("  %-*s%s", column, setting, help), " ") + "\n"
}
