// A client makes calls over datagrams, one at a time, and gives each up after some resends. It shows the tools with
// which a hunt judges a protocol of your own: a workload of named draws, and an End with rules.
package main

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

const (
	timeout = 50 * vtime.Microsecond
	resends = 3
)

type client struct {
	run    *script.Run
	ud     *script.UD
	end    *script.End
	server wire.Address
	timer  sim.Timer

	request    []byte // its first byte numbers the call; nil between calls
	sends      int
	over       *script.Task
	isAnswered bool
}

func (c *client) state() string {
	if c.request == nil {
		return ""
	}
	return fmt.Sprintf("call %d, with %d sends so far", c.request[0], c.sends)
}

func (c *client) meet(event string) {
	switch {
	case c.request == nil:
		c.end.Meet("idle", event)
	case c.sends > 1:
		c.end.Meet("resending", event)
	default:
		c.end.Meet("waiting", event)
	}
}

func (c *client) call(request []byte) (isAnswered bool) {
	c.request, c.sends, c.over = request, 0, c.run.NewTask("an answer", nil)
	met := c.end.Expect("a call recovers from a loss", script.Bound{Time: 2 * timeout, Packets: 2})
	c.send()
	c.run.Await(c.over)
	met()
	return c.isAnswered
}

func (c *client) send() {
	c.sends++
	c.ud.Send(c.server, verbs.Message{ID: uint64(c.request[0]), Data: c.request})
}

func (c *client) finish(isAnswered bool) {
	c.request, c.isAnswered = nil, isAnswered
	c.timer.Stop()
	c.over.Finish()
}

func (c *client) onCompletion(done verbs.Completion) {
	isCurrent := c.request != nil && byte(done.ID) == c.request[0]
	switch {
	case done.Op == verbs.Send && isCurrent: // the request has left
		c.timer.Set(c.run.Now().Add(timeout))
	case done.Op == verbs.Recv && isCurrent:
		c.meet("the answer")
		c.finish(true)
	case done.Op == verbs.Recv:
		c.meet("an old answer")
	}
}

func (c *client) onTimeout() {
	c.meet("a timeout")
	if c.sends <= resends {
		c.send()
		return
	}
	c.run.Reach("the client gives up")
	c.end.Justify("a call is given up only after all resends", func(crossings []script.Crossing) error {
		if sent := countRequests(crossings, c.request[0]); sent < 1+resends {
			return fmt.Errorf("call %d left %d times, but may %d times", c.request[0], sent, 1+resends)
		}
		return nil
	})
	c.finish(false)
}

func countRequests(crossings []script.Crossing, call byte) (count int) {
	for _, crossing := range crossings {
		if !crossing.Incoming && crossing.Data[0] == call {
			count++
		}
	}
	return count
}

// serve carries out each call once, and answers every request.
func serve(r *script.Run, ud *script.UD, tracked map[byte]script.Tracked) {
	var last byte
	isDone := map[byte]bool{}
	ud.OnCompletion(func(c verbs.Completion) {
		if c.Op != verbs.Recv {
			return
		}
		if call := c.Data[0]; call > last {
			r.Check("no call is carried out twice", !isDone[call], "call %d", call)
			last, isDone[call] = call, true
			tracked[call].Deliver()
		}
		ud.Send(c.Peer, verbs.Message{ID: c.ID, Data: c.Data[:1]})
	})
}

func play(r *script.Run) {
	r.AwaitSubnetUp()
	server := r.Hosts()[1].OpenUD()
	tracked := map[byte]script.Tracked{} // so that the metrics count calls, and not datagrams
	serve(r, server, tracked)
	c := &client{run: r, ud: r.Hosts()[0].OpenUD(), server: server.Address()}
	c.end = c.ud.Watch("client", c.server, c.state)
	c.timer = r.After(timeout, c.onTimeout)
	c.timer.Stop()
	c.ud.OnCompletion(c.onCompletion)

	var number byte
	for d := range r.Steps("call", 8) {
		number++
		request := make([]byte, d.Int("bytes", 1, 1024))
		request[0] = number
		tracked[number] = r.Track(len(request))
		if c.call(request) {
			tracked[number].Complete()
		} else {
			tracked[number].Fail()
		}
		d.Idle()
	}
	c.end.Close()
}

func main() {
	script.Main(script.Scenario{
		About:       "calls over datagrams, held to rules of why, how soon and what is left",
		Topology:    "star:hosts=2",
		Transitions: []string{"the client gives up"},
		Required:    []string{"the client gives up"},
		Play:        play,
	})
}
