package connmgr_test

import (
	"testing"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/internal/testing/toywire"
	"github.com/ibsim/ibsim/internal/transport/connmgr"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// A copy of the REQ has the connection's own comm ID, so it is no sign of a stale connection, however late it comes.
func TestALateDuplicateREQChangesNothing(t *testing.T) {
	for state, reach := range map[cm.State]func(*pair){
		cm.Established:   func(p *pair) { p.run(p.now.Add(vtime.Hour)) },
		cm.Disconnecting: func(p *pair) { p.must(p.b.Disconnect(p.now, p.far)) },
		cm.TimeWait:      func(p *pair) { p.must(p.a.Disconnect(p.now, p.near)) },
	} {
		p := newPair(t, connmgr.DefaultConfig(), cm.Service{}, mad.AttrDREP)
		p.connect(cm.Request{}, offer(2))
		p.accept()
		p.run(p.now.Add(ms))
		reach(p)
		p.run(p.now.Add(ms))
		want, deadline := p.b.Stats(), p.b.Deadline()
		want.Duplicates++

		p.b.HandleMAD(p.now, p.a.port.LID, connmgr.NewMAD(0, p.sent[mad.AttrREQ][0].message))
		p.run(p.now.Add(ms))
		toywire.Equal(t, "the accepting end", p.far.State(), state)
		toywire.Equal(t, "its CM's counts in "+state.String(), p.b.Stats(), want)
		toywire.Equal(t, "its CM's timer in "+state.String(), p.b.Deadline(), deadline)
	}
}
