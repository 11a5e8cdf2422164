package world

import (
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/hardware"
	"github.com/ibsim/ibsim/internal/transport/rcqp"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/sim/vtime"
)

// defaultTimeout is the usual ACK timeout of verbs programs, as an adapter with a floor takes it.
func defaultTimeout(p *hardware.Profile) wire.Timeout {
	return max(rcqp.DefaultConfig().Timeout, p.MinTimeout)
}

func (w *World) profileAt(host *topo.Port) *hardware.Profile {
	return w.Network.Hardware(w.Network.ID(host))
}

// showDefaultTimeout has the parameter timeout, unless it is set, show the value of the commonest kind of host.
func (w *World) showDefaultTimeout() {
	c := w.Config
	if speeds := generationsOf(w.Hosts); len(speeds) > 0 && !c.Params.IsSet("timeout") {
		c.rc.Timeout = defaultTimeout(c.links.Equipment.For(speeds[0]))
	}
	c.shownTimeout = c.rc.Timeout
}

// RCAt returns the settings of a new RC endpoint on a host.
func (w *World) RCAt(host *topo.Port) rc.Config {
	c := w.Config
	config := c.rc
	config.MTU, config.PKey = c.mtu, c.pkey
	if !c.Params.IsSet("timeout") && c.rc.Timeout == c.shownTimeout {
		config.Timeout = defaultTimeout(w.profileAt(host))
	}
	return config
}

// RCTimeoutAt returns how long a new RC endpoint on a host waits for an ACK.
func (w *World) RCTimeoutAt(h *Host) vtime.Duration { return w.RCAt(h.port).Timeout.Duration() }

// WarnOfShortTimeout says what a host's real adapter would make of an ACK timeout that is below its floor.
func (w *World) WarnOfShortTimeout(host *topo.Port, timeout wire.Timeout) {
	if p := w.profileAt(host); timeout != 0 && timeout < p.MinTimeout {
		w.Journal.Warnf("RC ran with timeout=%d (%v), as set, but a real %s adapter takes that for %d: it waits %v or more before each resend after a timeout",
			timeout, timeout.Duration(), p.Name, p.MinTimeout, p.MinTimeout.Duration())
	}
}
