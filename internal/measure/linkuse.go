package measure

import "github.com/ibsim/ibsim/nodes/verbs"

// LinkUse says in which ways the run's messages have used a host's link.
type LinkUse struct {
	posted  bool // the host has posted an operation
	fetched bool // the data of one of its operations came back to it, as that of a read does
	// A delivery is counted at one end. These tell whether the data of those counted here came in or went out.
	countedIn, countedOut bool
}

// Post notes an operation of the host.
func (u *LinkUse) Post() { u.posted = true }

// Deliver notes a delivery that is counted at the host.
func (u *LinkUse) Deliver(op verbs.Op) {
	switch op {
	case verbs.Recv:
		u.countedIn = true
	case verbs.Write:
		u.countedOut = true
	default:
		u.countedIn, u.fetched = true, true
	}
}

// Capacity is what the links that a run's messages used are able to carry.
type Capacity struct {
	posters, counters float64 // Gb/s of the links at each end of the messages
	// FastestGbps is the rate of the fastest of the links.
	FastestGbps float64
}

// Add enters a host's link.
func (c *Capacity) Add(u LinkUse, gbps float64) {
	if u != (LinkUse{}) {
		c.FastestGbps = max(c.FastestGbps, gbps)
	}
	if u.posted {
		c.posters += gbps
	}
	if u.fetched {
		c.posters += gbps
	}
	if u.countedIn {
		c.counters += gbps
	}
	if u.countedOut {
		c.counters += gbps
	}
}

// TotalGbps bounds the goodput, since every byte crosses a link at both ends.
func (c *Capacity) TotalGbps() float64 { return min(c.posters, c.counters) }
