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
		Int("first_psn", int(conn.FirstPSN), 0, int(wire.MaxPSN), "RC: where the PSNs start; under the CM, 0 draws one for each connection"),
		Int("max_rd_atomic", conn.InitiatorDepth, 0, 255, "RC: a queue pair's reads and atomics in flight*"),
		Int("max_dest_rd_atomic", conn.ResponderResources, 0, 255, "RC: its peer's reads and atomics that a queue pair remembers*"),
	}
}

func (r *Run) readRCConfig() rc.Config {
	return rc.Config{
		MTU: r.Int("mtu"), PKey: r.pkey(), Timeout: wire.Timeout(r.Int("timeout")), Retry: r.Int("retry"),
		RNRRetry: r.Int("rnr_retry"), RNRTimer: wire.RNRTimer(r.Int("rnr_timer")), AckEvery: r.Int("ack_every"),
		FirstPSN: wire.PSN(r.Int("first_psn")), InitiatorDepth: r.Int("max_rd_atomic"), ResponderResources: r.Int("max_dest_rd_atomic"),
	}
}
