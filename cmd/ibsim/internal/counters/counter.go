// Package counters turns the port counters of a real cluster into faults.
//
// Read parses a snapshot: what ibqueryerrors and perfquery printed at one time. Derive finds its ports in a topology,
// takes the change from an earlier snapshot, and reports the faults that explain it and the counts that give none.
package counters

import (
	"math"
	"strings"
)

// counter is a counter's name, as today's tools print it.
type counter string

const (
	symbolErrors    counter = "SymbolErrorCounter"
	linkRecoveries  counter = "LinkErrorRecoveryCounter"
	linkDowned      counter = "LinkDownedCounter"
	rcvErrors       counter = "PortRcvErrors"
	remoteErrors    counter = "PortRcvRemotePhysicalErrors"
	relayErrors     counter = "PortRcvSwitchRelayErrors"
	xmitDiscards    counter = "PortXmitDiscards"
	xmitConstraints counter = "PortXmitConstraintErrors"
	rcvConstraints  counter = "PortRcvConstraintErrors"
	integrityErrors counter = "LocalLinkIntegrityErrors"
	bufferOverruns  counter = "ExcessiveBufferOverrunErrors"
	vl15Dropped     counter = "VL15Dropped"
	xmitWait        counter = "PortXmitWait"

	xmitData counter = "PortXmitData"
	rcvData  counter = "PortRcvData"
	xmitPkts counter = "PortXmitPkts"
	rcvPkts  counter = "PortRcvPkts"
)

// standard describes the counters of PortCounters. ibqueryerrors checks those that are not of traffic.
var standard = map[counter]struct {
	bits    int     // in PortCounters; PortCountersExtended has 64
	oldName counter // as early releases of infiniband-diags print it
	why     reason  // that a count gives no fault, if nothing more is known
}{
	symbolErrors:    {16, "SymbolErrors", noPeriod},
	linkRecoveries:  {8, "LinkRecovers", notModelled},
	linkDowned:      {8, "LinkDowned", noPeriod},
	rcvErrors:       {16, "RcvErrors", noTraffic},
	remoteErrors:    {16, "RcvRemotePhysErrors", spoiledUpstream},
	relayErrors:     {16, "RcvSwRelayErrors", unrouted},
	xmitDiscards:    {16, "XmtDiscards", discarded},
	xmitConstraints: {8, "XmtConstraintErrors", partitioned},
	rcvConstraints:  {8, "RcvConstraintErrors", partitioned},
	integrityErrors: {4, "LinkIntegrityErrors", notModelled},
	bufferOverruns:  {4, "ExcBufOverrunErrors", notModelled},
	vl15Dropped:     {16, "VL15Dropped", managementDropped},
	xmitWait:        {32, "XmtWait", congested},
	xmitData:        {bits: 32, oldName: "XmtData"},
	rcvData:         {bits: 32, oldName: "RcvData"},
	xmitPkts:        {bits: 32, oldName: "XmtPkts"},
	rcvPkts:         {bits: 32, oldName: "RcvPkts"},
}

// counterNamed takes an old name too. Any other name stands for itself.
func counterNamed(name string) counter {
	if counter(name).isStandard() {
		return counter(name)
	}
	for c, about := range standard {
		if strings.EqualFold(name, string(c)) || strings.EqualFold(name, string(about.oldName)) {
			return c
		}
	}
	return counter(name)
}

func (c counter) isStandard() bool { return standard[c].bits > 0 }

func (c counter) isTraffic() bool {
	return c == xmitData || c == rcvData || c == xmitPkts || c == rcvPkts ||
		strings.HasPrefix(string(c), "PortUnicast") || strings.HasPrefix(string(c), "PortMulticast")
}

// isError reports whether ibqueryerrors lists a port for that counter.
func (c counter) isError() bool { return c.isStandard() && !c.isTraffic() }

// register is a counter in one attribute. A port's extended counters are reset apart from its others, so the two do not compare.
type register struct {
	counter
	extended bool
}

// isFull reports whether the register has stopped at its maximum.
func (r register) isFull(value uint64) bool {
	if r.extended || !r.isStandard() {
		return value == math.MaxUint64
	}
	return value == 1<<standard[r.counter].bits-1
}
