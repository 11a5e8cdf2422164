package traffic

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/scenarios/script"
)

// checkAddresses refuses hosts that different masters gave the same LID: one would get the other's messages.
func checkAddresses(hosts []*script.Host) error {
	owners := map[wire.LID]*script.Host{}
	for _, h := range hosts {
		if other := owners[h.LID()]; other != nil && other != h && h.LID() != 0 {
			return fmt.Errorf("%v and %v both have LID %d, since they are in separate subnets: choose the hosts of one with hosts", other, h, h.LID())
		}
		owners[h.LID()] = h
	}
	return nil
}

// auditAddress catches a message that went astray, as it can when subnets merge and LIDs change hands.
func (f *Flows) auditAddress(m messageID, c *completion) {
	if to := f.flows[m.flow()].to; to != c.at {
		f.run.Check("messages reached the hosts that they were for", false, "%v got one for %v at %v", f.spec.Hosts[c.at], f.spec.Hosts[to], c.At)
	}
}
