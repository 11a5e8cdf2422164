package script

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/sm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// CommonParams returns the parameters that every scenario has.
// In the help, a star marks a default that is our assumption, and a leading
// "RC:" or "RDM:" a parameter of that transport alone.
func CommonParams() []Param {
	links, manager, conn, gram := fabric.DefaultConfig(), sm.DefaultConfig(), rc.DefaultConfig(), rdm.DefaultConfig()
	return []Param{
		Text("hosts", "all", "the hosts that take part: a count, or names and patterns such as dgx-*"),
		Duration("limit", vtime.Hour, "virtual time after which the run counts as stuck"),

		within(Duration("link_delay", links.LinkDelay, "propagation over a cable*"), 0, vtime.Second),
		within(Duration("switch_delay", links.SwitchDelay, "first bit in to first bit out*"), 0, vtime.Second),
		Bytes("buffer", links.BufferBytes, fabric.MinBufferBytes, 1<<30, "input buffer for each port and data VL*"),
		Int("vl15_buffer", links.VL15Packets, 1, 1<<20, "SMPs that may wait at a switch port*"),
		within(Duration("agent_delay", 0, "time for an agent to answer a MAD*"), 0, vtime.Hour),

		Text("sm", "auto", "the node that runs the SM; auto is the first host"),
		Choice("routing", []string{"auto", "minhop", "ftree"}, "the SM's engine; auto is ftree on generated trees, else minhop"),
		Duration("sm_start", 0, "when the SM starts"),
		zeroOr(within(Duration("sm_sweep", manager.Sweep, "between sweeps; 0 for the first only"), vtime.Millisecond, vtime.MaxDuration)),
		within(Duration("sm_timeout", manager.Timeout, "for the answer to an SMP"), vtime.Microsecond, vtime.Hour),
		Int("sm_retries", manager.Retries, 0, 1000, "resends of an SMP"),
		Int("sm_outstanding", manager.Outstanding, 1, 1000, "SMPs on the wire at once"),

		checked(Bytes("mtu", conn.MTU, 0, 1<<30, "payload bytes in a packet: 256 to 4096"), func(text string) error {
			bytes, _ := strconv.Atoi(text)
			return wire.CheckMTU(bytes)
		}),
		Int("timeout", int(conn.Timeout), 0, 31, "RC: wait 4.096us x 2^timeout for an ACK; 0 for ever"),
		Int("retry", conn.Retry, 0, 7, "RC: resends in a row after a timeout"),
		Int("rnr_retry", conn.RNRRetry, 0, 7, "RC: resends in a row after an RNR NAK; 7 for ever"),
		Int("rnr_timer", int(conn.RNRTimer), 0, 31, "RC: code of the pause after an RNR NAK; 12 is 640us"),
		Int("ack_every", conn.AckEvery, 1, 1<<20, "RC: packets to an ACK, besides each message's last*"),

		Int("rdm_window", gram.Window, 1, rdm.MaxWindow, "RDM: packets in flight to a peer*"),
		timer(Duration("rdm_first_timeout", gram.FirstTimeout, "RDM: resend timer before a round trip is measured*")),
		timer(Duration("rdm_min_timeout", gram.MinTimeout, "RDM: shortest resend timer*")),
		timer(Duration("rdm_give_up", gram.GiveUp, "RDM: silence after which a peer's sends fail*")),
		Int("rdm_rnr_retry", gram.RNRRetry, 0, 7, "RDM: the device's resends after RNR; 7 for ever; follows rnr_retry if only that is set"),
		timer(Duration("rdm_rnr_delay", gram.RNRDelay, "RDM: the device's pause before each*")),
		zeroOr(timer(Duration("rdm_first_backoff", gram.FirstBackoff, "RDM: the provider's first back-off; 0 draws 40us to 119us"))),
		timer(Duration("rdm_max_backoff", gram.MaxBackoff, "RDM: where the back-off stops doubling")),
	}
}

// checked adds a condition on a parameter's standard spelling.
func checked(p Param, check func(text string) error) Param {
	tidy := p.tidy
	p.tidy = func(text string) (string, error) {
		text, err := tidy(text)
		if err != nil {
			return "", err
		}
		return text, check(text)
	}
	return p
}

func within(p Param, least, most vtime.Duration) Param {
	return checked(p, func(text string) error {
		if d, _ := vtime.ParseDuration(text); d < least || d > most {
			return fmt.Errorf("it must be from %v to %v", least, most)
		}
		return nil
	})
}

func timer(p Param) Param { return within(p, rdm.MinTimer, rdm.MaxTimer) }

func zeroOr(p Param) Param {
	tidy := p.tidy
	p.tidy = func(text string) (string, error) {
		if d, err := vtime.ParseDuration(text); err == nil && d == 0 {
			return d.String(), nil
		}
		return tidy(text)
	}
	return p
}

func (r *Run) fabricConfig() fabric.Config {
	return fabric.Config{
		LinkDelay: r.Duration("link_delay"), SwitchDelay: r.Duration("switch_delay"),
		BufferBytes: r.Int("buffer"), VL15Packets: r.Int("vl15_buffer"),
	}
}

func (r *Run) smConfig() sm.Config {
	return sm.Config{
		Routing: r.routing(), Sweep: r.Duration("sm_sweep"), Timeout: r.Duration("sm_timeout"),
		Retries: r.Int("sm_retries"), Outstanding: r.Int("sm_outstanding"),
	}
}

func (r *Run) readTransportConfigs() {
	if !r.params.isSet("rdm_rnr_retry") && r.params.isSet("rnr_retry") {
		r.params.settle("rdm_rnr_retry", strconv.Itoa(r.Int("rnr_retry")))
	}
	r.rcConfig = rc.Config{
		MTU: r.Int("mtu"), Timeout: wire.Timeout(r.Int("timeout")), Retry: r.Int("retry"),
		RNRRetry: r.Int("rnr_retry"), RNRTimer: wire.RNRTimer(r.Int("rnr_timer")), AckEvery: r.Int("ack_every"),
	}
	r.rdmConfig = rdm.Config{
		MTU: r.Int("mtu"), Window: r.Int("rdm_window"),
		FirstTimeout: r.Duration("rdm_first_timeout"), MinTimeout: r.Duration("rdm_min_timeout"), GiveUp: r.Duration("rdm_give_up"),
		RNRRetry: r.Int("rdm_rnr_retry"), RNRDelay: r.Duration("rdm_rnr_delay"),
		FirstBackoff: r.Duration("rdm_first_backoff"), MaxBackoff: r.Duration("rdm_max_backoff"),
	}
}

// idleSettings tells of settings for a transport that the run never used. They are no
// error, since one set of them may serve runs of several transports.
func (r *Run) idleSettings() []string {
	used := map[string]bool{"RC": r.usedRC, "RDM": r.usedRDM}
	var notes []string
	for _, p := range CommonParams() {
		transport, _, _ := strings.Cut(p.Help, ":")
		inherited := p.Name == "rnr_retry" && r.usedRDM && !r.params.isSet("rdm_rnr_retry")
		if inUse, applies := used[transport]; applies && !inUse && !inherited && r.params.isSet(p.Name) {
			notes = append(notes, fmt.Sprintf("%s had no effect: it is for %s, which the run did not use", p.Name, transport))
		}
	}
	return notes
}
