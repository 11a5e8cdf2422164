package world

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/outside/device"
	"github.com/ibsim/ibsim/internal/outside/lockstep"
	"github.com/ibsim/ibsim/internal/outside/process"
	"github.com/ibsim/ibsim/internal/outside/standin"
)

// RealPrograms is the real programs of a run.
type RealPrograms struct {
	world *World
	run   *lockstep.Run
	all   []*RealProgram
	used  map[string]bool // by the name of a protocol
}

// RealCommand is a real program to start.
type RealCommand struct {
	Name       string // may be empty
	Words, Env []string
	Dir        string
	Device     device.Kind
}

func newRealPrograms(w *World) *RealPrograms {
	return &RealPrograms{world: w, run: lockstep.NewRun(w.Engine, &realFabric{World: w}), used: map[string]bool{}}
}

// All returns them in the order of their starts.
func (r *RealPrograms) All() []*RealProgram { return r.all }

// Start adds a program on a host.
func (r *RealPrograms) Start(host *topo.Port, c RealCommand) (*RealProgram, error) {
	w := r.world
	path, err := c.find()
	if err != nil {
		return nil, err
	}
	if !w.Subnet.Adapter(host).Configured() && w.Subnet.Alive(host.Node) {
		return nil, w.CheckActive(host)
	}
	w.Pulse.Rest()
	library, err := standin.Build()
	w.Pulse.Beat()
	if err != nil {
		return nil, err
	}
	w.Threads.Tie()
	w.Sends.Provoke() // it drives its queue pairs by hand

	p := &RealProgram{world: w, Host: endPortName(host), Words: slices.Clone(c.Words), Repeatable: true}
	name := r.freeName(c, p.Host)
	p.Task = w.Programs.NewTask(name+" to end", nil)
	p.program = r.run.Start(lockstep.Spec{
		Name: name, Host: w.describeHost(host, c.Device), Watcher: (*programWatcher)(p),
		Command: process.Command{Path: path, Words: p.Words, Env: library.Environment(c.Env), Dir: c.Dir},
	})
	r.all = append(r.all, p)
	return p, nil
}

// find checks the command, and returns the path of its file.
func (c RealCommand) find() (string, error) {
	switch {
	case len(c.Words) == 0 || c.Words[0] == "":
		return "", errors.New("a program needs a command")
	case c.Device != device.IB && c.Device != device.EFA:
		return "", fmt.Errorf("the device is %q, but must be %s or %s", c.Device, device.IB, device.EFA)
	}
	for _, setting := range c.Env {
		if strings.Index(setting, "=") < 1 {
			return "", fmt.Errorf("%q is no setting of the environment: write KEY=value", setting)
		}
	}
	name := c.Words[0]
	if strings.Contains(name, "/") && !filepath.IsAbs(name) {
		name, _ = filepath.Abs(filepath.Join(c.Dir, name)) // with no current folder, LookPath finds nothing
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("cannot run %s: %w", c.Words[0], errors.Unwrap(err))
	}
	return path, nil
}

func (r *RealPrograms) freeName(c RealCommand, host string) string {
	stem := c.Name
	if stem == "" {
		stem = filepath.Base(c.Words[0]) + " on " + host
	}
	name := stem
	for n := 2; slices.ContainsFunc(r.all, func(p *RealProgram) bool { return p.Name() == name }); n++ {
		name = fmt.Sprintf("%s (%d)", stem, n)
	}
	return name
}

// describeHost has a program know its host as its server does.
func (w *World) describeHost(port *topo.Port, kind device.Kind) *device.Host {
	host := &device.Host{Port: port, Adapter: w.Subnet.Adapter(port), Kind: kind, Name: port.Node.String()}
	if server := w.Find.ServerOf(port.Node); server != nil && server.Unplaced == "" {
		host.Name = server.Name
		for _, h := range server.Hosts {
			if h.Port == port && strings.HasPrefix(h.Device, "mlx") {
				host.Device = h.Device
			}
		}
	}
	return host
}

// IsHunted reports whether the run is one to which a hunt adds faults.
func (w *World) IsHunted() bool { return w.probe != nil && !w.probe.IsBaseline }
