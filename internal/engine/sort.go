package engine

import (
	"math/bits"
	"slices"
)

// insertionLimit is the number of events up to which insertion beats counting passes.
const insertionLimit = 20

// sorter orders the events of one bucket by time and key. It keeps equal ones as they are.
type sorter struct{ spare []Event }

// sort returns the events in order, perhaps in another array. It keeps the one that it was given then.
func (s *sorter) sort(events []Event) []Event {
	if len(events) <= insertionLimit {
		sortByInsertion(events)
		return events
	}
	s.spare = slices.Grow(s.spare[:0], len(events))[:len(events)]
	var ends [timeBins]uint32
	for _, e := range events {
		ends[e.timeBin()]++
	}
	if int(ends[events[0].timeBin()]) == len(events) {
		sortByDigits(events, s.spare)
		return events
	}
	fullest := countsToPlaces(ends[:])
	binned := s.spare
	for _, e := range events {
		binned[ends[e.timeBin()]] = e
		ends[e.timeBin()]++
	}
	s.spare = events
	if fullest > insertionLimit {
		sortFullBins(binned, s.spare, &ends)
	}
	sortByInsertion(binned)
	return binned
}

const (
	timeBinBits = 6
	timeBins    = 1 << timeBinBits
)

func (e Event) timeBin() uint { return uint(e >> (64 - timeBinBits)) }

func sortFullBins(events, spare []Event, ends *[timeBins]uint32) {
	var start uint32
	for _, end := range ends {
		if end-start > insertionLimit {
			sortByDigits(events[start:end], spare[start:end])
		}
		start = end
	}
}

func sortByInsertion(events []Event) {
	for i := 1; i < len(events); i++ {
		e, j := events[i], i
		for ; j > 0 && e.before(events[j-1]); j-- {
			events[j] = events[j-1]
		}
		events[j] = e
	}
}

// sortByDigits is a radix sort. It makes a counting pass only over the bits in which the events differ.
func sortByDigits(events, spare []Event) {
	var differing Event
	for _, e := range events {
		differing |= e ^ events[0]
	}
	differing &^= detailMask
	widest := uint(min(bits.Len(uint(len(events)))+1, 8)) // a few events are not worth many counters
	from, to := events, spare
	for differing != 0 {
		shift := uint(bits.TrailingZeros64(uint64(differing)))
		digit := uint8(differing>>shift) & (1<<widest - 1)
		countByDigit(to, from, shift, digit)
		differing &^= Event(digit) << shift
		from, to = to, from
	}
	if &from[0] != &events[0] {
		copy(events, from)
	}
}

func countByDigit(to, from []Event, shift uint, mask uint8) {
	var place [1 << 8]uint32
	shift &= 63 // spares the loops a check of its range
	for _, e := range from {
		place[uint8(e>>shift)&mask]++
	}
	countsToPlaces(place[:int(mask)+1])
	for _, e := range from {
		next := &place[uint8(e>>shift)&mask]
		to[*next] = e
		*next++
	}
}

// countsToPlaces turns the count of each digit into the index of its first event, and returns the highest count.
func countsToPlaces(counts []uint32) (most uint32) {
	var sum uint32
	for digit, count := range counts {
		counts[digit] = sum
		sum += count
		most = max(most, count)
	}
	return most
}
