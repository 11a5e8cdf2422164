package script_test

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/testing/programs"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// efaTransfer is some messages from H0 to H1, which libfabric's EFA provider and the model each move.
type efaTransfer struct {
	count, bytes int
	deviceReads  bool
	// A slow receiver has few buffers, and pauses before each progress pass.
	buffers int
	pause   vtime.Duration
	// The sender's handshake is due while it has packets waiting, which the model lets it overtake.
	handshakeOvertakes bool
}

// firstBackoff takes the place of a random one, which the two would draw differently.
const firstBackoff = 50 * vtime.Microsecond

// efaTraffic is what has crossed the wire.
type efaTraffic struct {
	kinds   map[string][]string // by the sender's name: those of its packets, less the device's resends
	rnrNaks float64
}

func (x *efaTraffic) watch(r *script.Run, kindOf func(*wire.Packet) string) {
	x.kinds = map[string][]string{}
	r.Observe(fabric.Sent, func(e fabric.Event) {
		p := e.Packet
		h := wirefmt.RDM(p)
		if e.Port.IsEndPort() && p.Opcode.IsRDM() && !p.IsAnswer() && h.Attempt == 0 && h.Kind != wirefmt.RDMProbe {
			host := e.Port.Node.String()
			x.kinds[host] = append(x.kinds[host], kindOf(p))
		}
	})
}

// postpone moves a host's first packet of a kind to the end.
func (x *efaTraffic) postpone(host, kind string) {
	if i := slices.Index(x.kinds[host], kind); i >= 0 {
		x.kinds[host] = append(slices.Delete(x.kinds[host], i, i+1), kind)
	}
}

// sequence returns a host's kinds, with each run of one kind counted.
func (x *efaTraffic) sequence(host string) string {
	var runs []string
	for kinds := x.kinds[host]; len(kinds) > 0; {
		length := slices.IndexFunc(kinds, func(kind string) bool { return kind != kinds[0] })
		if length < 0 {
			length = len(kinds)
		}
		runs = append(runs, fmt.Sprint(length, " ", kinds[0]))
		kinds = kinds[length:]
	}
	return strings.Join(runs, ", ")
}

// The kinds of a device's read, which have no header of the provider's.
const (
	readRequest = "read request"
	readData    = "read data"
)

func realKind(p *wire.Packet) string {
	switch h := wirefmt.RDM(p); {
	case h.Verb == wirefmt.RDMMessage:
		return wirefmt.EFAType(p.Payload)
	case h.Kind == wirefmt.RDMRequest:
		return readRequest
	}
	return readData
}

// modelKind returns libfabric's name for a packet of the model.
func modelKind(p *wire.Packet) string {
	type kind struct {
		wirefmt.RDMKind
		wirefmt.RDMProtocol
	}
	h := wirefmt.RDM(p)
	return map[kind]string{
		{wirefmt.RDMHandshake, 0}:              "HANDSHAKE",
		{wirefmt.RDMHello, 0}:                  "EAGER_RTW",
		{wirefmt.RDMRequest, wirefmt.Eager}:    "EAGER_MSGRTM",
		{wirefmt.RDMRequest, wirefmt.Medium}:   "MEDIUM_MSGRTM",
		{wirefmt.RDMRequest, wirefmt.LongCTS}:  "LONGCTS_MSGRTM",
		{wirefmt.RDMGrant, wirefmt.LongCTS}:    "CTS",
		{wirefmt.RDMData, wirefmt.LongCTS}:     "CTSDATA",
		{wirefmt.RDMRequest, wirefmt.LongRead}: "LONGREAD_MSGRTM",
		{wirefmt.RDMGrant, wirefmt.LongRead}:   readRequest,
		{wirefmt.RDMData, wirefmt.LongRead}:    readData,
		{wirefmt.RDMDone, wirefmt.LongRead}:    "EOR",
	}[kind{h.Kind, h.Protocol}]
}

// libfabricVersion is 100 times the major version, plus the minor one.
type libfabricVersion int

func buildEFATransfer(t *testing.T) (path string) {
	t.Helper()
	programs.Need(t, "fi_info")
	return programs.Compile(t, "../../testdata/programs/efa_transfer.c", "-lfabric")
}

func (c efaTransfer) playReal(t *testing.T, program string) (x efaTraffic, version libfabricVersion) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "address")
	env := []string{fmt.Sprint("FI_EFA_TIMEOUT_INTERVAL=", firstBackoff.Microseconds()), "FI_EFA_USE_DEVICE_RDMA=0"}
	if c.deviceReads {
		env[1] = "FI_EFA_USE_DEVICE_RDMA=1"
	}
	command := func(role string, pause vtime.Duration) script.Command {
		return script.Command{
			Words:  []string{program, role, file, strconv.Itoa(c.count), strconv.Itoa(c.bytes), fmt.Sprint(pause.Microseconds())},
			Env:    slices.Clone(env),
			Device: script.EFA,
		}
	}
	receive := command("receive", c.pause)
	if c.buffers > 0 {
		receive.Env = append(receive.Env, fmt.Sprint("FI_EFA_RX_SIZE=", c.buffers))
	}
	result := programs.Play(t, 1, func(r *script.Run) []*script.Program {
		x.watch(r, realKind)
		return []*script.Program{r.Host("H0").Start(command("send", 0)), r.Host("H1").Start(receive)}
	})
	programs.MustPass(t, result)
	var major, minor libfabricVersion
	if _, err := fmt.Sscan(result.Programs[0].Output, &major, &minor); err != nil {
		t.Fatal(err)
	}
	x.rnrNaks = result.Metrics["rnr_naks"]
	return x, 100*major + minor
}

func (c efaTransfer) playModel(t *testing.T, version libfabricVersion) (x efaTraffic) {
	t.Helper()
	alike := func(config *rdm.Config) {
		config.RDMA, config.FirstBackoff = c.deviceReads, firstBackoff
		if version >= 119 {
			config.ImmediateResend = true
		} else {
			config.RefillThreshold = 1
		}
	}
	slow := func(config *rdm.Config) { config.Buffers, config.PollEvery = c.buffers, c.pause }
	result := programs.Play(t, 1, func(r *script.Run) []*script.Program {
		x.watch(r, modelKind)
		if c.pause > 0 { // the real receiver begins its first pause as the sender starts
			r.Sleep(c.pause - r.Now().Sub(0)%c.pause + 1)
		}
		sender, receiver := r.Host("H0").OpenRDM(alike), r.Host("H1").OpenRDM(alike, slow)
		for range c.count {
			sender.Send(receiver.Address(), verbs.Message{Len: c.bytes})
		}
		for range c.count {
			r.Check("each message is sent and received", sender.Wait().Status == verbs.Success && receiver.Wait().Status == verbs.Success, "")
		}
		r.Sleep(vtime.Millisecond) // a handshake may still be owed
		return nil
	})
	programs.MustPass(t, result)
	x.rnrNaks = result.Metrics["rnr_naks"]
	return x
}

// The sizes are such that the provider's headers, which count towards the real MTU and not the model's, add no packet.
func TestTheRealProviderSendsTheModelsPackets(t *testing.T) {
	t.Parallel()
	program := buildEFATransfer(t)
	for name, c := range map[string]efaTransfer{
		"eager":     {count: 3, bytes: 1000},
		"medium":    {count: 2, bytes: 30_000, handshakeOvertakes: true},
		"long-CTS":  {count: 1, bytes: 300_000},
		"long-read": {count: 1, bytes: 1 << 20, deviceReads: true},
	} {
		t.Run(name, func(t *testing.T) {
			provider, version := c.playReal(t, program)
			if c.deviceReads && version >= 200 {
				t.Skip("libfabric 2 sends by long-CTS until it has the peer's handshake")
			}
			model := c.playModel(t, version)
			if c.handshakeOvertakes {
				model.postpone("H0", "HANDSHAKE")
			}
			for _, host := range []string{"H0", "H1"} {
				got, want := model.sequence(host), provider.sequence(host)
				t.Logf("%s sends %s", host, want)
				if got != want || want == "" {
					t.Errorf("in the model, %s sends %s", host, got)
				}
			}
		})
	}
}

// A pause that ends within microseconds of a back-off would leave a whole round of RNRs to chance. This one does not.
func TestTheRealProviderMeetsAsManyRNRsAsTheModel(t *testing.T) {
	const pause = 700 * vtime.Microsecond
	t.Parallel()
	program := buildEFATransfer(t)
	for name, c := range map[string]efaTransfer{
		"one packet too many": {count: 9, bytes: 64, buffers: 8, pause: 20 * vtime.Millisecond},
		"eager":               {count: 64, bytes: 1000, buffers: 8, pause: pause},
		"a deep queue":        {count: 256, bytes: 4000, buffers: 32, pause: pause},
		"medium":              {count: 8, bytes: 30_000, buffers: 8, pause: pause},
		"long-CTS":            {count: 1, bytes: 300_000, buffers: 8, pause: pause},
	} {
		t.Run(name, func(t *testing.T) {
			provider, version := c.playReal(t, program)
			model := c.playModel(t, version)
			t.Logf("the provider meets %v RNR NAKs, and the model %v", provider.rnrNaks, model.rnrNaks)
			if provider.rnrNaks == 0 || math.Abs(model.rnrNaks-provider.rnrNaks) > 0.1*provider.rnrNaks {
				t.Error("want some, and within 10% of each other")
			}
		})
	}
}

// With -c, fi_pingpong checks the bytes of each message.
func TestTheRealProviderSurvivesLossAndReordering(t *testing.T) {
	t.Parallel()
	programs.Need(t, "fi_pingpong")
	unruly := errprofile.Func(func(_ errprofile.Packet, random *sim.Stream) errprofile.Verdict {
		switch draw := random.IntN(100); {
		case draw < 2:
			return errprofile.Lose
		case draw < 12:
			return errprofile.Reorder(10 * vtime.Microsecond)
		}
		return errprofile.Pass
	})
	play := func() *script.Result {
		return programs.Play(t, 1, func(r *script.Run) (started []*script.Program) {
			for i, line := range []string{"fi_pingpong -p efa -e rdm -c -I 2", "fi_pingpong -p efa -e rdm -c -I 2 H0"} {
				host := r.Hosts()[i]
				host.SetErrProfile(unruly)
				started = append(started, host.Start(script.Command{Words: strings.Fields(line), Device: script.EFA}))
			}
			return started
		})
	}
	result := play()
	programs.MustPass(t, result)
	if result.Metrics["drops"] == 0 || result.Metrics["out_of_order_packets"] == 0 {
		t.Errorf("no packet was lost, or none was overtaken: %v", result.Metrics)
	}
	if again := play(); again.Digest != result.Digest || result.Digest == "" {
		t.Errorf("one seed gave the digests %q and %q", result.Digest, again.Digest)
	}
}
