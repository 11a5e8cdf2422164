package script

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/rc"
)

func rcParams() []Param {
	conn := rc.DefaultConfig()
	return []Param{
		Int("timeout", int(conn.Timeout), 0, 31, "RC: wait 4.096us x 2^timeout for an ACK; 0 for ever"),
		Int("retry", conn.Retry, 0, 7, "RC: resends in a row after a timeout"),
		Int("rnr_retry", conn.RNRRetry, 0, 7, "RC: resends in a row after an RNR NAK; 7 for ever"),
		Int("rnr_timer", int(conn.RNRTimer), 0, 31, "RC: code of the pause after an RNR NAK; 12 is 640us"),
		Int("ack_every", conn.AckEvery, 1, 1<<20, "RC: packets to an ACK, besides each message's last*"),
	}
}

func (r *Run) readRCConfig() rc.Config {
	return rc.Config{
		MTU: r.Int("mtu"), Timeout: wire.Timeout(r.Int("timeout")), Retry: r.Int("retry"),
		RNRRetry: r.Int("rnr_retry"), RNRTimer: wire.RNRTimer(r.Int("rnr_timer")), AckEvery: r.Int("ack_every"),
	}
}
