package wire

import (
	"math"
	"math/big"
	"strings"
	"testing"
)

// laneGbps is a lane's signalling rate times its line code's yield. From HDR on
// only the data rate is published.
func laneGbps() map[string]*big.Rat {
	coded := func(gbaud float64, data, line int64) *big.Rat {
		r := new(big.Rat).SetFloat64(gbaud)
		return r.Mul(r, big.NewRat(data, line))
	}
	return map[string]*big.Rat{
		"SDR": coded(2.5, 8, 10), "DDR": coded(5, 8, 10), "QDR": coded(10, 8, 10),
		"FDR10": coded(10.3125, 64, 66), "FDR": coded(14.0625, 64, 66), "EDR": coded(25.78125, 64, 66),
		"HDR": big.NewRat(50, 1), "NDR": big.NewRat(100, 1), "XDR": big.NewRat(200, 1),
	}
}

func TestEveryRateIsExactToThePicosecond(t *testing.T) {
	for name, lane := range laneGbps() {
		speed, err := ParseSpeed(strings.ToLower(name))
		if err != nil || speed.String() != name {
			t.Fatalf("%s reads as %v, %v", name, speed, err)
		}
		for _, width := range []Width{1, 2, 4, 8, 12} {
			rate, gbps := Rate{width, speed}, new(big.Rat).Mul(lane, big.NewRat(int64(width), 1))
			if want, _ := gbps.Float64(); !rate.Valid() || math.Abs(rate.Gbps()-want) > 1e-9 {
				t.Errorf("%v carries %v Gb/s, want %v", rate, rate.Gbps(), want)
			}
			for _, bytes := range []int{0, 1, 30, 290, 4122, 1 << 30} {
				ps := new(big.Rat).Quo(big.NewRat(8000*int64(bytes), 1), gbps)
				num, denom := ps.Num().Int64(), ps.Denom().Int64()
				if got, want := rate.ByteTime().Of(bytes), (num+denom-1)/denom; int64(got) != want {
					t.Errorf("%d bytes at %v take %d ps, want %d", bytes, rate, got, want)
				}
			}
		}
	}
}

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
