package traffic

import (
	"slices"

	"github.com/ibsim/ibsim/internal/hardware"
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic/internal/collective"
	"github.com/ibsim/ibsim/scenarios/traffic/internal/opgraph"
)

// wiring is a job's hosts and the links among its ranks. It is complete before the job starts, since confined code cannot connect.
type wiring struct {
	servers    []string
	hosts      []*script.Host
	ports      []jobPort // by host
	links      []*link   // those over the fabric, by flow
	carrier    carrier
	model      hostModel
	isConfined bool // no rank touches two hosts, or a rank on another host
	isWaking   bool // see advanceWoken
}

func (j *Job) seatRanks(seats []seat) {
	j.ranks, j.isConfined = make([]rank, len(seats)), !j.graph.CrossesRanks()
	indexes, servers, firstHosts := map[*script.Host]hostIndex{}, map[string]int{}, map[string]*script.Host{}
	for i, s := range seats {
		name := s.server.Name
		from, until := s.adapters()
		if firstHosts[name] == nil {
			servers[name], firstHosts[name] = len(servers), s.server.Hosts[from]
			j.servers = append(j.servers, name)
		}
		r := &j.ranks[i]
		*r = rank{
			job: j, id: opgraph.Rank(i), server: servers[name], code: world.HostOf(s.server.Hosts[from]),
			links: map[linkKey]*link{}, mailbox: opgraph.NewMailbox[letter](j.graph), onAck: map[sendID]opgraph.OpIndex{},
		}
		for at := from; at < until; at++ {
			host := s.server.Hosts[at]
			if _, known := indexes[host]; !known {
				indexes[host] = hostIndex(len(j.hosts))
				j.hosts = append(j.hosts, host)
			}
			r.adapters = append(r.adapters, collective.Adapter{ID: collective.AdapterID(indexes[host]), Rail: int(s.server.Rails[at])})
			j.isConfined = j.isConfined && host == firstHosts[name]
		}
	}
	if err := checkAddresses(j.hosts); err != nil {
		j.run.Stopf("%w", err)
	}
	if !j.isConfined {
		j.world.Threads.Tie()
	}
	j.model = newHostModel(j.run, j.hosts, j.spec.Transport, 0)
	j.model.readHardware(script.NewIdleFabric(j.run))
	for i := range j.ranks {
		j.ranks[i].hardware = j.model.hardware[j.ranks[i].adapters[0].ID]
	}
}

func (j *Job) openCarrier() {
	j.ports = make([]jobPort, len(j.hosts))
	claim := func(host hostIndex, e *script.Endpoint) {
		measure.Claim(e, (*timedJob)(j))
		j.ports[host].counter = measure.Layer(e)
	}
	retry := func(id flowID) { j.links[id].resume() }
	user := carrierUser{hosts: j.hosts, sl: j.spec.SL, complete: j.completeAt, claim: claim, retry: retry, confined: j.isConfined}
	j.carrier = user.reliableCarrier(j.spec.Transport)
}

// connect returns a rank's link, which it opens between two hosts if it is new.
func (j *Job) connect(from *rank, key linkKey, ends pair) *link {
	if l := from.links[key]; l != nil {
		return l
	}
	l := &link{from: from, to: &j.ranks[key.peer], flow: flowID(len(j.links)), ends: ends}
	l.isLocal = l.from.server == l.to.server
	from.links[key] = l
	if l.isLocal {
		return l
	}
	if len(j.links) == maxLinks {
		j.run.Stopf("%sthe job needs more than %d connections", j.spec.prefix(), maxLinks)
	}
	j.links = append(j.links, l)
	j.carrier.connect(l.flow, ends)
	return l
}

// connectSends opens the links of the graph's plain sends. A send's adapter is also the one that it reaches, if its receiver has as many.
func (j *Job) connectSends() {
	for i := range j.graph.Ops {
		op := &j.graph.Ops[i]
		if op.Kind != opgraph.Send {
			continue
		}
		from, to := &j.ranks[op.Rank], &j.ranks[op.Peer]
		hostOf := func(r *rank) hostIndex { return hostIndex(r.adapters[int(op.Adapter)%len(r.adapters)].ID) }
		j.connect(from, sendKey(to.id, op), pair{hostOf(from), hostOf(to)})
		if op.Mode == opgraph.Rendezvous {
			j.connect(to, sendKey(from.id, op), pair{hostOf(to), hostOf(from)})
			j.connect(from, sendKey(to.id, op).aside(), pair{hostOf(from), hostOf(to)})
		}
	}
}

// planCalls chooses how each of the graph's collectives runs, and opens its links.
func (j *Job) planCalls() {
	groups, alike := make([]*group, len(j.graph.Groups)), map[opgraph.Call]*call{}
	for _, c := range j.graph.Calls {
		if groups[c.Group] == nil {
			groups[c.Group] = j.newGroup(c.Group)
		}
		if alike[c] == nil {
			plan := j.newPlan(groups[c.Group], c)
			alike[c] = &call{groups[c.Group], plan, lookaheadFor(plan)}
			j.checkRoomFor(c)
			j.connectCall(alike[c])
		}
		j.calls = append(j.calls, alike[c])
	}
}

// checkRoomFor stops the run over an all-to-all whose connections would not fit in memory.
func (j *Job) checkRoomFor(c opgraph.Call) {
	const bytesPerPair = 1800
	ranks := float64(len(j.graph.Groups[c.Group]))
	if err := checkMemory(ranks*ranks*bytesPerPair, "an all-to-all connects every pair, so take fewer ranks"); err != nil && c.Operation == opgraph.AllToAll {
		j.run.Stopf("%s%w", j.spec.prefix(), err)
	}
}

func (j *Job) newGroup(id int32) *group {
	g := &group{id: id, members: j.graph.Groups[id], places: map[opgraph.Rank]collective.Place{}}
	members := make([]collective.Member, len(g.members))
	for place, member := range g.members {
		g.places[member] = collective.Place(place)
		members[place] = collective.Member{Server: j.ranks[member].server, Adapters: j.ranks[member].adapters}
	}
	g.layout = collective.NewGroup(members)
	return g
}

func (j *Job) newPlan(g *group, c opgraph.Call) *collective.Plan {
	if j.spec.plainChunk > 0 {
		return collective.NewPlainPlan(g.layout, c.Bytes, int64(j.spec.plainChunk))
	}
	// The choice goes by the fastest link as it was built, so that a bad cable does not change the algorithm too.
	first := &j.ranks[g.members[0]]
	tuning := collective.Tuning{Algorithm: collective.Algorithm(j.spec.Algorithm), Ideal: j.world.Config.IsIdeal(), Interconnect: first.hardware.Interconnect}
	for _, member := range g.members {
		tuning.Link = max(tuning.Link, hardware.Bandwidth(j.ranks[member].code.BuiltRate().Gbps()))
	}
	return collective.NewPlan(g.layout, c, tuning)
}

func (j *Job) connectCall(c *call) {
	g := c.group
	for place, member := range g.members {
		from := collective.Place(place)
		for _, peer := range c.plan.Receivers(from) {
			source, destination := g.layout.Route(from, peer.Place, peer.Channel)
			data := j.connect(&j.ranks[member], g.key(peer), pair{hostIndex(source), hostIndex(destination)})
			if c.plan.Buffer > 0 && data.back == nil {
				key := g.key(collective.Peer{Place: from, Channel: peer.Channel}).aside()
				data.back = j.connect(data.to, key, pair{data.ends.to, data.ends.from})
				data.back.back = data
			}
		}
	}
}

// Hosts returns those that the job's ranks drive.
func (j *Job) Hosts() []*script.Host { return slices.Clone(j.hosts) }
