package subnetmgr

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/queues"
)

// Waiting returns how many requests are lined up to be sent. More may follow them.
func (m *Manager) Waiting() int { return m.waiting.Len() }

// PathOf returns the directed route of a request that is lined up, or nil if it goes by LID. The caller must not change it.
func (m *Manager) PathOf(i int) []wire.PortNum { return m.waiting.At(i).path }

// Prefetch reads into the cache the blocks of tables that the first requests in the line will set.
func (m *Manager) Prefetch(requests int) (sum queues.Prefetched) {
	for i := range requests {
		if h := m.waiting.At(i).table; h != nil {
			sum += queues.PrefetchWhole(h)
		}
	}
	for i := range requests {
		r := m.waiting.At(i)
		if h := r.table; h != nil {
			first := int(r.modifier) * h.blockLIDs
			sum += queues.PrefetchLine(&h.confirmed[r.modifier]) + queues.Prefetched(h.ports.at(first))
			if first < h.numbers.length {
				sum += queues.Prefetched(h.numbers.at(first))
			}
		}
	}
	return sum
}
