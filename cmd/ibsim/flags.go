package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/scenarios/script"
)

// declareOverrides declares the flags that every command which plays a scenario has.
func declareOverrides(cmd *cobra.Command, o *job.Overrides) {
	cmd.Flags().Func("topo", "the `fabric`: a topology file, or a generator such as fattree:k=8", func(text string) error {
		o.Topology = text
		if text == "" {
			return errors.New("expected a file or a generator")
		}
		return nil
	})
	addIBNLPathFlag(cmd, &o.IBNLPath)
	cmd.Flags().Func("seed", "the `number` that fixes all random draws; of many seeds, the first (default 1)", func(text string) error {
		seed, err := job.ParseSeed(text)
		o.Seed = &seed
		return err
	})
	cmd.Flags().Func("threads", "the most `cores` for one run; it changes no result (default: as many as help)", func(text string) error {
		threads, err := strconv.Atoi(text)
		o.Threads = threads
		if err != nil || threads < 1 {
			return errors.New("expected a whole number from 1 up")
		}
		return nil
	})
	cmd.Flags().Func("set", "set a parameter, or fault.NAME.KEY, as `key=value`; ibsim list shows the keys", func(text string) error {
		key, value, found := strings.Cut(text, "=")
		if !found {
			return errors.New("expected key=value")
		}
		o.Set = append(o.Set, script.Setting{Key: key, Value: value})
		return nil
	})
}

// declarePrograms declares the flag that names real programs.
func declarePrograms(cmd *cobra.Command, o *job.Overrides) {
	cmd.Flags().Func("program", "for the scenario programs: start a real program, as `'HOST: COMMAND'`; name servers first", func(text string) error {
		program, err := job.ParseHostCommand(text)
		o.Programs = append(o.Programs, program)
		return err
	})
}

func addIBNLPathFlag(cmd *cobra.Command, path *[]string) {
	cmd.Flags().Func("ibnl-path", "`folders` with the .ibnl files that an ibdm topology needs, listed as in PATH", func(list string) error {
		if list == "" {
			return errors.New("expected a folder")
		}
		*path = append(*path, filepath.SplitList(list)...)
		return nil
	})
}

func pathFlag(path *string) func(string) error {
	return func(text string) error {
		*path = text
		if text == "" {
			return errors.New("expected a file")
		}
		return nil
	}
}

func filterFlag(terms *[]observe.Term) func(string) error {
	return func(text string) error {
		term, err := observe.ParseTerm(text)
		*terms = append(*terms, term)
		return err
	}
}

// countVar declares a flag for a number that is decimal even with leading zeros.
func countVar(cmd *cobra.Command, to *int, name string, value, least int, help string) {
	*to = value
	if value > 0 {
		help += fmt.Sprintf(" (default %d)", value)
	}
	cmd.Flags().Func(name, help, func(text string) (err error) {
		*to, err = strconv.Atoi(strings.TrimSpace(text))
		if err != nil || *to < least {
			return fmt.Errorf("expected a whole number from %d up", least)
		}
		return nil
	})
}
