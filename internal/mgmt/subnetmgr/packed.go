package subnetmgr

import "hash/maphash"

// An SM keeps all that it has written to the switches, which is a byte for each switch and LID. But the switches of a
// regular fabric have nearly the same tables, so it keeps each distinct run of entries only once.

// runLength is a multiple of the entries in any kind of block.
const runLength = 64

// packed is a slice of entries that never changes. Its zero value is empty.
type packed[Entry ~uint8] struct {
	length  int
	numbers []uint32 // of its runs in the store
	store   *runStore[Entry]
}

// runStore has the runs of many slices. It grows by pages, and so never copies them.
type runStore[Entry ~uint8] struct {
	pages []*[pageRuns][runLength]Entry
	runs  uint32
}

const pageRuns = 128

func (s *runStore[Entry]) run(number uint32) *[runLength]Entry {
	return &s.pages[number/pageRuns][number%pageRuns]
}

func (s *runStore[Entry]) add(run *[runLength]Entry) (number uint32) {
	if s.runs%pageRuns == 0 {
		s.pages = append(s.pages, new([pageRuns][runLength]Entry))
	}
	number = s.runs
	s.runs++
	*s.run(number) = *run
	return number
}

// at returns the entry at an index below the length.
func (p *packed[Entry]) at(i int) Entry { return p.store.run(p.numbers[i/runLength])[i%runLength] }

// block is blockOf for a size that divides runLength. The caller must not change the entries.
func (p *packed[Entry]) block(block, size int) []Entry {
	first := block * size
	if first >= p.length {
		return nil
	}
	run := p.store.run(p.numbers[first/runLength])
	return run[first%runLength:][:min(size, p.length-first)]
}

// unpack returns a copy of all entries.
func (p *packed[Entry]) unpack() []Entry {
	all := make([]Entry, p.length)
	for i, number := range p.numbers {
		copy(all[i*runLength:], p.store.run(number)[:])
	}
	return all
}

// packer packs slices into one store.
type packer[Entry ~uint8] struct {
	store  *runStore[Entry]
	seed   maphash.Seed
	byHash map[uint64]uint32
	last   []uint32 // the numbers of the slice before
}

func newPacker[Entry ~uint8]() *packer[Entry] {
	return &packer[Entry]{store: new(runStore[Entry]), seed: maphash.MakeSeed(), byHash: map[uint64]uint32{}}
}

func (p *packer[Entry]) pack(entries []Entry) packed[Entry] {
	numbers := make([]uint32, (len(entries)+runLength-1)/runLength)
	for i := range numbers {
		var run [runLength]Entry
		copy(run[:], entries[i*runLength:])
		if i < len(p.last) && *p.store.run(p.last[i]) == run { // the likeliest match needs no hash
			numbers[i] = p.last[i]
		} else {
			numbers[i] = p.numberOf(&run)
		}
	}
	p.last = numbers
	return packed[Entry]{length: len(entries), numbers: numbers, store: p.store}
}

// numberOf adds a run to the store if it is new. Two runs with one hash cost only memory.
func (p *packer[Entry]) numberOf(run *[runLength]Entry) uint32 {
	hash := maphash.Comparable(p.seed, *run)
	number, known := p.byHash[hash]
	if !known || *p.store.run(number) != *run {
		number = p.store.add(run)
		p.byHash[hash] = number
	}
	return number
}
