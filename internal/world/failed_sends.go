package world

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/hardware"
	"github.com/ibsim/ibsim/internal/network"
	"github.com/ibsim/ibsim/internal/transport/rcqp"
	"github.com/ibsim/ibsim/internal/transport/rdmep"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// SendAudit fails a run whose sends fail although the user did nothing to make them.
// It judges the first failure alone, since later ones may follow from it.
type SendAudit struct {
	world    *World
	judged   bool
	provoked bool

	transports transportWatch
}

const unexplainedFailures = "no send failed without a fault or a setting to explain it"

// Provoke notes that the scenario has done something that can leave a send without an answer,
// such as driving a queue pair by hand or reconfiguring a port.
func (a *SendAudit) Provoke() { a.provoked = true }

// NoteRC takes the settings of a new endpoint, which may give up sooner than the defaults do.
func (a *SendAudit) NoteRC(at *topo.Port, c *rc.Config) {
	usual := rcqp.DefaultConfig()
	usual.Timeout = defaultTimeout(a.world.profileAt(at))
	impatient := c.Timeout != 0 && c.Timeout < usual.Timeout || c.Retry < usual.Retry
	a.provoked = a.provoked || impatient || c.AckEvery > usual.AckEvery
}

// NoteRDM is NoteRC for RDM.
func (a *SendAudit) NoteRDM(c *rdm.Config) {
	usual := rdmep.DefaultConfig()
	slowToResend := c.FirstTimeout > usual.FirstTimeout || c.MinTimeout > usual.MinTimeout
	a.provoked = a.provoked || slowToResend || c.GiveUp < usual.GiveUp
}

// Judge takes a completion in error, before the scenario can react to it.
func (a *SendAudit) Judge(at *topo.Port, c *verbs.Completion) {
	if a.judged {
		return
	}
	a.judged = true
	w := a.world
	// Any other status takes a bad request, a closed endpoint, a dead host or a finite RNR budget, and no default has those.
	unanswered := c.Status == verbs.RetryExceeded || c.Status == verbs.Unreachable || c.Status == verbs.Unresponsive
	if !unanswered || a.provoked || w.served != nil || a.faultHasActed() || a.linksAreSetToStall(at) {
		return
	}
	hosts := w.onlyActive(w.Topology.Ports((*topo.Port).IsHost)) // a scenario can name those that the parameter hosts leaves out
	peer := w.OwnerOfLID(hosts, c.Peer.LID)
	if peer == nil {
		return // the scenario gave an address that no host has
	}
	routes := w.Subnet.SurveyRoutes(hosts)
	if !w.router.isAuto && (routes.Broken > 0 || routes.CreditLoop != nil) {
		return
	}
	w.Journal.Check(unexplainedFailures, false, "at %v, the first failed between %v and %v (%v): %s", w.Now(), at, peer, c.Status, a.causeOfSilence(at, peer, routes))
}

// faultHasActed leaves out an error profile that has not touched a packet yet.
func (a *SendAudit) faultHasActed() bool {
	w, o := a.world, a.world.Outages
	if len(o.links)+len(o.nodes)+len(o.rates) > 0 || w.Network.Disturbed() > 0 || slices.ContainsFunc(w.faults.all, (*timedFault).isOutageBegun) {
		return true
	}
	// Only a profile, a partition, an SL-to-VL map or a wrong address loses a packet for these causes.
	return slices.ContainsFunc([]fabric.Cause{fabric.Injected, fabric.BadPKey, fabric.NoLane, fabric.NoReceiver}, func(cause fabric.Cause) bool {
		count, _ := w.lostFor(cause)
		return count > 0
	})
}

// linksAreSetToStall reports whether the link parameters can keep a packet waiting for longer than their defaults do.
func (a *SendAudit) linksAreSetToStall(at *topo.Port) bool {
	w := a.world
	links, usual := w.Config.links, network.DefaultConfig()
	id := w.Network.ID(at)
	buffer := w.Network.Hardware(id).BufferBytes
	waitsForCredits := w.longestCreditRoundTrip() > hardware.Bandwidth(w.Network.Rate(id).Gbps()).Time(buffer)
	canStarve := !slices.Equal(links.QoS.High, usual.QoS.High) || !slices.Equal(links.QoS.Low, usual.QoS.Low) ||
		links.QoS.HighLimit != usual.QoS.HighLimit || links.QoS.SLToVL != usual.QoS.SLToVL
	expired, _ := w.lostFor(fabric.Expired)
	expiresEarly := expired > 0 && (links.QoS.Lifetime < usual.QoS.Lifetime || links.LeafLifetime < usual.LeafLifetime)
	return waitsForCredits || canStarve || expiresEarly || buffer > usual.Equipment.At(at).BufferBytes
}

// causeOfSilence says why one host had no answer from another.
func (a *SendAudit) causeOfSilence(from, to *topo.Port, routes route.Report) string {
	w := a.world
	for _, ends := range [][2]*topo.Port{{from, to}, {to, from}} {
		if _, err := w.Path(ends[0], ends[1]); err != nil {
			return fmt.Sprintf("the tables of %s have no route: %v", w.Routing(), err)
		}
	}
	var causes []string
	if count, ports := w.lostFor(fabric.Expired); count > 0 {
		causes = append(causes, fmt.Sprintf("%d packets outlived the head-of-queue lifetime, at %s", count, ports))
	}
	if routes.CreditLoop != nil {
		causes = append(causes, fmt.Sprintf("the tables of %s have the credit loop %v", w.Routing(), routes.CreditLoop))
	}
	if len(causes) == 0 && len(a.transports.endpoints) > 0 {
		return "no fault was at work, so the scenario's own transport gave up on packets that were only queued or reordered"
	}
	if len(causes) == 0 {
		return "no fault was at work, so packets queued for longer than the transport waits. Send less at once, or raise timeout for RC and rdm_give_up for RDM"
	}
	return strings.Join(causes, "; ")
}
