package opgraph

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/sim/vtime"
)

// matrix writes a file from its connections and triggers.
func matrix(lines ...string) string {
	text := strings.Join(lines, "\n")
	return fmt.Sprintf("Nodes 4\nConnections %d\nTriggers %d\n%s\n", strings.Count(text, "->"), strings.Count(text, "trigger id"), text)
}

func TestTriggersStartConnections(t *testing.T) {
	const latency = us
	early, late := "0->1 start 0 size 1 recv_done_trigger 1", "2->3 start 10000000 size 1 recv_done_trigger 1"
	const waiter = "3->0 trigger 1 size 1"
	for name, c := range map[string]struct {
		text string
		want vtime.Duration // a connection is delivered after one latency, and sent after two
	}{
		"a start":        {matrix("0->1 start 5000000 size 1"), 5*us + 2*latency},
		"after delivery": {matrix(early, waiter, "trigger id 1 oneshot"), 3 * latency},
		"after the send": {matrix("0->1 start 0 size 1 send_done_trigger 1", waiter, "trigger id 1 oneshot"), 4 * latency},
		"oneshot":        {matrix(early, late, waiter, waiter, "trigger id 1 oneshot"), 10*us + 2*latency},
		"barrier":        {matrix(early, late, waiter, waiter, "trigger id 1 barrier count 2"), 10*us + 3*latency},
		"multishot, one": {matrix(early, late, waiter, "trigger id 1 multishot"), 10*us + 2*latency},
		"multishot, two": {matrix(early, late, waiter, waiter, "trigger id 1 multishot"), 10*us + 3*latency},
	} {
		g := mustRead(t, c.text)
		wantEnd(t, name, g, latency, c.want)
		if g.Operations != strings.Count(c.text, "->") || g.CrossesRanks() != strings.Contains(c.text, waiter) {
			t.Errorf("%s has %d operations, and crosses ranks: %v", name, g.Operations, g.CrossesRanks())
		}
	}
}

func TestAConnectionThatNeverStartsIsNamed(t *testing.T) {
	_, err := readText(matrix("0->1 start 0 size 1 send_done_trigger 1", "1->2 trigger 1 size 1", "trigger id 1 barrier count 2"))
	wantError(t, err, "f:5: this connection never starts: trigger 1 needs 2 activations")
	_, err = readText(matrix("0->1 trigger 2 size 1 recv_done_trigger 1", "1->2 trigger 1 size 1 send_done_trigger 2", "trigger id 1 oneshot", "trigger id 2 oneshot"))
	wantError(t, err, "f:4: rank 1's receive", "deadlock", "f:5: rank 1's send")
}
