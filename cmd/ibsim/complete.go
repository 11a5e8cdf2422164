package main

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/workers"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/hardware"
	"github.com/ibsim/ibsim/internal/hunt"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
)

// addCompletion teaches the shell the arguments and flags of all commands.
func addCompletion(root *cobra.Command) {
	arguments := map[string]cobra.CompletionFunc{
		"run": completeScenario, "list": completeListed, "sweep": completeScenario, "hunt": completeScenario, "rank": completeScenario,
		"topo": completeFabric, "route": completeFabric, "serve": completeFabric, "version": cobra.NoFileCompletions,
	}
	flags := map[string]cobra.CompletionFunc{
		"scenario": completeScenario, "topo": completeFabric, "set": completeKey(), "vary": completeKey(script.Param{Name: study.Topo, Help: "the fabric"}),
		"engine": cobra.FixedCompletions([]string{"minhop", "updn", "ftree"}, cobra.ShellCompDirectiveNoFileComp),
		"faults": cobra.FixedCompletions(hunt.Kinds(), cobra.ShellCompDirectiveNoFileComp),
		"each":   cobra.FixedCompletions([]string{"cable", "switch"}, cobra.ShellCompDirectiveNoFileComp),
		"format": cobra.FixedCompletions([]string{"ibnetdiscover", "dot"}, cobra.ShellCompDirectiveNoFileComp),
	}
	for _, cmd := range root.Commands() {
		cmd.ValidArgsFunction = arguments[cmd.Name()]
		for name, complete := range flags {
			_ = cmd.RegisterFlagCompletionFunc(name, complete) // it fails for a command without the flag
		}
	}
	root.InitDefaultCompletionCmd()
	if cmd, _, err := root.Find([]string{"completion"}); err == nil {
		cmd.Example = "  source <(ibsim completion bash)\n  source <(ibsim completion zsh)\n  ibsim completion fish | source"
		cmd.Args, cmd.RunE = nil, func(*cobra.Command, []string) error { // else a shell would be fed the help
			return errors.New("name a shell: bash, zsh, fish or powershell")
		}
	}
}

func startingWith(typed string, all []string) []string {
	return slices.DeleteFunc(all, func(word string) bool { return !strings.HasPrefix(word, typed) })
}

// completeScenario leaves the shell to offer files, where no name fits.
func completeScenario(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	var names []string
	for _, s := range scenarios.All() {
		names = append(names, cobra.CompletionWithDesc(s.Name, s.About))
	}
	return startingWith(typed, names), cobra.ShellCompDirectiveDefault
}

func completeListed(cmd *cobra.Command, names []string, typed string) ([]string, cobra.ShellCompDirective) {
	if !cmd.Flag("hardware").Changed {
		return completeScenario(cmd, names, typed)
	}
	return startingWith(typed, profileCompletions("")), cobra.ShellCompDirectiveNoFileComp
}

func profileCompletions(prefix string) (all []string) {
	for _, name := range hardware.Names() {
		all = append(all, cobra.CompletionWithDesc(prefix+name, profileTitle(name)))
	}
	return all
}

// completeFabric adds no space to a generator, whose sizes may follow.
func completeFabric(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	if names := startingWith(typed, topo.Generators()); len(names) > 0 {
		return names, cobra.ShellCompDirectiveNoSpace
	}
	return nil, cobra.ShellCompDirectiveDefault
}

// completeKey offers the parameters of the scenarios that are named so far, and some more.
func completeKey(more ...script.Param) cobra.CompletionFunc {
	return func(cmd *cobra.Command, names []string, typed string) ([]string, cobra.ShellCompDirective) {
		if strings.Contains(typed, "=") {
			values := append(profileCompletions("hardware="), "hardware="+hardware.Auto)
			return startingWith(typed, values), cobra.ShellCompDirectiveDefault
		}
		if flag := cmd.Flag("scenario"); flag != nil {
			names = []string{flag.Value.String()}
		}
		params := slices.Concat(more, study.Params(script.Scenario{}))
		for _, name := range names {
			if j, err := job.OpenWith(name, io.Discard, refuseToBuild); err == nil {
				params = append(params, j.Scenario.Params...)
			}
		}
		var keys []string
		for _, p := range params {
			keys = append(keys, cobra.CompletionWithDesc(p.Name+"=", p.Help))
		}
		slices.Sort(keys)
		return startingWith(typed, slices.Compact(keys)), cobra.ShellCompDirectiveNoSpace | cobra.ShellCompDirectiveNoFileComp
	}
}

// refuseToBuild keeps the Tab key from running somebody's program.
func refuseToBuild([]string) (*workers.Program, error) { return nil, errors.ErrUnsupported }
