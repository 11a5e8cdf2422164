package script_test

import (
	"testing"

	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
)

// exchange sends one datagram each way between two hosts, and returns who got theirs.
func exchange(settings string, faults ...string) (reached string, result *script.Result, err error) {
	options := script.Options{Set: study.Settings("hardware=ideal " + settings)}
	for _, fault := range faults {
		options.Faults = append(options.Faults, script.Fault{Origin: "run.yaml:9", Settings: study.Settings(fault)})
	}
	result, err = script.Execute(script.Scenario{Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		a, b := r.Host("H0").OpenUD(), r.Host("H1").OpenUD()
		a.OnCompletion(func(c verbs.Completion) { reached += map[uint64]string{2: "H0 "}[c.ID] })
		b.OnCompletion(func(c verbs.Completion) { reached += map[uint64]string{1: "H1 "}[c.ID] })
		b.Send(a.Address(), verbs.Message{ID: 2})
		r.Sleep(ms)
		a.Send(b.Address(), verbs.Message{ID: 1})
		r.Sleep(ms)
	}}, options)
	return reached, result, err
}

const lossyH0 = "name=Bad-Port ports=H0 on=data drop=1"

func TestSettingsChangeAndMakeNamedFaults(t *testing.T) {
	for settings, want := range map[string]string{
		"":                          "H0 ",
		"fault.bad_port.drop=0":     "H0 H1 ",
		"FAULT.bad-port.ports=H1":   "H1 ",
		"fault.bad_port.cable=H0":   "",
		"fault.bad_port.cable=S0:1": "",
		"fault.bad_port.ports=none": "H0 H1 ",
		"timed_faults=false":        "H0 H1 ",
		"fault.bad_port.ports=H1 fault.bad_port.ports=H0":         "H0 ",
		"fault.more.ber=1 fault.more.ports=H1 fault.more.on=data": "",
	} {
		if got, _, err := exchange(settings, lossyH0); err != nil || got != want {
			t.Errorf("%q: reached %q, %v; want %q", settings, got, err, want)
		}
	}
}

func TestAResultShowsANamedFaultAsItWasPlayed(t *testing.T) {
	_, result, err := exchange("fault.z.kill=H0 fault.z.at=1s fault.bad_port.cable=H1 fault.a.retrain=H0 fault.a.to=1", lossyH0)
	if err != nil || len(result.Faults) != 3 {
		t.Fatalf("got %v, %v", result, err)
	}
	changed, made := result.Faults[0], result.Faults[1]
	if _, hasPorts := changed["ports"]; hasPorts || changed["cable"].Text != "H1" || changed["name"].Text != "Bad-Port" || made["to"].Text != "1x" {
		t.Errorf("the faults are %v", result.Faults)
	}
	wantText(t, result.Warnings, "fault z never started")
}

func TestASlipInAFaultsSettingIsRefused(t *testing.T) {
	for settings, want := range map[string]string{
		"fault.bad_prot.drop=0.5":                         `no fault has the name bad_prot; the nearest are "bad_port". A new fault must say where`,
		"fault.bad_prot.link_down=H0":                     "less like those",
		"fault.other.ports=H0":                            "must say what it does",
		"fault.bad_port.dorp=1":                           `no key dorp; the nearest are "d`,
		"fault.bad_port.drop=2":                           "fault.bad_port.drop=2: ",
		"fault.bad_port.cable=H7":                         "fault bad_port: cable=H7: ",
		"fault.bad_port.name=x":                           "cannot rename",
		"fault.drop=1":                                    "expected fault.NAME.KEY",
		"fault.bad_port.to=3x":                            "unknown link width",
		"fault.bad_port.ports=H0 fault.bad_port.cable=H0": "has both keys",
	} {
		_, _, err := exchange(settings, lossyH0)
		wantText(t, err, want)
	}
	_, _, err := exchange("", lossyH0, "name=bad_port kill=H1")
	wantText(t, err, "run.yaml:9 has that name already")
}
