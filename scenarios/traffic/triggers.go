package traffic

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/scenarios/traffic/internal/flowfile"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Trigger starts the flows that wait for it, once other flows have activated it by ending.
type Trigger struct {
	Name  string // for messages
	Count int    // the activations that fire it; 1 if 0. Further ones have no effect
	// Multishot has each activation start one flow, in the order of the list, whatever the Count.
	Multishot bool
}

// needs returns how many activations it takes to start so many of its flows.
func (t *Trigger) needs(flows int) int {
	return flowfile.Trigger{Count: t.Count, Multishot: t.Multishot}.Needs(flows)
}

// triggers is the state of a list's triggers.
type triggers map[*Trigger]*triggerState

type triggerState struct {
	activations int
	started     int
	flows       []flowID // the flows that wait for it, or that it has started
}

func hasTriggers(list []Flow) bool {
	return slices.ContainsFunc(list, func(flow Flow) bool { return flow.After != nil })
}

func newTriggers(list []Flow) triggers {
	all := triggers{}
	for id, flow := range list {
		if flow.After == nil {
			continue
		}
		if all[flow.After] == nil {
			all[flow.After] = new(triggerState)
		}
		all[flow.After].flows = append(all[flow.After].flows, flowID(id))
	}
	return all
}

// activate returns the flows that are to start. The trigger may be nil.
func (all triggers) activate(t *Trigger) []flowID {
	s := all[t]
	if s == nil {
		return nil
	}
	s.activations++
	first := s.started
	for s.started < len(s.flows) && t.needs(s.started+1) <= s.activations {
		s.started++
	}
	return s.flows[first:s.started]
}

// activate starts the flows that a trigger lets go.
func (f *Flows) activate(t *Trigger) {
	if f.Done() {
		return // a send that had failed has arrived after all
	}
	for _, id := range f.triggers.activate(t) {
		f.due[id] = f.run.Now()
		f.untriggered -= f.messagesOf(id)
		f.fill(senderID(id))
	}
}

// followSend activates a flow's trigger if that send was its last, and all have succeeded.
func (f *Flows) followSend(id flowID) {
	if len(f.triggers) > 0 && int(f.records[id].sent) == f.messagesOf(id) && f.mishaps[id].failed == 0 {
		f.activate(f.spec.List[id].OnSent)
	}
}

// followDelivery activates a flow's trigger if that message was its last.
func (f *Flows) followDelivery(id flowID) {
	if len(f.triggers) > 0 && int(f.records[id].delivered) == f.messagesOf(id) {
		f.activate(f.spec.List[id].OnDelivered)
	}
}

// warnOfUntriggered names the triggers that a failure or a loss has kept from firing.
func (f *Flows) warnOfUntriggered() {
	var names []string
	for id, flow := range f.spec.List {
		if f.due[id] == vtime.Never {
			names = append(names, fmt.Sprintf("%s (trigger %s)", nameOf(f.spec.List, flowID(id)), flow.After.Name))
		}
	}
	if len(names) > 0 {
		f.run.Warnf("these flows never started, as the flows that they wait for did not get through: %s", phrase.List(names))
	}
}

func nameOf(list []Flow, id flowID) string { return cmp.Or(list[id].Name, fmt.Sprint(id+1)) }

// checkTriggers finds a flow that could not start even if every send succeeded, and says why.
func checkTriggers(list []Flow) (flowID, error) {
	state := newTriggers(list)
	if len(state) == 0 {
		return 0, nil
	}
	var ready []flowID
	activators := map[*Trigger][]flowID{}
	for id, flow := range list {
		if flow.After == nil {
			ready = append(ready, flowID(id))
		}
		for _, t := range []*Trigger{flow.OnSent, flow.OnDelivered} {
			activators[t] = append(activators[t], flowID(id))
		}
	}
	started := make([]bool, len(list))
	for ; len(ready) > 0; ready = ready[1:] {
		flow := list[ready[0]]
		started[ready[0]] = true
		ready = append(ready, state.activate(flow.OnSent)...)
		ready = append(ready, state.activate(flow.OnDelivered)...)
	}
	first := slices.Index(started, false)
	if first < 0 {
		return 0, nil
	}

	// Go from flow to awaited flow, until one lacks activators or comes round again.
	var chain []string
	places := map[flowID]int{}
	for id := flowID(first); ; {
		if place, again := places[id]; again {
			return id, fmt.Errorf("these flows never start, since each waits for the next, in a cycle: %s", phrase.List(chain[place:]))
		}
		t := list[id].After
		place, _ := slices.BinarySearch(state[t].flows, id)
		if needs, gets := t.needs(place+1), len(activators[t]); gets < needs {
			return id, fmt.Errorf("flow %s never starts: trigger %s needs %d activations for that, and the flows give it %d", nameOf(list, id), t.Name, needs, gets)
		}
		places[id] = len(chain)
		chain = append(chain, fmt.Sprintf("%s (trigger %s)", nameOf(list, id), t.Name))
		id = activators[t][slices.IndexFunc(activators[t], func(other flowID) bool { return !started[other] })]
	}
}
