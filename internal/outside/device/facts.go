package device

import (
	"cmp"
	"math/bits"
	"syscall"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/outside/standin"
)

const mostMessageBytes = 1 << 30

// limits is the most that a device takes.
type limits struct {
	QueuePairs, WRs, SendSegments, RecvSegments, Inline, CQEntries, Reads uint64
}

func limitsOf(kind Kind) limits {
	if kind == EFA { // what libfabric needs of one. Its receive queues take twice the WRs
		return limits{QueuePairs: 1 << 12, WRs: 1 << 12, SendSegments: 2, RecvSegments: 3, Inline: 32, CQEntries: 1 << 20}
	}
	return limits{QueuePairs: 1 << 17, WRs: 1 << 15, SendSegments: 30, RecvSegments: 30, Inline: 828, CQEntries: 1<<22 - 1, Reads: 16}
}

// roundUp returns the size of the ring that holds so many entries: a power of two.
func roundUp(entries uint64) uint64 {
	if entries == 0 {
		return 0
	}
	return 1 << bits.Len64(entries-1)
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

type deviceFacts struct {
	IsEFA            uint64
	GUID, SystemGUID wire.GUID
	Vendor, Part     uint64
	limits
	Reads, Writes uint64
}

func (s *Session) queryDevice(standin.Words) standin.Reply {
	const mellanox, amazon, efaPart, nameWords = 0x02c9, 0x1d0f, 0xefa0, 8
	node, name := s.host.Port.Node, cmp.Or(s.host.Device, "mlx5_0")
	facts := deviceFacts{GUID: node.GUID, SystemGUID: cmp.Or(node.SystemGUID, node.GUID), limits: s.limits}
	facts.Vendor, facts.Part = mellanox, connectXPart(s.host.Port.Rate.Speed)
	if s.host.Kind == EFA {
		config, _ := s.fabric.RDMSettings()
		facts.IsEFA, facts.Vendor, facts.Part, name = 1, amazon, efaPart, "efa_0"
		facts.Reads, facts.Writes = bit(config.RDMA), bit(config.RDMA && config.RDMAWrite)
	}
	return standin.Reply{Results: append(standin.WordsOf(facts), standin.TextWords(name, nameWords)...)}
}

// connectXPart returns the PCI device ID of the usual adapter for a speed. perftest chooses its inline size by that.
func connectXPart(speed wire.Speed) uint64 {
	switch {
	case speed <= wire.FDR:
		return 4099
	case speed == wire.EDR:
		return 4119
	case speed == wire.HDR:
		return 4123
	}
	return 4129
}

// onlyPort is the number that a program knows its host's port by.
const onlyPort = 1

type portFacts struct {
	State, LID, SMLID, LMC, MTU, MostMessageBytes, Lanes, Speed, SubnetTimeout, PKeys, GIDPrefix uint64
	GUID                                                                                         wire.GUID
}

func (s *Session) queryPort(port uint64) (portFacts, syscall.Errno) {
	if port != onlyPort {
		return portFacts{}, syscall.EINVAL
	}
	a := s.host.Adapter
	if a.State() != wire.Active { // most programs look once, as they start, and give up
		s.reporter.LostPeer("found its port not active")
	}
	rate, gid := a.Rate(), a.GID()
	facts := portFacts{
		State: uint64(a.State()), LID: uint64(a.LID()), SMLID: uint64(a.SMLID()), LMC: uint64(a.LMC()), MTU: uint64(s.fabric.MTU()),
		MostMessageBytes: mostMessageBytes, Lanes: uint64(rate.Width), SubnetTimeout: uint64(a.SubnetTimeout()),
		Speed: 1 << (min(rate.Speed, wire.NDR) - wire.SDR), // the verbs' byte has no bit for XDR
		PKeys: uint64(len(a.PKeyTable())), GIDPrefix: gid.Prefix, GUID: gid.GUID,
	}
	if s.host.Kind == EFA { // it goes by GIDs alone, and a send is one packet
		facts.LID, facts.SMLID, facts.LMC, facts.MostMessageBytes = 0, 0, 0, facts.MTU
	}
	return facts, 0
}

func (s *Session) queryPKey(a struct{ Port, Index uint64 }) (uint64, syscall.Errno) {
	table := s.host.Adapter.PKeyTable()
	if a.Port != onlyPort || a.Index >= uint64(len(table)) {
		return 0, syscall.EINVAL
	}
	return uint64(table[a.Index]), 0
}
