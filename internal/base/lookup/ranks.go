package lookup

import (
	"errors"
	"fmt"

	"github.com/ibsim/ibsim/fabric/topo"
)

// RankPlaces returns the end ports of each entry of a list, which are all of a server's or an adapter's. An entry may come many times.
func (f *Finder) RankPlaces(list string) (places [][]*topo.Port, err error) {
	finder := f.withServersFirst()
	err = finder.eachItem(list, true, func(item string) error {
		matches, err := finder.item(item)
		var last *Server
		for _, m := range matches {
			switch s := f.ServerOf(m.node); {
			case s == nil && m.optional:
			case s == nil:
				return fmt.Errorf("%q is not a server, nor an adapter of one", m.node)
			case s != last || isAmong(m.endPorts(), places[len(places)-1]):
				places, last = append(places, m.endPorts()), s
			default:
				places[len(places)-1] = append(places[len(places)-1], m.endPorts()...)
			}
		}
		return err
	})
	if err == nil && places == nil {
		err = errors.New("that names no server")
	}
	return places, err
}

// isAmong tells a server that a range names twice in a row from the further adapters of one.
func isAmong(ports, taken []*topo.Port) bool {
	return len(Distinct(append(ports, taken...))) < len(ports)+len(taken)
}
