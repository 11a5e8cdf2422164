package world

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/network"
	"github.com/ibsim/ibsim/sim"
)

// targets finds what the fault's verb names.
func targets[T any](f *timedFault, find func(list string) ([]T, error)) []T {
	found, err := find(f.target)
	f.refuse(f.verb.key, err)
	return found
}

// forAll returns a function that has a fault's layer act on each of some things.
func forAll[T any](things []T, layer Layer, act func(Layer, T)) func() {
	return func() {
		for _, thing := range things {
			act(layer, thing)
		}
	}
}

func (f *timedFault) planLinkDown() error {
	f.planCut(targets(f, f.world.SelectLinks))
	return nil
}

func (f *timedFault) planCut(links []*topo.Port) {
	f.start = func() { f.world.Outages.Cut(f.layer, links...) }
	f.end = func() { f.world.Outages.Mend(f.layer, links...) }
}

// planIsolate cuts some nodes off from the rest. A host goes with its switches, if they are all among those.
func (f *timedFault) planIsolate() error {
	inside := map[*topo.Node]bool{}
	for _, n := range targets(f, f.world.Find.Nodes) {
		inside[n] = true
	}
	isOutside := func(p *topo.Port) bool { return !inside[p.Peer.Node] }
	for _, n := range f.world.Topology.Nodes {
		if n.Type != wire.Switch && !slices.ContainsFunc(slices.Collect(n.Cabled()), isOutside) {
			inside[n] = true
		}
	}
	border := slices.DeleteFunc(f.world.links(), func(p *topo.Port) bool { return inside[p.Node] == inside[p.Peer.Node] })
	if len(border) == 0 {
		return errors.New("no cable leads from those nodes, with their hosts, to the rest of the fabric")
	}
	f.planCut(border)
	return nil
}

func (f *timedFault) planFlap() error {
	outages, links := f.world.Outages, targets(f, f.world.SelectLinks)
	if !f.params.IsSet("down") || !f.params.IsSet("period") {
		return errors.New("flap needs down, how long the cable is out, and period, the time from one flap to the next")
	}
	var timer sim.Timer
	f.start = func() { timer = outages.Flap(f.layer, f.down, f.period, links...) }
	f.end = func() {
		timer.Stop()
		outages.Mend(f.layer, links...)
	}
	return outages.CheckFlap(f.down, f.period)
}

func (f *timedFault) planRetrain() error {
	w, links := f.world, targets(f, f.world.SelectLinks)
	if !f.params.IsSet("to") {
		return errors.New("retrain needs to: a width, a speed or both, as in 1x, DDR or 1xDDR")
	}
	rates := map[*topo.Port]wire.Rate{}
	for _, p := range links {
		rate, err := ParseRate(f.to, p.Rate)
		f.refuse("to", err)
		f.refuse("to", network.CheckRate(p, rate))
		rates[p] = rate
	}
	f.start = forAll(links, f.layer, func(layer Layer, p *topo.Port) { w.Outages.Degrade(layer, p, rates[p]) })
	f.end = forAll(links, f.layer, w.Outages.restore)
	f.review = func() string {
		hasEnded := f.over != nil && f.over.Done()
		if hasEnded || len(w.onlyActive(links)) > 0 {
			return ""
		}
		return fmt.Sprintf("retrained %v, but the run ended before it was Active again: link_training is %v", links[0], w.Network.TrainingTime())
	}
	return nil
}

var widthAndSpeed = regexp.MustCompile(`(?i)^(\d+x|\d+$)?\s*(.*)$`)

// ParseRate reads "1x", "DDR" or "1xDDR", and takes what that leaves out from rate.
func ParseRate(text string, rate wire.Rate) (_ wire.Rate, err error) {
	m := widthAndSpeed.FindStringSubmatch(text)
	if m == nil || text == "" {
		return rate, errors.New("expected a width, a speed or both, as in 1x, DDR or 1xDDR")
	}
	if m[1] != "" {
		rate.Width, err = spelling.Width(m[1])
	}
	if m[2] != "" && err == nil {
		rate.Speed, err = spelling.Speed(m[2])
	}
	return rate, err
}

// tidyRate returns a width, a speed or both in the standard spelling.
func tidyRate(text string) (tidy string, err error) {
	rate, err := ParseRate(text, wire.Rate{})
	if err != nil {
		return "", err
	}
	m := widthAndSpeed.FindStringSubmatch(text)
	if m[1] != "" {
		tidy = fmt.Sprintf("%dx", rate.Width)
	}
	if m[2] != "" {
		tidy += rate.Speed.String()
	}
	return tidy, nil
}

func (f *timedFault) planKill() error {
	nodes := targets(f, f.world.Find.Nodes)
	f.start = forAll(nodes, f.layer, f.world.Outages.Kill)
	f.end = forAll(nodes, f.layer, f.world.Outages.Boot)
	return nil
}

func (f *timedFault) planStall() error {
	hosts := targets(f, f.world.FindHosts)
	var resumes []func()
	f.start = func() {
		for _, host := range hosts {
			resumes = append(resumes, f.world.Subnet.Adapter(host).StallReceivers(), f.world.Real.run.Pause(host))
		}
	}
	f.end = func() { callAll(resumes) }
	return nil
}

func (f *timedFault) planPause() error {
	w, hosts := f.world, targets(f, f.world.FindHosts)
	if !f.params.IsSet("for") {
		return errors.New("pause needs for, how long the host stands still")
	}
	var resumes []func()
	f.start = func() {
		for _, host := range hosts {
			w.Subnet.Adapter(host).Pause(w.Now().Add(f.lasts))
			resumes = append(resumes, w.Real.run.Pause(host))
		}
	}
	f.end = func() { callAll(resumes) }
	return nil
}

func callAll(functions []func()) {
	for _, fn := range functions {
		fn()
	}
}

func (f *timedFault) planRestart() error {
	if f.params.IsSet("for") {
		return errors.New("restart takes no time, so it has no for; kill leaves a host dead for a while")
	}
	hosts := targets(f, f.world.FindHosts)
	f.start = func() {
		for _, host := range hosts {
			f.world.Outages.Restart(host.Node)
		}
	}
	return nil
}

// planKillSM leaves it to the fault's start to find out who is the master.
func (f *timedFault) planKillSM() error {
	w := f.world
	var sms []*SM
	ofMaster := strings.EqualFold(f.target, "master")
	if !ofMaster {
		sms = targets(f, w.SMs.Find)
	}
	f.start = func() {
		if master := w.SMs.Master(); ofMaster && master != nil {
			sms = []*SM{master}
		}
		for _, s := range sms {
			w.Outages.killSM(f.layer, s)
		}
	}
	f.end = func() {
		for _, s := range sms {
			w.Outages.restartSM(f.layer, s)
		}
	}
	f.review = func() string {
		if len(sms) > 0 {
			return ""
		}
		return "had no effect: no SM was the master when it started"
	}
	return nil
}
