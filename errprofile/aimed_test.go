package errprofile

import (
	"slices"
	"testing"

	"github.com/ibsim/ibsim/sim/vtime"
)

func TestAimedDrops(t *testing.T) {
	// Packet i leaves at time i with PSN 100 + i.
	kinds := []Kind{0: Data, 1: Ack, 2: Data, 3: SMP, 4: Nak, 5: Ack, 6: Data, 7: GMP, 8: RNRNak, 9: Data, 10: Ack, 11: Ack}
	always := Drop{Rate: 1}
	for _, c := range []struct {
		name    string
		profile Profile
		want    []int
	}{
		{"the first packet", Nth{N: 1}, []int{0}},
		{"the second ACK", Nth{N: 2, Of: Ack}, []int{5}},
		{"the second answer", Nth{N: 2, Of: Answers}, []int{4}},
		{"every fourth", EveryNth{N: 4}, []int{3, 7, 11}},
		{"every second with data", EveryNth{N: 2, Of: Data}, []int{2, 9}},
		{"every MAD", EveryNth{N: 1, Of: MAD}, []int{3, 7}},
		{"only NAKs", Only(Nak|RNRNak, always), []int{4, 8}},
		{"only counts what it shows", Only(Data, Nth{N: 3}), []int{6}},
		{"all kinds", Only(All, Nth{N: 4}), []int{3}},
		{"a window is half open", Window(3, 6, always), []int{3, 4, 5}},
		{"a window without end", Window(10, vtime.Never, always), []int{10, 11}},
		{"a window counts from its start", Window(4, 12, Nth{N: 2, Of: Ack}), []int{10}},
		{"an empty window", Any{Window(3, 3, always), Nth{N: 1}}, []int{0}},
		{"one PSN", Where(func(p Packet) bool { return p.PSN == 106 }, always), []int{6}},
		{"each of several counts all packets", Any{EveryNth{N: 3}, EveryNth{N: 4}}, []int{2, 3, 5, 7, 8, 11}},
	} {
		judge := start(t, c.profile, 1)
		var got []int
		for i, kind := range kinds {
			if judge(Packet{Time: vtime.Time(i), Kind: kind, Bytes: 30, PSN: uint32(100 + i)}) == Lose {
				got = append(got, i)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: lost %v, want %v", c.name, got, c.want)
		}
	}
}
