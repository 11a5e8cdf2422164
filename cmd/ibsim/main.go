// Ibsim runs scenarios on a simulated InfiniBand fabric.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/workers"
	"github.com/ibsim/ibsim/scenarios/script"
)

// exitStatus is an error that has been reported, and only sets how the process ends.
type exitStatus int

const (
	passed exitStatus = iota
	failed
	badInput
	interrupted exitStatus = 130 // as a shell reports it
)

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func main() { os.Exit(int(reportError(os.Stderr, rootCommand().Execute()))) }

// reportError prints an error that has not been reported yet, and returns how the process is to end.
func reportError(stderr io.Writer, err error) exitStatus {
	status, reported := errors.AsType[exitStatus](err)
	if err != nil && !reported {
		_, _ = fmt.Fprintln(stderr, "ibsim:", err)
		return badInput
	}
	return status
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "ibsim [-s [-n]] NETFILE",
		Short: "Simulate an InfiniBand fabric, packet by packet",
		Long: "Simulate an InfiniBand fabric, packet by packet.\n\n" +
			"With a net file in place of a command, it stands in for the classic ibsim: see also ibsim serve.\n\n" +
			"Exit status: 0 passed; 1 a check failed or a run got stuck; 2 bad input; 130 Ctrl-C.",
		Example: "  ibsim list\n  ibsim run traffic --topo fattree:k=8 --set drop=0.001\n" +
			"  ibsim new mine && ibsim run mine/mine.go\n  ibsim -s -n cluster.net",
		SilenceErrors: true, SilenceUsage: true,
	}
	root.AddCommand(countersCommand(), huntCommand(), listCommand(), mergeCommand(), newCommand(), rankCommand(), routeCommand(), runCommand(), sweepCommand(), topoCommand(), traceCommand(), serveCommand(), replayCommand(), versionCommand(), taskCommand(), workerCommand())
	actAsClassic(root)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	addCompletion(root)
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Example = "  ibsim help sweep"
		help.Args = func(_ *cobra.Command, topic []string) error {
			if cmd, _, _ := root.Find(topic); cmd == root && len(topic) > 0 {
				return fmt.Errorf("%q is no command; see ibsim --help", topic[0])
			}
			return nil
		}
	}
	return root
}

func printError(err error) { fmt.Fprintln(os.Stderr, "ibsim:", err) }

func statusOf(result *script.Result) error {
	if status := (verdict{result: result}).status(); status != passed {
		return status
	}
	return nil
}

// untilInterrupted ends at the first Ctrl-C. The second ends the process.
func untilInterrupted() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// printReport writes to stdout, for people or as JSON.
func printReport(report fmt.Stringer, asJSON bool) error {
	if !asJSON {
		_, err := fmt.Print(report)
		return err
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}

func printResult(out io.Writer, result *script.Result, asJSON bool) error {
	if asJSON {
		return result.WriteJSON(out)
	}
	_, err := fmt.Fprint(out, result)
	return err
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the release, and what it was built from",
		Long:    "Print the release, a hash of the simulator's sources, and the Go that built it.",
		Example: "  ibsim version",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Printf("ibsim %s\nsources %.12s, built by %s for %s/%s\n", workers.Release, workers.LibraryHash(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
