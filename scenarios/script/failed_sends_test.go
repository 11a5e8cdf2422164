package script_test

import (
	"strings"
	"testing"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
)

// rcPair is a connection between two hosts.
type rcPair struct {
	*script.Run
	from, to  *script.Host
	sender    *script.RC
	near, far script.QP
}

func connectRC(r *script.Run, changes ...func(*rc.Config)) rcPair {
	r.AwaitSubnetUp()
	p := rcPair{Run: r, from: r.Hosts()[0], to: r.Hosts()[1]}
	p.sender = p.from.OpenRC(changes...)
	p.near, p.far = p.sender.Connect(p.to.OpenRC())
	return p
}

func (p rcPair) sendOne() {
	p.near.Send(verbs.Message{Len: 64})
	p.sender.Wait()
}

func wantOneFailureThatPasses(t *testing.T, result *script.Result) {
	t.Helper()
	first, _, _ := strings.Cut(result.String(), "\n")
	if !strings.HasPrefix(first, "PASSED") || !strings.HasSuffix(first, ": 1 of 1 sends failed") {
		t.Error(result)
	}
}

func TestASendThatTheScenarioMadeFailPasses(t *testing.T) {
	for name, sabotage := range map[string]func(rcPair){
		"an error profile": func(p rcPair) { p.from.SetErrProfile(errprofile.Lose) },
		"corruption":       func(p rcPair) { p.from.SetErrProfile(errprofile.Corrupt) },
		"a pulled cable":   func(p rcPair) { p.to.LinkDown() },
		"a dead peer":      func(p rcPair) { p.to.Node().Kill() },
		"a dead sender":    func(p rcPair) { p.from.Node().Kill() },
		"a closed peer":    func(p rcPair) { p.far.Close() },
		"a reset peer":     func(p rcPair) { p.far.ToReset() },
		"a closed sender":  func(p rcPair) { p.near.Close() },
		"an SL on VL15": func(p rcPair) {
			qos := p.from.QoS()
			qos.SLToVL[0] = 15
			p.from.SetQoS(qos)
		},
	} {
		t.Run(name, func(t *testing.T) {
			wantOneFailureThatPasses(t, mustRun(t, "", func(r *script.Run) {
				p := connectRC(r)
				sabotage(p)
				p.sendOne()
			}))
		})
	}
}

func TestABadRequestFailsItsSendAndNotTheRun(t *testing.T) {
	for name, play := range map[string]func(*script.Run){
		"a bad key": func(r *script.Run) {
			p := connectRC(r)
			p.near.Write(verbs.Message{Len: 8}, iov.Remote{Key: 12345, Len: 8})
			p.sender.Wait()
		},
		"no patience": func(r *script.Run) {
			p := connectRC(r, func(c *rc.Config) { c.Timeout, c.Retry = 1, 0 })
			p.near.Send(verbs.Message{Len: 1 << 20})
			p.sender.Wait()
		},
		"no such LID": func(r *script.Run) {
			p := connectRC(r)
			e := p.from.OpenRDM()
			e.Send(wire.Address{LID: 4000, QPN: 7}, verbs.Message{})
			e.Wait()
		},
		"no such queue pair": func(r *script.Run) {
			p := connectRC(r)
			e := p.from.OpenRDM()
			e.Send(wire.Address{LID: p.to.LID(), QPN: 77}, verbs.Message{})
			e.Wait()
		},
	} {
		t.Run(name, func(t *testing.T) { wantOneFailureThatPasses(t, mustRun(t, "link_delay=2us", play)) })
	}
}
