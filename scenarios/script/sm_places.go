package script

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/nodes/sm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// smPlace is an entry of the parameter sm.
type smPlace struct {
	port     *topo.Port
	priority int
}

func (p smPlace) String() string {
	if p.priority == 0 {
		return endPortName(p.port)
	}
	return fmt.Sprintf("%s=%d", endPortName(p.port), p.priority)
}

// startSMs applies the parameters sm, sm_start and sm_log.
func (r *Run) startSMs() {
	r.watchForBlackHoles()
	if strings.EqualFold(r.Text("sm"), "none") {
		r.params.settle("sm", "none")
		r.smPort = r.firstEndPort()
		return
	}
	places, err := r.smPlaces(r.Text("sm"))
	r.Refuse("sm", err)
	r.smPort = places[0].port
	var names []string
	for _, place := range places {
		_, err := r.addSM(place, vtime.Time(r.Duration("sm_start")))
		r.Refuse("sm", err)
		names = append(names, place.String())
	}
	r.params.settle("sm", strings.Join(names, ","))
	if r.Bool("sm_log") {
		r.OnSMEvent(func(s *SM, e sm.Event) { r.Logf("SM %v: %s", s, e.Text) })
	}
}

func (r *Run) firstEndPort() *topo.Port {
	ends := r.topology.Ports((*topo.Port).IsEndPort)
	if len(ends) == 0 {
		stopf("the fabric has no switch and no cable")
	}
	return ends[0]
}

func (r *Run) smPlaces(spec string) ([]smPlace, error) {
	if strings.EqualFold(spec, "auto") {
		return r.spreadSMs(1)
	}
	if p, err := r.topology.FindEndPort(spec); err == nil { // a name may be a number, or hold commas
		return []smPlace{{port: p}}, nil
	}
	if count, err := strconv.Atoi(spec); err == nil {
		return r.spreadSMs(count)
	}
	var places []smPlace
	for entry := range strings.SplitSeq(strings.TrimRight(spec, ", "), ",") {
		place, err := r.parseSMPlace(strings.TrimSpace(entry))
		if err != nil {
			return nil, err
		}
		places = append(places, place)
	}
	return places, nil
}

func (r *Run) parseSMPlace(entry string) (place smPlace, err error) {
	place.port, err = r.topology.FindEndPort(entry)
	cut := strings.LastIndex(entry, "=")
	if err == nil || cut < 0 {
		return place, err
	}
	if place.priority, err = strconv.Atoi(strings.TrimSpace(entry[cut+1:])); err != nil {
		return place, fmt.Errorf("in %q, the priority after = must be a whole number", entry)
	}
	place.port, err = r.topology.FindEndPort(strings.TrimSpace(entry[:cut]))
	return place, err
}

// spreadSMs picks the first host and, of those cabled to it, the last and others at even steps
// between. In a fabric without hosts it picks among all end ports.
func (r *Run) spreadSMs(count int) ([]smPlace, error) {
	ports := r.topology.Ports((*topo.Port).IsHost)
	if len(ports) == 0 {
		ports = r.topology.Ports((*topo.Port).IsEndPort)
	}
	if len(ports) == 0 {
		return nil, errors.New("the fabric has no switch and no cabled port to run an SM on")
	}
	if count != 1 {
		cabled := map[*topo.Port]bool{}
		for _, p := range topo.Reachable(ports[0]) {
			cabled[p] = true
		}
		ports = slices.DeleteFunc(ports, func(p *topo.Port) bool { return !cabled[p] })
	}
	if count < 1 || count > len(ports) {
		return nil, fmt.Errorf("a count must be from 1 to the %d hosts of the first host's subnet", len(ports))
	}
	places := make([]smPlace, count)
	for i := range places {
		places[i].port = ports[i*(len(ports)-1)/max(count-1, 1)]
	}
	return places, nil
}
