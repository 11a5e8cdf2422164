package topo

import "strings"

// Ring is ports of switches, each cabled to the node of the next, and the last to that of the first.
type Ring []*Port

// String goes once round, back to the first port. It adds each description that differs from its node's id.
func (r Ring) String() string {
	if len(r) == 0 {
		return "none"
	}
	var text strings.Builder
	for _, p := range r {
		text.WriteString(p.Described() + " -> ")
	}
	return text.String() + r[0].String()
}

// Described is String, followed by the node's description where that says more than the id.
func (p *Port) Described() string {
	if description := strings.TrimSpace(p.Node.Description); description != "" && description != p.Node.ID {
		return p.String() + " (" + description + ")"
	}
	return p.String()
}
