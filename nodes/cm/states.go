package cm

// State is where an endpoint is in its life.
type State uint8

// The states. An MRA changes a timer, but not the state.
const (
	Idle            State = iota // the CM has forgotten it
	PathSought                   // it awaits the SA's answer
	RequestSent                  // it awaits a REP
	RequestReceived              // it is in a listener's backlog
	ReplySent                    // it awaits an RTU, or data
	ReplyReceived                // it awaits the program's consent
	Established
	Disconnecting // it awaits a DREP
	TimeWait      // it waits until no packet of the connection can be left
	LookupSent
	LookupReceived
)

func (s State) String() string {
	return [...]string{
		"Idle", "PathSought", "RequestSent", "RequestReceived", "ReplySent", "ReplyReceived",
		"Established", "Disconnecting", "TimeWait", "LookupSent", "LookupReceived",
	}[s]
}

// Outcome is how a connect or a look-up ended, at one end.
type Outcome uint8

// The outcomes.
const (
	Pending     Outcome = iota // it has not ended
	Connected                  // it was established, though it may be over by now
	Resolved                   // a look-up found its queue pair
	Rejected                   // by the peer, or by the program here
	TimedOut                   // the last resend went unanswered
	NoResources                // the pool had no datagram, so nothing was sent
	QPInUse                    // the queue pair's last connection is not over, so nothing was sent
	NoPath                     // the SA knew no path, or did not answer, so nothing was sent to the peer
	Cancelled                  // by the program here
)

func (o Outcome) String() string {
	return [...]string{"pending", "connected", "resolved", "rejected", "timed out", "no resources", "QP in use", "no path", "cancelled"}[o]
}

// Closure is how an established connection ended, at one end.
type Closure uint8

// The closures.
const (
	NotClosed  Closure = iota
	Answered           // this end's DREQ got its DREP
	Unanswered         // it never did
	ByPeer             // a DREQ came
	PeerGaveUp         // a REJ came: the peer never heard that the connection stood
	Stale              // the peer's queue pair asked for a new connection
	Abandoned          // the program dropped it
)

func (c Closure) String() string {
	return [...]string{"not closed", "answered", "unanswered", "by the peer", "the peer gave up", "stale", "abandoned"}[c]
}

// EventKind is what has happened to an endpoint.
type EventKind uint8

// The kinds, in the order in which they can come. Every endpoint is Settled once, and Released last.
const (
	Requested    EventKind = iota + 1 // a listener has a new request: accept or reject it
	Replied                           // a REP has come, for a request made ByHand: confirm or reject it
	Settled                           // the Outcome is known
	Disconnected                      // the Closure is known
	Released                          // it is Idle
)

func (k EventKind) String() string {
	return [...]string{"none", "requested", "replied", "settled", "disconnected", "released"}[k]
}
