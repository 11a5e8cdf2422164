package engine

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	"github.com/ibsim/ibsim/sim/vtime"
)

type timedEvent struct {
	at vtime.Time
	Event
}

// referenceQueue is the order that the wheel must keep, written the plainest way.
type referenceQueue []timedEvent

func (q *referenceQueue) push(e timedEvent) {
	after := sort.Search(len(*q), func(i int) bool {
		held := (*q)[i]
		return cmp.Or(cmp.Compare(held.at, e.at), cmp.Compare(held.Handler(), e.Handler()), cmp.Compare(held.Arg().Place(), e.Arg().Place())) > 0
	})
	*q = slices.Insert(*q, after, e)
}

func (q *referenceQueue) pop(until vtime.Time) (timedEvent, bool) {
	if len(*q) == 0 || (*q)[0].at > until {
		return timedEvent{}, false
	}
	first := (*q)[0]
	*q = (*q)[1:]
	return first, true
}

// drawDelay favours the wheel's edges: the same instant, the open bucket and the horizon.
func drawDelay(random *rand.Rand) vtime.Time {
	const bucket, horizon = 1 << offsetBits, wheelSize << offsetBits
	switch random.IntN(7) {
	case 0:
		return 0
	case 1:
		return vtime.Time(random.IntN(2 * bucket))
	case 2:
		return vtime.Time(horizon - 2*bucket + random.IntN(4*bucket))
	case 3:
		return vtime.Time(random.IntN(3 * horizon))
	case 4:
		return vtime.Time(random.Int64N(int64(vtime.Millisecond)))
	default:
		return 150_000 * vtime.Time(1+random.IntN(3))
	}
}

func TestQueueKeepsTheReferenceOrder(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		wheel, reference := new(queue), new(referenceQueue)
		var now vtime.Time
		var pushed, popped uint64
		popBoth := func(until vtime.Time) bool {
			at, event, ok := wheel.pop(until)
			got := timedEvent{at, event}
			if want, wantOK := reference.pop(until); got != want || ok != wantOK {
				t.Fatalf("seed %d, pop %d: got %v %t, want %v %t", seed, popped, got, ok, want, wantOK)
			}
			if now = until; ok {
				now = got.at
				popped++
			}
			return ok
		}
		for range 1500 {
			// A crowd in one bucket takes the other sort, and more than one chunk.
			at, crowd := now+drawDelay(random), []int{0, 1, 1, 2, 3, 15, 16, 70}[random.IntN(8)]
			places := 1 << random.IntN(placeBits+1) // few give equal keys, and many a pass for each digit
			for range crowd {
				pushed++
				arg := NewArg(Place(random.IntN(places)), uint32(pushed))
				due := at + vtime.Time(random.IntN(2)*random.IntN(600))
				e := newEvent(due, Handler(random.IntN(3)), arg)
				wheel.push(due, e)
				reference.push(timedEvent{due, e})
			}
			for until, left := now+drawDelay(random), random.IntN(60); left > 0 && popBoth(until); {
				left--
			}
		}
		for more := true; more; {
			more = popBoth(vtime.Never - 1)
		}
		if popped != pushed {
			t.Fatalf("seed %d: %d of %d events came out", seed, popped, pushed)
		}
	}
}

func BenchmarkQueue(b *testing.B) {
	q := new(queue)
	push := func(at vtime.Time) { q.push(at, newEvent(at, 0, 0)) }
	for i := range 10_000 {
		push(vtime.Time(i * 137))
	}
	for b.Loop() {
		at, _, _ := q.pop(vtime.Never)
		push(at + 1_370_000)
	}
}
