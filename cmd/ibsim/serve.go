package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/serve"
	"github.com/ibsim/ibsim/internal/outside"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// serveFlags are those that ibsim serve shares with the classic command line.
type serveFlags struct {
	session   serve.Session
	request   outside.Request
	noConsole bool
	remote    bool
	port      uint16
	bind      string
	anyUser   bool
	record    string
}

func (f *serveFlags) declare(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVarP(&f.noConsole, "no-console", "n", false, "take no commands from standard input")
	flags.CountVarP(&f.session.Verbose, "verbose", "v", "log clients as they come and go")
	flags.BoolVarP(&f.remote, "remote", "r", false, "serve by UDP, to clients that set IBSIM_SERVER_NAME; any user can attach then")
	flags.Uint16VarP(&f.port, "listen", "l", 7070, "the UDP `port`; each client takes one more above it")
	flags.StringVar(&f.bind, "bind", "127.0.0.1", "the IPv4 `address` for UDP")
	flags.BoolVar(&f.anyUser, "any-user", false, "let others than this user and root attach")
	flags.Func("record", "store all that comes from outside in this `file`, for ibsim replay", pathFlag(&f.record))
}

func (f *serveFlags) address(cmd *cobra.Command) (a serve.Address, err error) {
	a = serve.Address{Name: cmp.Or(os.Getenv("IBSIM_SOCKNAME"), "sim"), AnyUser: f.anyUser}
	ip, err := netip.ParseAddr(f.bind)
	switch {
	case !f.remote && cmd.Flags().Changed("bind"):
		return a, errors.New("--bind needs --remote")
	case err != nil || !ip.Is4():
		return a, fmt.Errorf("--bind %s: expected an IPv4 address", f.bind)
	case f.port == 0:
		return a, errors.New("--listen needs a port that clients can know")
	case f.remote:
		a.UDP = netip.AddrPortFrom(ip, f.port)
	}
	return a, nil
}

// spool sends the session's output through spools, so that serving never waits for a reader.
func (f *serveFlags) spool(out *os.File) {
	s := &f.session
	s.Out, s.Err = serve.NewSpool(out), serve.NewSpool(os.Stderr)
	outInfo, _ := out.Stat()
	errInfo, _ := os.Stderr.Stat()
	if os.SameFile(outInfo, errInfo) {
		s.Err = s.Out // one spool keeps the lines in order
	}
}

// drainOutput waits for the console's output to be read, though not for long after a signal.
func (f *serveFlags) drainOutput() error {
	s := &f.session
	err := s.Out.Drain(s.Signalled())
	if errors.Is(err, serve.ErrUnread) {
		_, _ = fmt.Fprintln(s.Err, "warning: the end of the output is lost, as it was not read")
		return nil
	}
	return err
}

// leave reports an error by way of the spool, since stderr too may be unread, and returns the exit status.
func (f *serveFlags) leave(err error) exitStatus {
	status := reportError(f.session.Err, err)
	_ = f.session.Err.Drain(f.session.Signalled()) // there is nowhere left to tell of it
	return status
}

// serve returns when the run has been told to quit, or has ended by itself.
func (f *serveFlags) serve(j *job.Job, address serve.Address) (result *script.Result, err error) {
	s := &f.session
	s.Server, err = serve.Listen(address)
	if err != nil {
		return nil, err
	}
	defer s.Server.Close()
	if f.record != "" {
		runFile, err := j.RunFile(filepath.Dir(f.record), j.Options, "")
		err = cmp.Or(err, j.CheckOutput(f.record))
		if err != nil {
			return nil, fmt.Errorf("--record %s: %w", f.record, err)
		}
		s.Recorder, err = serve.NewRecorder(f.record, runFile, &f.request)
		if err != nil {
			return nil, err
		}
	}
	if !f.noConsole {
		s.In = os.Stdin
	}
	f.request.Exchange, j.Instruments.Outside = s.Exchange, &f.request
	j.Options.Interrupt = s.HandleSignals(j.Kill)
	result, err = j.Run()
	if err != nil {
		return nil, errors.Join(err, s.Recorder.Close(0, ""))
	}
	end := vtime.Time((result.Metrics["virtual_time_us"] + 1) * float64(vtime.Microsecond))
	return result, s.Recorder.Close(end, result.DigestText())
}

// serveScenario serves beside a scenario, or beside none for "", and prints the result.
func (f *serveFlags) serveScenario(scenario string, overrides job.Overrides, address serve.Address, asJSON bool) error {
	s := &f.session
	j, err := job.Open(cmp.Or(scenario, job.Idle), s.Err)
	if err != nil {
		return err
	}
	defer j.Close()
	j.Override(overrides)
	s.Started = true
	s.Ready = func() { _, _ = fmt.Fprintf(s.Err, "Network simulator ready, on %v.\n", address) }
	if scenario == "" {
		f.request.Unpaced = true
	} else {
		s.ScenarioOver = func() { _, _ = fmt.Fprintf(s.Err, "The scenario has ended, at %v; serving goes on.\n", s.Now) }
	}
	result, err := f.serve(j, address)
	if result == nil {
		return cmp.Or(err, f.drainOutput())
	}
	return cmp.Or(printResult(s.Out, result, asJSON), f.drainOutput(), err, statusOf(result))
}

func serveCommand() *cobra.Command {
	var (
		f         serveFlags
		overrides job.Overrides
		asJSON    bool
		scenario  string
	)
	cmd := &cobra.Command{
		Use:   "serve [TOPOLOGY]",
		Short: "Let the real OpenSM and infiniband-diags use a simulated fabric",
		Long: "Let the real OpenSM and infiniband-diags use a simulated fabric, paced by the wall clock.\n\n" +
			"Start each under ibsim-run, with the same IBSIM_SOCKNAME. The built-in SM runs unless --set sm=none.\n" +
			"Ctrl-C, or Quit at the console, ends the run and prints its result.",
		Example: "  ibsim serve fattree:k=4\n" +
			"  ibsim serve fattree:k=4 --scenario traffic --set sm=none --record served.pb\n" +
			"  ibsim serve --scenario faulty-links --unpaced --clear-profiles",
		RunE: func(cmd *cobra.Command, args []string) error {
			address, err := f.address(cmd)
			switch {
			case err != nil:
				return err
			case scenario == "" && cmd.Flags().Changed("scenario"):
				return errors.New("--scenario needs a name or a file")
			case len(args) > 1, len(args) == 1 && overrides.Topology != "":
				return errors.New("name one topology")
			case len(args) == 1:
				overrides.Topology = args[0]
			}
			if scenario == "" && (overrides.Topology == "" || f.request.Unpaced || f.request.ClearProfiles) {
				return errors.New("name a topology, or a --scenario, which --unpaced and --clear-profiles need")
			}
			f.spool(os.Stdout)
			return f.leave(f.serveScenario(scenario, overrides, address, asJSON))
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&scenario, "scenario", "", "play this built-in `scenario`, .go file, package folder or run file meanwhile")
	cmd.Flags().BoolVar(&f.request.Unpaced, "unpaced", false, "play it to its end at full speed, before any client is served")
	cmd.Flags().BoolVar(&f.request.ClearProfiles, "clear-profiles", false, "take away all error profiles when it ends")
	declareOverrides(cmd, &overrides)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as a JSON object")
	f.declare(cmd)
	return cmd
}
