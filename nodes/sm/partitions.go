package sm

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
)

// Partitions says who is to be in which partition. In the default one, the SM's own port is
// always a full member, and a port that nothing here names a limited one.
type Partitions struct {
	Ports map[wire.GUID]wire.PKeyTable
	Self  wire.PKeyTable // for the port of whichever SM is the master; it overrides Ports
}

// Table returns the keys of a port: the default partition's first, and then the others in order.
func (p *Partitions) Table(port wire.GUID, isSM bool) wire.PKeyTable {
	wanted := slices.Concat(p.Ports[port], wire.PKeyTable{wire.DefaultPKey.Partition()})
	if isSM {
		wanted = slices.Concat(wire.PKeyTable{wire.DefaultPKey}, p.Self, wanted)
	}
	table := wire.PKeyTable{wanted.Own(wire.DefaultPKey)}
	for _, key := range wanted {
		if table.Own(key) == 0 {
			table = append(table, key)
		}
	}
	slices.SortFunc(table[1:], func(a, b wire.PKey) int { return int(a.Partition()) - int(b.Partition()) })
	return table[:min(len(table), wire.MaxPKeys)]
}

// keysOf returns the table that this SM wants a port to have.
func (m *Manager) keysOf(p *port) wire.PKeyTable {
	if m.config.Partitions == nil {
		return wire.PKeyTable{wire.DefaultPKey}
	}
	return m.config.Partitions.Table(p.guid, p == m.view.own)
}

// setPKeys writes each end port's table, as far as it could reach under any master. OpenSM
// would first read the blocks. Without partitions, the table of a port that has booted will do.
func (m *Manager) setPKeys() {
	if m.config.Partitions == nil {
		return
	}
	for _, p := range m.view.endPorts() {
		keys := m.keysOf(p)
		for first := 0; first < len(m.config.Partitions.Table(p.guid, true)); first += mad.BlockPKeys {
			var block [mad.BlockPKeys]wire.PKey
			copy(block[:], keys[min(first, len(keys)):])
			m.set(p.path, mad.AttrPKeyTable, uint32(first/mad.BlockPKeys), func(smp *mad.MAD) { smp.SetPKeyBlock(block) },
				func(answer *mad.MAD) bool { return answer.Status() == mad.OK && answer.PKeyBlock() == block })
		}
	}
}
