package sm

import (
	"iter"
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
)

// view is the subnet as one heavy sweep found it.
type view struct {
	nodes  []*node // in the order found
	byGUID map[wire.GUID]*node
	own    *port // the SM's
	sms    []*rival
}

type node struct {
	index       int // in the order found
	info        mad.NodeInfo
	path        path
	description string
	described   bool
	switchInfo  *mad.SwitchInfo
	held        *heldTable
	ports       []port
}

type port struct {
	node *node
	num  wire.PortNum
	guid wire.GUID
	end  bool // it takes a LID, and its GUID is known
	path path // a CA's port is managed through its own cable
	peer *port
	info mad.PortInfo // its State is 0 if it was never read
}

func (n *node) isSwitch() bool { return n.info.Type == wire.Switch }

func (p *port) down() bool { return p.info.State == wire.Down }

// findPort returns the first end port that matches, or nil. The view may be nil.
func (v *view) findPort(matches func(*port) bool) *port {
	if v == nil {
		return nil
	}
	for _, n := range v.nodes {
		for i := range n.ports {
			if p := &n.ports[i]; p.end && matches(p) {
				return p
			}
		}
	}
	return nil
}

// linkedPorts yields the external ports that were read, and are not Down.
func (n *node) linkedPorts() iter.Seq[*port] {
	return func(yield func(*port) bool) {
		for i := 1; i < len(n.ports); i++ {
			if p := &n.ports[i]; p.info.State > wire.Down && !yield(p) {
				return
			}
		}
	}
}

// pathBeyond returns the route to the other end of a port's cable, if one can pass there.
func (v *view) pathBeyond(p *port) (path, bool) {
	if len(p.path) == mad.MaxHops || !p.node.isSwitch() && p != v.own {
		return nil, false
	}
	return append(slices.Clip(p.path), p.num), true
}

// discover starts at the SM's own node; the answers drive all further requests.
func (m *Manager) discover() {
	m.view = &view{byGUID: map[wire.GUID]*node{}}
	m.probe(nil, nil)
}

// probe asks who is at the end of a route, whose last hop leaves by from.
func (m *Manager) probe(route path, from *port) {
	m.get(route, mad.AttrNodeInfo, 0, func(answer *mad.MAD) {
		info := answer.NodeInfo()
		n := m.view.byGUID[info.NodeGUID]
		if !possible(info, n) {
			return
		}
		if n == nil {
			n = m.addNode(info, route)
		}
		p := &n.ports[info.LocalPort]
		if from == nil {
			m.view.own = p
		} else {
			from.peer, p.peer = p, from
		}
		if !n.isSwitch() && !p.end {
			p.guid, p.end, p.path = info.PortGUID, true, route
			m.readPort(p)
		}
	})
}

// possible reports whether a real node could have given this answer. known is the node with its GUID, or nil.
func possible(info mad.NodeInfo, known *node) bool {
	if known != nil && (known.info.Type != info.Type || known.info.NumPorts != info.NumPorts) {
		return false
	}
	return info.Type >= wire.CA && info.Type <= wire.Router &&
		info.LocalPort <= info.NumPorts && (info.LocalPort > 0 || info.Type == wire.Switch)
}

func (m *Manager) addNode(info mad.NodeInfo, route path) *node {
	n := &node{index: len(m.view.nodes), info: info, path: route, ports: make([]port, int(info.NumPorts)+1)}
	m.view.nodes, m.view.byGUID[info.NodeGUID] = append(m.view.nodes, n), n
	for i := range n.ports {
		n.ports[i] = port{node: n, num: wire.PortNum(i), path: route}
	}
	m.describe(n)
	if n.isSwitch() {
		n.ports[0].guid, n.ports[0].end = info.PortGUID, true
		m.get(route, mad.AttrSwitchInfo, 0, func(answer *mad.MAD) {
			n.switchInfo = new(answer.SwitchInfo())
			for i := range n.ports {
				m.readPort(&n.ports[i])
			}
		})
	}
	return n
}

func (m *Manager) describe(n *node) {
	m.get(n.path, mad.AttrNodeDescription, 0, func(answer *mad.MAD) {
		n.description, n.described = answer.NodeDescription(), true
	})
}

func (m *Manager) readPort(p *port) {
	m.get(p.path, mad.AttrPortInfo, uint32(p.num), func(answer *mad.MAD) {
		if p.info = answer.PortInfo(); p.info.IsSM && p.end && p != m.view.own {
			m.meet(p)
		}
		if route, ok := m.view.pathBeyond(p); ok && p.num != 0 && p.info.State > wire.Down && p.peer == nil {
			m.probe(route, p)
		}
	})
}

// dropUnread forgets what did not answer in full, and the links to it. The other end
// of such a link then has no known peer, which light sweeps follow up. They cannot
// follow up a switch's port whose state is unknown, so that calls for a heavy one.
func (m *Manager) dropUnread() {
	v := m.view
	unread := func(n *node) bool { return n.isSwitch() && n.ports[0].info.State == 0 }
	for _, n := range v.nodes {
		for i := range n.ports {
			p := &n.ports[i]
			if p.peer != nil && (p.info.State <= wire.Down || unread(n)) {
				p.peer.peer, p.peer = nil, nil
			}
			if n.isSwitch() && !unread(n) && p.info.State == 0 {
				m.sweepLater("%v could not be read", p)
			}
		}
	}
	v.nodes = slices.DeleteFunc(v.nodes, func(n *node) bool {
		if unread(n) {
			delete(v.byGUID, n.info.NodeGUID)
		}
		return unread(n)
	})
	if v.own == nil || v.own.info.State == 0 {
		m.steps = nil
		m.sweepLater("its own port could not be read")
	}
}
