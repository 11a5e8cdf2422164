package world

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/draw"
	"github.com/ibsim/ibsim/internal/mgmt/sa"
	"github.com/ibsim/ibsim/internal/mgmt/subnetmgr"
	"github.com/ibsim/ibsim/internal/network"
	"github.com/ibsim/ibsim/internal/param"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/ud"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Config has the variables of the parameters that every scenario takes.
//
// To add a parameter, give it a field here or in its part's own Config, and bind that field by one
// line in its group's declare method. In the help, a final star marks a default that is our assumption.
type Config struct {
	// Params has the parameters that are bound to the fields. A scenario declares its own in it too.
	Params param.Set

	own Policies

	hosts      string
	limit      vtime.Duration
	patience   vtime.Duration // of wall time
	invariants string
	heal       bool
	hasFaults  bool
	draws      draw.Pins
	mtu        int
	pkey       wire.PKey

	hardware hardwareConfig
	links    network.Config

	smPlaces string
	smLog    bool
	smStart  vtime.Duration
	sm       subnetmgr.Config
	sa       sa.Config

	routing     string
	upDownRoots string
	forwarding  forwardingConfig
	congestion  congestionConfig

	rc        rc.Config
	rdm       rdm.Config
	rdmRDMA   string
	rdmResend string
	cm        cm.Config

	shownTimeout wire.Timeout // what rc.Timeout held at power-on, by which a scenario's SetDefault shows
}

// NewConfig returns the defaults.
func NewConfig(own Policies) (*Config, error) {
	if err := own.check(); err != nil {
		return nil, err
	}
	return newConfig(own), nil
}

// CommonParams returns the parameters that every scenario takes, group by group.
func CommonParams() []*param.Param { return newConfig(Policies{}).Params.All() }

func newConfig(own Policies) *Config {
	c := &Config{own: own}
	s := &c.Params
	s.Expect(200)
	c.declareRun(s)
	c.declareHardware(s)
	c.declareLinks(s)
	c.declareQoS(s)
	c.declareSM(s)
	c.declareRouting(s)
	c.declareForwarding(s)
	c.declareCongestion(s)
	c.declarePartitions(s)
	c.declareRC(s)
	c.declareRDM(s)
	c.declareCM(s)
	c.declareSA(s)
	s.Begin(param.Group{})
	return c
}

func (c *Config) declareRun(s *param.Set) {
	c.hosts, c.limit, c.invariants, c.hasFaults, c.mtu = "all", vtime.Hour, "cheap", true, wire.MaxMTU
	s.Begin(param.Group{Name: "run", Title: "Hosts, MTU, time limit and checks"})
	param.Text(s, &c.hosts, "hosts", "the hosts that take part: a count, or names such as dgx-*, luna-[01-32] or @file")
	param.File(s, "server_map", param.InputFileKind, "a file of servers and their adapters, or a node-name-map; it overrides the host names in descriptions")
	param.Duration(s, &c.limit, "limit", 0, vtime.MaxDuration, "virtual time after which the run counts as stuck")
	c.patience = 20 * vtime.Second
	param.Duration(s, &c.patience, "program_patience", vtime.Millisecond, vtime.MaxDuration, "wall time that a real program may take between two calls, before it is killed")
	param.Choice(s, &c.invariants, "invariants", param.Words("cheap", "all", "off"), "which of the built-in invariants are checked")
	param.Bool(s, &c.heal, "heal", "after the scenario, wait for the timed faults to end, the subnet to be healthy and the fabric to drain")
	param.Bool(s, &c.hasFaults, "timed_faults", "play the faults of the run file and of fault.NAME.KEY; false gives the same job on the healthy fabric")
	param.Var(s, &c.draws, "hunt_draws", draw.Parse, draw.Pins.String, "what a hunt has changed of the workload that the seed draws")
	param.Bytes(s, &c.mtu, "mtu", 0, 1<<30, "payload bytes in a packet: 256 to 4096").Checked(func() error { return wirefmt.CheckMTU(c.mtu) })
}

// PKey returns the partition of the endpoints.
func (c *Config) PKey() wire.PKey { return c.pkey }

// UD returns the settings of a new UD endpoint.
func (c *Config) UD() ud.Config { return ud.Config{MTU: c.mtu, PKey: c.pkey} }

// CM returns the settings of a new CM.
func (c *Config) CM() cm.Config {
	config := c.cm
	config.Lifetime = c.sa.Lifetime
	return config
}

// IsFixedAtPowerOn reports whether the world has taken a parameter's value before the scenario begins.
func IsFixedAtPowerOn(p *param.Param) bool {
	return p.Name != "limit" && !slices.Contains([]param.Group{{}, rcGroup, rdmGroup, cmGroup}, p.Group)
}
