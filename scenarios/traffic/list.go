package traffic

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Flow is some bytes for one host to send to another. They go as one message or,
// where the transport has none so long, as several. Over RC each has its own connection.
type Flow struct {
	Name     string // for WriteCSV; its place in the list, from 1, if empty
	From, To *script.Host
	Bytes    int
	Start    vtime.Duration // after the start of the traffic

	// After starts the flow, in place of Start. It may be nil, as may the other two.
	After *Trigger
	// OnSent is activated when the flow's sends have all succeeded, and OnDelivered when its last byte has arrived.
	OnSent, OnDelivered *Trigger
}

// listWindow keeps the port busy, yet lets a host's flows take turns message by message.
const listWindow = 2

// settleListed leaves the longest message in Bytes.
func (s *Spec) settleListed(mtu int) {
	s.Window, s.Bytes, s.KeepTimes = listWindow, verbs.MaxMessageBytes, true
	if s.Transport == UD {
		s.Bytes = mtu
	}
}

func (s *Spec) settleList(mtu int) error {
	if s.Pattern != "" || s.Messages != 0 || s.Bytes != 0 || s.Load != 0 || s.Window != 0 {
		return errors.New("traffic with a List can have no Pattern, Messages, Bytes, Load or Window")
	}
	s.settleListed(mtu)
	places, need := placesOf(s.Hosts), 0.0
	for i, flow := range s.List {
		_, hasFrom := places[flow.From]
		switch _, hasTo := places[flow.To]; {
		case !hasFrom || !hasTo || flow.From == flow.To:
			return fmt.Errorf("flow %d must go from one of the hosts that take part to another", i+1)
		case flow.Bytes < 0 || flow.Bytes > MaxMessages*s.Bytes:
			return fmt.Errorf("flow %d has %d bytes, but must have from 0 to %d", i+1, flow.Bytes, MaxMessages*s.Bytes)
		case flow.Start < 0:
			return fmt.Errorf("flow %d has the negative start %v", i+1, flow.Start)
		case flow.Start > 0 && flow.After != nil:
			return fmt.Errorf("flow %d has both a Start and a trigger to start After", i+1)
		}
		need += pairBytes + s.sendMemory(min(flow.Bytes, listWindow*s.Bytes))
	}
	if _, err := checkTriggers(s.List); err != nil {
		return err
	}
	return checkMemory(need, "list fewer flows, or send no payload")
}

func placesOf(hosts []*script.Host) map[*script.Host]hostIndex {
	places := make(map[*script.Host]hostIndex, len(hosts))
	for i, h := range hosts {
		places[h] = hostIndex(i)
	}
	return places
}

// startList gives each flow a sender of the same number.
func (f *Flows) startList() {
	f.places = placesOf(f.spec.Hosts)
	f.triggers = newTriggers(f.spec.List)
	waiting := make([][]senderID, len(f.hosts))
	for i, flow := range f.spec.List {
		index := f.addListed(flowID(i))
		if from := f.senders[index].from; flow.After == nil {
			waiting[from] = append(waiting[from], index)
		}
	}
	if f.spec.Transport == UD {
		f.spec.Window += f.datagramsInHost()
	}
	for host, own := range waiting {
		if len(own) > 0 {
			f.startWhenDue(hostIndex(host), own)
		}
	}
}

// startWhenDue has a host start some of its flows, each at its time.
func (f *Flows) startWhenDue(host hostIndex, waiting []senderID) {
	slices.SortStableFunc(waiting, func(a, b senderID) int { return cmp.Compare(f.due[a], f.due[b]) })
	var timer sim.Timer
	timer = f.after(host, 0, func() {
		for ; len(waiting) > 0; waiting = waiting[1:] {
			if due := f.due[waiting[0]]; due > f.hosts[host].Now() {
				timer.Set(due)
				return
			}
			f.fill(waiting[0])
		}
	})
}

// addListed takes the next flow of the list.
func (f *Flows) addListed(id flowID) senderID {
	flow, messages := &f.spec.List[id], f.messagesOf(id)
	ends := pair{f.places[flow.From], f.places[flow.To]}
	f.addSender(f.addFlow(ends), ends, messages)
	due := f.began.Add(flow.Start)
	if flow.After != nil {
		due = vtime.Never
		f.untriggered += messages
	}
	f.due = append(f.due, due)
	return senderID(id)
}

// datagramsInHost returns how many more a flow must keep posted, to cover the time that each spends in its host.
func (f *Flows) datagramsInHost() (most int) {
	for _, w := range f.flows {
		each := f.model.toSend(w.from, f.spec.Bytes)
		most = max(most, int(math.Ceil(float64(f.model.delay(w.from, f.spec.Bytes))/slices.Max(each[:]))))
	}
	return most
}

// messagesOf returns how many messages a flow has or, if that is not known beforehand, has had so far.
func (f *Flows) messagesOf(id flowID) int {
	switch {
	case f.spec.List != nil:
		return max(1, (f.spec.List[id].Bytes+f.spec.Bytes-1)/f.spec.Bytes)
	case f.countsAsItGoes():
		return int(f.flows[id].posted)
	}
	return f.spec.Messages
}

func (f *Flows) countsAsItGoes() bool {
	return f.hasNoFixedCount || f.arrivals != nil && f.lastArrival != vtime.Never
}

func (f *Flows) bytesOf(id flowID) int {
	if f.spec.List != nil {
		return f.spec.List[id].Bytes
	}
	return f.messagesOf(id) * f.spec.Bytes
}

func (f *Flows) lengthOf(m messageID) int {
	if f.spec.List != nil {
		return max(0, min(f.spec.Bytes, f.bytesOf(m.flow())-int(m.number())*f.spec.Bytes))
	}
	return f.spec.Bytes
}
