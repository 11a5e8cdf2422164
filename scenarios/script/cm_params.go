package script

import (
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/sim/vtime"
)

func cmParams() []Param {
	const many = 1 << 30
	c := cm.DefaultConfig()
	span := func(name string, value vtime.Duration, help string) Param {
		return within(Duration(name, value, help), 0, vtime.Hour)
	}
	return []Param{
		Int("cm_req_retry", c.RequestRetries, 0, 15, "CM: resends of a REQ, a DREQ or a SIDR request"),
		Int("cm_rep_retry", c.ReplyRetries, 0, 15, "CM: resends of a REP, unless the REQ asks for fewer"),
		Int("cm_backlog", c.Backlog, 1, many, "CM: requests that may await one listener's answer"),
		span("cm_turnaround", c.Turnaround, "CM: first value of the average time to accept, which sets the timeouts"),
		span("cm_turnaround_min", c.MinTurnaround, "CM: the least that this average can become"),
		span("cm_turnaround_max", c.MaxTurnaround, "CM: the most that it can become"),
		span("cm_sidr_timeout", c.SIDRTimeout, "CM: wait for a SIDR reply, besides two packet lifetimes"),
		Int("cm_pool", c.Pool, 1, many, "CM: datagrams at the start; each endpoint holds one"),
		Int("cm_pool_low", c.PoolLowWater, 0, many, "CM: the pool grows when fewer are free"),
		Int("cm_pool_growth", c.PoolGrowth, 0, many, "CM: datagrams that it gains at a time"),
		Int("cm_pool_max", c.PoolMax, 1, many, "CM: datagrams that it can grow to"),
		span("cm_pool_delay", c.PoolDelay, "CM: time that it takes to grow*"),
		Int("cm_max_wait", c.MaxWait, 1, many, "CM: endpoints that one WaitAny may name"),
		Bool("cm_reuse_qp", c.ReuseQP, "CM: free a queue pair on disconnect, not after TimeWait"),
		Bool("cm_skip_validation", c.SkipValidation, "CM: take a REQ whatever its P_Key and GID"),
		Int("cm_lifetime", int(c.Lifetime), 0, 31, "a packet lives 4.096us x 2^cm_lifetime, as the SA's paths say and a CM's listener assumes"),
		Int("cm_ack_delay", int(c.AckDelay), 0, 31, "CM: code of an HCA's ACK delay, which lengthens TimeWait*"),
	}
}

func (r *Run) cmConfig() cm.Config {
	return cm.Config{
		RequestRetries: r.Int("cm_req_retry"), ReplyRetries: r.Int("cm_rep_retry"), Backlog: r.Int("cm_backlog"),
		Turnaround: r.Duration("cm_turnaround"), MinTurnaround: r.Duration("cm_turnaround_min"), MaxTurnaround: r.Duration("cm_turnaround_max"),
		SIDRTimeout: r.Duration("cm_sidr_timeout"),
		Pool:        r.Int("cm_pool"), PoolLowWater: r.Int("cm_pool_low"), PoolGrowth: r.Int("cm_pool_growth"), PoolMax: r.Int("cm_pool_max"),
		PoolDelay: r.Duration("cm_pool_delay"),
		MaxWait:   r.Int("cm_max_wait"), ReuseQP: r.Bool("cm_reuse_qp"), SkipValidation: r.Bool("cm_skip_validation"),
		Lifetime: wire.Timeout(r.Int("cm_lifetime")), AckDelay: wire.Timeout(r.Int("cm_ack_delay")),
	}
}
