package world

import (
	"fmt"

	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/internal/check"
	"github.com/ibsim/ibsim/internal/observe/seam"
	"github.com/ibsim/ibsim/sim/vtime"
)

// suspectAfterNAKs is how many RNR NAKs in a row make a run a suspect. It leaves room for a
// program that waits for some number of them before it posts a buffer.
const suspectAfterNAKs = 100_000

const (
	// The watch looks so long after an RNR NAK. It goes by virtual time, since the number of events depends on the threads.
	livelockPeriod = vtime.Millisecond
	// naksPerSearch keeps the search through all endpoints rare.
	naksPerSearch = 10_000
)

// livelockWatch finds a run that can do nothing but retry after RNR NAKs, long before its limit.
type livelockWatch struct {
	operations uint64 // posted, delivered and failed, when it last looked
	searchAt   uint64 // the count of RNR NAKs at which the next search is due
	refusals   *check.Refusals
	// landed tells whether the packets have arrived that were in flight when the run became a suspect. It is nil until then.
	landed func() bool
}

func watchForLivelock(w *World) {
	l := &livelockWatch{searchAt: suspectAfterNAKs}
	timer := w.Engine.NewTimer(func() { l.check(w) })
	w.Subnet.Observe(&seam.Observer{Work: seam.SentRNRNak, OnWork: func(*seam.Event) {
		if !timer.Pending() {
			timer.Set(w.Now().Add(livelockPeriod))
		}
	}})
}

// check ends the run as stuck if nothing that is still to happen can give its receivers a buffer.
func (l *livelockWatch) check(w *World) {
	totals := w.Subnet.Totals()
	if operations := totals.Posted + totals.Delivered + totals.Failed; operations != l.operations {
		l.operations, l.searchAt, l.landed = operations, totals.RNRNaks+suspectAfterNAKs, nil
	}
	if totals.RNRNaks < l.searchAt || w.served != nil || w.Ending.isOver() {
		return
	}
	l.searchAt = totals.RNRNaks + naksPerSearch
	if l.refusals == nil {
		l.refusals = check.WatchRefusals(w.Subnet)
	}
	if l.landed == nil {
		l.landed = w.Network.Landing()
	}
	if !l.landed() {
		return
	}
	var receivers []string
	for _, port := range l.refusals.Livelock(w.Real.run.IdleTimers()) {
		receivers = append(receivers, port.String())
	}
	if receivers != nil && w.SMs.Health() == nil {
		w.giveUp(fmt.Sprintf("stuck at %v: all that is left is to retry after RNR NAKs, as no receive buffer will be posted at %s",
			w.Now(), phrase.List(receivers)))
	}
}
