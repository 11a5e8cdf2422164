package traffic

// duplicates follows the datagrams that a fault has copied, so that each counts once:
// as delivered when its first copy arrives, or as lost when its last is dropped.
type duplicates map[messageID]copies

type copies struct {
	spare     int // under way, besides one
	delivered bool
}

func (d duplicates) add(m messageID) { d[m] = copies{d[m].spare + 1, d[m].delivered} }

// settles takes the end of one copy, and reports whether that decides the datagram's fate.
func (d duplicates) settles(m messageID, delivered bool) bool {
	before := d[m]
	if before.spare == 0 {
		delete(d, m)
		return !before.delivered
	}
	d[m] = copies{before.spare - 1, before.delivered || delivered}
	return delivered && !before.delivered
}
