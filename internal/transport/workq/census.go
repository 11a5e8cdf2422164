package workq

import "github.com/ibsim/ibsim/sim/vtime"

// SpareBuffers counts the receive buffers that no transport holds: those that are posted, or on their way to that. It is for checks.
func (c *Context) SpareBuffers() int { return c.Buffers.posted + c.Buffers.used + c.Core.spent.Len() }

// HasBuffer reports whether a packet would find a receive buffer now. It is for checks, and changes nothing.
func (c *Context) HasBuffer(now vtime.Time) bool {
	buffers := c.Buffers
	return buffers.Take(now)
}
