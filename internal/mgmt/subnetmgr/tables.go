package subnetmgr

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/mgmt/routing"
	"github.com/ibsim/ibsim/nodes/sm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// topology returns the view in the form that routing engines take, node for node.
func (m *Manager) topology() *topo.Topology {
	t := new(topo.Topology)
	copies := map[*node]*topo.Node{}
	for _, n := range m.view.nodes {
		copied, err := t.Add(n.info.Type, n.info.NodeGUID.String(), len(n.ports)-1)
		if err != nil {
			panic(err) // the view holds each node once, and only nodes of a valid fabric
		}
		copied.Description, copied.GUID, copied.SystemGUID = n.description, n.info.NodeGUID, n.info.SystemGUID
		copied.Name = n.name
		copies[n] = copied
	}
	for _, n := range m.view.nodes {
		for i, p := range n.ports {
			copied := topo.Port{Node: copies[n], Num: p.num, GUID: p.guid, LID: m.lidsOf(&p).base, LMC: m.lidsOf(&p).lmc, Rate: p.info.Rate}
			if p.peer != nil {
				copied.Peer = &copies[p.peer.node].Ports[p.peer.num]
			}
			copies[n].Ports[i] = copied
		}
	}
	return t
}

// switchTable is the table and the groups of one switch.
type switchTable struct {
	ports   packed[wire.PortNum] // by LID
	numbers packed[uint8]        // by LID: its group
	groups  []route.Group
}

// heldTable is what a switch was last given, and the blocks of that which it has confirmed.
type heldTable struct {
	switchTable
	confirmed       []bool
	confirmedGroups []bool
	blockLIDs       int // fewer if the entries have groups
}

// replace takes a new table. The blocks that do not change stay confirmed.
func (h *heldTable) replace(table switchTable) {
	old := h.switchTable
	h.switchTable = table
	h.confirmed = stillConfirmed(h.confirmed, table.ports.length, h.blockLIDs, func(block int) bool {
		return slices.Equal(old.ports.block(block, h.blockLIDs), table.ports.block(block, h.blockLIDs)) &&
			slices.Equal(old.numbers.block(block, h.blockLIDs), table.numbers.block(block, h.blockLIDs))
	})
	h.confirmedGroups = stillConfirmed(h.confirmedGroups, len(table.groups), wirefmt.GroupsPerBlock, func(block int) bool {
		const size = wirefmt.GroupsPerBlock
		return slices.EqualFunc(blockOf(old.groups, block, size), blockOf(table.groups, block, size), slices.Equal)
	})
}

func stillConfirmed(before []bool, entries, blockSize int, isUnchanged func(block int) bool) []bool {
	confirmed := make([]bool, (entries+blockSize-1)/blockSize)
	for block := range min(len(confirmed), len(before)) {
		confirmed[block] = before[block] && isUnchanged(block)
	}
	return confirmed
}

// blockOf returns a block of some entries. The last one may be short, and any beyond it is empty.
func blockOf[Entry any](entries []Entry, block, size int) []Entry {
	return entries[min(block*size, len(entries)):min((block+1)*size, len(entries))]
}

// confirm notes whether an answer shows a block as set, and reports that.
func confirm(blocks []bool, answer *mad.MAD) (succeeded bool) {
	succeeded = answer.Status() == mad.OK
	blocks[answer.Modifier()] = succeeded
	return succeeded
}

// tablesToKeep returns what the switches were last given, node for node. As in OpenSM, it
// returns none once a switch is new or a link has come up, so that new paths come into use.
func (m *Manager) tablesToKeep() route.Tables {
	for _, n := range m.view.nodes {
		for p := range n.linkedPorts() {
			if p.info.State == wire.Init {
				return nil
			}
		}
		if n.isSwitch() && m.tables[n.info.NodeGUID] == nil {
			return nil
		}
	}
	tables := make(route.Tables, len(m.view.nodes))
	for i, n := range m.view.nodes {
		if held := m.tables[n.info.NodeGUID]; held != nil {
			tables[i] = held.ports.unpack()
		}
	}
	return tables
}

// computeTables routes the fabric as it was discovered, and programs the tables when OpenSM would have them.
func (m *Manager) computeTables() {
	fabric := m.topology()
	tables, engine, fallback := routing.Route(m.config.Routing, fabric, m.tablesToKeep())
	groups := make(route.Groups, len(tables))
	if m.config.Groups != nil {
		groups = m.config.Groups(fabric, tables, engine)
	}
	usual := routing.PaceOf(engine).Time(routing.WorkOf(fabric))
	m.routingTime = vtime.Duration(m.config.Slowdown * float64(usual))
	m.routingEnds = m.now.Add(m.routingTime)
	m.steps = slices.Insert(m.steps, 0, func() {
		if fallback != nil {
			m.logf(sm.Routed, "%v", fallback)
		}
		if m.config.OnRouted != nil {
			m.config.OnRouted(engine, fallback)
		}
		m.holdTables(tables, groups)
		m.programTables()
	})
}

// holdTables gives each switch of the view the tables that it is to have.
func (m *Manager) holdTables(tables route.Tables, groups route.Groups) {
	ports, numbers := newPacker[wire.PortNum](), newPacker[uint8]()
	for i, n := range m.view.nodes {
		if !n.isSwitch() {
			continue
		}
		n.held = m.tables[n.info.NodeGUID]
		if n.held == nil {
			n.held = &heldTable{blockLIDs: mad.BlockLIDs}
			if m.config.Groups != nil {
				n.held.blockLIDs = wirefmt.GroupedLIDs
			}
			m.tables[n.info.NodeGUID] = n.held
		}
		safe := renumber(groups[i], route.GroupTable{Groups: n.held.groups, Numbers: n.held.numbers.unpack()})
		n.held.replace(switchTable{ports: ports.pack(tables[i]), numbers: numbers.pack(safe.Numbers), groups: safe.Groups})
	}
}

// programTables sets each switch's top LID and groups, then block 0 on all switches, then block 1, and so on.
func (m *Manager) programTables() {
	var switches []*node
	blocks := 0
	for _, n := range m.view.nodes {
		if !n.isSwitch() {
			continue
		}
		m.writeGroups(n)
		switches = append(switches, n)
		blocks = max(blocks, len(n.held.confirmed))
		if top := wire.LID(n.held.ports.length - 1); n.switchInfo.TableTop != top {
			m.setSwitch(n, mad.SwitchInfo{TableTop: top})
		}
	}
	block := -1
	m.moreRequests = func() bool {
		block++
		if block >= blocks {
			return false
		}
		for _, n := range switches {
			m.setBlock(n, block)
		}
		return true
	}
}

// setBlock sets a block of a switch's table, unless that is confirmed. These are most of a sweep's SMPs, so they need no closure.
func (m *Manager) setBlock(n *node, block int) {
	h := n.held
	if block >= len(h.confirmed) || h.confirmed[block] {
		return
	}
	attribute := mad.AttrLinearTable
	if m.config.Groups != nil {
		attribute = wirefmt.AttrGroupedTable
	}
	m.blocks++
	m.waiting.Push(request{path: n.path, method: mad.Set, attribute: attribute, modifier: uint32(block), table: h})
}

// writeBlock fills in the Set of a block.
func (h *heldTable) writeBlock(smp *mad.MAD) {
	if smp.Attribute() == mad.AttrLinearTable {
		h.writeLinearBlock(smp)
	} else {
		h.writeGroupedBlock(smp)
	}
}

func (h *heldTable) writeLinearBlock(smp *mad.MAD) {
	data, entries := smp.Data(), h.ports.block(int(smp.Modifier()), mad.BlockLIDs)
	for i := len(entries); i < len(data); i++ {
		data[i] = byte(wire.NoPort)
	}
	copy(data, wirefmt.Bytes(entries))
}

// takeListedLIDs serves the ports whose LIDs the routing engine dictates, and reserves those of absent ports.
func (m *Manager) takeListedLIDs(space *lidSpace, ends []*port) {
	listed := m.config.Routing.LIDs
	for _, p := range ends {
		if lids := (lidRange{listed[p.guid], lmcFor(p.node.info.Type, m.config.LMC)}); m.lids[p.guid].base == 0 && space.take(lids) {
			m.lids[p.guid] = lids
		}
	}
	for _, base := range listed {
		space.take(lidRange{base: base}) // this also keeps any aligned range from covering it
	}
}
