package hunt

// Shard is one of some hunts that share the seeds among them, counted from 1. The zero value is a whole hunt.
// Each is guided by its own runs alone.
type Shard struct{ Number, Of int }

// share returns how many of so many runs are the shard's.
func (s Shard) share(runs int) int {
	if s.Of == 0 {
		return runs
	}
	return (runs + s.Of - s.Number) / s.Of
}

// place returns which of all runs is the shard's nth, both from 0.
func (s Shard) place(n int) uint64 { return uint64(n*max(s.Of, 1) + max(s.Number, 1) - 1) }

// takes reports whether the nth of all runs, from 0, is the shard's.
func (s Shard) takes(n int) bool { return s.Of == 0 || n%s.Of == s.Number-1 }
