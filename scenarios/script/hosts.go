package script

import (
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/lookup"
	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// Host is a cabled port of an HCA, which can send and receive.
type Host struct {
	Port
	device   *hca.Adapter
	onMAD    func(from wire.LID, m *mad.MAD) bool
	requests map[mad.TID]func(*mad.MAD)

	hostSlot
}

func (r *Run) host(p *topo.Port) *Host {
	if r.hosts[p] == nil {
		r.hosts[p] = &Host{Port: r.port(p), device: r.whole().Subnet.Adapter(p), hostSlot: r.world.NewHost(p)}
	}
	return r.hosts[p]
}

func portsOf(hosts []*Host) []*topo.Port {
	return convert(hosts, func(h *Host) *topo.Port { return h.port })
}

// Hosts returns the hosts that take part: all, unless the parameter hosts says otherwise.
func (r *Run) Hosts() []*Host { return convert(r.whole().Hosts, r.host) }

// Host returns the host on a node's first cabled port, or on the port written "node:2".
func (r *Run) Host(name string) *Host { return must(r.FindHost(name)) }

// FindHost is Host, but returns an error where that would stop the run.
func (r *Run) FindHost(name string) (*Host, error) {
	p, err := lookup.One(name, r.whole().FindHosts)
	if err != nil {
		return nil, err
	}
	return r.host(p), nil
}

// HostLIDs returns the LIDs of those of Hosts that can be addressed now.
func (r *Run) HostLIDs() (lids []wire.LID) {
	for _, h := range r.Hosts() {
		if h.State() == wire.Active {
			lids = append(lids, h.LID())
		}
	}
	return lids
}

// HostByLID returns the host that has a LID.
func (r *Run) HostByLID(lid wire.LID) *Host {
	p := r.whole().OwnerOfLID(r.whole().Hosts, lid)
	if p == nil {
		r.Stopf("no host that takes part has the LID %d", lid)
	}
	return r.host(p)
}

// Memory returns the host's registered memory, which all its endpoints share.
func (h *Host) Memory() verbs.Memory {
	h.code().Caller()
	return h.device.Memory()
}

// PKeys returns the keys that the host's port holds now.
func (h *Host) PKeys() wire.PKeyTable { return h.device.PKeys() }
