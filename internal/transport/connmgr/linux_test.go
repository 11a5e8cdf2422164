package connmgr_test

import (
	"testing"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/transport/connmgr"
)

// The codes are what cm_ack_timeout gives, in Linux's drivers/infiniband/core/cm.c.
func TestLinuxAckTimeout(t *testing.T) {
	for _, c := range []struct{ lifetime, ackDelay, want wire.Timeout }{
		{18, 15, 19}, {18, 17, 19}, {18, 18, 20}, {18, 19, 20}, {18, 20, 21}, {18, 21, 21}, {0, 0, 2}, {31, 0, 31}, {30, 31, 31},
	} {
		if got := connmgr.LinuxAckTimeout(c.lifetime, c.ackDelay); got != c.want {
			t.Errorf("a lifetime of %d and an ACK delay of %d give %d, want %d", c.lifetime, c.ackDelay, got, c.want)
		}
	}
}
