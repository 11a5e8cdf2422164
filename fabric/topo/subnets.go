package topo

// Subnets returns the end ports in the groups that one SM can manage, in the order of their first nodes.
// The ports of one adapter or router may be in several.
func (t *Topology) Subnets() [][]*Port {
	var subnets [][]*Port
	seen := map[*Port]bool{}
	for _, end := range t.Ports((*Port).IsEndPort) {
		if seen[end] {
			continue
		}
		subnets = append(subnets, Reachable(end))
		for _, p := range subnets[len(subnets)-1] {
			seen[p] = true
		}
	}
	return subnets
}
