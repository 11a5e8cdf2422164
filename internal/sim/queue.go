package sim

import (
	"math/bits"

	"github.com/ibsim/ibsim/internal/flat"
	"github.com/ibsim/ibsim/internal/timeq"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Event is a call to come. It holds no pointer, so the collector never scans the queue.
type Event struct {
	at   vtime.Time
	call uint64 // the handler in the top byte, its argument below
}

// At returns when it is due.
func (e Event) At() vtime.Time { return e.at }

// Handler returns what it will call.
func (e Event) Handler() Handler { return Handler(e.call >> argBits) }

// Arg returns the argument for that.
func (e Event) Arg() uint64 { return e.call & (1<<argBits - 1) }

// ScoutedEvents is the most that a scout is shown at once.
const ScoutedEvents = 64

const (
	bucketShift = 10      // a bucket spans about a nanosecond
	wheelSize   = 1 << 14 // and the wheel about 17 µs: further than a packet's next step
	chunkSize   = 16      // a chunk's last place links to the next chunk
	handful     = 16      // so few events stay in the cache in a heap, while the wheel would scatter them
)

// queue yields events by time, and those of one time in the order pushed.
//
// It is a timing wheel. An event within the horizon is appended to its bucket,
// which is sorted once, when its turn comes. The few others wait in a heap,
// as do all while there are only a handful.
type queue struct {
	open    int64   // the number of the bucket being served
	sorted  []Event // its events
	served  int
	scouted int // how many of them the scout has seen
	scout   func([]Event)
	spare   []Event // scratch space for sorting

	buckets  [wheelSize]bucket
	occupied [wheelSize / 64]uint64
	filled   int     // buckets that hold events
	chunks   []Event // chunk 0 is unused, so that 0 can mean none
	free     uint32

	others timeq.Heap[uint64]
	late   int // how many of the others were pushed into the open bucket
}

// bucket is a list of chunks: the places of its first event and of its next one.
type bucket struct{ head, tail uint32 }

func (q *queue) push(e Event) {
	number := int64(e.at) >> bucketShift
	if ahead := number - q.open; uint64(ahead-1) >= wheelSize-1 || q.filled == 0 && q.others.Len() < handful {
		if ahead == 0 {
			q.late++
		}
		q.others.Push(e.at, e.call)
		return
	}
	i := number & (wheelSize - 1)
	b := &q.buckets[i]
	switch {
	case b.tail == 0:
		b.head = q.newChunk()
		b.tail = b.head
		q.occupied[i/64] |= 1 << (i % 64)
		q.filled++
	case b.tail%chunkSize == chunkSize-1:
		next := q.newChunk()
		q.chunks[b.tail].call = uint64(next)
		b.tail = next
	}
	q.chunks[b.tail] = e
	b.tail++
}

func (q *queue) newChunk() uint32 {
	if c := q.free; c != 0 {
		q.free = uint32(q.chunks[c].call)
		return c
	}
	c := max(len(q.chunks), chunkSize)
	q.chunks = flat.Extend(q.chunks, c+chunkSize)
	return uint32(c)
}

// pop removes the first event, unless it is due after until.
func (q *queue) pop(until vtime.Time) (Event, bool) {
	if q.served == len(q.sorted) && q.late == 0 && !q.openNext(until) {
		return Event{}, false
	}
	if q.late > 0 && (q.served == len(q.sorted) || q.others.Next() < q.sorted[q.served].at) {
		if q.others.Next() > until {
			return Event{}, false
		}
		q.late--
		at, call := q.others.Pop()
		return Event{at, call}, true
	}
	e := q.sorted[q.served]
	if e.at > until {
		return Event{}, false
	}
	if q.served == q.scouted {
		q.showScout()
	}
	q.served++
	return e, true
}

func (q *queue) showScout() {
	const few = 6 // whose misses are not worth a look ahead, as with the four SMPs of an SM
	if q.scouted = len(q.sorted); q.scout != nil && q.scouted-q.served >= few {
		q.scouted = min(q.scouted, q.served+ScoutedEvents)
		q.scout(q.sorted[q.served:q.scouted])
	}
}

// earliest returns the time of the first event, or Never. It opens no bucket, so events may still be pushed before that.
func (q *queue) earliest() vtime.Time {
	first := q.others.Next()
	if q.served < len(q.sorted) {
		return min(first, q.sorted[q.served].at)
	}
	if q.filled > 0 {
		b := q.buckets[q.filledAfter(q.open)&(wheelSize-1)]
		for i := b.head; i != b.tail; i++ {
			if i%chunkSize == chunkSize-1 {
				i = uint32(q.chunks[i].call)
			}
			first = min(first, q.chunks[i].at)
		}
	}
	return first
}

// openNext opens the first bucket that holds events, unless it starts after until.
func (q *queue) openNext(until vtime.Time) bool {
	if q.filled == 0 && q.others.Len() == 0 {
		return false
	}
	number := int64(q.others.Next()) >> bucketShift
	if q.filled > 0 {
		number = min(number, q.filledAfter(q.open))
	}
	if number > int64(until)>>bucketShift {
		return false
	}
	q.open, q.sorted, q.served, q.scouted = number, q.sorted[:0], 0, 0

	// These go first: they were pushed while the bucket was empty, or lay beyond the horizon.
	for q.others.Len() > 0 && int64(q.others.Next())>>bucketShift == number {
		at, call := q.others.Pop()
		q.sorted = append(q.sorted, Event{at, call})
	}
	if q.filled > 0 {
		q.drain(number & (wheelSize - 1))
	}
	if len(q.sorted) > 1 {
		q.sort()
	}
	return true
}

func (q *queue) filledAfter(bucket int64) int64 {
	for number := bucket + 1; ; number = (number | 63) + 1 {
		i := number & (wheelSize - 1)
		if word := q.occupied[i/64] >> (i % 64); word != 0 {
			return number + int64(bits.TrailingZeros64(word))
		}
	}
}

// drain moves a bucket's events to q.sorted and frees its chunks.
func (q *queue) drain(i int64) {
	b := q.buckets[i]
	if b.tail == 0 {
		return
	}
	for c, last := b.head, false; !last; {
		end := c + chunkSize - 1
		next := uint32(q.chunks[end].call)
		if last = c/chunkSize == b.tail/chunkSize; last {
			end = b.tail
		}
		q.sorted = append(q.sorted, q.chunks[c:end]...)
		q.chunks[c].call, q.free = uint64(q.free), c
		c = next
	}
	q.buckets[i] = bucket{}
	q.occupied[i/64] &^= 1 << (i % 64)
	q.filled--
}

// sort orders the open bucket by time and keeps ties as they are.
func (q *queue) sort() {
	const few = 24 // where insertion stops beating two counting passes
	events := q.sorted
	for i := 1; i < len(events); i++ {
		e, j := events[i], i
		if events[j-1].at <= e.at {
			continue
		}
		if len(events) > few {
			q.spare = append(q.spare[:0], events...)
			sortByDigit(q.spare, events, 0)
			sortByDigit(events, q.spare, digitBits)
			return
		}
		for ; j > 0 && events[j-1].at > e.at; j-- {
			events[j] = events[j-1]
		}
		events[j] = e
	}
}

const digitBits = bucketShift / 2

func sortByDigit(to, from []Event, shift uint) {
	const mask = 1<<digitBits - 1
	var place [mask + 1]uint32
	for _, e := range from {
		place[e.at>>shift&mask]++
	}
	var sum uint32
	for digit, count := range place {
		place[digit], sum = sum, sum+count
	}
	for _, e := range from {
		digit := e.at >> shift & mask
		to[place[digit]] = e
		place[digit]++
	}
}
