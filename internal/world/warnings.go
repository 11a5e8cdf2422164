package world

import (
	"fmt"
	"slices"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Warnings returns those that were given during the run, and those that its end brings to light.
func (w *World) Warnings() []string {
	all := slices.Concat(w.idleSettings(), w.Config.idleCongestionSettings(), w.faults.idle(), w.unusedPins(), w.faultsDuringBringUp(), w.Outages.flaps.notes(), w.linkWarnings(), w.unsetAnnexWarnings(), w.markingWarnings(), w.Journal.warnings, w.leftUndone())
	if left := w.Journal.unlogged; left > 0 {
		all = append(all, fmt.Sprintf("the log keeps %d lines; %d more were left out", maxLogLines, left))
	}
	return all
}

// unusedPins is for a saved run whose scenario has renamed a draw since. A hunt's own runs have many such pins.
func (w *World) unusedPins() []string {
	if w.probe != nil {
		return nil
	}
	if unused := w.Draws.Unused(); len(unused) > 0 {
		return []string{"hunt_draws names what the run did not draw, so this is not the workload that was saved: " + phrase.List(unused)}
	}
	return nil
}

// idleSettings tells of settings for a protocol that the run never used. They are no
// error, since one set of them may serve runs of several transports.
func (w *World) idleSettings() (notes []string) {
	for _, p := range w.Config.Params.All() {
		protocol := p.Group.Protocol
		inherited := p.Name == "rnr_retry" && w.used["RDM"] && w.Config.rdmFollowsRNRRetry()
		switch {
		case p.Given == nil || protocol == "" || w.used[protocol] || inherited:
		case w.Real.used[protocol]:
			if isProgramsChoice(p) {
				notes = append(notes, fmt.Sprintf("%s had no effect: a real program chooses that itself", p.Name))
			}
		default:
			notes = append(notes, fmt.Sprintf("%s had no effect: it is for %s, which the run did not use", p.Name, protocol))
		}
	}
	return notes
}

// faultsDuringBringUp tells of faults that seem meant for the traffic, but were timed for a subnet that is up at once.
func (w *World) faultsDuringBringUp() (notes []string) {
	if w.Config.IsIdeal() || !w.SMs.isUp() || w.Subnet.Totals().Posted == 0 {
		return nil
	}
	for _, f := range w.faults.all {
		if f.at > 0 && vtime.Time(f.at) < w.SMs.upAt {
			notes = append(notes, fmt.Sprintf("%v began at %v, before the subnet was up at %v; after_up counts from then", f, f.at, w.SMs.upAt))
		}
	}
	return notes
}

// leftUndone tells of the work that the scenario's return cut short, which the metrics would hide.
func (w *World) leftUndone() (notes []string) {
	if w.Ending.isOver() {
		return nil // that says it already
	}
	if waits := w.waitingSends(); len(waits) > 0 {
		note := fmt.Sprintf("Play returned at %v with sends unfinished: %s", w.Now(), waits[0])
		if len(waits) > 1 {
			note += fmt.Sprintf("; and %d more like that", len(waits)-1)
		}
		notes = append(notes, note)
	}
	if names := w.Programs.unstarted(); len(names) > 0 {
		notes = append(notes, "programs never ran, as Play returned without waiting for them: "+phrase.List(names))
	}
	return notes
}

// longStall, beyond the round trip of a credit, is more than congestion explains.
const longStall = vtime.Millisecond

// linkWarnings tells of trouble in the link layer, which transports would pass off as plain loss.
func (w *World) linkWarnings() (notes []string) {
	if count, ports := w.lostFor(fabric.Expired); count > 0 {
		notes = append(notes, fmt.Sprintf("%d packets were discarded at the head of a queue, at %s; this points to "+
			"a credit loop or a blocked receiver, or to a lane that arbitration starves", count, ports))
	}
	if count, ports := w.lostFor(fabric.NoLane); count > 0 {
		notes = append(notes, fmt.Sprintf("%d packets were discarded because their SL maps to VL15, at %s", count, ports))
	}
	if w.Ending.Failure == "" { // a stuck run lists these itself
		notes = slices.Concat(notes, w.longStalls(), w.losses.blackHoles(), w.SMs.obstacles())
	}
	if count, ports := w.lostFor(fabric.BadPKey); count > 0 {
		notes = append(notes, fmt.Sprintf("%d packets were discarded for their P_Key, at %s: both ends must be in one partition, and one a full member", count, ports))
	}
	return notes
}

func (w *World) longStalls() []string {
	stalls := w.Network.Stalls(longStall + w.longestCreditRoundTrip())
	if len(stalls) == 0 {
		return nil
	}
	note := fmt.Sprintf("the run ended with ports stalled for %v or more; a wait for credits points to "+
		"a credit loop or a blocked receiver: %s", longStall, phrase.List(stalls))
	return append([]string{note}, w.deadlockNote()...)
}

// lostFor counts the packets that were lost for a cause, and lists the ports where.
func (w *World) lostFor(cause fabric.Cause) (count uint64, where string) {
	var names []string
	for _, p := range w.Topology.Ports(func(p *topo.Port) bool { return p.Peer != nil || p.IsEndPort() }) {
		if lost := w.Network.Lost(w.Network.ID(p), cause); lost > 0 {
			count += lost
			names = append(names, p.String())
		}
	}
	return count, phrase.List(names)
}

// WarnOfBadRoutes warns, at once and in the result, of a credit loop or a broken route among the Active ones of some hosts.
func (w *World) WarnOfBadRoutes(hosts []*topo.Port) {
	name, hosts := w.Routing(), w.onlyActive(hosts)
	warn := func(format string, args ...any) {
		w.Journal.Warnf(format, args...)
		w.tell(Progress{Now: w.Now(), Warning: fmt.Sprintf(format, args...)})
	}
	report := w.Subnet.SurveyRoutes(hosts)
	if report.Cut > 0 {
		warn("%d of the %d routes among the hosts are broken, such as that %v", report.Cut, report.Routes, report.FirstCut)
	}
	if report.CreditLoop != nil {
		warn("under routing=%s the routes among the hosts have a credit loop, which load can turn into a deadlock (updn has none): %v", name, report.CreditLoop)
	}
}
