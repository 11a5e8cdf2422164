package subnetmgr

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPackedEntriesReadAsThePlainOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	packer := newPacker[uint8]()
	var plain [][]uint8
	var all []packed[uint8]
	for range 300 {
		entries := make([]uint8, random.IntN(5*runLength))
		for i := range entries {
			entries[i] = uint8(random.IntN(100) / 99) // mostly 0, so that runs repeat
		}
		plain = append(plain, entries)
		all = append(all, packer.pack(entries))
	}
	for i, p := range all {
		if !slices.Equal(p.unpack(), plain[i]) {
			t.Fatalf("got %v, want %v", p.unpack(), plain[i])
		}
		for at, want := range plain[i] {
			if p.at(at) != want {
				t.Fatalf("entry %d of %v is %d", at, plain[i], p.at(at))
			}
		}
		for _, size := range []int{32, 64} {
			for block := range 12 {
				if got, want := p.block(block, size), blockOf(plain[i], block, size); !slices.Equal(got, want) {
					t.Fatalf("block %d is %v, want %v", block, got, want)
				}
			}
		}
	}
}

func TestEqualRunsAreKeptOnce(t *testing.T) {
	packer := newPacker[uint8]()
	for i := range 10 {
		packer.pack(slices.Repeat([]uint8{uint8(i % 2)}, 3*runLength))
	}
	if runs := packer.store.runs; runs != 2 {
		t.Errorf("the store has %d runs, want 2", runs)
	}
}
