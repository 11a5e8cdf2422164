package wire

import (
	"strings"
	"testing"
)

func TestAGreaterSpeedIsFaster(t *testing.T) {
	for s := SDR; s < XDR; s++ {
		if slow, fast := (Rate{4, s}), (Rate{4, s + 1}); slow.Gbps() >= fast.Gbps() {
			t.Errorf("%v is not slower than %v", slow, fast)
		}
	}
}

func TestParseWidth(t *testing.T) {
	for text, want := range map[string]Width{
		"1x": 1, "2X": 2, "4": 4, "8x": 8, "12x": 12,
		"": 0, "x": 0, "0x": 0, "3x": 0, "-4x": 0, "4xx": 0, "260x": 0,
	} {
		if got, err := ParseWidth(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q reads as %d, %v; want %d", text, got, err, want)
		}
	}
}

func TestUnknownRatesAreRefused(t *testing.T) {
	for _, text := range []string{"", "GDR", "FDR14", "speed 0"} {
		if got, err := ParseSpeed(text); err == nil || !strings.Contains(err.Error(), "NDR and XDR") {
			t.Errorf("%q reads as %v, %v; want an error that lists the speeds", text, got, err)
		}
	}
	for _, rate := range []Rate{{}, {4, 0}, {0, EDR}, {3, EDR}, {4, XDR + 1}} {
		if rate.Valid() {
			t.Errorf("%v is valid", rate)
		}
	}
}
