package subnetmgr

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
)

// renumber returns new groups with numbers that are safe to write over the held ones. A switch goes on forwarding while
// it is written to, so a group that stays keeps its number, and a new one takes a number that no entry uses, while there is one.
func renumber(fresh, held route.GroupTable) route.GroupTable {
	if len(held.Groups) == 0 || len(fresh.Groups) == 0 {
		return fresh
	}
	var inUse, taken [wirefmt.MaxGroup + 1]bool
	for _, number := range held.Numbers {
		inUse[number] = true
	}
	groups, numberOf := slices.Clone(held.Groups), make([]int, len(fresh.Groups))
	for i, group := range fresh.Groups {
		numberOf[i] = slices.IndexFunc(held.Groups, func(g route.Group) bool { return slices.Equal(g, group) })
		if kept := numberOf[i]; kept >= 0 {
			inUse[kept], taken[kept] = true, true
		}
	}
	for i, group := range fresh.Groups {
		if numberOf[i] >= 0 {
			continue
		}
		free := slices.Index(inUse[:], false)
		if free < 0 {
			free = slices.Index(taken[:], false)
		}
		numberOf[i], inUse[free], taken[free] = free, true, true
		if free == len(groups) {
			groups = append(groups, nil)
		}
		groups[free] = group
	}
	numbers := make([]uint8, len(fresh.Numbers))
	for lid, number := range fresh.Numbers {
		numbers[lid] = uint8(numberOf[number])
	}
	return route.GroupTable{Groups: groups, Numbers: numbers}
}

// writeGroups sets the blocks of groups that a switch has not confirmed.
func (m *Manager) writeGroups(n *node) {
	write := func(smp *mad.MAD) {
		for i, group := range blockOf(n.held.groups, int(smp.Modifier()), wirefmt.GroupsPerBlock) {
			wirefmt.PutGroup(smp.Data()[i*wirefmt.GroupMaskBytes:], group)
		}
	}
	blocks := n.held.confirmedGroups
	succeeded := func(answer *mad.MAD) bool { return confirm(blocks, answer) }
	for block, confirmed := range blocks {
		if !confirmed {
			m.set(n.path, wirefmt.AttrPortGroups, uint32(block), write, succeeded)
		}
	}
}

// writeGroupedBlock fills in a block of a table with groups.
func (h *heldTable) writeGroupedBlock(smp *mad.MAD) {
	data, block := (*[2 * wirefmt.GroupedLIDs]byte)(smp.Data()), int(smp.Modifier())
	var ports [wirefmt.GroupedLIDs]wire.PortNum
	var numbers [wirefmt.GroupedLIDs]uint8
	for i := copy(ports[:], h.ports.block(block, len(ports))); i < len(ports); i++ {
		ports[i] = wire.NoPort
	}
	copy(numbers[:], h.numbers.block(block, len(numbers)))
	for i := range ports {
		data[2*i], data[2*i+1] = byte(ports[i]), numbers[i]
	}
}
