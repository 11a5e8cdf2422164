package traffic

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/nodes/verbs"
)

// invariant is what must hold at any drop rate.
type invariant string

const (
	completedOnce invariant = "every send completed once"
	noSilentLoss  invariant = "every send that succeeded was delivered"
	atMostOnce    invariant = "no message was delivered twice"
	inOrder       invariant = "messages were delivered in order"
	intact        invariant = "messages were delivered intact"
	accounted     invariant = "every datagram was delivered or counted as lost"
)

// ledger is what the audits have found. It does not grow with the number of messages.
type ledger struct {
	delivered int
	failures  map[verbs.Status]int
	breaches  map[invariant]string // the first of each
}

func (f *Flows) breach(of invariant, id flowID, number uint32) {
	if _, known := f.breaches[of]; !known {
		w := &f.flows[id]
		f.breaches[of] = fmt.Sprintf("not so for message %d from %v to %v at %v", number, f.spec.Hosts[w.from], f.spec.Hosts[w.to], f.run.Now())
	}
}

// message gives each message its own ID and, if it has any, its own bytes.
func (f *Flows) message(id flowID, number uint32) verbs.Message {
	m := verbs.Message{Len: f.spec.Bytes, ID: uint64(id)<<32 | uint64(number)}
	if f.spec.Payload {
		var seed [32]byte
		binary.BigEndian.PutUint64(seed[:], m.ID)
		m.Data = make([]byte, m.Len)
		_, _ = rand.NewChaCha8(seed).Read(m.Data) // it never fails
	}
	return m
}

func (f *Flows) auditSend(id flowID, number uint32, status verbs.Status) {
	w := &f.flows[id]
	if number != w.completed {
		f.breach(completedOnce, id, number)
	}
	w.completed++
	if status != verbs.Success {
		f.failures[status]++
	} else if number >= w.nextToGet {
		f.breach(noSilentLoss, id, number)
	}
}

func (f *Flows) auditDelivery(id flowID, number uint32, c *verbs.Completion) {
	w := &f.flows[id]
	switch {
	case number < w.nextToGet && w.delivered == w.nextToGet:
		f.breach(atMostOnce, id, number)
	case number < w.nextToGet, number > max(w.nextToGet, w.completed): // only a send that has failed may be passed over
		f.breach(inOrder, id, number)
	}
	w.delivered, w.nextToGet = w.delivered+1, max(w.nextToGet, number+1)
	f.delivered++
	if c.Len != f.spec.Bytes || number >= w.posted || !bytes.Equal(c.Data, f.message(id, number).Data) {
		f.breach(intact, id, number)
	}
}

// Check waits for the end, and adds to the run's checks what the transport promises at
// any drop rate. A send that fails with a reason is a result, and fails no check.
func (f *Flows) Check() {
	f.Wait()
	promised := []invariant{completedOnce, noSilentLoss, atMostOnce, inOrder, intact}
	details := map[invariant]string{completedOnce: f.outcomes()}
	if f.spec.Transport == UD {
		promised = []invariant{completedOnce, accounted, intact} // Wait has seen to the second
		details[accounted] = fmt.Sprintf("%d delivered, %d lost", f.delivered, f.total-f.delivered)
	}
	for _, name := range promised {
		breach, broken := f.breaches[name]
		f.run.Check(string(name), !broken, "%s", cmp.Or(breach, details[name]))
	}
}

func (f *Flows) outcomes() string {
	words := []string{fmt.Sprintf("%d succeeded", f.completed-f.Failed())}
	for _, status := range slices.Sorted(maps.Keys(f.failures)) {
		words = append(words, fmt.Sprintf("%d failed (%v)", f.failures[status], status))
	}
	return strings.Join(words, ", ")
}

// Delivered returns how many messages have arrived so far.
func (f *Flows) Delivered() int { return f.delivered }

// Failed returns how many sends have completed in error so far.
func (f *Flows) Failed() (count int) {
	for _, n := range f.failures {
		count += n
	}
	return count
}
