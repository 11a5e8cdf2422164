package lookup

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/phrase"
)

// Server is the adapters of one machine.
type Server struct {
	Name  string
	Hosts []Host // in the order of their devices' names
	// Unplaced says why the machine of an adapter is not known, so that it stands alone. It is empty for any other server.
	Unplaced string
}

// Host is a cabled port of a server.
type Host struct {
	Port   *topo.Port
	Device string // what the server calls the adapter, such as mlx5_0; may be empty
}

// label is what a description or a server map says of an adapter.
type label struct{ server, device string }

// adapter is a node that has hosts, and its label.
type adapter struct {
	node *topo.Node
	label
	isMapped bool
	unplaced string
}

var (
	// deviceName fits the names that Linux and its start-up scripts give to adapters.
	deviceName = `(?i:HCA-?\d+|mlx\d_\w+|mthca\d+|qib\d+|hfi1_\d+|ib[ops]\d\w*)`
	isDevice   = regexp.MustCompile(`^` + deviceName + `$`)
	// oneWordLabel fits gpu01_mlx5_0, gpu01-ib0 and ibdm's gpu01/U1.
	oneWordLabel = regexp.MustCompile(`^(?:(.+?)[-_/:.](` + deviceName + `)|(.*\d)[-_/:.](ib\d+)|([^/]+)/(U\d+))$`)
	hostName     = regexp.MustCompile(`^[\pL\d][\pL\d_.#/-]*$`)
	// standIn fits what takes the place of a host name until one is set, and the first words of vendors' descriptions.
	standIn = regexp.MustCompile(`(?i)^(localhost(\..*)?|unknown|none|MT\d{4,5}|ConnectX.*|BlueField.*|Mellanox|NVIDIA|QLogic|Voltaire)$`)
)

// readLabel splits a text such as "luna-0533 mlx5_7". A text of another form is all taken for the server.
func readLabel(text string) label {
	words := strings.Fields(text)
	if len(words) == 2 && hasDigit(words[1]) && !isNumber(words[1]) || len(words) > 2 && isDevice.MatchString(words[1]) {
		return label{words[0], strings.Join(words[1:], " ")}
	}
	text = strings.Join(words, " ")
	if m := oneWordLabel.FindStringSubmatch(text); m != nil {
		return label{m[1] + m[3] + m[5], m[2] + m[4] + m[6]}
	}
	return label{server: text}
}

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

func isNumber(text string) bool { return strings.Trim(text, "0123456789") == "" }

func isCabled(n *topo.Node) bool { return len(slices.Collect(n.Cabled())) > 0 }

func hasHosts(n *topo.Node) bool {
	return slices.ContainsFunc(slices.Collect(n.Cabled()), (*topo.Port).IsHost)
}

// adapter labels a node by the server map, or else by its description.
func (f *Finder) adapter(n *topo.Node) *adapter {
	given, isMapped := f.mapped[n]
	a := &adapter{node: n, label: readLabel(n.Description), isMapped: isMapped}
	if isMapped {
		mapped := given.label()
		a.label = label{mapped.server, cmp.Or(mapped.device, a.device)}
	}
	firstWord, _, _ := strings.Cut(a.server, " ")
	isStandIn := standIn.MatchString(firstWord) || isDevice.MatchString(a.server) || madeFromGUID.MatchString(a.server)
	switch {
	case given.server != "":
	case isMapped && isStandIn: // the map was made from the descriptions
		a.unplaced = "its name in the map has no host name"
	case isMapped:
	case n.Description == n.ID && a.device == "" && !madeFromGUID.MatchString(n.ID): // a person or a generator chose it
	case isStandIn, !hostName.MatchString(a.server):
		a.unplaced = "its description has no host name"
	}
	return a
}

// adapters labels each node that has hosts.
func (f *Finder) adapters() (all []*adapter) {
	for _, n := range f.Topology.Nodes {
		if hasHosts(n) {
			all = append(all, f.adapter(n))
		}
	}
	dropDomains(all)
	described := map[string][]*adapter{} // by host name; a list of servers is taken at its word
	for _, a := range all {
		if a.unplaced == "" && f.mapped[a.node].server == "" {
			described[a.server] = append(described[a.server], a)
		}
	}
	for _, namesakes := range described {
		if f.fitOneServer(namesakes) {
			continue
		}
		for _, a := range namesakes {
			a.unplaced = "several machines seem to have its host name"
		}
	}
	return all
}

// fitOneServer tells one machine's adapters from those of machines that were installed from one image, and so share a name.
func (f *Finder) fitOneServer(adapters []*adapter) bool {
	const mostAdapters = 32 // twice what large GPU servers have
	devices := map[string]bool{}
	for _, a := range adapters {
		device := a.device
		if a.isMapped {
			device = f.mapped[a.node].label().device
		}
		// A machine has no two devices of one name. Where devices have no names, a host name that someone chose is trusted.
		isChosen := a.isMapped || hasDigit(a.server)
		if devices[device] && (device != "" || !isChosen) {
			return false
		}
		devices[device] = true
	}
	return len(adapters) <= mostAdapters
}

// dropDomains shortens each host name that needs no domain to tell it from others.
func dropDomains(adapters []*adapter) {
	fullNames := map[string][]string{}
	for _, a := range adapters {
		short, _, hasDomain := strings.Cut(a.server, ".")
		if hasDomain && !isNumber(short) && !slices.Contains(fullNames[short], a.server) {
			fullNames[short] = append(fullNames[short], a.server)
		}
	}
	for _, a := range adapters {
		short, _, _ := strings.Cut(a.server, ".")
		if len(fullNames[short]) == 1 {
			a.server = short
		}
	}
}

// AllServers returns the fabric's servers in the natural order of their names, with the unplaced adapters last.
func (f *Finder) AllServers() []*Server {
	if f.serverOf != nil {
		return f.allServers
	}
	f.serverOf = map[*topo.Node]*Server{}
	adapters := f.adapters()
	slices.SortStableFunc(adapters, func(a, b *adapter) int {
		return cmp.Or(phrase.Compare(a.device, b.device), cmp.Compare(f.mapped[a.node].order, f.mapped[b.node].order))
	})
	var placed, unplaced []*Server
	byName := map[string]*Server{}
	for _, a := range adapters {
		s := byName[a.server]
		switch {
		case a.unplaced != "":
			s = &Server{Name: a.node.String(), Unplaced: a.unplaced}
			unplaced = append(unplaced, s)
		case s == nil:
			s = &Server{Name: a.server}
			byName[s.Name] = s
			placed = append(placed, s)
		}
		for p := range a.node.Cabled() {
			s.Hosts = append(s.Hosts, Host{p, a.device})
		}
		f.serverOf[a.node] = s
	}
	slices.SortFunc(placed, compareServers)
	slices.SortFunc(unplaced, compareServers)
	f.allServers = slices.Concat(placed, unplaced)
	return f.allServers
}

func compareServers(a, b *Server) int { return phrase.Compare(a.Name, b.Name) }

// ServerOf returns nil for a node that has no host.
func (f *Finder) ServerOf(n *topo.Node) *Server {
	f.AllServers()
	return f.serverOf[n]
}

// Servers returns the servers of a list, in its order. An adapter stands for its server.
// A server that is named twice is refused, since the job would be smaller than the list.
func (f *Finder) Servers(list string) ([]*Server, error) {
	finder := f.withServersFirst()
	var all []*Server
	seen := map[*Server]bool{}
	err := finder.eachItem(list, true, func(item string) error {
		servers, err := finder.serversOfItem(item)
		for _, s := range servers {
			if seen[s] {
				return fmt.Errorf("the server %q is named twice, the second time by %q", s.Name, item)
			}
			seen[s] = true
		}
		all = append(all, servers...)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case len(all) == 0:
		return nil, errors.New("that names no server")
	}
	return all, nil
}

func (f *Finder) serversOfItem(item string) (servers []*Server, err error) {
	matches, err := f.item(item)
	if err != nil {
		return nil, err
	}
	names, _ := expand(item) // without an error, or else the brackets are part of a name
	seen := map[string]bool{}
	for _, name := range names {
		if seen[name] {
			return nil, fmt.Errorf("%q is named twice in %q", name, item)
		}
		seen[name] = true
	}
	for _, m := range matches {
		s := f.ServerOf(m.node)
		if s != nil {
			servers = append(servers, s)
		} else if !m.optional {
			return nil, fmt.Errorf("%q is not a server, nor an adapter of one", m.node)
		}
	}
	if servers == nil {
		return nil, fmt.Errorf("no server fits %q", item)
	}
	servers = Distinct(servers)
	if matches[0].optional && len(names) == 1 { // a pattern has no order of its own
		slices.SortFunc(servers, compareServers)
	}
	return servers, nil
}

// unknownServer looks for the nearest names only when it is read, since that is slow.
type unknownServer struct {
	finder *Finder
	name   string
}

func (u unknownServer) Error() string {
	var known []string
	for _, s := range u.finder.AllServers() {
		known = append(known, s.Name)
	}
	return fmt.Sprintf("there is no server or node %q; the nearest names are %s", u.name, phrase.Nearest(u.name, known))
}

// indexServers finds the nodes that each server's name stands for.
func (f *Finder) indexServers() {
	if f.servers == nil {
		f.servers = f.nodesBy(f.serverNames)
	}
}

// withServersFirst returns a copy that tries servers before nodes. It builds the indexes first, so that the two share them.
func (f *Finder) withServersFirst() *Finder {
	f.index()
	f.indexServers()
	finder := *f
	finder.serversFirst = true
	return &finder
}

// serverNames returns the name of an adapter's server. Unless a server map overrides
// the description, it adds the host name as that has it, with and without its domain.
func (f *Finder) serverNames(n *topo.Node) []string {
	names := hostNames(n)
	if given, isMapped := f.mapped[n]; isMapped && hasHosts(n) {
		names = []string{given.label().server}
	}
	if s := f.ServerOf(n); s != nil && s.Unplaced == "" && !slices.Contains(names, s.Name) {
		names = append(names, s.Name)
	}
	return names
}

// server returns a server's adapters in the order of their names, so that mlx5_2 comes before mlx5_10.
func (f *Finder) server(name string) (adapters []match) {
	f.indexServers()
	for _, n := range f.servers[name] {
		adapters = append(adapters, match{node: n, plural: true})
	}
	slices.SortStableFunc(adapters, func(a, b match) int {
		x, y := a.node.Description, b.node.Description
		m, n := f.mapped[a.node], f.mapped[b.node]
		byMap := cmp.Or(phrase.Compare(m.name, n.name), cmp.Compare(m.order, n.order))
		return cmp.Or(byMap, cmp.Compare(len(x), len(y)), strings.Compare(x, y))
	})
	return adapters
}
