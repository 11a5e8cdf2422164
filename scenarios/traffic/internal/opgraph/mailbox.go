package opgraph

// Mailbox matches the messages that reach one rank with that rank's receives, as MPI does. A message takes
// the oldest posted receive that accepts its source and tag, and a receive takes the oldest such message.
// Sizes are not compared. M is whatever the caller needs to know of a message.
type Mailbox[M any] struct {
	graph      *Graph
	posted     waitList[OpIndex]
	unexpected waitList[M]
	wildcards  int // how many of the posted receives have one
}

// envelope is what matching goes by.
type envelope struct {
	source Rank
	tag    Tag
}

func (e envelope) hasWildcard() bool { return e.source == AnyRank || e.tag == AnyTag }

func (e envelope) accepts(message envelope) bool {
	return (e.source == AnyRank || e.source == message.source) && (e.tag == AnyTag || e.tag == message.tag)
}

// accepted lists the envelopes of the receives that accept a message.
func (e envelope) accepted() [4]envelope {
	return [4]envelope{e, {AnyRank, e.tag}, {e.source, AnyTag}, {AnyRank, AnyTag}}
}

// NewMailbox returns an empty mailbox, for one of the graph's ranks.
func NewMailbox[M any](g *Graph) *Mailbox[M] { return &Mailbox[M]{graph: g} }

// Post returns the message that a receive takes. If there is none yet, the receive waits.
func (m *Mailbox[M]) Post(receive OpIndex) (message M, matched bool) {
	op := &m.graph.Ops[receive]
	wanted := envelope{op.Peer, op.Tag}
	if found := m.unexpected.oldestAcceptedBy(wanted); found != nil {
		return m.unexpected.remove(found), true
	}
	m.posted.add(wanted, receive)
	if wanted.hasWildcard() {
		m.wildcards++
	}
	return message, false
}

// Arrive returns the receive that takes a message. If there is none yet, the message waits.
func (m *Mailbox[M]) Arrive(source Rank, tag Tag, message M) (receive OpIndex, matched bool) {
	sent := envelope{source, tag}
	found := m.oldestReceiveFor(sent)
	if found == nil {
		m.unexpected.add(sent, message)
		return 0, false
	}
	if found.envelope.hasWildcard() {
		m.wildcards--
	}
	return m.posted.remove(found), true
}

func (m *Mailbox[M]) oldestReceiveFor(sent envelope) *waiter[OpIndex] {
	if m.wildcards == 0 {
		return m.posted.oldestWith(sent)
	}
	var oldest *waiter[OpIndex]
	for _, wanted := range sent.accepted() {
		if w := m.posted.oldestWith(wanted); w != nil && (oldest == nil || w.number < oldest.number) {
			oldest = w
		}
	}
	return oldest
}

// Unexpected lists the messages that no receive has taken, oldest first.
func (m *Mailbox[M]) Unexpected() []M {
	var messages []M
	for w := m.unexpected.oldest; w != nil; w = w.newer {
		messages = append(messages, w.value)
	}
	return messages
}

// Reset forgets all that waits.
func (m *Mailbox[M]) Reset() { *m = Mailbox[M]{graph: m.graph} }
