package script

import (
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// Tracked is a message of a protocol that you run on plain UD, as the run's metrics count it.
type Tracked struct{ message *world.Tracked }

// Track counts a message of some bytes that your protocol wants to send now. Its latency starts here,
// and is infinite unless it is delivered.
//
// From the first call on, the datagrams of your UD endpoints are only packets. So resends, ACKs and headers
// add nothing to goodput. Call it before you send any datagram.
func (r *Run) Track(bytes int) Tracked { return Tracked{r.whole().Track(bytes)} }

// Deliver says that the receiver has the whole message. Only the first call counts.
func (m Tracked) Deliver() { m.message.Deliver() }

// Complete says that the sender has learnt of that. The time of the traffic runs until the last such call, as it does for RC.
func (m Tracked) Complete() { m.message.End(verbs.Success) }

// Fail says that the sender has given the message up.
func (m Tracked) Fail() { m.message.End(verbs.RetryExceeded) }
