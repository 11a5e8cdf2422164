package crew

import (
	"slices"
	"testing"
	"time"
)

// The counts are plain variables, so the race detector also checks that a round orders the threads' memory.
func TestEachRoundDoesEachJobOnce(t *testing.T) {
	for _, c := range []struct{ threads, jobs int }{{1, 3}, {2, 2}, {3, 8}, {16, 16}} {
		counts := make([]int, c.jobs)
		crew := Start(c.threads, c.jobs, func(job int) {
			counts[job]++
			if counts[job]%500 == job { // so that the others go to sleep
				time.Sleep(3 * longestSpin)
			}
		})
		for round := 1; round <= 2000; round++ {
			crew.Round()
			if slices.Min(counts) != round || slices.Max(counts) != round {
				t.Fatalf("%d threads, after round %d: the jobs were done %v times", c.threads, round, counts)
			}
		}
		crew.Dismiss()
	}
}

func TestPaceGivesUpWhatDoesNotPay(t *testing.T) {
	const steps = 100_000
	alone := Effort{Steps: steps, Rounds: 100, wall: 10 * time.Millisecond}
	taking := func(wall time.Duration) Effort {
		return Effort{Steps: steps, Rounds: 100, wall: wall, worked: 2 * wall}
	}
	p := Pace{Jobs: 2}
	if p.IsWorthTrying(Effort{Steps: steps, Rounds: steps / 4, wall: alone.wall}) {
		t.Error("four steps a round, as in an incast, are worth a try")
	}
	fast, slow := taking(6*time.Millisecond), taking(11*time.Millisecond)
	if !p.IsWorthTrying(alone) || !p.GoesOn(slow) || !p.GoesOn(fast) || !p.GoesOn(slow) || p.GoesOn(slow) {
		t.Error("a thousand steps a round must be tried, until they are slower twice in a row")
	}
	crowded := fast
	crowded.worked = fast.wall
	if p.GoesOn(crowded) {
		t.Error("a crew with one core goes on")
	}

	// A crew that takes twice as long as one thread.
	var wall time.Duration
	const bursts = 10_000
	for range bursts {
		effort := alone
		if p.IsWorthTrying(alone) {
			effort = taking(2 * alone.wall)
			p.Review(effort)
		}
		wall += effort.wall
	}
	if slowdown := float64(wall) / float64(bursts*alone.wall); slowdown == 1 || slowdown > 1.04 {
		t.Errorf("trying again and again takes %v times as long as one thread; want some tries, at a few percent", slowdown)
	}
}
