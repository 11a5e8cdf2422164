package sa

import (
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/nodes/sm"
)

const fullMember mad.PKey = 0x8000

// membership returns a port's own key for the partition of another key, or 0.
func membership(p *sm.EndPort, key mad.PKey) mad.PKey {
	for _, own := range p.PKeys {
		if own|fullMember == key|fullMember {
			return own
		}
	}
	return 0
}

// share reports whether both ports are in a partition, and one of them as a full member.
func share(a, b *sm.EndPort, key mad.PKey) bool {
	ofA, ofB := membership(a, key), membership(b, key)
	return ofA != 0 && ofB != 0 && (a == b || (ofA|ofB)&fullMember != 0)
}

// sharedKey returns a's key for the lowest partition that it shares with b, or 0.
func sharedKey(a, b *sm.EndPort) (lowest mad.PKey) {
	for _, key := range a.PKeys {
		if share(a, b, key) && (lowest == 0 || key|fullMember < lowest|fullMember) {
			lowest = key
		}
	}
	return lowest
}

// sees reports whether one port may know of another.
func sees(a, b *sm.EndPort) bool { return sharedKey(a, b) != 0 }
