// Package transition names the transitions of the protocols and counts them, so that a hunt can say which its faults reached.
package transition

// ID is one transition of one protocol.
type ID uint8

// Counts is how often a run has taken each transition.
type Counts [smEnd]uint64

// Reach counts a transition. A state machine that is used alone has no Counts.
func (c *Counts) Reach(id ID) {
	if c != nil {
		c[id]++
	}
}

// fullNames has the name of each transition with its protocol in front, by protocol and then by ID.
var fullNames = func() map[string]map[ID]string {
	all := map[string]map[ID]string{}
	for protocol, names := range map[string][]string{"RC": rcNames[:], "RDM": rdmNames[:], "CM": cmNames[:], "SM": smNames[:]} {
		all[protocol] = map[ID]string{}
		for id, name := range names {
			if name != "" { // the IDs before it are other protocols'
				all[protocol][ID(id)] = protocol + ": " + name
			}
		}
	}
	return all
}()

// Named returns all counts of a protocol, which is "RC", "RDM", "CM" or "SM", zeros included.
func (c *Counts) Named(protocol string) map[string]int {
	named := make(map[string]int, len(fullNames[protocol]))
	for id, name := range fullNames[protocol] {
		named[name] = int(c[id])
	}
	return named
}
