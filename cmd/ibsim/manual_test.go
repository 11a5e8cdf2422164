package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ibsim/ibsim/internal/testing/realtools"
	"github.com/ibsim/ibsim/internal/testing/testkit"
)

// treatment is how a command of the manual departs from being run as shown, with success.
type treatment struct {
	more   string // flags that make it short
	status int
	needs  string // a program
	notRun string // the reason
}

// treatments is keyed by a part of the command.
var treatments = map[string]treatment{
	"drop=0,log:1e-6:1e-2:9":                             {more: "--prepare"},
	"drop=0,log:1e-5:1e-2:4":                             {more: "--prepare"},
	"--threshold goodput_gbps=50%":                       {more: "--seeds 2 --set messages=1 --set hosts=2 --metrics goodput_gbps"},
	"ibsim run faulty-links":                             {more: "--set duration=5s"},
	"--scenario faulty-links":                            {more: "--set duration=5s"},
	"link-flap --topo fattree:k=16":                      {more: "--topo fattree:k=8 --set flaps=1"},
	"--vary forwarding=static,":                          {more: "--seeds 1"},
	"--vary congestion=off,":                             {more: "--seeds 1"},
	"pattern=pair --set transport=rc --set base_latency": {more: "--set messages=100"},
	"pattern=pair --set transport=rc --vary bytes":       {more: "--set messages=100"},
	"--set load=60%":                                     {more: "--set messages=100"},
	"ibsim run allreduce":                                {more: "--set bytes=256KiB"},
	"--set routing=minhop":                               {more: "--set bytes=4KiB"},
	"--set iterations=100000 --threshold":                {more: "--prepare"},
	"--set duration=300s":                                {more: "--set duration=1ms --seeds 1"},
	"--degrade 1x --out cables":                          {more: "--seeds 1 --only 'leaf0:*'"},
	"ibsim run collective --topo cluster.topo":           {more: "--set bytes=1MiB"},
	"ibsim rank collective --topo cluster.topo":          {more: "--set bytes=64KiB --seeds 1"},
	"--seeds 2000":                                       {more: "--seeds 20"},
	"window.go --seeds 1000":                             {more: "--seeds 20"},
	"--for 10m":                                          {more: "--seeds 100"},
	"--out shards":                                       {more: "--seeds 200"},
	"--exhaustive 2":                                     {more: "--exhaustive 1"},
	"ibsim-run ibqueryerrors":                            {status: 1}, // it finds errors
	"ibsim hunt testdata/window.go":                      {status: 1},
	"ibsim run window-seed270218.yaml":                   {status: 1},
	"ibsim route torus:dims=5":                           {status: 1},
	"--scenario traffic --set sm=none":                   {status: 1}, // it is stopped while it waits for an SM
	"'H0: ibv_rc_pingpong":                               {needs: "ibv_rc_pingpong"},
	"ibsim run pingpong.yaml":                            {needs: "ibv_rc_pingpong"},
	"ibsim hunt ring.yaml --out":                         {status: 1},
	"ibsim run regressions/programs-seed457972.yaml":     {status: 1},
	"'H0: ib_send_lat":                                   {needs: "ib_send_lat"},
	"| neato":                                            {needs: "neato"},
	"ibsim sweep study.yaml --out first":                 {more: "--seeds 1 --metrics drops"},
	"traffic --topo fattree:k=8 --set drop":              {more: "--set messages=1"},
	"--slurm -- --partition":                             {notRun: "it needs a cluster with that partition; checkSlurm has one of its own"},
}

// checkManual types the commands of each page in order, in a folder of the page's own.
func checkManual(t *testing.T, bin string) {
	used := map[string]bool{}
	for _, p := range readManual(t) {
		var commands []manualCommand
		for _, line := range p.shown {
			if c, ok := commandOf(line); ok {
				for part, how := range treatments {
					if strings.Contains(c.text, part) {
						if c.treatment != (treatment{}) {
							t.Errorf("%s has two treatments", c.text)
						}
						c.treatment, used[part] = how, true
					}
				}
				commands = append(commands, c)
			}
		}
		if len(commands) > 0 {
			t.Run(filepath.Base(p.path), func(t *testing.T) {
				t.Parallel()
				if slices.ContainsFunc(commands, usesVerbs) {
					testkit.NeedPrograms(t, verbsTools...)
				}
				newReader(t, bin, p).follow(commands)
			})
		}
	}
	for part := range treatments {
		if !used[part] {
			t.Errorf("the manual has no command with %q", part)
		}
	}
}

func usesVerbs(c manualCommand) bool { return strings.Contains(c.text, "-libverbs") }

type manualCommand struct {
	shownLine
	treatment
	host string // of a tool
}

// commandOf keeps what calls ibsim, attaches to it, or edits or compiles a file for it.
func commandOf(line shownLine) (c manualCommand, ok bool) {
	if rest, ok := strings.CutPrefix(line.text, "SIM_HOST="); ok {
		c.host, line.text, _ = strings.Cut(rest, " ")
	}
	c.shownLine = line
	program := strings.Fields(line.text)[0]
	return c, program == "ibsim" && !line.isSynopsis() || program == "ibsim-run" || slices.Contains([]string{"sed", "cp", "cc"}, program)
}

// reader is a user of the manual, with a shell, the examples, and a cluster's files.
type reader struct {
	t        *testing.T
	bin, dir string
	server   *realtools.Simulator
	serving  manualCommand
}

func newReader(t *testing.T, bin string, p manualPage) *reader {
	r := &reader{t: t, bin: bin, dir: t.TempDir()}
	testkit.Must(t, os.CopyFS(filepath.Join(r.dir, "testdata"), os.DirFS(filepath.Join(checkoutRoot, "testdata"))))
	for name, text := range p.files {
		path := filepath.Join(r.dir, name)
		testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		testkit.Must(t, os.WriteFile(path, []byte(text), 0o644))
	}
	r.run(manualCommand{shownLine: shownLine{
		text: "ibsim topo leafspine --format ibnetdiscover >cluster.topo && ibsim route cluster.topo >opensm-lfts.dump",
	}})
	return r
}

func (r *reader) follow(commands []manualCommand) {
	for _, c := range commands {
		words := strings.Fields(c.text)
		if words[0] == "ibsim-run" {
			r.attach(c, words[1:])
			continue
		}
		r.stopServing()
		switch {
		case c.notRun != "":
			r.t.Logf("%s is not run: %s", c.text, c.notRun)
		case words[1] == "serve" || words[1] == "-s":
			c.text = strings.TrimSuffix(c.text, " &")
			r.serving, r.server = c, realtools.StartSimulator(r.t, "bash", r.shell("exec", c)...)
		case c.needs != "":
			r.t.Run(c.needs, func(t *testing.T) {
				testkit.NeedPrograms(t, c.needs)
				(&reader{t: t, bin: r.bin, dir: r.dir}).run(c)
			})
		default:
			r.run(c)
		}
	}
	r.stopServing()
}

func (r *reader) attach(c manualCommand, tool []string) {
	if r.server == nil {
		r.t.Fatalf("%s: nothing serves", c.text)
	}
	output, err := r.server.Try(c.host, tool...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		r.judge(c, exit.ExitCode(), output+err.Error())
		return
	}
	testkit.Must(r.t, err)
	r.judge(c, 0, output)
}

// shell returns the arguments with which bash carries out a command.
func (r *reader) shell(prefix string, c manualCommand) []string {
	return []string{"-o", "pipefail", "-c", `cd "$0" && PATH="$1:$PATH" && ` + prefix + " " + c.text + " " + c.more, r.dir, r.bin}
}

func (r *reader) stopServing() {
	if r.server != nil {
		r.judge(r.serving, r.server.End(syscall.SIGINT), r.server.Output())
		r.server = nil
	}
}

func (r *reader) run(c manualCommand) {
	ctx, cancel := context.WithTimeout(r.t.Context(), 3*time.Minute)
	defer cancel()
	began := time.Now()
	cmd := exec.CommandContext(ctx, "bash", r.shell("", c)...)
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		r.t.Fatal(err)
	}
	r.t.Logf("%.1f s: %s", time.Since(began).Seconds(), c.text)
	r.judge(c, cmd.ProcessState.ExitCode(), string(output))
}

// judge wants the exit status, and the lines that the page shows, in their order. "..." stands for others.
func (r *reader) judge(c manualCommand, status int, output string) {
	if status != c.status {
		r.t.Errorf("%s: exit status %d, want %d:\n%s", c.text, status, c.status, output)
	}
	rest := strings.Split(output, "\n")
	for _, line := range c.output {
		if line == "" || strings.TrimSpace(line) == "..." {
			continue
		}
		at := slices.Index(rest, line)
		if at < 0 {
			r.t.Errorf("%s does not print %q where the page has it:\n%s", c.text, line, output)
			return
		}
		rest = rest[at+1:]
	}
}
