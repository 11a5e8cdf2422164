// Two host programs side by side, in straight-line style.
package main

import (
	"bytes"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
)

func main() {
	script.Main(script.Scenario{
		About:  "echo over RC while one ACK is lost",
		Params: []script.Param{script.Int("rounds", 10, 2, 1_000_000, "round trips")},
		Play:   play,
	})
}

func play(r *script.Run) {
	r.AwaitSubnetUp()
	client, server := r.Host("H0"), r.Host("H1")
	server.SetErrProfile(errprofile.Nth{N: 2, Of: errprofile.Ack})

	near, far := client.OpenRC(), server.OpenRC()
	request, reply := near.Connect(far)

	r.Go("the server", func() {
		for {
			reply.Send(verbs.Message{Data: receive(far)})
		}
	})
	start, rounds := r.Now(), r.Int("rounds")
	for round := range rounds {
		ping := []byte{byte(round), 'h', 'i'}
		request.Send(verbs.Message{Data: ping})
		r.Check("each echo is its ping", bytes.Equal(receive(near), ping), "")
	}
	r.Check("one ACK was lost", server.Dropped() == 1, "")
	r.Metric("round_trip_us", r.Now().Sub(start).Microseconds()/float64(rounds))
}

// receive passes over the completions of sends.
func receive(e *script.RC) []byte {
	for {
		if c := e.Wait(); c.Op == verbs.Recv {
			return c.Data
		}
	}
}
