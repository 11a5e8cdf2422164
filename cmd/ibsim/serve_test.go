package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ibsim/ibsim/internal/testing/realtools"
	"github.com/ibsim/ibsim/internal/testing/testkit"
)

// quickSM has OpenSM notice within seconds that its master has gone.
const quickSM = "sminfo_polling_timeout 300\npolling_retry_number 2\nsweep_interval 1"

func checkServing(t *testing.T, program string) {
	for name, check := range map[string]func(*testing.T, string){
		"engines": checkEngines, "reroute": checkReroute, "takeover": checkTakeover, "contest": checkContest,
		"faulty links": checkFaultyLinks, "routed traffic": checkRoutedTraffic, "loss": checkLoss,
		"many clients": checkManyClients, "bad clients": checkBadClients, "strangers": checkStrangers, "UDP": checkUDP,
		"ready means up": checkReady, "last words": checkLastWords, "terminated group": checkTerminatedGroup,
		"unread console": checkUnreadConsole, "SM against OpenSM": checkSMAgainstOpenSM, "counters": checkCounters,
	} {
		t.Run(name, func(t *testing.T) { check(t, program) })
	}
}

func mustMatch(t *testing.T, text, pattern string) []string {
	t.Helper()
	found := regexp.MustCompile("(?m)" + pattern).FindStringSubmatch(text)
	if found == nil {
		t.Fatalf("no match for %s in:\n%s", pattern, text)
	}
	return found
}

func lidOf(t *testing.T, s *realtools.Simulator, host string) string {
	t.Helper()
	return mustMatch(t, s.Run(host, "ibstat"), `Base lid: (\d+)`)[1]
}

func checkEngines(t *testing.T, program string) {
	roots := filepath.Join(t.TempDir(), "roots")
	for _, engine := range []string{"minhop", "updn", "ftree"} {
		s := realtools.StartSimulator(t, program, "-s", "-n", "-N", "10", "fattree:k=4")
		args := []string{"-o", "-R", engine}
		if engine == "updn" {
			guid := mustMatch(t, s.Run("core0", "smpquery", "-D", "nodeinfo", "0"), `^Guid:\.*(0x\w+)`)[1]
			testkit.Must(t, os.WriteFile(roots, []byte(guid+"\n"), 0o644))
			args = append(args, "-a", roots)
		}
		sm := s.OpenSM("H0", "", args...)
		sm.End(0)
		if log := sm.Output(); !strings.Contains(log, engine+" tables configured on all switches") || !strings.Contains(log, "SUBNET UP") || strings.Contains(log, "ERR ") {
			t.Errorf("%s:\n%s", engine, log)
		}
		mustMatch(t, s.Run("H0", "ibtracert", lidOf(t, s, "H3"), lidOf(t, s, "H15")), `^To ca .*"H15"`)
	}
}

func checkReroute(t *testing.T, program string) {
	s := realtools.StartSimulator(t, program, "-s", "leafspine:leaves=2,spines=2,hosts_per_leaf=1")
	s.OpenSM("H0", "sweep_interval 0").AwaitOutput("SUBNET UP") // so only a trap can tell it
	trace := []string{"ibtracert", lidOf(t, s, "H0"), lidOf(t, s, "H1")}
	way := mustMatch(t, s.Run("H0", trace...), `^\[(\d)\] -> switch port .*"(spine\d)"`)
	s.Console(fmt.Sprintf(`Unlink "leaf0"[%s]`, way[1]))
	testkit.Await(t, "a route by the other spine", func() bool {
		now, err := s.Try("H0", trace...)
		return err == nil && !strings.Contains(now, way[2])
	})
}

func awaitMaster(t *testing.T, s *realtools.Simulator, lid string) {
	t.Helper()
	testkit.Await(t, "a master at LID "+lid, func() bool {
		answer, _ := s.Try("H2", "sminfo")
		return strings.Contains(answer, "sm lid "+lid+" ") && strings.Contains(answer, "SMINFO_MASTER")
	})
}

func checkTakeover(t *testing.T, program string) {
	s := realtools.StartSimulator(t, program, "-s", "star:hosts=3")
	first := s.OpenSM("H0", quickSM, "-p", "9")
	first.AwaitOutput("SUBNET UP")
	second := s.OpenSM("H1", quickSM)
	second.AwaitOutput("Entering STANDBY state")
	awaitMaster(t, s, lidOf(t, s, "H0"))
	first.End(syscall.SIGKILL)
	second.AwaitOutput("SUBNET UP")
	awaitMaster(t, s, lidOf(t, s, "H1"))
	if attached := s.Console("Attached"); strings.Count(attached, "Client ") != 1 || !regexp.MustCompile(`at "H1" port 0x\w+, lid \d+, qp 0 SM`).MatchString(attached) {
		t.Errorf("attached are:\n%s", attached)
	}
}

// A real SM of a higher priority takes the subnet from the simulated one, which takes it back when that dies.
func checkContest(t *testing.T, program string) {
	s := realtools.StartSimulator(t, program, "serve", "star:hosts=3", "--set", "sm_poll=300ms", "--set", "sm_log=true")
	simulated := lidOf(t, s, "H0")
	awaitMaster(t, s, simulated)
	realSM := s.OpenSM("H1", quickSM, "-p", "9")
	realSM.AwaitOutput("SUBNET UP")
	awaitMaster(t, s, lidOf(t, s, "H1"))
	testkit.Await(t, "the simulated SM to stand by", func() bool { return strings.Contains(s.Run("H2", "sminfo", simulated), "SMINFO_STANDBY") })
	realSM.End(syscall.SIGKILL)
	awaitMaster(t, s, simulated)
}

func checkFaultyLinks(t *testing.T, program string) {
	s := realtools.StartSimulator(t, program, "serve", "--scenario", "faulty-links", "--unpaced", "--clear-profiles")
	output, _ := s.Try("", "ibqueryerrors", "-s", "PortXmitWait") // which fails, as it finds errors
	var got []string
	node := ""
	for line := range strings.Lines(output) {
		if m := regexp.MustCompile(`^Errors for .*"(.*)"`).FindStringSubmatch(line); m != nil {
			node = m[1]
		} else if m := regexp.MustCompile(`port (\d+): (.*)`).FindStringSubmatch(line); m != nil {
			got = append(got, node+":"+m[1]+" "+strings.Join(regexp.MustCompile(`[A-Z]\w+`).FindAllString(m[2], -1), " "))
		}
	}
	links := succeed(t, exec.Command(program, "run", "faulty-links"))
	var want []string
	for _, bad := range []string{"H-3/U1:1", "H-23/U1:1", "SL2-2/U1:4", "SL1-4/U1:1"} {
		peer := mustMatch(t, links, "bad link: "+bad+` -> (\S+)`)[1]
		want = append(want, bad+" PortXmitDiscards", peer+" PortRcvErrors PortRcvRemotePhysicalErrors")
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("got %q, want %q, from:\n%s", got, want, output)
	}
	if s.End(syscall.SIGINT) != 0 || !strings.Contains(s.Output(), "PASSED faulty-links") {
		t.Error(s.Output())
	}
}

// The real OpenSM routes simulated traffic, and the recording replays without it.
func checkRoutedTraffic(t *testing.T, program string) {
	for _, scenario := range [][]string{
		{"traffic", "--set", "transport=rc", "--set", "drop=0.01", "--set", "drop_on=data"},
		{"traffic", "--set", "transport=rdm", "--set", "drop=0.01", "--set", "drop_on=data"},
		{"bringup"}, {"cm-storm", "--set", "connects=20", "--set", "drop=0", "--set", "sa_retries=30"}, // which asks its SA for paths
		{filepath.Join("..", "..", "testdata", "tutorial", "window.go")},
	} {
		recording := filepath.Join(t.TempDir(), "served.pb")
		s := realtools.StartSimulator(t, program, append([]string{"serve", "fattree:k=4", "--set", "sm=none", "--record", recording, "--scenario"}, scenario...)...)
		s.OpenSM("H5", "subnet_timeout 10") // which keeps the CM's TimeWait short
		s.AwaitOutput("The scenario has ended")
		mustMatch(t, s.Run("H0", "perfquery", "-x"), `PortXmitPkts:\.*[1-9]\d`)
		s.Console(`Unlink "H9"`)
		s.End(syscall.SIGTERM)
		verdict := mustMatch(t, s.Output(), `PASSED \S+ \(seed 1, digest \w+\)`)[0]
		mustMatch(t, s.Output(), "warning: a real SM took part")
		switch scenario[0] {
		case "traffic":
			mustMatch(t, s.Output(), `2400 posted, 2400 delivered, 0 failed\n.* of them [1-9]\d* resent`)
		case "cm-storm":
			mustMatch(t, s.Output(), `connects_established +20$`)
		}
		mustMatch(t, succeed(t, exec.Command(program, "replay", recording)), regexp.QuoteMeta(verdict))
		whole, err := os.ReadFile(recording)
		testkit.Must(t, errors.Join(err, os.WriteFile(recording, whole[:len(whole)/2], 0o644)))
		cut, _ := exec.Command(program, "replay", recording).CombinedOutput()
		mustMatch(t, string(cut), "is cut off")
	}
}

// timeout(1) and systemd signal a whole group, and so the program of a .go scenario too.
func checkTerminatedGroup(t *testing.T, program string) {
	s := realtools.StartSimulator(t, "setsid", program, "serve", "--scenario", filepath.Join("..", "..", "testdata", "tutorial", "window.go"))
	s.AwaitOutput("The scenario has ended")
	testkit.Must(t, syscall.Kill(-s.Cmd.Process.Pid, syscall.SIGTERM))
	if status := s.End(0); status != 0 || !strings.Contains(s.Output(), "PASSED") {
		t.Errorf("status %d:\n%s", status, s.Output())
	}
}

func checkReady(t *testing.T, program string) {
	mustMatch(t, realtools.StartSimulator(t, program, "serve", "fattree:k=12").Run("H400", "ibstat"), "State: Active")
	file := filepath.Join(t.TempDir(), "started.net")
	testkit.Must(t, os.WriteFile(file, []byte("Switch 2 \"S\"\n[1] \"H\"[1]\n\nHca 1 \"H\"\n[1] \"S\"[1]\n\ndo Start\n"), 0o644))
	mustMatch(t, realtools.StartSimulator(t, program, file).Run("", "smpquery", "-D", "nodedesc", "0"), `\.S$`)
}

func checkLoss(t *testing.T, program string) {
	s := realtools.StartSimulator(t, program, "serve", "star:hosts=3")
	query := []string{"smpquery", "nodeinfo", lidOf(t, s, "H1")}
	s.Run("H0", query...)
	s.Console(`Error "H1"[1] 100`)
	if _, err := s.Try("H0", query...); err == nil {
		t.Error("a port that loses everything has answered")
	}
	s.Console(`Error "H1"[1] 0`)
	mustMatch(t, s.Run("H0", "perfquery", query[2], "1"), `^PortRcvErrors:\.*3$`) // the tool tries three times
}

func checkUDP(t *testing.T, program string) {
	free, err := net.ListenPacket("udp4", "127.0.0.1:0")
	testkit.Must(t, errors.Join(err, free.Close()))
	port := free.LocalAddr().(*net.UDPAddr).Port
	s := realtools.StartSimulator(t, program, "-s", "-r", "-l", fmt.Sprint(port), "star:hosts=3")
	s.Env = []string{"IBSIM_SERVER_NAME=127.0.0.1", fmt.Sprint("IBSIM_SERVER_PORT=", port)}
	for range 2 { // the second needs the place of the first
		sm := s.OpenSM("H0", "")
		sm.AwaitOutput("SUBNET UP")
		mustMatch(t, s.Run("H1", "sminfo"), "SMINFO_MASTER")
		sm.End(syscall.SIGKILL)
	}
	mustMatch(t, s.Run("H1", "ibnetdiscover"), `# "H2"`)
	other, err := net.ListenPacket("udp4", fmt.Sprint("127.0.0.2:", port)) // which a server on all addresses would hold
	testkit.Must(t, err)
	testkit.Must(t, other.Close())
}
