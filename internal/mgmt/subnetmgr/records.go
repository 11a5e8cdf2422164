package subnetmgr

import (
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
)

// Records is all that an SM tells its SA: the subnet as the last heavy sweep left it.
type Records struct {
	ports  []*EndPort
	byLID  map[wire.LID]*EndPort
	byGUID map[wire.GUID]*EndPort
	tables map[*node]packed[wire.PortNum]
}

// EndPort is a port that has confirmed the LIDs that the SM gave it.
type EndPort struct {
	LID   wire.LID
	LMC   uint8
	GID   mad.GID
	PKeys wire.PKeyTable

	port *port
}

// Records returns one value, kept up to date, from the SM's first heavy sweep as master until it stops,
// and otherwise nil. serving says whether it is the master now, and has swept since it became that.
func (m *Manager) Records() (records *Records, serving bool) { return m.records, m.serving }

// publish follows a heavy sweep, also one in which some Sets failed.
func (m *Manager) publish() {
	if m.records == nil {
		m.records = new(Records)
	}
	m.serving = true
	r := m.records
	*r = Records{byLID: map[wire.LID]*EndPort{}, byGUID: map[wire.GUID]*EndPort{}, tables: map[*node]packed[wire.PortNum]{}}
	for _, p := range m.view.endPorts() {
		if p.node.isSwitch() {
			r.tables[p.node] = p.node.held.ports
		}
		lids := m.lidsOf(p)
		if lids.base == 0 || p.held() != lids {
			continue
		}
		end := &EndPort{lids.base, lids.lmc, mad.GID{Prefix: subnetPrefix, GUID: p.guid}, m.keysOf(p), p}
		r.ports = append(r.ports, end)
		r.byGUID[p.guid] = end
		for offset := range wire.LID(lids.size()) {
			r.byLID[lids.base+offset] = end
		}
	}
}

// Ports returns all the end ports, the SM's own first. The caller must not change them.
func (r *Records) Ports() []*EndPort { return r.ports }

// PortAt returns the port that answers to a LID, or nil.
func (r *Records) PortAt(lid wire.LID) *EndPort { return r.byLID[lid] }

// PortOf returns the port with a GUID, or nil.
func (r *Records) PortOf(guid wire.GUID) *EndPort { return r.byGUID[guid] }

// Record describes the port and its node.
func (e *EndPort) Record() mad.NodeRecord {
	info := e.port.node.info
	info.PortGUID, info.LocalPort = e.port.guid, e.port.num
	return mad.NodeRecord{LID: e.LID, NodeInfo: info, Description: e.port.node.description}
}

// Route follows the tables that the SM computed. If they lead to the port with that LID,
// it returns the rates of all the ports on the way, the first and the last included.
func (r *Records) Route(from *EndPort, to wire.LID) (rates []wire.Rate, ok bool) {
	at, target := from.port, r.byLID[to]
	rates = append(rates, at.info.Rate)
	for hops := 0; target != nil && hops <= len(r.tables)+1; hops++ {
		if at == target.port {
			return rates, true
		}
		out := at
		if at.node.isSwitch() {
			table := r.tables[at.node]
			if int(to) >= table.length || int(table.at(int(to))) >= len(at.node.ports) {
				break
			}
			out = &at.node.ports[table.at(int(to))]
		} else if hops > 0 {
			break
		}
		if out.peer == nil {
			break
		}
		at = out.peer
		if at.node.isSwitch() && at.node == target.port.node {
			at = target.port
		}
		rates = append(rates, out.info.Rate, at.info.Rate)
	}
	return nil, false
}
