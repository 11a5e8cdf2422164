package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
)

func listCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list [SCENARIO...]",
		Short:   "Show scenarios, with their parameters and defaults",
		Example: "  ibsim list\n  ibsim list my.go",
		RunE: func(_ *cobra.Command, names []string) error {
			var listed []script.Scenario
			for _, name := range names {
				j, err := job.Open(name, os.Stderr)
				if err != nil {
					return err
				}
				j.Close()
				listed = append(listed, j.Scenario)
			}
			if len(names) == 0 {
				listed = scenarios.All()
			}
			_, err := fmt.Print(listing(listed))
			return err
		},
	}
}

func listing(listed []script.Scenario) string {
	var out strings.Builder
	for _, s := range listed {
		fmt.Fprintln(&out, strings.TrimSuffix(s.Name+": "+s.About, ": "))
		if s.Topology != "" {
			out.WriteString(row("--topo "+s.Topology, ""))
		}
		for _, p := range s.Params {
			out.WriteString(row(p.Name+"="+cmp.Or(s.Defaults[p.Name], p.Default), p.Help))
		}
		for _, key := range slices.Sorted(maps.Keys(s.Defaults)) {
			if !slices.ContainsFunc(s.Params, func(p script.Param) bool { return p.Name == key }) {
				out.WriteString(row(key+"="+s.Defaults[key], "in place of the default below"))
			}
		}
		out.WriteString("\n")
	}
	out.WriteString("Every scenario also takes (* marks a default that is our assumption):\n")
	for _, p := range script.CommonParams() {
		out.WriteString(row(p.Name+"="+p.Default, p.Help))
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
