package recording

import (
	"errors"
	"os"
	"sync"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/capture"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/tracefile"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/tracing"
)

// files takes a run's events. An interrupt finishes it from another goroutine.
type files struct {
	plan   Plan
	header tracefile.Header

	lock     sync.Mutex
	opened   bool
	finished bool
	trace    *tracefile.Writer
	capture  *capture.Writer
	taps     []func(*tracing.Event)
	handles  []*os.File
	err      error
}

func (f *files) begin(t *topo.Topology) {
	f.lock.Lock()
	defer f.lock.Unlock()
	f.header.Topology = t
}

func (f *files) take(tap int, e *tracing.Event) {
	f.lock.Lock()
	defer f.lock.Unlock()
	if !f.finished && f.open() {
		f.taps[tap](e)
	}
}

// open makes the files at first need, and reports whether all could be made.
func (f *files) open() bool {
	if !f.opened {
		f.opened = true
		if file := f.create(f.plan.Trace); file != nil {
			f.trace = tracefile.NewWriter(file, f.header)
			f.taps = append(f.taps, f.trace.Write)
		}
		if file := f.create(f.plan.Pcap); file != nil {
			f.capture = capture.NewWriter(file, f.header.Topology, f.plan.Ports)
			f.taps = append(f.taps, f.capture.Write)
		}
	}
	return f.err == nil
}

func (f *files) create(path string) *os.File {
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if f.err = errors.Join(f.err, err); err == nil {
		f.handles = append(f.handles, file)
	}
	return file
}

func (f *files) finish(end tracefile.End) error {
	f.lock.Lock()
	defer f.lock.Unlock()
	if f.finished = true; f.header.Topology == nil {
		return nil // the run never began
	}
	f.open()
	if f.trace != nil {
		f.err = errors.Join(f.err, f.trace.Finish(end))
	}
	if f.capture != nil {
		f.err = errors.Join(f.err, f.capture.Finish())
	}
	for _, file := range f.handles {
		f.err = errors.Join(f.err, file.Close())
	}
	return f.err
}
