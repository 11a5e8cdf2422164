package script

import "github.com/ibsim/ibsim/sim/vtime"

// holdUp is how far a program has fallen behind by waiting where RDM returns EAGAIN.
// RC would have taken those sends at once, so their latencies count from when the program would have got to them.
type holdUp struct {
	behind vtime.Duration
	asOf   vtime.Time // a later time means that the program has since waited for something else
}
