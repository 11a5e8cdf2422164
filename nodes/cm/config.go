package cm

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Config is the settings of a CM. They start as the run's parameters have them.
type Config struct {
	RequestRetries int // resends of a REQ, a SIDR request or the connecting side's DREQ
	ReplyRetries   int // resends of a REP or the accepting side's DREQ, unless the REQ asks for fewer
	Backlog        int // requests that may await one listener's answer

	// Turnaround is the first guess at how long programs take to accept. What they
	// really take moves it, within the bounds.
	Turnaround, MinTurnaround, MaxTurnaround vtime.Duration
	SIDRTimeout                              vtime.Duration // besides the round trip

	// Each endpoint holds a datagram. With fewer than PoolLowWater free,
	// the pool gains PoolGrowth after PoolDelay, up to PoolMax.
	Pool, PoolLowWater, PoolGrowth, PoolMax int
	PoolDelay                               vtime.Duration

	MaxWait        int  // endpoints that a program may name in one wait
	ReuseQP        bool // free a queue pair's number on disconnect, not after TimeWait
	SkipValidation bool // take a REQ whatever its P_Key and GID

	Lifetime wire.Timeout // of a packet, on every path
	AckDelay wire.Timeout // the longest that this HCA takes to acknowledge
}
