package agent

import (
	"math"
	"math/bits"
	"slices"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
)

// The fields of PortInfo that package mad leaves out, or writes as constants.
var (
	capabilities     = wirefmt.At(20, 0, 32)
	physicalState    = wirefmt.At(33, 0, 4)
	downDefault      = wirefmt.At(33, 4, 4)
	neighborMTU      = wirefmt.At(36, 0, 4)
	highLimit        = wirefmt.At(38, 0, 8)
	highCapacity     = wirefmt.At(39, 0, 8)
	lowCapacity      = wirefmt.At(40, 0, 8)
	stallCount       = wirefmt.At(42, 0, 3)
	lifetime         = wirefmt.At(42, 3, 5)
	operationalVLs   = wirefmt.At(43, 0, 4)
	guidRoom         = wirefmt.At(50, 0, 8)
	clientReregister = wirefmt.At(51, 0, 1)
	capabilities2    = wirefmt.At(60, 0, 16)

	// These have no effect on any port: with the enforcement bits, and the thresholds of errors.
	storedPortFields = []wirefmt.Field{downDefault, neighborMTU, wirefmt.At(43, 4, 4), wirefmt.At(53, 0, 8)}
	// These have no effect on an end port: the M_Key, its lease and protection, the SM's SL, InitTypeReply,
	// the violations of M_Key and Q_Key, and the suppression of traps.
	storedEndFields = []wirefmt.Field{
		wirefmt.At(0, 0, 64), wirefmt.At(26, 0, 16), wirefmt.At(34, 0, 2), wirefmt.At(36, 4, 4), wirefmt.At(41, 0, 4),
		wirefmt.At(44, 0, 16), wirefmt.At(48, 0, 16), wirefmt.At(51, 1, 2), stallCount, lifetime,
	}
)

// Bits of the two capability masks.
const (
	capTraps, capSLMapping, capSystemGUID, capExtendedSpeeds, capMask2 = 1 << 3, 1 << 6, 1 << 11, 1 << 14, 1 << 15
	capCM, capMaskNotice, capReregister, capMulticastTop               = 1 << 16, 1 << 22, 1 << 25, 1 << 30

	cap2Width2x, cap2HDR, cap2NDR, cap2XDR = 1 << 4, 1 << 5, 1 << 10, 3 << 11
)

// The physical states that a Set can ask for.
const polling, disabled = 2, 3

func (s *Agents) state(p *topo.Port) wire.PortState { return s.network.State(s.network.ID(p)) }

func (a *Agent) servePortInfo(in wire.PortNum, m *mad.MAD) (status mad.Status) {
	p := a.numberedPort(m.Modifier() &^ (1 << 31)) // that bit only says that the SM knows extended speeds
	if p == nil {
		return mad.BadValue
	}
	var reregister uint64 // the answer to the Set shows it, and no later one
	if m.Method() == mad.Set {
		reregister, status = clientReregister.Get(m.Data()), a.all.setPortInfo(p, m)
	}
	a.all.describePort(p, in, m)
	clientReregister.Put(m.Data(), reregister)
	return status
}

func (s *Agents) describePort(p *topo.Port, in wire.PortNum, m *mad.MAD) {
	id, end, data := s.network.ID(p), s.agentOf(p), m.Data()
	info := mad.PortInfo{LocalPort: in, State: s.network.State(id), Rate: orSlowest(s.network.Rate(id))}
	if end != nil {
		info.LID, info.SMLID, info.GIDPrefix, info.IsSM = s.network.LID(id), end.SMLID, end.GIDPrefix, s.owner.RunsSM(p)
		info.LMC, info.SubnetTimeout = s.network.LMC(id), end.SubnetTimeout
		info.PKeyViolations = uint16(min(s.network.Lost(id, fabric.BadPKey)-end.oldViolations, math.MaxUint16))
	}
	m.SetPortInfo(info)
	s.describeModes(p, data)
	set, q := s.settings[p], s.network.PeekQoS(id)
	highLimit.Put(data, uint64(q.HighLimit))
	highCapacity.Put(data, uint64(weightCapacity(q.High)))
	lowCapacity.Put(data, uint64(weightCapacity(q.Low)))
	if q.OperationalVLs != 0 {
		operationalVLs.Put(data, uint64(bits.Len8(q.OperationalVLs)))
	}
	if isExternal(p) {
		stallCount.Put(data, uint64(q.StallCount))
		lifetime.Put(data, uint64(q.Lifetime))
	} else {
		describeCapabilities(p, data)
	}
	if set != nil && set.disabled {
		physicalState.Put(data, disabled)
	}
	if set != nil && set.info != nil {
		copyFields(storedPortFields, data, set.info[:])
		if !isExternal(p) {
			copyFields(storedEndFields, data, set.info[:])
		}
	}
}

// isExternal reports whether a port is a switch's socket.
func isExternal(p *topo.Port) bool { return p.Node.Type == wire.Switch && p.Num != 0 }

// describeCapabilities speaks, on a switch, for all its ports: tools look for extended speeds only at port 0.
func describeCapabilities(p *topo.Port, data []byte) {
	mask := capabilities.Get(data) | capTraps | capSLMapping | capSystemGUID | capExtendedSpeeds | capMask2 | capMaskNotice
	mask2 := uint64(cap2Width2x | cap2HDR | cap2NDR)
	switch p.Node.Type {
	case wire.Switch:
		mask |= capMulticastTop
	case wire.CA:
		mask |= capCM | capReregister
	}
	if slices.ContainsFunc(p.Node.Ports, func(p topo.Port) bool { return p.Rate.Speed == wire.XDR }) {
		mask2 |= cap2XDR
	}
	capabilities.Put(data, mask)
	capabilities2.Put(data, mask2)
	guidRoom.Put(data, guidCapacity)
}
