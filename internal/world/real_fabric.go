package world

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/internal/outside/device"
	"github.com/ibsim/ibsim/internal/param"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// realFabric is a World as real programs see it. It implements lockstep.World.
type realFabric struct {
	*World
	hosts []*topo.Port // all of the fabric's; nil until they are asked for
	cm    device.CMNetwork
}

func (f *realFabric) Patience() vtime.Duration { return f.Config.patience }

func (f *realFabric) KeepWaiting() bool {
	f.Pulse.Beat() // program_patience bounds this wait
	f.Programs.reportProgress()
	if f.isInterrupted() {
		f.Engine.Stop()
		return false
	}
	return true
}

func (f *realFabric) Refuse(cause error) { Must(cause) }

func (f *realFabric) Use(protocol string) { f.Real.used[protocol] = true }

// isProgramsChoice reports whether a parameter stands for what a real program or its provider sets, and not for the device.
func isProgramsChoice(p *param.Param) bool {
	ofTheDevice := []string{
		"ack_every", "rdm_window", "rdm_resend", "rdm_first_timeout", "rdm_min_timeout", "rdm_give_up", "rdm_rdma", "rdm_spray",
		"rdm_first_psn", "rdm_rnr_delay",
	}
	return (p.Group == rcGroup || p.Group == rdmGroup) && !slices.Contains(ofTheDevice, p.Name)
}

func (f *realFabric) MTU() int { return f.Config.mtu }

func (f *realFabric) RCSettings(host *topo.Port) rc.Config { return f.RCAt(host) }

func (f *realFabric) RDMSettings() (rdm.Config, rdm.ResendPolicy) {
	return f.Config.RDM(), f.Config.OwnResendPolicy()
}

func (f *realFabric) CMSettings() cm.Config { return f.Config.CM() }

func (f *realFabric) CMNetwork() *device.CMNetwork { return &f.cm }

func (f *realFabric) RunsProgram(host *topo.Port) bool {
	return slices.ContainsFunc(f.Real.all, func(p *RealProgram) bool { return p.End == nil && p.program.Host.Port == host })
}

func (f *realFabric) NewTimer(fire func()) *engine.Timer { return f.Engine.NewTimer(fire) }

func (f *realFabric) AdapterOf(host *topo.Port) *hca.Adapter { return f.Subnet.Adapter(host) }

func (f *realFabric) allHosts() []*topo.Port {
	if f.hosts == nil {
		f.hosts = f.Topology.Ports((*topo.Port).IsHost)
	}
	return f.hosts
}

// firstAddress is 10.0.0.1.
const firstAddress device.Address = 10<<24 + 1

func (f *realFabric) AddressOf(host *topo.Port) device.Address {
	return firstAddress + device.Address(slices.Index(f.allHosts(), host))
}

func (f *realFabric) HostAt(address device.Address) *topo.Port {
	if i := int(address - firstAddress); i < len(f.allHosts()) {
		return f.hosts[i]
	}
	return nil
}

// HostNamed takes no pattern, list or file, which a resolver would not know.
func (f *realFabric) HostNamed(name string) *topo.Port {
	return f.hostWhere(func(p *topo.Port) bool {
		return name != "" && (p.Node.ID == name || p.Node.Name == name || p.String() == name || f.describeHost(p, "").Name == name)
	})
}

func (f *realFabric) HostWithGUID(guid wire.GUID) *topo.Port {
	return f.hostWhere(func(p *topo.Port) bool { return p.GUID == guid })
}

func (f *realFabric) HostWithLID(lid wire.LID) *topo.Port { return f.OwnerOfLID(f.allHosts(), lid) }

func (f *realFabric) hostWhere(match func(*topo.Port) bool) *topo.Port {
	if i := slices.IndexFunc(f.allHosts(), match); i >= 0 {
		return f.hosts[i]
	}
	return nil
}
