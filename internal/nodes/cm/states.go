package cm

// Event is something that the program should know.
type Event struct {
	Kind     EventKind
	Endpoint *Endpoint
}
