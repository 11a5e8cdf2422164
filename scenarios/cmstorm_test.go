package scenarios_test

import (
	"math"
	"testing"

	"github.com/ibsim/ibsim/scenarios"
)

func storm(t *testing.T, fabric, settings string) map[string]float64 {
	t.Helper()
	m := play(t, scenarios.CMStorm(), options(t, fabric, 1, settings)).Metrics
	ended := m["connects_established"] + m["connects_one_sided"] + m["connects_rejected"] + m["connects_timed_out"] +
		m["connects_no_datagram"] + m["connects_no_path"]
	if ended != m["connects"] {
		t.Errorf("with %q the outcomes add up to %v of %v connects", settings, ended, m["connects"])
	}
	return m
}

func TestStormShowsItsUnhappyPaths(t *testing.T) {
	for settings, shown := range map[string][]string{
		"": {"drops", "cm_resends", "cm_mras", "cm_duplicates", "rejected_no_resources", "cm_pool_growths", "messages_delivered"},
		"connects=500 drop=0.15 greet=false sa_retries=9":            {"connects_no_path", "connects_timed_out", "connects_one_sided", "connects_half_open", "accepts_wasted"},
		"connects=500 drop=0.2 burst=4 cm_rep_retry=1 sa_retries=99": {"rejected_timeout", "messages_failed"},
		"connects=500 cm_pool=5 cm_pool_max=20":                      {"connects_no_datagram", "cm_pool_empty"},
	} {
		m := storm(t, "", settings)
		for _, name := range shown {
			if m[name] == 0 {
				t.Errorf("with %q, %s is 0", settings, name)
			}
		}
	}
}

// Without loss the listener is a queue with a bound and a fixed service time.
func TestStormFollowsTheQueue(t *testing.T) {
	m := storm(t, "star:hosts=4", "drop=0 connects=1000 spread=100ms accept_time=400us cm_backlog=100")
	for name, want := range map[string]float64{
		"connects_established":       100_000/400 + 100, // those served while they came, and a full backlog
		"listener_backlog_peak":      100,
		"connect_established_max_us": 100 * 400,
	} {
		if math.Abs(m[name]-want) > want/200 {
			t.Errorf("%s is %v, want %v", name, m[name], want)
		}
	}
	if m["cm_resends"] != 0 || m["messages_delivered"] != m["connects_established"] {
		t.Errorf("%v resends and %v greetings, want none and one for each connection", m["cm_resends"], m["messages_delivered"])
	}
}

// Where only the client's MADs are lost, a connect times out if all its REQs are.
func TestStormTimesOutAsOftenAsEveryREQIsLost(t *testing.T) {
	const connects, p = 2000, 0.5 * 0.5 * 0.5
	m := storm(t, "star:hosts=2", "connects=2000 drop=0.5 drop_ports=H1 cm_req_retry=2 accept_time=0 greet=false sm_sweep=0 sa_retries=99")
	if got, bound := m["connects_timed_out"], 2.58*math.Sqrt(connects*p*(1-p)); math.Abs(got-connects*p) > bound {
		t.Errorf("%v timed out, want %v within %.0f", got, connects*p, bound)
	}
}
