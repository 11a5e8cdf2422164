package script

import (
	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/sim/vtime"
)

func linkParams() []Param {
	links := fabric.DefaultConfig()
	return []Param{
		within(Duration("link_delay", links.LinkDelay, "propagation over a cable*"), 0, vtime.Second),
		within(Duration("switch_delay", links.SwitchDelay, "first bit in to first bit out*"), 0, vtime.Second),
		Bytes("buffer", links.BufferBytes, fabric.MinBufferBytes, 1<<30, "input buffer for each port and data VL*"),
		Int("vl15_buffer", links.VL15Packets, 1, 1<<20, "SMPs that may wait at a switch port*"),
	}
}

func (r *Run) fabricConfig() fabric.Config {
	return fabric.Config{
		LinkDelay: r.Duration("link_delay"), SwitchDelay: r.Duration("switch_delay"),
		BufferBytes: r.Int("buffer"), VL15Packets: r.Int("vl15_buffer"),
	}
}
