package script_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// rdmacmRig has a server on H1 and a client on H2, so that the SA on H0 is a third party.
type rdmacmRig struct {
	*script.Run
	server, client *script.Host
	sent, lost     map[mad.Attribute]int // by those two hosts
}

// madLosses says how many of the first MADs of each attribute are lost.
type madLosses map[mad.Attribute]int

func playRDMACM(t *testing.T, set string, losses madLosses, play func(*rdmacmRig)) (*rdmacmRig, *script.Result) {
	t.Helper()
	testkit.NeedPrograms(t, "cc")
	g := &rdmacmRig{sent: map[mad.Attribute]int{}, lost: map[mad.Attribute]int{}}
	judge := errprofile.Func(func(p errprofile.Packet, _ *sim.Stream) errprofile.Verdict {
		attribute := mad.Attribute(p.Attribute)
		g.sent[attribute]++
		if g.lost[attribute] == losses[attribute] {
			return errprofile.Pass
		}
		g.lost[attribute]++
		return errprofile.Lose
	})
	result, err := script.Execute(script.Scenario{Topology: "star:hosts=3", Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		g.Run, g.server, g.client = r, r.Host("H1"), r.Host("H2")
		g.server.SetErrProfile(errprofile.Only(errprofile.GMP, judge))
		g.client.SetErrProfile(errprofile.Only(errprofile.GMP, judge))
		play(g)
	}}, script.Options{Seed: 1, Set: study.Settings(set)})
	testkit.Must(t, err)
	for attribute, want := range losses {
		if g.lost[attribute] != want {
			t.Errorf("lost %d MADs of attribute %#x, want %d", g.lost[attribute], attribute, want)
		}
	}
	return g, result
}

func startLine(h *script.Host, line string) *script.Program {
	return h.Start(script.Command{Words: strings.Fields(line)})
}

// playPair runs a server and its client, which must both exit with 0.
func playPair(t *testing.T, losses madLosses, server, client string) (*rdmacmRig, *script.Result) {
	t.Helper()
	testkit.NeedPrograms(t, strings.Fields(server)[0], strings.Fields(client)[0])
	g, result := playRDMACM(t, "", losses, func(g *rdmacmRig) {
		g.Await(startLine(g.server, server).Task(), startLine(g.client, client).Task())
	})
	if !result.Passed {
		t.Fatal(result)
	}
	return g, result
}

func TestRDMACMRunsDebianPrograms(t *testing.T) {
	for _, c := range []struct {
		server, client, says string
		asks                 mad.Attribute
	}{
		{"rping -s -V -C 10", "rping -c -a H1 -V -v -C 10", "rdma-ping-9", mad.AttrREQ},
		{"rping -s -q -V -C 10", "rping -c -q -a H1 -V -v -C 10", "rdma-ping-9", mad.AttrREQ},
		{"ucmatose -c 8 -m", "ucmatose -c 8 -m -s H1", "return status 0", mad.AttrREQ},
		{"rdma_server", "rdma_client", "end 0", mad.AttrREQ},
		{"udaddy -c 2", "udaddy -c 2 -s H1", "return status 0", mad.AttrSIDRRequest},
		{"ib_send_bw -R -F -n 50", "ib_send_bw -R -F -n 50 H1", " 65536      50 ", mad.AttrREQ},
		{"fi_pingpong -p verbs -e msg -c -S 64", "fi_pingpong -p verbs -e msg -c -S 64 H1", "=10 ", mad.AttrREQ},
	} {
		t.Run(c.client, func(t *testing.T) {
			t.Parallel()
			g, result := playPair(t, nil, c.server, c.client)
			if output := result.Programs[1].Output; !strings.Contains(output, c.says) {
				t.Errorf("the client never said %q:\n%s", c.says, output)
			}
			if g.sent[mad.AttrPathRecord] == 0 || g.sent[c.asks] == 0 {
				t.Errorf("the fabric saw no path query or no request, but only %v", g.sent)
			}
		})
	}
}

func TestRDMACMConnectsRxMThoughMADsAreLost(t *testing.T) {
	t.Parallel()
	const line = "fi_pingpong -p verbs;ofi_rxm -e rdm -c -S 1024"
	losses := madLosses{mad.AttrPathRecord: 1, mad.AttrREQ: 1, mad.AttrREP: 1, mad.AttrRTU: 1}
	g, result := playPair(t, losses, line, line+" H1")
	for attribute, lost := range losses {
		if g.sent[attribute] <= lost {
			t.Errorf("the MAD of attribute %#x was lost, and not sent again", attribute)
		}
	}
	if _, again := playPair(t, losses, line, line+" H1"); again.Digest != result.Digest || result.Digest == "" {
		t.Errorf("one seed gave the digests %q and %q", result.Digest, again.Digest)
	}
}

// buildCMSteps returns the command of testdata/cm_steps.c, to which steps are to be added.
func buildCMSteps(t *testing.T) string {
	t.Helper()
	testkit.NeedPrograms(t, "cc")
	path := filepath.Join(t.TempDir(), "cm_steps")
	output, err := exec.Command("cc", "-D_GNU_SOURCE", "-o", path, "testdata/cm_steps.c", "-lrdmacm", "-libverbs").CombinedOutput()
	if err != nil {
		t.Fatalf("%v (it needs librdmacm-dev):\n%s", err, output)
	}
	return path + " "
}

func wantLines(t *testing.T, who string, p *script.Program, want ...string) {
	t.Helper()
	got := strings.FieldsFunc(p.Result().Output, func(r rune) bool { return r == '\n' })
	if !slices.Equal(got, want) {
		t.Errorf("the %s printed\n\t%s\nwant\n\t%s", who, strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

const (
	listenSteps  = "id bind=0.0.0.0:7000 listen "
	acceptSteps  = listenSteps + "event qp accept "
	routeSteps   = "id route=H1:7000 "
	connectSteps = routeSteps + "qp connect "

	// Linux pads private data to the whole field: 92 bytes of a REQ less the header of 36, 196 of a REP, 148 of a REJ.
	plainRequest = "CONNECT_REQUEST private=0/56 resources=1 depth=1 retry=7 rnr=7 srq=0"
	plainReply   = "ESTABLISHED private=0/196 resources=1 depth=1 retry=0 rnr=7 srq=0"
	refused      = "REJECTED status=28 private=0/148"
	cannotStart  = "CONNECT_ERROR status=-22 private=0/196 resources=1 depth=1 retry=0 rnr=7 srq=0"
	timedOut     = " status=-110"
	tries        = 9 // cm_req_retry and cm_rep_retry are 8
)

// cmStory is the steps of two programs, and what they must print: as under Linux, but for the differences in docs/model/cm.md.
type cmStory struct {
	name, set              string
	losses                 madLosses
	server, client         string
	serverSays, clientSays []string
	lostPeer               string // part of what the run says of a transport that has given up
}

var cmStories = []cmStory{
	{
		name:   "each end's terms reach the other's queue pair",
		server: listenSteps + "event srq qp resources=3 depth=2 rnr=4 private=196 accept event query event disconnect query event",
		client: routeSteps + "qp query resources=5 depth=9 retry=3 rnr=6 private=56 timeout=17 connect event query disconnect event event",
		// A lifetime of 18 makes a timeout of 19. Access 14 is remote write, read and atomics.
		serverSays: []string{
			"CONNECT_REQUEST private=56/56 resources=9 depth=5 retry=3 rnr=6 srq=0", "ESTABLISHED",
			"state=3 access=14 resources=3 depth=2 retry=3 rnr=6 timeout=19", "DISCONNECTED",
			"state=6 access=14 resources=3 depth=2 retry=3 rnr=6 timeout=19", "TIMEWAIT_EXIT",
		},
		clientSays: []string{
			"state=1 access=0 resources=0 depth=0 retry=0 rnr=0 timeout=0", "ESTABLISHED private=196/196 resources=2 depth=3 retry=0 rnr=4 srq=1",
			"state=3 access=14 resources=2 depth=3 retry=3 rnr=4 timeout=17", "DISCONNECTED", "TIMEWAIT_EXIT",
		},
	},
	{
		name: "an ACK delay near the round trip adds to the timeout", set: "cm_lifetime=14 cm_ack_delay=16",
		server: acceptSteps + "event", client: routeSteps + "own-qp start-qp connect event start-qp establish establish query",
		serverSays: []string{plainRequest, "ESTABLISHED"},
		clientSays: []string{
			"start-qp: EINVAL", "CONNECT_RESPONSE private=0/196 resources=1 depth=1 retry=0 rnr=7 srq=0", "establish: EINVAL",
			"state=3 access=14 resources=1 depth=1 retry=7 rnr=7 timeout=17",
		},
	},
	{
		name: "a rejection has private data, and fails the queue pair", server: listenSteps + "event private=149 reject private=20 reject accept poll=10",
		client:     connectSteps + "event query",
		serverSays: []string{plainRequest, "reject: EINVAL", "accept: EINVAL", "readable=0"},
		clientSays: []string{"REJECTED status=28 private=20/148", "state=6 access=0 resources=0 depth=0 retry=0 rnr=0 timeout=0"},
	},
	{
		name: "no listener on that port", server: listenSteps + "sleep=100", client: "id route=H1:7001 qp connect event",
		clientSays: []string{"REJECTED status=8 private=0/148"},
	},
	{
		name: "a client waits for a server that is slow to start", server: "sleep=3000 " + acceptSteps + "event", client: connectSteps + "event",
		serverSays: []string{plainRequest, "ESTABLISHED"}, clientSays: []string{plainReply},
	},
	{
		name: "localhost is the host that listens", server: "sleep=3000 " + acceptSteps + "event", client: "id route=localhost:7000 qp connect event",
		serverSays: []string{plainRequest, "ESTABLISHED"}, clientSays: []string{plainReply},
	},
	{
		name: "no REQ arrives", losses: madLosses{mad.AttrREQ: tries}, server: listenSteps + "sleep=60000", client: connectSteps + "event",
		clientSays: []string{"UNREACHABLE" + timedOut}, lostPeer: "no answer from H1 port 7000 to its REQ, sent 9 times",
	},
	{
		name: "no RTU arrives", losses: madLosses{mad.AttrRTU: tries}, server: acceptSteps + "event", client: connectSteps + "event event",
		serverSays: []string{plainRequest, "UNREACHABLE" + timedOut}, clientSays: []string{plainReply, "REJECTED status=4 private=0/148"},
		lostPeer: "to its REP",
	},
	{
		name: "no DREQ arrives", losses: madLosses{mad.AttrDREQ: tries}, server: acceptSteps + "event disconnect event", client: connectSteps + "event sleep=60000",
		serverSays: []string{plainRequest, "ESTABLISHED", "DISCONNECTED" + timedOut}, clientSays: []string{plainReply}, lostPeer: "to its DREQ",
	},
	{
		name: "the SA does not answer", set: "sa_retries=1", losses: madLosses{mad.AttrPathRecord: 2}, client: "id resolve=H1:7000 event seek event seek event",
		clientSays: []string{"ADDR_RESOLVED", "ROUTE_ERROR" + timedOut, "ROUTE_RESOLVED"}, lostPeer: "no path to H1",
	},
	{
		name: "notify stands for a lost RTU", losses: madLosses{mad.AttrRTU: 1},
		server: listenSteps + "event notify qp accept poll=100 notify poll=1 notify event", client: connectSteps + "event sleep=200",
		serverSays: []string{plainRequest, "notify: EINVAL", "readable=0", "readable=1", "notify: EISCONN", "ESTABLISHED"}, clientSays: []string{plainReply},
	},
	{
		name: "a DREQ comes in place of the RTU", losses: madLosses{mad.AttrRTU: 1}, server: acceptSteps + "event", client: connectSteps + "event disconnect event",
		serverSays: []string{plainRequest, "DISCONNECTED"}, clientSays: []string{plainReply, "DISCONNECTED"},
	},
	{
		name: "a crash disconnects", server: acceptSteps + "event event", client: connectSteps + "event crash",
		serverSays: []string{plainRequest, "ESTABLISHED", "DISCONNECTED"}, clientSays: []string{plainReply},
	},
	{
		name: "an exit's DREQ is not sent again", losses: madLosses{mad.AttrDREQ: 1}, server: acceptSteps + "event poll=60000", client: connectSteps + "event",
		serverSays: []string{plainRequest, "ESTABLISHED", "readable=0"}, clientSays: []string{plainReply}, lostPeer: "the DREQ was lost",
	},
	{
		name: "the RTU and an exit's DREQ are lost", losses: madLosses{mad.AttrRTU: 1, mad.AttrDREQ: 1}, server: acceptSteps + "event", client: connectSteps + "event",
		serverSays: []string{plainRequest, "REJECTED status=6 private=0/148"}, clientSays: []string{plainReply}, lostPeer: "the DREQ was lost",
	},
	{
		name: "destroying a request rejects it", server: listenSteps + "event destroy sleep=10", client: connectSteps + "event",
		serverSays: []string{plainRequest}, clientSays: []string{refused},
	},
	{
		name: "destroying a listener rejects the requests not taken", server: listenSteps + "sleep=10 destroy poll=10", client: connectSteps + "event",
		serverSays: []string{"readable=0"}, clientSays: []string{refused},
	},
	{
		name: "a request that is taken outlives its listener", server: listenSteps + "event use=0 destroy use=1 qp accept event", client: connectSteps + "event",
		serverSays: []string{plainRequest, "ESTABLISHED"}, clientSays: []string{plainReply},
	},
	{
		name: "a client gives up before its request is taken", server: listenSteps + "sleep=100 event event", client: connectSteps + "sleep=10 destroy",
		serverSays: []string{plainRequest, "REJECTED status=4 private=0/148"},
	},
	{
		name: "a server goes between its REP and the RTU", server: acceptSteps + "destroy", client: connectSteps + "sleep=10 event nonblocking event",
		// librdmacm hides the REJ from a program that has had CONNECT_ERROR.
		serverSays: []string{plainRequest}, clientSays: []string{cannotStart, "event: EAGAIN"},
	},
	{
		name: "a queue pair that cannot start is a CONNECT_ERROR", server: acceptSteps + "event", client: connectSteps + "fail-qp event",
		serverSays: []string{plainRequest, refused}, clientSays: []string{cannotStart},
	},
	{
		name:   "a request beyond the backlog must come again",
		server: "id bind=0.0.0.0:7000 listen=1 sleep=100 event poll=100 event", client: connectSteps + connectSteps + "sleep=10000",
		serverSays: []string{plainRequest, "readable=0", plainRequest},
	},
	{
		name:       "a look-up is granted or refused",
		server:     "udp bind=0.0.0.0:7000 listen event qp private=136 accept event private=3 reject",
		client:     "udp route=H1:7000 private=181 connect private=180 connect event udp route=H1:7000 connect event udp route=H1:7001 connect event",
		serverSays: []string{"CONNECT_REQUEST private=180/180", "CONNECT_REQUEST private=180/180"},
		clientSays: []string{"connect: EINVAL", "ESTABLISHED private=136/136 qkey=0x1234567", "UNREACHABLE status=2 private=3/136", "UNREACHABLE status=1 private=0/136"},
	},
	{
		name:       "an unread event moves with its id",
		client:     "nonblocking id event resolve=H1:7000 poll migrate poll event poll id resolve=10.9.9.9:1 event",
		clientSays: []string{"event: EAGAIN", "readable=1", "readable=1", "ADDR_RESOLVED", "readable=0", "ADDR_ERROR status=-113"},
	},
	{
		name:   "each host has ports of its own, in each port space",
		server: listenSteps + "sleep=10",
		client: "id bind=H1:7000 bind=H2:7000 bind=H2:7001 path id bind=0.0.0.0:7000 use=0 destroy use=1 bind=0.0.0.0:7000 udp bind=0.0.0.0:7000 id listen path",
		clientSays: []string{
			"bind: EADDRNOTAVAIL", "bind: EINVAL", "10.0.0.3:7000 to 0.0.0.0:0 device=1", "bind: EADDRINUSE", "0.0.0.0:32768 to 0.0.0.0:0 device=0",
		},
	},
	{
		name:       "ids that share a port cannot listen",
		client:     "id reuse bind=0.0.0.0:7000 id reuse bind=0.0.0.0:7000 listen use=0 destroy use=1 listen id reuse bind=0.0.0.0:7000",
		clientSays: []string{"listen: EADDRINUSE", "bind: EADDRINUSE"},
	},
	{
		name: "wrong states and arguments",
		client: "id seek qp connect accept reject establish disconnect option=3 option=99 join=H1:1 route=H1:7000 listen qp qp " +
			"depth=17 connect depth=1 private=57 connect private=8 spoil connect null listen seek connect accept reject disconnect destroy",
		clientSays: []string{
			"seek: EINVAL", "qp: EINVAL", "connect: EINVAL", "accept: EINVAL", "reject: EINVAL", "establish: EINVAL", "disconnect: EINVAL",
			"option: EFAULT", "option: ENOSYS", "join: EOPNOTSUPP", "listen: EINVAL", "qp: EINVAL", "connect: EINVAL", "connect: EINVAL", "connect: EFAULT",
			"listen: EINVAL", "seek: EINVAL", "connect: EINVAL", "accept: EINVAL", "reject: EINVAL", "disconnect: EINVAL", "destroy: EINVAL",
		},
	},
}

func (s cmStory) play(t *testing.T, steps string) {
	var server, client *script.Program
	playRDMACM(t, s.set, s.losses, func(g *rdmacmRig) {
		server, client = startLine(g.server, steps+s.server), startLine(g.client, steps+s.client)
		g.Await(server.Task(), client.Task())
	})
	wantLines(t, "server", server, s.serverSays...)
	wantLines(t, "client", client, s.clientSays...)
	if server.Result().Exit != 0 || client.Result().Exit != 0 && !strings.HasSuffix(s.client, "crash") {
		t.Errorf("they exited with %d and %d", server.Result().Exit, client.Result().Exit)
	}
	if loss := server.LostPeer() + client.LostPeer(); !strings.Contains(loss, s.lostPeer) || s.lostPeer == "" && loss != "" {
		t.Errorf("the run says %q of lost peers, want %q", loss, s.lostPeer)
	}
}

func TestRDMACMCalls(t *testing.T) {
	t.Parallel()
	steps := buildCMSteps(t)
	for _, story := range cmStories {
		t.Run(story.name, func(t *testing.T) { story.play(t, steps) })
	}
	t.Run("two processes of a host", func(t *testing.T) { connectWithinAHost(t, steps) })
	t.Run("a host dies", func(t *testing.T) { dieInSilence(t, steps) })
	t.Run("the SM is not running", func(t *testing.T) { seekWithoutAnSM(t, steps) })
	t.Run("a simulated server", func(t *testing.T) { connectToAScenario(t, steps) })
	t.Run("a scenario's CM beside a program", func(t *testing.T) { shareACM(t, steps) })
}

func connectWithinAHost(t *testing.T, steps string) {
	var server, client *script.Program
	playRDMACM(t, "", nil, func(g *rdmacmRig) {
		server = startLine(g.server, steps+acceptSteps+"event event")
		client = startLine(g.server, steps+"id bind=0.0.0.0:7000 route=localhost:7000 qp connect event")
		g.Await(server.Task(), client.Task())
	})
	wantLines(t, "server", server, plainRequest, "ESTABLISHED", "DISCONNECTED")
	wantLines(t, "client", client, "bind: EADDRINUSE", plainReply)
}

func dieInSilence(t *testing.T, steps string) {
	var client, successor *script.Program
	g, _ := playRDMACM(t, "", nil, func(g *rdmacmRig) {
		startLine(g.server, steps+acceptSteps+"event event")
		client = startLine(g.client, steps+connectSteps+"event poll=60000 "+connectSteps+"event")
		g.Sleep(vtime.Second)
		g.server.Node().Kill()
		bootAndWait(g.Run, g.server)
		successor = startLine(g.server, steps+listenSteps+"event reject")
		g.Await(client.Task())
	})
	wantLines(t, "client", client, plainReply, "readable=0", refused)
	wantLines(t, "server after the boot", successor, plainRequest)
	if g.sent[mad.AttrDREQ] > 1 {
		t.Errorf("%d DREQs were sent, but only the client's exit sends one", g.sent[mad.AttrDREQ])
	}
}

func seekWithoutAnSM(t *testing.T, steps string) {
	var client *script.Program
	playRDMACM(t, "", nil, func(g *rdmacmRig) {
		g.SM("H0").Kill()
		client = startLine(g.client, steps+"id resolve=H1:7000 event seek event")
		g.Await(client.Task())
	})
	wantLines(t, "client", client, "ADDR_RESOLVED", "ROUTE_ERROR status=-22")
	if loss := client.LostPeer(); !strings.Contains(loss, "no path to H1") {
		t.Errorf("the run says %q of lost peers, so a hunt would blame the program", loss)
	}
}

// tcpPort7000 is the service ID of annex A11 of the InfiniBand specification: 0x01, the IP protocol, and the port.
const tcpPort7000 = 0x0000_0000_0106_1b58

func connectToAScenario(t *testing.T, steps string) {
	var client *script.Program
	var private []byte
	var path string
	playRDMACM(t, "", nil, func(g *rdmacmRig) {
		g.server.OpenCM().Listen(tcpPort7000).OnRequest(func(request *script.Conn) {
			private = request.Private()
			request.Reject([]byte{1, 2})
		})
		path = fmt.Sprintf("10.0.0.3:4660 to 10.0.0.2:7000 device=1 slid=%d dlid=%d mtu=5 lifetime=18", g.client.LID(), g.server.LID())
		client = startLine(g.client, steps+"id bind=0.0.0.0:4660 route=H1:7000 path qp private=2 connect event")
		g.Await(client.Task())
	})
	wantLines(t, "client", client, path, "REJECTED status=28 private=2/148")
	unused := make([]byte, 12)
	header := slices.Concat([]byte{0, 0x40, 0x12, 0x34}, unused, []byte{10, 0, 0, 3}, unused, []byte{10, 0, 0, 2})
	if want := slices.Concat(header, []byte{1, 2, 0}); !bytes.HasPrefix(private, want) {
		t.Errorf("the REQ has the private data %x, want %x", private, want)
	}
}

func shareACM(t *testing.T, steps string) {
	var server *script.Program
	var outcomes []cm.Outcome
	playRDMACM(t, "", nil, func(g *rdmacmRig) {
		server = startLine(g.server, steps+listenSteps+"event qp accept event")
		g.Sleep(vtime.Millisecond)
		g.server.OpenCM().Listen(service).OnRequest(func(request *script.Conn) { request.Accept(g.server.OpenRC().NewQP(), nil) })
		manager, endpoint := g.client.OpenCM(), g.client.OpenRC()
		for _, ask := range []cm.Request{{Service: service}, {Service: tcpPort7000}, {Service: tcpPort7000, Private: []byte{0, 0x40}}} {
			conn := manager.Connect(endpoint.NewQP(), g.server.LID(), ask.Service, func(r *cm.Request) { r.Private = ask.Private })
			outcomes = append(outcomes, conn.Wait())
		}
		g.Await(server.Task())
	})
	if want := []cm.Outcome{cm.Connected, cm.Rejected, cm.Connected}; !slices.Equal(outcomes, want) {
		t.Errorf("connects to the scenario, and to the program without an IP header and with one, were %v, want %v", outcomes, want)
	}
	if output := server.Result().Output; !strings.HasSuffix(output, "\nESTABLISHED\n") {
		t.Errorf("the program printed %q", output)
	}
}
