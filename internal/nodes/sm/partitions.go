package sm

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
)

// Partitions says who is to be in which partition. Unless it says otherwise, a port is a
// limited member of the default one, and the master's own a full member.
type Partitions struct {
	Ports    map[wire.GUID]wire.PKeyTable
	AsMaster map[wire.GUID]wire.PKeyTable // in place of that, for the port of the master
}

// Table returns the keys of a port: the default partition's first, and then the others in order.
func (p *Partitions) Table(port wire.GUID, isMaster bool) wire.PKeyTable {
	wanted := slices.Concat(p.Ports[port], wire.PKeyTable{wire.DefaultPKey.Partition()})
	if isMaster {
		wanted = slices.Concat(p.AsMaster[port], wire.PKeyTable{wire.DefaultPKey})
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
		keys, reach := m.keysOf(p), len(m.config.Partitions.Table(p.guid, true))
		for first := 0; first < reach; first += mad.BlockPKeys {
			var block [mad.BlockPKeys]wire.PKey
			copy(block[:], keys[min(first, len(keys)):])
			m.set(p.path, mad.AttrPKeyTable, uint32(first/mad.BlockPKeys), func(smp *mad.MAD) { smp.SetPKeyBlock(block) },
				func(answer *mad.MAD) bool { return answer.Status() == mad.OK && answer.PKeyBlock() == block })
		}
	}
}
