package traffic

import "github.com/ibsim/ibsim/scenarios/script"

// deaths excuses the messages that a device had acknowledged, and not handed on when its host died.
type deaths struct {
	died     map[script.Node]bool
	forgiven int
}

func (f *Flows) noteDeath(n script.Node) {
	f.died[n] = true
	for m := range f.owed {
		f.forgiveIfDead(m)
	}
	f.reviewEnd()
}

func (f *Flows) forgiveIfDead(owed messageID) {
	if len(f.died) > 0 && f.died[f.spec.Hosts[f.flows[owed.flow()].to].Node()] {
		delete(f.owed, owed)
		f.forgiven++
	}
}
