package script

import (
	"maps"
	"slices"

	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/nodes/transport"
	"github.com/ibsim/ibsim/nodes/ud"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// Transport is an endpoint of one of the scenario's own Transports. Its connections share its receive buffers and completions.
type Transport struct {
	Endpoint
	own *hca.Own
}

// Transports returns the names of the scenario's own, sorted.
func (r *Run) Transports() []string { return r.whole().OwnTransports() }

// OpenTransport returns an endpoint with the run's parameters, as changed by the functions given.
func (h *Host) OpenTransport(name string, changes ...func(*ud.Config)) *Transport {
	e, w := &Transport{Endpoint: Endpoint{host: h}}, h.run.whole()
	e.own = w.OpenTransport(name, h.port, paramReader{h.run}, configure(h, w.Config.UD(), changes), e.complete)
	e.own.Meter().Reliable = true
	e.opened(e.own.PostRecv, e.own.Meter())
	return e
}

// paramReader hides the rest of a run from a transport.
type paramReader struct{ transport.Params }

// Unordered reports whether the transport lets messages overtake each other.
func (e *Transport) Unordered() bool { return e.own.Unordered() }

// Connection carries messages from one Transport to another.
type Connection struct {
	sender *hca.OwnSender
	owner  *Transport
}

// Connect returns a new connection to a peer. It starts connected: no packet is exchanged.
func (e *Transport) Connect(peer *Transport) Connection {
	return Connection{must(e.own.Connect(peer.own)), e}
}

// Send posts a message of any size.
func (c Connection) Send(m verbs.Message) { c.owner.posted(c.sender.Send(m)) }

// transportParam is the name of the Choice that takes a scenario's Transports.
const transportParam = "transport"

// withTransports returns the parameter, with the names of some transports among its words if it chooses the transport.
func (p Param) withTransports(own map[string]transport.Policy) Param {
	if p.Name != transportParam || p.words == nil || len(own) == 0 {
		return p
	}
	unlisted := slices.DeleteFunc(slices.Sorted(maps.Keys(own)), func(name string) bool { return slices.Contains(p.words, name) })
	extended := Choice(p.Name, slices.Concat(p.words, unlisted), p.about)
	extended.Default = p.Default
	return extended
}
