package world

import (
	"fmt"
	"math"
	"strings"

	"github.com/ibsim/ibsim/internal/param"
	"github.com/ibsim/ibsim/nodes/congestion"
	"github.com/ibsim/ibsim/sim/vtime"
)

type congestionConfig struct {
	name  string
	ib    annexConfig
	dcqcn congestion.DCQCN
	delay congestion.Delay

	needsMarks bool // the control has asked some switch to mark
}

// annexConfig is those settings of Annex A10 that have parameters.
type annexConfig struct {
	threshold, increase uint8
	timer               uint16 // 0 for the fabric's
	markingRate         int    // byFabric, or the rate of all ports
}

const byFabric = -1

func builtInControls() []string { return []string{"off", "ib", "dcqcn", "delay"} }

// declareCongestion starts the name of each control's parameters with that control's.
func (c *Config) declareCongestion(s *param.Set) {
	const mostBytes = 1 << 30
	cc := &c.congestion
	cc.name, cc.ib = "off", annexConfig{threshold: 13, increase: 1, markingRate: byFabric}
	cc.dcqcn.Probability, cc.delay.TargetBytes = 1, congestion.DefaultDelayTarget
	s.Begin(param.Group{Name: "congestion", Title: "Congestion control"})
	param.Choice(s, &cc.name, "congestion", policyWords(builtInControls(), c.own.Controls), "the congestion control")
	param.Int(s, &cc.ib.threshold, "ib_threshold", 0, 15, "under ib, a port marks above (16 - this)/16 of a buffer; 0 never marks*").OrHex()
	param.Int(s, &cc.ib.markingRate, "ib_marking_rate", byFabric, math.MaxUint16, "under ib, the mean number of packets spared between marks; -1 to suit the fabric*")
	param.Int(s, &cc.ib.timer, "ib_ccti_timer", 0, math.MaxUint16, "under ib, the period of one step back towards line rate, in 1.024 us; 0 to suit the fabric*")
	param.Int(s, &cc.ib.increase, "ib_ccti_increase", 0, math.MaxUint8, "under ib, the steps by which each BECN slows a flow")
	param.Bytes(s, &cc.dcqcn.MinBytes, "dcqcn_kmin", 0, mostBytes, "under dcqcn, the queue above which a port marks; 0 to suit its buffer*")
	param.Bytes(s, &cc.dcqcn.MaxBytes, "dcqcn_kmax", 0, mostBytes, "under dcqcn, the queue above which it marks every packet; 0 to suit its buffer*")
	param.Float(s, &cc.dcqcn.Probability, "dcqcn_pmax", 1e-6, 1, "under dcqcn, the chance of a mark at dcqcn_kmax*")
	param.DurationOrZero(s, &cc.dcqcn.Period, "dcqcn_period", vtime.Microsecond, vtime.Second, "under dcqcn, the time between two changes of a flow's rate; 0 to suit the fabric*")
	param.Bytes(s, &cc.delay.TargetBytes, "delay_target", 1, mostBytes, "under delay, the queue that a flow at line rate aims at*")
}

// idleCongestionSettings tells of those for a control that did not run. They are no error, so that one set can serve to compare controls.
func (c *Config) idleCongestionSettings() (notes []string) {
	for _, p := range c.Params.All() {
		control, _, isSetting := strings.Cut(p.Name, "_")
		if p.Group.Name == "congestion" && isSetting && p.Given != nil && p.Given.Origin != DefaultsOrigin && control != c.congestion.name {
			notes = append(notes, fmt.Sprintf("%s had no effect: it is for congestion=%s", p.Name, control))
		}
	}
	return notes
}
