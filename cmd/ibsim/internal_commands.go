package main

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/sweep"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/workers"
	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
)

// These commands are for ibsim's own use, and may change in any release.

// workerCommand serves a built-in scenario as the program of a .go file would.
func workerCommand() *cobra.Command {
	return &cobra.Command{
		Use: "worker SCENARIO LIBRARY_HASH", Hidden: true, Args: cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			for _, s := range scenarios.All() {
				if s.Name == args[0] && workers.LibraryHash() == args[1] {
					script.Main(s)
				}
			}
			return errors.New("the program was replaced by another build while it ran")
		},
	}
}

// taskCommand is one task of a job array.
func taskCommand() *cobra.Command {
	return &cobra.Command{
		Use: "task BATCH NUMBER", Hidden: true, Args: cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			task, err := strconv.ParseUint(args[1], 10, 31)
			if err != nil {
				return err
			}
			ctx, stop := untilInterrupted()
			defer stop()
			err = sweep.PlayTask(ctx, args[0], int(task), coresOfTask())
			if _, refused := errors.AsType[workers.Refusal](err); err == nil || refused {
				return err
			}
			printError(err)
			return failed // and not badInput, so that the task is submitted again
		},
	}
}
