package world

// scope is how far the code that is running may reach. It is enforced with one thread too, so that a scenario which is wrong is always so.
// It is not once the run is tied: a confined post can then lead to an observer or a profile that is entitled to everything.
type scope uint8

const (
	anywhere scope = iota
	onHost         // code that is confined to a host
	inNote         // a function that such code has handed to Tell
)

// Whole returns the world to code that may touch all of it, and stops the run for any other.
func (w *World) Whole() *World {
	if w.scope == inNote && !w.Threads.tied {
		Stopf("a function that is given to Tell may only keep records: it can read Run.Now, and check, log, warn and set metrics")
	}
	return w.Records()
}

// Records is Whole for the clock and the journal, which a function that is given to Tell may use too.
func (w *World) Records() *World {
	if w.scope == onHost && !w.Threads.tied {
		Stopf("code that is confined to a host can use only that Host's Now, Sleep, After and Tell, and post to its endpoints; hand all else to Tell")
	}
	return w
}
