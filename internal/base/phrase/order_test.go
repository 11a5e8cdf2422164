package phrase

import "testing"

func TestCompareOrdersNumbersBySize(t *testing.T) {
	sorted := []string{"", "a", "a01", "a1", "a1b", "a9", "a10", "a10-2", "a10-11", "a100000000000000000000", "B", "b", "c"}
	for i, a := range sorted {
		for j, b := range sorted {
			if got := Compare(a, b); (got < 0) != (i < j) || (got == 0) != (i == j) {
				t.Errorf("Compare(%q, %q) is %d", a, b, got)
			}
		}
	}
}
