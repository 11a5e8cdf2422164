package job

import "testing"

func TestASeedIsAWholeDecimalNumber(t *testing.T) {
	for text, want := range map[string]uint64{"010": 10, "70.0": 70} {
		if got, err := ParseSeed(text); got != want || err != nil {
			t.Errorf("%q gave %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", ".0", "7.5", "1.000", "-1"} {
		if got, err := ParseSeed(text); err == nil {
			t.Errorf("%q gave %d", text, got)
		}
	}
}
