package script_test

import (
	"strings"
	"testing"

	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// refusing is a sender whose receiver has no buffer. With a pause of 10 us, each second brings nearly 100,000 RNR NAKs.
type refusing struct {
	sender, receiver *script.RC
	near, far        script.QP
}

const quickRetries = "rnr_timer=1 limit=10s"

func refuse(r *script.Run) refusing {
	r.AwaitSubnetUp()
	var s refusing
	s.sender = r.Hosts()[1].OpenRC()
	s.receiver = r.Hosts()[2].OpenRC(func(c *rc.Config) { c.ByHand = true })
	s.near, s.far = s.sender.Connect(s.receiver)
	s.near.Send(verbs.Message{Len: 8})
	return s
}

func awaitCompletions(r *script.Run, e *script.Endpoint, count int) {
	done := r.NewTask("the sends", nil)
	e.OnCompletion(func(verbs.Completion) {
		count--
		if count == 0 {
			done.Finish()
		}
	})
	r.Await(done)
}

func TestEndlessRNRRetriesAreStuckLongBeforeTheLimit(t *testing.T) {
	for name, play := range map[string]func(*script.Run){
		"RC": func(r *script.Run) { awaitCompletions(r, &refuse(r).sender.Endpoint, 1) },
		"an empty shared receive queue": func(r *script.Run) {
			r.AwaitSubnetUp()
			sender, receiver := r.Hosts()[1].OpenRC(), r.Hosts()[2].OpenRC()
			near, far := sender.Connect(receiver)
			far.UseSRQ(receiver.NewSRQ())
			near.Send(verbs.Message{Len: 8})
			awaitCompletions(r, &sender.Endpoint, 1)
		},
		"RDM": func(r *script.Run) {
			r.AwaitSubnetUp()
			sender := r.Hosts()[1].OpenRDM(func(c *rdm.Config) { c.RNRRetry = rdm.RetryForEver })
			receiver := r.Hosts()[2].OpenRDM(func(c *rdm.Config) { c.ByHand = true })
			sender.Send(receiver.Address(), verbs.Message{Len: 8})
			awaitCompletions(r, &sender.Endpoint, 1)
		},
	} {
		var receiver string
		result := mustRun(t, "rnr_timer=1", func(r *script.Run) {
			receiver = r.Hosts()[2].String()
			play(r)
		})
		if result.Outcome != script.Stuck || result.Metrics["rnr_naks"] > 200_000 || !strings.Contains(result.String(), "will be posted at "+receiver) {
			t.Errorf("%s:\n%v", name, result)
		}
	}
}

func TestRNRRetriesThatWillEndAreNotStuck(t *testing.T) {
	const long = 3 * vtime.Second
	for name, play := range map[string]func(*script.Run){
		"a timer posts a buffer": func(r *script.Run) {
			s := refuse(r)
			r.After(long, func() { s.receiver.PostRecv(1) })
			awaitCompletions(r, &s.sender.Endpoint, 1)
		},
		"a program wakes and posts a receive": func(r *script.Run) {
			s := refuse(r)
			r.Sleep(long)
			s.far.Recv(verbs.Buffer{Len: 8})
			awaitCompletions(r, &s.sender.Endpoint, 1)
		},
		"the receiver is slow": func(r *script.Run) {
			r.AwaitSubnetUp()
			sender := r.Hosts()[1].OpenRC()
			near, _ := sender.Connect(r.Hosts()[2].OpenRC(func(c *rc.Config) { c.Buffers, c.Gap = 1, long }))
			near.Send(verbs.Message{Len: 8})
			near.Send(verbs.Message{Len: 8})
			awaitCompletions(r, &sender.Endpoint, 2)
		},
		"another send times out, and the program then posts a buffer": func(r *script.Run) {
			s := refuse(r)
			other := r.Hosts()[3].OpenRC(func(c *rc.Config) { c.Timeout = 17 }) // 8 tries of 0.54 s
			near, far := other.Connect(r.Hosts()[4].OpenRC())
			far.Close()
			near.Send(verbs.Message{Len: 8})
			other.OnCompletion(func(verbs.Completion) { s.receiver.PostRecv(1) })
			awaitCompletions(r, &s.sender.Endpoint, 1)
		},
	} {
		if result := mustRun(t, quickRetries, play); result.Outcome == script.Stuck || result.Metrics["rnr_naks"] < 200_000 {
			t.Errorf("%s:\n%v", name, result)
		}
	}
}
