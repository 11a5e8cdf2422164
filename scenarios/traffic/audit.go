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
	"github.com/ibsim/ibsim/scenarios/script"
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

// findings is what the audits have found. It does not grow with the number of messages.
type findings struct {
	delivered       int
	mostUndelivered int // the most messages at one time that were acknowledged, and that no receiver's core had taken
	failures        map[verbs.Status]int
	breaches        map[invariant]string // the first breach of each invariant
	exceptions
	deadHosts
}

func newFindings() findings {
	return findings{
		failures: map[verbs.Status]int{}, breaches: map[invariant]string{},
		deadHosts:  deadHosts{died: map[script.Node]bool{}},
		exceptions: exceptions{map[messageID]bool{}, map[messageID]bool{}, map[flowID][]gap{}},
	}
}

func (f *Flows) breach(of invariant, m messageID) {
	if _, known := f.breaches[of]; !known {
		w := &f.flows[m.flow()]
		f.breaches[of] = fmt.Sprintf("not so for message %d from %v to %v at %v", m.number(), f.spec.Hosts[w.from], f.spec.Hosts[w.to], f.run.Now())
	}
}

// message gives each message its own ID and, if it has any, its own bytes.
func (f *Flows) message(id messageID) verbs.Message {
	m := verbs.Message{Len: f.lengthOf(id), ID: uint64(id)}
	if f.spec.Payload {
		m.Data = noise(m.ID, m.Len)
	}
	return m
}

// noise returns bytes that depend only on the key.
func noise(key uint64, size int) []byte {
	var seed [32]byte
	binary.BigEndian.PutUint64(seed[:], key)
	data := make([]byte, size)
	_, _ = rand.NewChaCha8(seed).Read(data) // it never fails
	return data
}

func (f *Flows) auditDelivery(m messageID, c *verbs.Completion) {
	f.delivered++
	if c.Len != f.lengthOf(m) || m.number() >= f.flows[m.flow()].posted || !bytes.Equal(c.Data, f.message(m).Data) {
		f.breach(intact, m)
	}
	if f.spec.Transport != UD {
		// Without a RecvID, messages complete in the order in which they are matched.
		f.auditOrder(m, cmp.Or(matchRank(c.RecvID), matchRank(f.delivered)))
	}
}

// Check waits for the end, and adds to the run's checks what the transport promises at
// any drop rate. A send that fails breaks none of those promises.
func (f *Flows) Check() {
	defer f.judge() // also when the run is stuck, which is how a silent loss shows
	f.Wait()
}

func (f *Flows) judge() {
	if !f.isIdle() {
		return
	}
	f.warnOfUntriggered()
	if len(f.undelivered) > 0 {
		f.breach(noSilentLoss, slices.Min(slices.Collect(maps.Keys(f.undelivered))))
	}
	promised := []invariant{completedOnce, noSilentLoss, atMostOnce, inOrder, intact}
	if !f.carrier.promisesOrder() {
		promised = []invariant{completedOnce, noSilentLoss, atMostOnce, intact}
	}
	details := map[invariant]string{completedOnce: f.outcomes()}
	if f.excused > 0 {
		details[noSilentLoss] = fmt.Sprintf("but for %d that were in a host when it died", f.excused)
	}
	if f.spec.Transport == UD {
		promised = []invariant{completedOnce, accounted, intact} // Wait returns only when all datagrams are accounted for
		details[accounted] = fmt.Sprintf("%d delivered, %d lost", f.delivered, f.completed-f.delivered)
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
func (f *Flows) Delivered() int { return f.books().delivered }

// Failed returns how many sends have completed in error so far.
func (f *Flows) Failed() (count int) {
	for _, n := range f.books().failures {
		count += n
	}
	return count
}

// Total returns how many messages there are to send.
func (f *Flows) Total() int { return f.books().total }
