package world

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/param"
	"github.com/ibsim/ibsim/sim/vtime"
)

// faultKeys has the variables of a timed fault's keys. A fault has one verb, so the verbs of one type share a variable.
type faultKeys struct {
	params param.Set

	name               string
	at, afterUp, lasts vtime.Duration
	beforeJob          bool

	share  float64 // of drop, corrupt, duplicate, delay, reorder, replay, ber or raw_ber
	count  int     // of every or nth
	target string  // of link_down, flap, retrain, kill, kill_sm, stall, pause, restart or isolate

	ports string // of ports or cable
	on    errprofile.Kind
	burst float64
	as    string
	by    vtime.Duration

	down, period vtime.Duration
	to           string
}

// PacketKinds returns the words for the kinds of packet that a fault can act on. NAKs count as acks.
func PacketKinds() []param.Word[errprofile.Kind] {
	return []param.Word[errprofile.Kind]{
		{Text: "all", Value: errprofile.All}, {Text: "data", Value: errprofile.Data}, {Text: "ack", Value: errprofile.Answers},
		{Text: "mad", Value: errprofile.MAD}, {Text: "control", Value: errprofile.Control},
		{Text: "gmp", Value: errprofile.GMP}, {Text: "no-smp", Value: errprofile.All &^ errprofile.SMP},
	}
}

func (k *faultKeys) declare() {
	k.lasts, k.count, k.ports, k.on, k.as, k.period = vtime.MaxDuration, 1, "all", errprofile.All, "drop", vtime.Second
	s := &k.params
	s.Expect(48)
	param.Text(s, &k.name, "name", "").Checked(func() error { return checkFaultName(k.name) })
	param.Duration(s, &k.at, "at", 0, vtime.MaxDuration, "")
	param.Duration(s, &k.afterUp, "after_up", 0, vtime.MaxDuration, "")
	param.Bool(s, &k.beforeJob, "before_job", "")
	param.Duration(s, &k.lasts, "for", 0, vtime.MaxDuration, "")

	for _, verb := range []string{"drop", "corrupt", "duplicate", "delay", "reorder", "replay", "ber", "raw_ber"} {
		param.Float(s, &k.share, verb, 0, 1, "")
	}
	for _, verb := range []string{"every", "nth"} {
		param.Int(s, &k.count, verb, 1, math.MaxInt, "")
	}
	for _, verb := range []string{"link_down", "flap", "retrain", "kill", "kill_sm", "stall", "pause", "restart", "isolate"} {
		param.Text(s, &k.target, verb, "")
	}

	param.Text(s, &k.ports, "ports", "")
	param.Text(s, &k.ports, "cable", "")
	param.Choice(s, &k.on, "on", PacketKinds(), "")
	param.Float(s, &k.burst, "burst", 0, errprofile.MaxBurst, "")
	param.Choice(s, &k.as, "as", param.Words("drop", "corrupt", "duplicate", "delay", "reorder", "replay"), "")
	param.Duration(s, &k.by, "by", 0, errprofile.MaxDelay, "")

	param.Duration(s, &k.down, "down", 0, vtime.MaxDuration, "")
	param.Duration(s, &k.period, "period", minFlapPeriod, vtime.MaxDuration, "")
	param.Var(s, &k.to, "to", tidyRate, strings.Clone, "")
}

// refuse stops the run over a key's value, if there is a cause.
func (k *faultKeys) refuse(key string, cause error) {
	if cause != nil {
		Must(k.params.Lookup(key).Refusal(cause))
	}
}

// Nowhere stands in place of a fault's ports, links or nodes, and leaves the fault out.
const Nowhere = "none"

func (f *timedFault) actsNowhere() bool {
	if f.verb.goesWith("ports") {
		return strings.EqualFold(f.ports, Nowhere)
	}
	return strings.EqualFold(f.target, Nowhere)
}

// selectPorts returns the ports of a packet fault. Those of a cable are both its ends.
func (f *timedFault) selectPorts() []*topo.Port {
	if !f.params.IsSet("cable") {
		ports, err := f.world.SelectPorts(f.ports)
		f.refuse("ports", err)
		return ports
	}
	links, err := f.world.SelectLinks(f.ports)
	f.refuse("cable", err)
	var ends []*topo.Port
	for _, p := range links {
		ends = append(ends, p, p.Peer)
	}
	return ends
}

// faultVerb is a key that says what a fault does.
type faultVerb struct {
	key   string
	takes string                  // the keys that go with it, besides those of time
	plan  func(*timedFault) error // fills in start and end
}

func faultVerbs() []faultVerb {
	spoil := (*timedFault).planProfile
	return []faultVerb{
		{"drop", "ports cable on burst", spoil}, {"corrupt", "ports cable on", spoil}, {"duplicate", "ports cable on", spoil},
		{"delay", "ports cable on by", spoil}, {"reorder", "ports cable on by", spoil}, {"replay", "ports cable on by", spoil},
		{"ber", "ports cable on as by", spoil}, {"raw_ber", "ports cable on", spoil},
		{"every", "ports cable on as by", spoil}, {"nth", "ports cable on as by", spoil},
		{"link_down", "", (*timedFault).planLinkDown}, {"flap", "down period", (*timedFault).planFlap}, {"retrain", "to", (*timedFault).planRetrain},
		{"kill", "", (*timedFault).planKill}, {"kill_sm", "", (*timedFault).planKillSM}, {"stall", "", (*timedFault).planStall},
		{"pause", "", (*timedFault).planPause}, {"restart", "", (*timedFault).planRestart}, {"isolate", "", (*timedFault).planIsolate},
	}
}

func (verb faultVerb) goesWith(key string) bool {
	for taken := range strings.FieldsSeq(verb.takes) {
		if taken == key {
			return true
		}
	}
	return false
}

// verbKeys lists the verbs that match.
func verbKeys(match func(faultVerb) bool) (keys []string) {
	for _, verb := range faultVerbs() {
		if match(verb) {
			keys = append(keys, verb.key)
		}
	}
	return keys
}

// readVerb also refuses the keys that do not fit together.
func (f *timedFault) readVerb() error {
	isSet := f.params.IsSet
	given := slices.DeleteFunc(faultVerbs(), func(verb faultVerb) bool { return !isSet(verb.key) })
	switch {
	case len(given) == 0:
		return fmt.Errorf("a fault needs exactly one of %s", strings.Join(verbKeys(func(faultVerb) bool { return true }), ", "))
	case len(given) > 1:
		return fmt.Errorf("a fault does exactly one thing, but this has both %s and %s: make it two faults", given[0].key, given[1].key)
	case isSet("at") && f.isAfterUp():
		return errors.New("a fault starts either at a time or after_up, not both")
	case f.beforeJob && (isSet("at") || f.isAfterUp() || isSet("for")):
		return errors.New("a fault with before_job lasts from then to the end, so it takes no at, after_up or for")
	case isSet("ports") && isSet("cable"):
		return errors.New("a fault acts either on ports, one way, or on a cable, both ways, but this has both keys")
	case f.lasts == 0:
		f.refuse("for", errors.New("for must be above 0; leave it out for a fault that lasts to the end"))
	}
	f.verb = given[0]
	for _, key := range f.params.NamesSet() {
		if f.verb.goesWith(key) {
			continue
		}
		if key == "cable" {
			f.refuse(key, fmt.Errorf("cable goes only with a packet fault; %s itself says where it acts, as in link_down=leaf0:3, or retrain=leaf0:3 with to=1x", f.verb.key))
		}
		if takers := verbKeys(func(verb faultVerb) bool { return verb.goesWith(key) }); len(takers) > 0 {
			f.refuse(key, fmt.Errorf("%s goes only with %s", key, strings.Join(takers, ", ")))
		}
	}
	return nil
}
