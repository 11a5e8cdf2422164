package sweep_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"testing"

	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/sweep"
)

func ExampleRun() {
	s := scenarios.Traffic()
	s.Axes = []script.Axis{
		{Key: "topo", Values: []string{"star:hosts=2", "star:hosts=3"}},
		{Key: "messages", Values: []string{"log:1:100:3"}},
	}
	points, err := sweep.Run(context.Background(), s, script.Options{Seed: 1}, 5)
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range points {
		fmt.Println(p.Values, p.Estimate("messages_delivered").Value, p.Less(points[0], "messages_delivered").Value)
	}
	// Output:
	// map[messages:1 topo:star:hosts=2] 2 0
	// map[messages:10 topo:star:hosts=2] 20 18
	// map[messages:100 topo:star:hosts=2] 200 198
	// map[messages:1 topo:star:hosts=3] 6 4
	// map[messages:10 topo:star:hosts=3] 60 58
	// map[messages:100 topo:star:hosts=3] 600 598
}

// A datagram crosses two links, so 1 - (1 - drop)² of them are lost, in bursts or not.
func TestIntervalsCoverTheTrueLoss(t *testing.T) {
	const sweeps, seeds, messages, loss = 200, 10, 100, 1 - 0.95*0.95
	s := scenarios.Traffic()
	s.Topology, s.Axes = "star:hosts=2", []script.Axis{{Key: "burst", Values: []string{"0", "4"}}}
	s.Defaults = map[string]string{"transport": "ud", "pattern": "pair", "drop": "0.05", "bytes": "64", "messages": fmt.Sprint(messages)}
	points, err := sweep.Run(t.Context(), s, script.Options{Seed: 1}, sweeps*seeds)
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range points {
		for metric, truth := range map[string]float64{"messages_delivered": messages * (1 - loss), "message_loss_rate": loss} {
			covered := 0
			for results := range slices.Chunk(p.Results, seeds) {
				if e := (sweep.Point{Results: results}).Estimate(metric); e.Low <= truth && truth <= e.High {
					covered++
				}
			}
			// 95% of 200 is 190, give or take 3.1. A binomial interval errs on the wide side.
			if t.Log(p.Values, metric, covered); covered < 181 || covered > 199 {
				t.Errorf("%v: %d of %d intervals of %s cover %v", p.Values, covered, sweeps, metric, truth)
			}
		}
	}
}

func TestBadInputIsAnError(t *testing.T) {
	s := scenarios.Traffic()
	s.Axes = []script.Axis{{Key: "drop_ports", Values: []string{"all", "nosuch"}}}
	if _, err := sweep.Run(t.Context(), s, script.Options{}, 3); err == nil {
		t.Error("a port that does not exist was accepted")
	}
}
