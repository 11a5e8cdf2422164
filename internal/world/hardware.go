package world

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/hardware"
	"github.com/ibsim/ibsim/internal/network"
	"github.com/ibsim/ibsim/internal/param"
	"github.com/ibsim/ibsim/sim/vtime"
)

// hardwareConfig chooses the profiles, and what to change in them.
type hardwareConfig struct {
	name        string
	baseLatency vtime.Duration
	messageRate float64

	// Each of these takes the place of the profiles' value if it is set. If not, it shows that of the commonest profile.
	switchDelay, agentDelay vtime.Duration
	bufferBytes             int
	interconnect            hardware.Bandwidth

	given *hardware.Equipment // another world's, to use as it is; nil in a run that a user plays
}

func (c *Config) declareHardware(s *param.Set) {
	h := &c.hardware
	h.name = hardware.Auto
	h.show(hardware.Named(hardware.Auto).For(wire.EDR))
	s.Begin(param.Group{Name: "hardware", Title: "Hardware profiles, and fitting them to your cluster"})
	param.FileOrWord(s, &h.name, "hardware", hardware.IsBuiltIn,
		"auto gives each port the profile of its link's speed; or one for all: "+strings.Join(hardware.Names(), ", ")+", or a file")
	param.DurationOrZero(s, &h.baseLatency, "base_latency", vtime.Nanosecond, hardware.MaxDelay,
		"your measured half round trip of the smallest message through one switch; 0 for the profile's")
	param.FloatOrZero(s, &h.messageRate, "message_rate", hardware.MinMessageRate, hardware.MaxMessageRate,
		"your measured small messages a second from one sender, such as 7.5e6; 0 for the profile's")
	param.Duration(s, &h.switchDelay, "switch_delay", 0, hardware.MaxDelay, "first bit in to first bit out; unless set, the profile's")
	param.Bytes(s, &h.bufferBytes, "buffer", hardware.MinBufferBytes, hardware.MaxBufferBytes, "input buffer for each port and data VL; unless set, the profile's*")
	param.FloatOrZero(s, &h.interconnect, "server_gbps", hardware.MinGbps, hardware.MaxGbps,
		"what a job's rank can send to the others in its server, in Gb/s; 0 for no limit; unless set, the profile's*")
	param.Duration(s, &h.agentDelay, "agent_delay", 0, vtime.Hour, "time for an agent to answer each MAD, one at a time, or to send a trap; unless set, the profile's*")
}

func (h *hardwareConfig) show(p *hardware.Profile) {
	h.switchDelay, h.bufferBytes, h.agentDelay = p.SwitchDelay, p.BufferBytes, p.AgentDelay
	h.interconnect = p.Host.Interconnect
}

// IsIdeal reports whether the run has asked for hardware=ideal, under which the SM takes no time either.
func (c *Config) IsIdeal() bool { return c.hardware.name == hardware.Ideal }

// chooseEquipment returns the profiles with the run's changes, and notes their names.
func (w *World) chooseEquipment() *hardware.Equipment {
	c, h := w.Config, &w.Config.hardware
	if h.given != nil {
		return h.given
	}
	equipment := w.readEquipment()
	w.fit(equipment)
	for _, p := range equipment.All() {
		if c.Params.IsSet("switch_delay") {
			p.SwitchDelay = h.switchDelay
		}
		if c.Params.IsSet("buffer") {
			p.BufferBytes = h.bufferBytes
		}
		if c.Params.IsSet("server_gbps") {
			p.Host.Interconnect = h.interconnect
		}
		if c.Params.IsSet("agent_delay") {
			p.AgentDelay = h.agentDelay
		}
	}
	speeds := generationsOf(w.Topology.Ports(func(p *topo.Port) bool { return p.Peer != nil }))
	if len(speeds) > 0 {
		h.show(equipment.For(speeds[0]))
	}
	w.hardwareName = w.nameEquipment(equipment, speeds)
	return equipment
}

func (w *World) readEquipment() *hardware.Equipment {
	path, text := w.Files.Read("hardware")
	if path == "" {
		return hardware.Named(w.Config.hardware.name)
	}
	equipment, err := hardware.FromFile(path, text)
	Must(err)
	return equipment
}

// fit follows the user's two measurements. They were made on the cluster as its profile, topology and file of cables
// describe it. The parameters link_delay and switch_delay ask what would happen otherwise, so the fit must not absorb them.
func (w *World) fit(equipment *hardware.Equipment) {
	h := &w.Config.hardware
	if h.messageRate != 0 {
		for _, p := range equipment.All() {
			p.Host.FitMessageRate(h.messageRate)
		}
	}
	if h.baseLatency == 0 {
		return
	}
	byGeneration := map[wire.Speed][]*topo.Port{}
	for _, host := range w.Topology.Ports((*topo.Port).IsHost) {
		generation := hardware.GenerationOf(host)
		byGeneration[generation] = append(byGeneration[generation], host)
	}
	for generation, p := range equipment.All() {
		if hosts := byGeneration[generation]; hosts != nil {
			rate := wire.Rate{Width: hosts[0].Rate.Width, Speed: generation}
			w.Refuse("base_latency", p.FitBaseLatency(h.baseLatency, rate, w.medianCable(hosts)))
		}
	}
}

func (w *World) medianCable(hosts []*topo.Port) vtime.Duration {
	usual := cmp.Or(w.Topology.LinkDelay, network.DefaultConfig().LinkDelay)
	var delays []vtime.Duration
	for _, host := range hosts {
		delays = append(delays, cmp.Or(host.CableDelay(), usual))
	}
	slices.Sort(delays)
	return delays[(len(delays)-1)/2]
}

// generationsOf returns the generations of some cabled ports, the commonest first.
func generationsOf(ports []*topo.Port) []wire.Speed {
	count := map[wire.Speed]int{}
	for _, p := range ports {
		count[hardware.GenerationOf(p)]++
	}
	return slices.SortedFunc(maps.Keys(count), func(a, b wire.Speed) int { return cmp.Or(count[b]-count[a], cmp.Compare(b, a)) })
}

func (w *World) nameEquipment(equipment *hardware.Equipment, speeds []wire.Speed) string {
	h := &w.Config.hardware
	name := filepath.Base(h.name)
	if name != h.name && hardware.IsBuiltIn(name) {
		name = "./" + name // a file must not pass for the built-in profile
	}
	if h.name == hardware.Auto && len(speeds) > 0 {
		var names []string
		for _, speed := range speeds {
			names = append(names, equipment.For(speed).Name)
		}
		name = strings.Join(names, "+")
	}
	if h.baseLatency != 0 || h.messageRate != 0 {
		name += " (fitted)"
	}
	return name
}

// Hardware names the profiles of the run, such as "hdr", or "hdr+edr" with the commonest first.
func (w *World) Hardware() string { return w.hardwareName }

func (w *World) longestCreditRoundTrip() (longest vtime.Duration) {
	for _, p := range w.Topology.Ports(func(p *topo.Port) bool { return p.Peer != nil }) {
		longest = max(longest, w.Network.CreditRoundTrip(w.Network.ID(p)))
	}
	return longest
}
