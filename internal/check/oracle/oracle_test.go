package oracle

import (
	"strings"
	"testing"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/sim/vtime"
)

type fixed struct {
	state string
	waits bool
}

func (f fixed) State() string { return f.state }
func (f fixed) Waits() bool   { return f.waits }
func (fixed) Review()         {}

type rig struct {
	*Panel
	now      vtime.Time
	breaches []string
	hosts    []*topo.Port
}

func newRig(t *testing.T) *rig {
	t.Helper()
	fabric, err := topo.Generate("star:hosts=3")
	testkit.Must(t, err)
	r := &rig{hosts: fabric.Ports((*topo.Port).IsHost)}
	r.Panel = NewPanel(func() vtime.Time { return r.now }, func(_ Rule, detail string) { r.breaches = append(r.breaches, detail) })
	return r
}

func TestABreachTellsOfBothEndsAndFoldsRepeats(t *testing.T) {
	r := newRig(t)
	a, b := r.Join("P", r.hosts[0], "a", fixed{state: "sending"}), r.Join("P", r.hosts[1], "b", fixed{state: "full"})
	a.Peer = b
	a.Notef("posts %d", 1)
	for range 5 {
		r.now = r.now.Add(vtime.Microsecond)
		a.Notef("sends")
		b.Notef("refuses")
	}
	a.Breachf("rule", "gave up after %d", 5)
	b.Breachf("rule", "this follows from the first")
	want := `H0:1 a: gave up after 5
H0:1 a: sending
H1:1 b: full
the last events:
         0.000 us  H0:1 a  posts 1
         1.000 us  H0:1 a  sends
         1.000 us  H1:1 b  refuses
                   those 2, 4 times more, until 5.000 us`
	if len(r.breaches) != 1 || r.breaches[0] != want {
		t.Errorf("got %s", strings.Join(r.breaches, "\n\n"))
	}
}

func TestAStuckRunTellsOfWhoHasWaitedLongest(t *testing.T) {
	r := newRig(t)
	for i, subject := range []fixed{{"done", false}, {"forgotten", true}, {"busy", true}} {
		r.Join("P", r.hosts[i], "", subject).Notef("acts")
	}
	if got := r.TellOfSuspects(); len(got) == 0 || got[0] != "H1:1: forgotten" {
		t.Errorf("got %q", got)
	}
}

func TestAVisitHasTheFirstMomentOfItsPair(t *testing.T) {
	r := newRig(t)
	a, b := r.Join("P", r.hosts[0], "", nil), r.Join("P", r.hosts[1], "", nil)
	a.Meet("idle", "post")
	b.Meet("idle", "data")
	r.now = 5
	a.Meet("waiting", "ack")
	a.Meet("idle", "post")
	a.Meet("waiting", "ack")
	if got := r.Visits(); len(got) != 3 || got[0].At != 0 || got[2].Count != 2 || got[2].At != 5 || got[1].Port != r.hosts[1] {
		t.Errorf("got %+v", got)
	}
}
