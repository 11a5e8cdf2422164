package device_test

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/testing/programs"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/scenarios"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

func TestCallsBehaveAsTheVerbsSay(t *testing.T) {
	path := programs.Compile(t, "testdata/verbs.c", "-libverbs")
	for _, name := range strings.Fields("registration states limits data reuse keys gone datagrams shared events overrun loops") {
		t.Run(name, func(t *testing.T) {
			programs.MustPass(t, programs.Play(t, 1, programs.Alone(path, name), "invariants=all", "limit=1m"))
		})
	}
	t.Run("unacknowledged", func(t *testing.T) {
		if text := fmt.Sprint(programs.Play(t, 1, programs.Alone(path, "unacknowledged")).Checks); !strings.Contains(text, "to be acknowledged") {
			t.Error(text)
		}
	})
	t.Run("starve", func(t *testing.T) {
		result := programs.Play(t, 1, programs.Alone(path, "starve"), "retry=3")
		if text := fmt.Sprint(result.Checks, result.Warnings); !strings.Contains(text, "no receive buffer will be posted at H0") ||
			!strings.Contains(text, "retry had no effect: a real program chooses that itself") {
			t.Error(text)
		}
	})
	t.Run("port", func(t *testing.T) {
		programs.MustPass(t, programs.Play(t, 1, func(r *script.Run) []*script.Program {
			host := r.Host("H5")
			r.After(vtime.Millisecond, host.LinkDown)
			r.After(vtime.Second, host.LinkUp)
			return []*script.Program{programs.Start(r, "H5", path, "port")}
		}))
	})
}

func TestDevinfoShowsTheLIDThatTheSMGave(t *testing.T) {
	programs.Need(t)
	var want string
	result := programs.Play(t, 1, func(r *script.Run) []*script.Program {
		want = fmt.Sprintf(`(?s)PORT_ACTIVE.*port_lid:\s+%d\n.*active_width:\s+4X.*active_speed:\s+25.0 Gbps`, r.Host("H7").LID())
		return []*script.Program{programs.Start(r, "H7", "ibv_devinfo", "-v")}
	})
	programs.MustPass(t, result)
	if output := result.Programs[0].Output; !regexp.MustCompile(want).MatchString(output) {
		t.Errorf("want %s in\n%s", want, output)
	}
}

func TestPingPongsPass(t *testing.T) {
	programs.Need(t)
	for _, command := range []string{"ibv_rc_pingpong -c", "ibv_rc_pingpong -e -N", "ibv_ud_pingpong -c", "ibv_srq_pingpong -c"} {
		result := programs.Play(t, 1, programs.Pair(append(strings.Fields(command), "-n", "100")...), "invariants=all")
		programs.MustPass(t, result)
		if output := result.Programs[0].Output; result.Metrics["messages_delivered"] < 100 || strings.Contains(output, "invalid") {
			t.Errorf("%s delivered %v messages, and said %s", command, result.Metrics["messages_delivered"], output)
		}
	}
}

func TestRCRecoversFromLossAtTheAdaptersTimeout(t *testing.T) {
	programs.Need(t)
	result := programs.Play(t, 1, func(r *script.Run) []*script.Program {
		r.Host("H15").SetErrProfile(errprofile.Only(errprofile.Data, errprofile.Drop{Rate: 0.05}))
		return programs.Pair("ibv_rc_pingpong", "-s", "8", "-n", "200")(r)
	})
	programs.MustPass(t, result)
	// The program asks for timeout 14, which a ConnectX takes for 16.
	timeouts, seconds := result.Metrics["timeouts"], number(t, `iters in ([\d.]+) seconds`, result)
	if want := timeouts * 4.096e-6 * (1 << 16); timeouts == 0 || math.Abs(seconds-want) > 0.01 {
		t.Errorf("%v timeouts took %v s, want %v", timeouts, seconds, want)
	}
}

// number returns what a pattern finds in the client's output.
func number(t *testing.T, pattern string, result *script.Result) float64 {
	t.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(result.Programs[1].Output)
	if found == nil {
		t.Fatalf("no %s in\n%s", pattern, result.Programs[1].Output)
	}
	value, err := strconv.ParseFloat(found[1], 64)
	testkit.Must(t, err)
	return value
}

func TestPerftestPrintsWhatOurScenariosMeasure(t *testing.T) {
	programs.Need(t, "ib_send_bw")
	const gbps, typical = `\n 65536 +200 +[\d.]+ +([\d.]+)`, `\n 2 +200 +[\d.]+ +[\d.]+ +([\d.]+)`
	const stream = "transport=rc hosts=H0,H15 pattern=pair bytes=65536 messages=200"
	for _, c := range []struct {
		program, pattern string
		scenario         script.Scenario
		settings, metric string
	}{
		{"ib_send_lat", typical, scenarios.PingPong(), "bytes=2", "half_rtt_us"},
		{"ib_send_bw", gbps, scenarios.Traffic(), stream, "goodput_gbps"},
		{"ib_write_bw", gbps, scenarios.Traffic(), stream, "goodput_gbps"},
		{"ib_read_bw", gbps, scenarios.Traffic(), stream, "goodput_gbps"},
	} {
		words := []string{c.program, "-n", "200"}
		if c.pattern == gbps {
			words = append(words, "--report_gbits")
		}
		result := programs.Play(t, 1, programs.Pair(words...))
		programs.MustPass(t, result)

		fabric, err := topo.Generate("fattree:k=4")
		options := script.Options{Seed: 1, Topology: fabric}
		for _, s := range strings.Fields(c.settings) {
			key, value, _ := strings.Cut(s, "=")
			options.Set = append(options.Set, script.Setting{Key: key, Value: value})
		}
		own, errOwn := script.Execute(c.scenario, options)
		testkit.Must(t, err, errOwn)
		if got, want := number(t, c.pattern, result), own.Metrics[c.metric]; math.Abs(got/want-1) > 0.05 {
			t.Errorf("%s prints %v, but our %s is %v", c.program, got, c.metric, want)
		}
	}
}
