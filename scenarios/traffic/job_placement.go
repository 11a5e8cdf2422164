package traffic

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim"
)

// Placement says which rank runs where.
type Placement string

// The placements. A collective has as many ranks as there is room for, and its rings take the servers in the order of their first ranks.
const (
	Packed Placement = "packed" // fills one server after another
	Spread Placement = "spread" // deals the ranks to the servers in turn, or spaces them evenly if they are fewer
	Random Placement = "random" // draws a place for each rank
	Listed Placement = "list"   // Servers has an entry for each rank, so one may come many times
)

// maxRanks keeps a mistyped number from taking all memory.
const maxRanks = 1 << 20

// seat is where a rank runs: one of the equal parts of a server.
type seat struct {
	server    *script.Server
	index, of int
}

// adapters returns the range of the server's hosts that the rank drives. Ranks share one if there are too few.
func (s seat) adapters() (from, until int) {
	count := len(s.server.Hosts)
	from = s.index * count / s.of
	return from, max((s.index+1)*count/s.of, from+1)
}

// adaptersPerRank returns how many the graph's sends name. A rank of such a graph is often a whole server.
func (s *JobSpec) adaptersPerRank() int {
	most := 1
	if s.Graph != nil {
		for i := range s.Graph.ops.Ops {
			most = max(most, int(s.Graph.ops.Ops[i].Adapter)+1)
		}
	}
	return most
}

// seatsOn returns how many ranks a server has room for, if each drives so many adapters.
func (s *JobSpec) seatsOn(server *script.Server, each int) int {
	return cmp.Or(s.RanksPerServer, max(len(server.Hosts)/each, 1))
}

// place returns each rank's seat.
func (s *JobSpec) place(r *script.Run) ([]seat, error) {
	if slices.ContainsFunc(s.Servers, func(server *script.Server) bool { return len(server.Hosts) == 0 }) {
		return nil, errors.New("a job's server has no host")
	}
	if s.Placement == Listed {
		return s.placeAsListed()
	}
	var seats []seat
	each := s.adaptersPerRank()
	for _, server := range s.Servers {
		count := s.seatsOn(server, each)
		if len(seats)+count > maxRanks {
			return nil, fmt.Errorf("a job can have at most %d ranks", maxRanks)
		}
		for i := range count {
			seats = append(seats, seat{server, i, count})
		}
	}
	ranks := len(seats)
	if s.Graph != nil {
		ranks = s.Graph.ops.Ranks
	}
	if ranks > len(seats) {
		return nil, fmt.Errorf("the graph has %d ranks, but there is room for %d on %s: take a larger fabric or more servers, or raise ranks_per_server",
			ranks, len(seats), phrase.Count(len(s.Servers), "server"))
	}
	switch s.Placement {
	case Packed:
	case Spread:
		slices.SortStableFunc(seats, func(a, b seat) int { return a.index - b.index })
		for i := 0; i < ranks && ranks < len(s.Servers); i++ {
			seats[i] = seats[i*len(s.Servers)/ranks]
		}
	case Random:
		random := rand.New(sim.NewStream(r.Seed(), "placement "+s.Name))
		random.Shuffle(len(seats), func(i, j int) { seats[i], seats[j] = seats[j], seats[i] })
	default:
		return nil, fmt.Errorf("there is no placement %q", s.Placement)
	}
	return seats[:ranks], nil
}

// placeAsListed gives each entry of the list its server's next seat. A server that is listed often has as many seats.
func (s *JobSpec) placeAsListed() ([]seat, error) {
	listed := s.Servers
	if s.Graph != nil {
		if ranks := s.Graph.ops.Ranks; len(listed) < ranks {
			return nil, fmt.Errorf("the graph has %d ranks, but the list has places for %d", ranks, len(listed))
		}
		listed = listed[:s.Graph.ops.Ranks]
	}
	type entry struct {
		first *script.Host
		hosts int
	}
	entryOf := func(server *script.Server) entry { return entry{server.Hosts[0], len(server.Hosts)} }
	seats, taken := make([]seat, len(listed)), map[entry]int{}
	for i, server := range listed {
		seats[i] = seat{server: server, index: taken[entryOf(server)]}
		taken[entryOf(server)]++
	}
	each := s.adaptersPerRank()
	for i, server := range listed {
		seats[i].of = max(s.seatsOn(server, each), taken[entryOf(server)])
	}
	return seats, nil
}
