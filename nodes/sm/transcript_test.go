package sm_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/internal/rig"
	"github.com/ibsim/ibsim/nodes/internal/transcript"
	"github.com/ibsim/ibsim/nodes/sm"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

func TestTranscripts(t *testing.T) {
	transcript.Run(t, "testdata/*.txt", func(s *transcript.Story) func(transcript.Command) { return (&story{Story: s}).do })
}

// story drives an SM on H0 by hand, against the agents of a real fabric. Its times are
// cut to milliseconds, since those of the links are not its subject.
type story struct {
	*transcript.Story
	rig     *rig.Rig
	manager *sm.Manager
	timer   *sim.Timer
	ups     int

	show   string // what a request must contain to be written down
	lose   string // how those to be lost begin
	losses int
}

func (s *story) do(c transcript.Command) {
	switch c.Verb {
	case "start":
		s.start(c.Text("fabric", "star"))
	case "lose":
		s.lose, s.losses = strings.Join(c.Words, " "), c.Int("count", 1)
	case "reset":
		request := mad.NewDirected(mad.Set, mad.AttrPortInfo, 0)
		request.SetPortInfo(mad.PortInfo{State: wire.Down})
		s.rig.Host(c.Words[0]).SendMAD(0, request)
	case "run":
		s.show = c.Text("show", "")
		s.rig.Run(c.Duration("for", second))
		if s.losses > 0 {
			s.Errorf("%d of the requests to lose never came", s.losses)
		}
	case "show":
		stats := s.manager.Stats()
		s.logf("%d heavy and %d light sweeps, %d timeouts, %d requests given up", stats.HeavySweeps, stats.LightSweeps, stats.Timeouts, stats.Failures)
		for _, host := range c.Words {
			s.logf("%s is %v with LID %d", host, s.rig.State(s.rig.Port(host)), s.rig.Host(host).LID())
		}
	default:
		s.Fatalf("there is no command %q", c.Verb)
	}
}

func (s *story) start(fabric string) {
	s.rig, s.manager = rig.New(s.T, rig.Load(s.T, fabric), rig.Options{}), sm.New(0, sm.DefaultConfig())
	engine := s.rig.Engine
	s.timer = engine.NewTimer(func() {
		s.manager.HandleTimeout(engine.Now())
		s.drive()
	})
	s.timer.Set(0)
	s.rig.Host("H0").OnMAD(func(_ wire.LID, m *mad.MAD) bool {
		defer s.drive()
		return s.manager.HandleResponse(engine.Now(), m)
	})
}

func (s *story) drive() {
	now := s.rig.Engine.Now()
	for smp := s.manager.NextSMP(now); smp != nil; smp = s.manager.NextSMP(now) {
		text := describe(smp)
		if s.losses > 0 && strings.HasPrefix(text, s.lose) {
			s.losses--
			s.logf("%s (lost)", text)
			continue
		}
		if strings.Contains(text, s.show) {
			s.logf("%s", text)
		}
		s.rig.Host("H0").SendMAD(wire.PermissiveLID, smp)
	}
	s.timer.Set(s.manager.Deadline())
	if ups := s.manager.Stats().SubnetUps; ups > s.ups {
		s.ups = ups
		s.logf("SUBNET UP")
	}
}

func (s *story) logf(format string, args ...any) {
	s.Logf(s.rig.Engine.Now()/vtime.Time(ms)*vtime.Time(ms), format, args...)
}

func describe(smp *mad.MAD) string {
	const hopCount, initialPath = 7, 129
	name := cmp.Or(map[mad.Attribute]string{
		mad.AttrNodeDescription: "NodeDescription", mad.AttrNodeInfo: "NodeInfo", mad.AttrSwitchInfo: "SwitchInfo",
		mad.AttrPortInfo: "PortInfo", mad.AttrLinearTable: "LinearTable",
	}[smp.Attribute()], fmt.Sprintf("%#x", uint16(smp.Attribute())))
	text := fmt.Sprintf("%s(%d) via %v", name, smp.Modifier(), smp[initialPath:][:smp[hopCount]])
	if smp.Method() == mad.Get {
		return "Get " + text
	}
	switch smp.Attribute() {
	case mad.AttrPortInfo:
		info := smp.PortInfo()
		if text += fmt.Sprint(" lid=", info.LID); info.State != 0 {
			text += fmt.Sprint(" state=", info.State)
		}
	case mad.AttrSwitchInfo:
		text += fmt.Sprintf(" top=%d clear-change=%t", smp.SwitchInfo().TableTop, smp.SwitchInfo().PortStateChange)
	case mad.AttrLinearTable:
		text += fmt.Sprint(" ports=", smp.Data()[:4])
	}
	return "Set " + text
}
