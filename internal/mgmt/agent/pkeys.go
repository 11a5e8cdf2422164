package agent

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

// externalPKeys is the room at a port of a switch, as in the classic ibsim. OpenSM reads every block of every port.
const externalPKeys = 64

// bootPKeys is the table of a port that no SM has written to.
func bootPKeys() wire.PKeyTable { return wire.PKeyTable{wire.DefaultPKey} }

func (a *Agent) servePKeys(m *mad.MAD) mad.Status {
	number := m.Modifier() & 0xFFFF
	if port := m.Modifier() >> 16; port != 0 && a.nodeType == wire.Switch {
		return a.serveExternalPKeys(a.numberedPort(port), number, m)
	}
	if number >= wire.MaxPKeys/mad.BlockPKeys {
		return mad.BadValue
	}
	var table [wire.MaxPKeys]wire.PKey
	copy(table[:], a.PKeys)
	block := (*[mad.BlockPKeys]wire.PKey)(table[number*mad.BlockPKeys:])
	if m.Method() == mad.Set {
		*block = m.PKeyBlock()
		used := len(table)
		for used > 0 && table[used-1] == 0 {
			used--
		}
		a.PKeys = slices.Clone(table[:used])
		a.all.owner.Rekeyed(a.port)
	}
	m.SetPKeyBlock(*block)
	return mad.OK
}

// serveExternalPKeys only stores the table of a switch's port. It is as long as an end port's, which an SM copies to it.
func (a *Agent) serveExternalPKeys(p *topo.Port, block uint32, m *mad.MAD) mad.Status {
	if p == nil || block >= externalPKeys/mad.BlockPKeys {
		return mad.BadValue
	}
	var atBoot [blockBytes]byte
	if block == 0 {
		atBoot = [blockBytes]byte{0xFF, 0xFF}
	}
	a.all.serveBlock(p, block, atBoot, m)
	return mad.OK
}
