package vtime

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestParseDurationAgreesWithTheStandardLibrary(t *testing.T) {
	for _, text := range []string{"0", "0s", "50ns", "1.5us", "1.5\u00b5s", "1.5\u03bcs", ".5ms", "2.s", "1m30s", "1h2m3s4ms", "2400h"} {
		want, err := time.ParseDuration(text)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := ParseDuration(text); err != nil || int64(got) != 1000*want.Nanoseconds() {
			t.Errorf("%q is %d ps, %v; want %v", text, got, err, want)
		}
	}
}

func TestParseDurationReadsWhatPeopleType(t *testing.T) {
	for text, want := range map[string]Duration{
		"1ps": 1, "0.001ns": 1, " 1.5 US ": 1.5e6, "5\u00a0us": 5e6, "1e-6s": 1e6, "1E3ns": 1e6, "0.0": 0,
		"1 min 30 s": 90e12, "100d": 8.64e18,
		"8639999.999999999999s": 8.64e18 - 1, // more digits than a float64 holds
	} {
		if got, err := ParseDuration(text); err != nil || got != want {
			t.Errorf("%q is %d ps, %v; want %d", text, got, err, want)
		}
	}
}

func TestParseDurationNamesTheCause(t *testing.T) {
	for cause, texts := range map[string][]string{
		"not a duration":   {"", "us", "NaN", "+1s", "1s-1ms"},
		"negative":         {"-1s", " -0"},
		"one of the units": {"5", "1,5us", "1 000us", "1s0", "0 1s", "1.5.5us", "3 weeks", "0x10s"},
		"100 days":         {"101d", "100d1ps", "1e99s", "18446744073709551617ps"},
		"whole number":     {"0.5ps", "1e-13s"},
	} {
		for _, text := range texts {
			if got, err := ParseDuration(text); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%q is %v, %v; want an error with %q", text, got, err, cause)
			}
		}
	}
}

func TestStringUsesTheLargestUnit(t *testing.T) {
	for d, want := range map[Duration]string{
		0: "0s", 999: "999ps", 1000: "1ns", 1001: "1.001ns", 100e6: "100us", 1.5e9: "1.5ms", 600e12: "600s", -1500: "-1.5ns",
	} {
		if d.String() != want || Time(d).String() != want {
			t.Errorf("%d ps prints as %v and %v, want %s", d, d, Time(d), want)
		}
	}
	if got := Never.String(); got != "never" {
		t.Errorf("Never prints as %q", got)
	}
}

func TestStringReadsBackUnchanged(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		d := Duration(random.Int64N(int64(MaxDuration)+1) >> random.IntN(63))
		if got, err := ParseDuration(d.String()); err != nil || got != d {
			t.Fatalf("%d ps prints as %v, which reads as %d, %v", d, d, got, err)
		}
	}
}

func TestAddStopsAtNever(t *testing.T) {
	for _, c := range []struct {
		from Time
		add  Duration
		want Time
	}{{5, 7, 12}, {5, -2, 3}, {Never - 2, 1, Never - 1}, {Never, 0, Never}, {Never, 1, Never}, {Time(MaxDuration), MaxDuration, Never}} {
		if got := c.from.Add(c.add); got != c.want {
			t.Errorf("%d + %d = %d, want %d", c.from, c.add, got, c.want)
		}
	}
}

func TestSpanInFloatingUnits(t *testing.T) {
	if d := Time(3e12).Sub(0.5e12); d.Seconds() != 2.5 || d.Microseconds() != 2.5e6 {
		t.Errorf("3 s - 0.5 s is %v s, or %v us", d.Seconds(), d.Microseconds())
	}
}

func TestTheShortcutParsesAsTheFullWayDoes(t *testing.T) {
	numbers := strings.Fields("0 7 007 1.5 2. .5 . 0.001 0.0001 1.000000000001 1.0000000000001 8640000 8640001 9223372036854775807 +1 -1 1_0 1e3 1.2.3")
	shortcuts := 0
	for _, number := range append(numbers, "") {
		for _, unit := range []string{"", "ps", "ns", "us", "ms", "s", "m", "h", "ss", "min"} {
			if got, isPlain := parsePlain(number + unit); isPlain {
				shortcuts++
				if want, err := parseTerms(number + unit); got != want || err != nil {
					t.Errorf("%s%s: got %d, want %d, %v", number, unit, got, want, err)
				}
			}
		}
	}
	if shortcuts == 0 {
		t.Error("the shortcut was never taken")
	}
}
