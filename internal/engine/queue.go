package engine

import (
	"math/bits"
	"slices"
	"sort"

	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/sim/vtime"
)

// PrefetchBatch is the most events that OnPrefetch's function is shown at once.
const PrefetchBatch = 64

const (
	wheelSize     = 1 << 13 // buckets, or about 17 µs: further than a packet's next step
	chunkSize     = 16      // a chunk's last place links to the next chunk
	heapOnlyLimit = 16      // so few events stay in the cache in a heap, while the wheel would scatter them
)

// queue yields events by time, then by key, then in the order pushed.
//
// It is a timing wheel. An event within the horizon is appended to its bucket,
// which is sorted once, when it is opened. The few others wait in a heap,
// as do all while there are fewer than heapOnlyLimit.
//
// Always: served <= ready <= len(sorted).
type queue struct {
	open     bucketNumber // the bucket being served
	sorted   []Event      // the events of that bucket
	served   int
	ready    int   // how many of sorted have been prefetched
	highest  Event // of those served from that bucket; 0 if none
	prefetch func([]Event)
	sorter   sorter

	filled   int     // buckets that hold events
	chunks   []Event // chunk 0 is unused, so that 0 can mean none
	free     uint32
	overflow queues.Heap[Event]

	occupied [wheelSize / 64]uint64
	buckets  [wheelSize]bucket
}

// bucketNumber counts buckets from time zero.
type bucketNumber int64

func bucketOf(at vtime.Time) bucketNumber { return bucketNumber(at >> offsetBits) }

func (n bucketNumber) timeOf(e Event) vtime.Time { return vtime.Time(n)<<offsetBits | e.offset() }

func (n bucketNumber) slot() uint { return uint(n) % wheelSize }

// bucket is a list of chunks: the places of its first event and of its next one.
type bucket struct{ head, tail uint32 }

// isFull is also true of a bucket with no chunk.
func (b bucket) isFull() bool { return (b.tail+1)%chunkSize <= 1 }

// tryPush is push for the usual case: a bucket to come, whose last chunk has room. It is short enough to be inlined.
func (q *queue) tryPush(at vtime.Time, e Event) (pushed bool) {
	b := &q.buckets[uint(at>>offsetBits)%wheelSize]
	if uint64(bucketOf(at)-q.open) >= wheelSize || b.isFull() {
		return false
	}
	q.chunks[b.tail] = e
	b.tail++
	return true
}

func (q *queue) push(at vtime.Time, e Event) {
	if q.tryPush(at, e) {
		return
	}
	number := bucketOf(at)
	switch ahead := number - q.open; {
	case ahead == 0:
		q.insert(e)
		return
	case uint64(ahead) >= wheelSize, q.filled == 0 && q.overflow.Len() < heapOnlyLimit:
		q.overflow.Push(at, e)
		return
	}
	i, chunk := number.slot(), q.newChunk()
	b := &q.buckets[i]
	if b.tail == 0 {
		b.head = chunk
		q.occupied[i/64] |= 1 << (i % 64)
		q.filled++
	} else {
		q.chunks[b.tail] = Event(chunk)
	}
	q.chunks[chunk] = e
	b.tail = chunk + 1
}

// insert adds an event to the open bucket. Most such are due at once, and take the place of one that has been served.
func (q *queue) insert(e Event) {
	waiting := q.sorted[q.served:]
	ahead := sort.Search(len(waiting), func(i int) bool { return e.before(waiting[i]) })
	if q.served == 0 || ahead > len(waiting)/2 {
		q.sorted = slices.Insert(q.sorted, q.served+ahead, e)
		return
	}
	q.served--
	copy(q.sorted[q.served:], waiting[:ahead])
	q.sorted[q.served+ahead] = e
}

func (q *queue) newChunk() uint32 {
	if c := q.free; c != 0 {
		q.free = uint32(q.chunks[c])
		return c
	}
	c := max(len(q.chunks), chunkSize)
	q.chunks = queues.Extend(q.chunks, c+chunkSize)
	return uint32(c)
}

// pop removes the first event, unless it is due after until. In that case, no event before until may be pushed later.
func (q *queue) pop(until vtime.Time) (at vtime.Time, e Event, found bool) {
	if !q.hasDue(until) {
		return 0, 0, false
	}
	e = q.take()
	return q.open.timeOf(e), e, true
}

// hasDue is pop, but leaves the event where it is.
func (q *queue) hasDue(until vtime.Time) bool {
	return (q.served < q.ready || q.prepare(until)) && q.open.timeOf(q.sorted[q.served]) <= until
}

// take removes the first event of the open bucket.
func (q *queue) take() Event {
	if q.served == q.ready {
		q.prefetchNext()
	}
	q.served++
	return q.sorted[q.served-1]
}

// prepare makes more events ready, and reports false if no bucket up to until has any.
func (q *queue) prepare(until vtime.Time) bool {
	if q.served == len(q.sorted) && !q.openNext(until) {
		return false
	}
	q.prefetchNext()
	return true
}

func (q *queue) prefetchNext() {
	const leastBatch = 6 // fewer events, such as the four SMPs of an SM, are not worth a prefetch
	q.ready = len(q.sorted)
	if q.prefetch != nil && q.ready-q.served >= leastBatch {
		q.ready = min(q.ready, q.served+PrefetchBatch)
		q.prefetch(q.sorted[q.served:q.ready])
	}
}

// earliest returns the time of the first event, or Never. It opens no bucket, so events may still be pushed before that.
func (q *queue) earliest() vtime.Time {
	first := q.overflow.Next()
	if q.served < len(q.sorted) {
		return min(first, q.open.timeOf(q.sorted[q.served]))
	}
	if q.filled > 0 {
		q.visitBucket(q.filledAfter(q.open), func(at vtime.Time, _ *Event) { first = min(first, at) })
	}
	return first
}

// visit lets fn change each event to come, but not its time.
func (q *queue) visit(fn func(at vtime.Time, e *Event)) {
	for i := q.served; i < len(q.sorted); i++ {
		fn(q.open.timeOf(q.sorted[i]), &q.sorted[i])
	}
	for left, number := q.filled, q.open; left > 0; left-- {
		number = q.filledAfter(number)
		q.visitBucket(number, fn)
	}
	q.overflow.Visit(fn)
}

func (q *queue) visitBucket(number bucketNumber, fn func(at vtime.Time, e *Event)) {
	b := q.buckets[number.slot()]
	for i := b.head; i != b.tail; i++ {
		if i%chunkSize == chunkSize-1 {
			i = uint32(q.chunks[i])
		}
		fn(number.timeOf(q.chunks[i]), &q.chunks[i])
	}
}

// openNext opens the first bucket that holds events, and reports whether there is one by until.
// If not, the wheel turns to until, so that it has room for what a timer schedules then.
func (q *queue) openNext(until vtime.Time) bool {
	number, last := bucketOf(q.overflow.Next()), bucketOf(until)
	if q.filled > 0 {
		number = min(number, q.filledAfter(q.open))
	}
	q.sorted, q.served, q.ready = q.sorted[:0], 0, 0
	if number > last || q.filled == 0 && q.overflow.Len() == 0 {
		q.turnTo(last)
		return false
	}
	q.turnTo(number)

	// These go first: they were pushed while the bucket was empty, or lay beyond the horizon.
	for q.overflow.Len() > 0 && bucketOf(q.overflow.Next()) == number {
		_, e := q.overflow.Pop()
		q.sorted = append(q.sorted, e)
	}
	if q.filled > 0 {
		q.unloadBucket(number.slot())
	}
	if len(q.sorted) > 1 {
		q.sorted = q.sorter.sort(q.sorted)
	}
	return true
}

func (q *queue) turnTo(number bucketNumber) {
	if number > q.open {
		q.open, q.highest = number, 0
	}
}

// rewind readies an empty queue for events from some time on.
func (q *queue) rewind(to vtime.Time) { q.open, q.highest = bucketOf(to), 0 }

func (q *queue) filledAfter(bucket bucketNumber) bucketNumber {
	for number := bucket + 1; ; number = (number | 63) + 1 {
		i := number.slot()
		if word := q.occupied[i/64] >> (i % 64); word != 0 {
			return number + bucketNumber(bits.TrailingZeros64(word))
		}
	}
}

// unloadBucket moves a bucket's events to q.sorted and frees its chunks.
func (q *queue) unloadBucket(i uint) {
	b := q.buckets[i]
	if b.tail == 0 {
		return
	}
	for c, last := b.head, false; !last; {
		chunk, count := (*[chunkSize]Event)(q.chunks[c:]), chunkSize-1
		last = c/chunkSize == b.tail/chunkSize
		if last {
			count = int(b.tail % chunkSize)
		}
		// A copy of fixed size takes no call, and no branch that could be mispredicted.
		end := len(q.sorted)
		q.sorted = slices.Grow(q.sorted, chunkSize)[:end+count]
		*(*[chunkSize]Event)(q.sorted[end : end+chunkSize]) = *chunk
		chunk[0], q.free = Event(q.free), c
		c = uint32(chunk[chunkSize-1])
	}
	q.buckets[i] = bucket{}
	q.occupied[i/64] &^= 1 << (i % 64)
	q.filled--
}
