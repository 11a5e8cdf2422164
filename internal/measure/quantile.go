package measure

import (
	"math/bits"
	"slices"

	"github.com/ibsim/ibsim/sim/vtime"
)

const (
	exactSamples = 1 << 16
	binBits      = 11 // 2,048 bins to an octave: a bin spans under 0.05% of its values
	rangeBits    = 8
)

// sketch is exact up to 65,536 samples. Beyond that it answers with a real sample
// less than 0.05% above the exact one. The zero value is empty.
type sketch struct {
	count   int
	exact   []vtime.Duration
	sorted  int // how many samples there were when exact was last sorted
	octaves [64]*[1 << binBits]bin
}

type bin struct {
	count   int
	largest vtime.Duration
}

// Add takes a sample that is not negative.
func (s *sketch) Add(d vtime.Duration) {
	s.count++
	if s.count <= exactSamples {
		s.exact = append(s.exact, d)
		return
	}
	s.binExact()
	s.bin(d, 1)
}

// merge takes all of another's samples, so many times over.
func (s *sketch) merge(other *sketch, repeats int) {
	if s.count+other.count*repeats <= exactSamples {
		for range min(repeats, exactSamples) {
			s.exact = append(s.exact, other.exact...)
		}
		s.count += other.count * repeats
		return
	}
	if repeats == 0 {
		return
	}
	s.binExact()
	for _, d := range other.exact {
		s.bin(d, repeats)
	}
	other.eachBin(func(b bin) { s.bin(b.largest, b.count*repeats) })
	s.count += other.count * repeats
}

func (s *sketch) sort() {
	if s.sorted != s.count {
		slices.Sort(s.exact)
		s.sorted = s.count
	}
}

func (s *sketch) binExact() {
	for _, d := range s.exact {
		s.bin(d, 1)
	}
	s.exact = nil
}

// eachBin calls fn for the bins that hold samples, from the least up.
func (s *sketch) eachBin(fn func(bin)) {
	for _, bins := range s.octaves {
		for i := 0; bins != nil && i < len(bins); i++ {
			if bins[i].count > 0 {
				fn(bins[i])
			}
		}
	}
}

func (s *sketch) bin(d vtime.Duration, count int) {
	octave := bits.Len64(uint64(d) >> binBits)
	if s.octaves[octave] == nil {
		s.octaves[octave] = new([1 << binBits]bin)
	}
	b := &s.octaves[octave][d>>max(octave-1, 0)&(1<<binBits-1)]
	b.count += count
	b.largest = max(b.largest, d)
}

// Each calls fn for ranges of samples, from the least up, with the largest in the range and how many it holds.
// A range spans under 0.8% of its values.
func (s *sketch) Each(fn func(largest vtime.Duration, count int)) {
	var open bin
	add := func(b bin) {
		if open.count > 0 && Range(b.largest) != Range(open.largest) {
			fn(open.largest, open.count)
			open.count = 0
		}
		open = bin{open.count + b.count, b.largest}
	}
	s.sort()
	for _, d := range s.exact {
		add(bin{1, d})
	}
	s.eachBin(add)
	if open.count > 0 {
		fn(open.largest, open.count)
	}
}

// Range returns the least duration in the same range of Each as d.
func Range(d vtime.Duration) vtime.Duration {
	unused := max(bits.Len64(uint64(d))-rangeBits, 0)
	return d >> unused << unused
}

// Percentile returns the least sample that at least percent of all do not exceed, or 0 with none.
func (s *sketch) Percentile(percent int) vtime.Duration { return s.atRank(rankOf(percent, s.count)) }

// rankOf returns a percentile's place among so many samples, from 1.
func rankOf(percent, count int) int { return max(1, (count*min(percent, 100)+99)/100) }

func (s *sketch) atRank(rank int) vtime.Duration {
	if len(s.exact) > 0 {
		s.sort()
		return s.exact[rank-1]
	}
	for _, bins := range s.octaves {
		if bins == nil {
			continue
		}
		for _, b := range bins {
			rank -= b.count
			if rank <= 0 {
				return b.largest
			}
		}
	}
	return 0
}
