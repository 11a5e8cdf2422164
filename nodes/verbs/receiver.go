package verbs

import (
	"errors"
	"fmt"

	"github.com/ibsim/ibsim/sim/vtime"
)

// Receiver says how an endpoint keeps receive buffers posted. The zero value never runs out.
// RC and UD use one buffer for a message, RDM one for each packet.
type Receiver struct {
	Buffers int            // how many are posted at first
	Gap     vtime.Duration // the time to repost a used one; one at a time
	ByHand  bool           // none is reposted but by the program's PostRecv
}

// Validate reports settings that make no sense.
func (r Receiver) Validate() error {
	switch {
	case r.Buffers < 0 || r.Gap < 0:
		return fmt.Errorf("recv_buffers (%d) and recv_gap (%v) must not be negative", r.Buffers, r.Gap)
	case r.Gap > 0 && r.ByHand:
		return errors.New("a receiver that posts buffers by hand has no Gap")
	case r.Gap > 0 && r.Buffers == 0:
		return errors.New("recv_gap needs recv_buffers: a receiver with no limit on buffers never has to wait for one")
	}
	return nil
}
