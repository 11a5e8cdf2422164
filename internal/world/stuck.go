package world

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/phrase"
	"github.com/ibsim/ibsim/sim/vtime"
)

// linesOfAKind bounds each part of the report of a stuck run.
const linesOfAKind = 8

// giveUp ends the run, with a report of who waits for what.
func (w *World) giveUp(headline string) {
	report := headline
	for _, lines := range [][]string{
		w.Programs.waiting(), w.Real.run.Waiting(), w.SMs.obstacles(), w.SMs.notActivated(), w.losses.neverAnswered(), w.SMs.unhealed(),
		w.whatIsDown(), w.losses.blackHoles(), w.waitingSends(), w.Sends.transports.undelivered(), w.deadlockNote(), w.Network.Stalls(0),
	} {
		for _, line := range lines[:min(len(lines), linesOfAKind)] {
			report += "\n" + line
		}
		if len(lines) > linesOfAKind {
			report += fmt.Sprintf("\nand %d more like that", len(lines)-linesOfAKind)
		}
	}
	if w.SMs.Health() == nil { // or else the protocols are not to blame
		report = strings.Join(append([]string{report}, w.Invariants.oracles.TellOfSuspects()...), "\n")
	}
	w.Ending.Failure = report
	w.Engine.Stop()
}

var toLID = regexp.MustCompile(`\bto LID (\d+)`)

// waitingSends says what each unfinished send waits for. A transport knows its peer only by LID, so the first few get the peer's name here.
func (w *World) waitingSends() []string {
	waits := w.Subnet.Waiting()
	for i := range min(len(waits), linesOfAKind) {
		waits[i] = toLID.ReplaceAllStringFunc(waits[i], func(to string) string {
			lid, _ := strconv.Atoi(strings.TrimPrefix(to, "to LID "))
			if peer := w.lids.present(wire.LID(lid)); peer != nil && peer.Node.Name != "" {
				return fmt.Sprintf("to %s at LID %d", endPortName(peer), lid)
			}
			return to
		})
	}
	return waits
}

// notActivated names the ports that wait for an SM, and says whether one is at work.
func (m *Managers) notActivated() []string {
	ports := m.portsNotUp()
	if len(ports) == 0 {
		return nil
	}
	var cause string
	switch stats, outsiders := m.totals(), m.world.served.smPorts(); {
	case slices.ContainsFunc(m.all, (*SM).Running):
		cause = fmt.Sprintf("after %d heavy sweeps and %d SMPs given up, the SM has not activated", stats.HeavySweeps, stats.Failures)
	case len(outsiders) > 0:
		cause = fmt.Sprintf("the real SM on %s has not activated", endPortName(outsiders[0]))
	default:
		cause = fmt.Sprintf("no SM runs%s, so nothing activates", m.whyNoneRuns())
	}
	return []string{cause + " " + phrase.List(ports)}
}

// whyNoneRuns is empty where whatIsDown tells.
func (m *Managers) whyNoneRuns() string {
	switch start := m.world.Config.smStart; {
	case len(m.all) == 0 && m.world.served != nil:
		return " (sm=none, and no real one is attached)"
	case len(m.all) == 0:
		return " (sm=none is for a real one, under ibsim serve)"
	case vtime.Time(start) > m.world.Now():
		return fmt.Sprintf(" yet (sm_start=%v)", start)
	}
	return ""
}

// unhealed says what is amiss, if the run waits for the subnet's health and not only for its ports.
func (m *Managers) unhealed() []string {
	awaitsHealing := m.news != nil && !m.news.Done()
	awaitsUp := !m.up.Done() && len(m.portsNotUp()) == 0
	if awaitsHealing || awaitsUp {
		if err := m.Health(); err != nil {
			return []string{err.Error()}
		}
	}
	return nil
}

// whatIsDown names the dead nodes and SMs, and the links between live nodes that are down.
func (w *World) whatIsDown() (lines []string) {
	var dead, idle, down []string
	for _, s := range w.SMs.all {
		if !s.Running() {
			idle = append(idle, s.String())
		}
	}
	for _, n := range w.Topology.Nodes {
		if !w.Subnet.Alive(n) {
			dead = append(dead, n.String())
		}
	}
	for _, p := range w.links() {
		if w.State(p) == wire.Down && w.Subnet.Alive(p.Node) && w.Subnet.Alive(p.Peer.Node) {
			down = append(down, p.String())
		}
	}
	if len(dead) > 0 {
		lines = append(lines, "these nodes are dead: "+phrase.List(dead))
	}
	if len(idle) > 0 {
		lines = append(lines, "these SMs are not running: "+phrase.List(idle))
	}
	if len(down) > 0 {
		lines = append(lines, "these ports' links are down: "+phrase.List(down))
	}
	return lines
}

func (w *World) deadlockNote() []string {
	if ring := w.Network.Deadlock(); ring != nil {
		return []string{fmt.Sprintf("these ports are in a deadlock, each waiting for credits that the next one's packets hold: %v", ring)}
	}
	return nil
}
