package rdmep

// devicePools keeps a device's records for reuse, so that steady traffic allocates nothing.
// The last record to come back is the first to go out, since it is the likeliest to be in the cache.
type devicePools struct {
	sparePacket  *packet // linked by its next
	spareSenders stack[sender]
	spareInboxes stack[inbox]
}

// pools is devicePools for the provider's records.
type pools struct {
	// These are linked by their next.
	spareOperation *operation
	spareTransfer  *transfer

	spareOutboxes stack[outbox]
}

func (s *devicePools) takePacket() *packet {
	k := s.sparePacket
	if k == nil {
		return new(packet)
	}
	s.sparePacket, k.next = k.next, nil
	return k
}

func (s *devicePools) freePacket(k *packet) {
	*k = packet{next: s.sparePacket}
	s.sparePacket = k
}

func (s *pools) takeOperation() *operation {
	op := s.spareOperation
	if op == nil {
		return new(operation)
	}
	s.spareOperation, op.next = op.next, nil
	return op
}

func (s *pools) freeOperation(op *operation) {
	*op = operation{next: s.spareOperation}
	s.spareOperation = op
}

func (s *pools) takeTransfer() *transfer {
	t := s.spareTransfer
	if t == nil {
		return new(transfer)
	}
	s.spareTransfer, t.next = t.next, nil
	return t
}

func (s *pools) freeTransfer(t *transfer) {
	*t = transfer{next: s.spareTransfer}
	s.spareTransfer = t
}

// stack holds spare records that have no room for a link. They come out as they went in, with the slices that they have grown.
type stack[T any] []*T

func (s *stack[T]) take() *T {
	last := len(*s) - 1
	if last < 0 {
		return new(T)
	}
	item := (*s)[last]
	*s = (*s)[:last]
	return item
}

func (s *stack[T]) put(item *T) { *s = append(*s, item) }
