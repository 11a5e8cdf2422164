package hca

// slotQueue is a queue of slots, linked in a circle through the slots themselves. So it takes one word of its adapter.
type slotQueue struct{ last *qpSlot }

func (q *slotQueue) isEmpty() bool { return q.last == nil }

// push takes a slot that is in no queue.
func (q *slotQueue) push(slot *qpSlot) {
	slot.next = slot
	if q.last != nil {
		slot.next, q.last.next = q.last.next, slot
	}
	q.last = slot
}

func (q *slotQueue) pop() *qpSlot {
	first := q.last.next
	if first == q.last {
		q.last = nil
	} else {
		q.last.next = first.next
	}
	return first
}
