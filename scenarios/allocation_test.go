package scenarios_test

import (
	"fmt"
	"testing"
)

// Not parallel, as the count is of the whole process.
func TestPacketsAllocateNothing(t *testing.T) {
	for _, transport := range []string{"rc", "rdm", "ud"} {
		var crossings [2]float64
		allocations := func(i, messages int) float64 {
			return testing.AllocsPerRun(1, func() {
				settings := fmt.Sprintf("transport=%s pattern=shift drop=1e-3 timeout=8 invariants=off messages=%d", transport, messages)
				crossings[i] = send(t, "star:hosts=4", settings)["packet_hops"]
			})
		}
		few, many := allocations(0, 20_000), allocations(1, 60_000)
		if more := crossings[1] - crossings[0]; more < 300_000 || many-few > more/1000 {
			t.Errorf("%s: %.0f more link crossings took %.0f more allocations", transport, more, many-few)
		}
	}
}
