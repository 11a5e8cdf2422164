package nodes

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
)

// bootPKeys is the table of a port that no SM has written to.
func bootPKeys() wire.PKeyTable { return wire.PKeyTable{wire.DefaultPKey} }

// PKeys returns the port's P_Key table, less its unused entries.
func (d *Device) PKeys() wire.PKeyTable {
	return slices.DeleteFunc(slices.Clone(d.pkeys), func(key wire.PKey) bool { return key.Partition() == 0 })
}

// ownKey returns the port's key for a partition, or 0. An endpoint's PKey of 0 means the default partition.
func (d *Device) ownKey(partition wire.PKey) wire.PKey {
	return d.pkeys.Own(cmp.Or(partition, wire.DefaultPKey))
}

func (d *Device) checkMember(partition wire.PKey) error {
	if d.ownKey(partition).Partition() == 0 {
		return fmt.Errorf("%v is no member of the partition %v: its P_Keys are %v", d.port, cmp.Or(partition, wire.DefaultPKey).Partition(), d.PKeys())
	}
	return nil
}

// admits is the check that a queue pair makes of each packet.
func (t *turn) admits(p *wire.Packet) bool { return t.device.ownKey(t.partition).Admits(p.PKey) }

func (d *Device) servePKeys(m *mad.MAD) mad.Status {
	if m.Modifier() >= wire.MaxPKeys/mad.BlockPKeys { // on a switch, the upper half would name an external port
		return mad.BadValue
	}
	var table [wire.MaxPKeys]wire.PKey
	copy(table[:], d.pkeys)
	block := (*[mad.BlockPKeys]wire.PKey)(table[m.Modifier()*mad.BlockPKeys:])
	if m.Method() == mad.Set {
		*block = m.PKeyBlock()
		used := len(table)
		for used > 0 && table[used-1] == 0 {
			used--
		}
		d.pkeys = slices.Clone(table[:used])
	}
	m.SetPKeyBlock(*block)
	return mad.OK
}
