package scenarios

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Programs runs real, unmodified programs on the fabric's hosts, and waits for them all.
func Programs() script.Scenario {
	each := script.ForEach("program", nil,
		script.Text("host", "", "where it runs, such as H0 or node:2"),
		script.Text("command", "", "its words, with quotes and backslashes as in a shell, but no expansion"),
		script.Text("env", "", "variables to add to its environment, as words NAME=value"),
		script.Folder("dir", "its working folder; by default the run file's, or else the current one"),
	)
	device := script.Choice("device", []string{string(script.IB), string(script.EFA)}, "the adapter that the programs find")
	return script.Scenario{
		Name:        "programs",
		About:       "run your own verbs or libfabric programs, unmodified, on the hosts",
		Topology:    "fattree:k=4",
		Params:      slices.Concat(each, []script.Param{device}, lossParams(0)),
		Transitions: []string{observe.Excused},
		Play:        playPrograms,
	}
}

func playPrograms(r *script.Run) {
	specs := readPrograms(r)
	awaitLossySubnet(r)
	group := &programGroup{run: r}
	for _, spec := range specs {
		p, err := spec.host.TryStart(spec.command)
		r.Refuse(spec.prefix+"command", err)
		group.add(p, spec.host)
	}
	for _, p := range group.programs {
		r.Await(p.Task())
	}
}

// programSpec is a program that is yet to start.
type programSpec struct {
	prefix  string // of its parameters
	host    *script.Host
	command script.Command
}

func readPrograms(r *script.Run) (specs []programSpec) {
	for _, name := range r.Members("program") {
		specs = append(specs, readProgram(r, name))
	}
	if specs == nil {
		r.Stopf("name the programs to run, as in --program 'H0: ibv_rc_pingpong' --program 'H1: ibv_rc_pingpong H0', or list them under programs in a run file")
	}
	return specs
}

// numbered fits the names that programs get if they are given none. Messages call those by their command and host.
var numbered = regexp.MustCompile(`^p\d+$`)

func readProgram(r *script.Run, name string) programSpec {
	prefix := "program." + name + "."
	for _, key := range []string{"host", "command"} {
		if !r.IsSet(prefix + key) {
			r.Stopf("program %s has no %s: set %s%[2]s", name, key, prefix)
		}
	}
	host, err := r.FindHost(r.Text(prefix + "host"))
	r.Refuse(prefix+"host", err)
	env, err := spelling.Environment(r.Text(prefix + "env"))
	r.Refuse(prefix+"env", err)
	leading, words, err := spelling.Command(r.Text(prefix + "command"))
	r.Refuse(prefix+"command", err)
	command := script.Command{Words: words, Env: append(env, leading...), Dir: r.Folder(prefix + "dir"), Device: script.Device(r.Text("device"))}
	if !numbered.MatchString(name) {
		command.Name = name
	}
	return programSpec{prefix, host, command}
}

// grace is how long the others may go on once a program has failed: enough to notice, and to say what they saw.
const grace = vtime.Minute

// programGroup ends the programs of a run together, once there is no use in waiting for them.
type programGroup struct {
	run      *script.Run
	programs []*script.Program
	failed   *script.Program // the first to exit with an error
	cutOff   *script.Program // under a hunt, the first to lose its peer
}

func (g *programGroup) add(p *script.Program, host *script.Host) {
	g.programs = append(g.programs, p)
	p.OnEnd(func() { g.handleEnd(p, host) })
	if g.run.IsHunted() {
		p.OnLostPeer(func() { g.excuse(p) })
	}
}

func (g *programGroup) handleEnd(p *script.Program, host *script.Host) {
	switch {
	case p == g.cutOff:
		g.killAll("lost its peer", p)
	case g.isDecided(), p.Result().Exit == 0, !host.Node().Alive():
	default:
		g.failed = p
		g.run.After(grace, func() { g.killAll("failed a minute ago", p) })
	}
}

func (g *programGroup) isDecided() bool { return cmp.Or(g.failed, g.cutOff) != nil }

// excuse keeps a hunt from blaming programs for an outage that no transport survives. All go on until the one that
// was cut off has handled the error, so that a crash in that code is found, and happens in the same way outside a hunt.
func (g *programGroup) excuse(cutOff *script.Program) {
	if g.isDecided() {
		return
	}
	g.cutOff = cutOff
	g.run.Reach(observe.Excused)
	for _, p := range g.programs {
		p.Excuse()
	}
	g.run.After(grace, func() { g.killAll("lost its peer", cutOff) })
}

func (g *programGroup) killAll(what string, cause *script.Program) {
	for _, p := range g.programs {
		if result := p.Result(); result.Exit < 0 {
			g.run.Logf("giving up on %s, as %s %s", result.Name, cause.Result().Name, what)
			p.Kill()
		}
	}
}
