package script

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/suggest"
)

// stuckReport says who waits for what.
func (r *Run) stuckReport(headline string) string {
	const most = 8
	report := headline
	add := func(lines []string) {
		for _, line := range lines[:min(len(lines), most)] {
			report += "\n" + line
		}
		if len(lines) > most {
			report += fmt.Sprintf("\nand %d more like that", len(lines)-most)
		}
	}
	add(r.waitingProcesses())
	if ports := r.portsNotUp(); len(ports) > 0 {
		stats := r.smTotals()
		add([]string{fmt.Sprintf("after %d heavy sweeps and %d SMPs given up, the SM has not activated %s",
			stats.HeavySweeps, stats.Failures, suggest.List(ports))})
	}
	add(r.unhealed())
	add(r.whatIsDown())
	add(r.subnet.Waiting())
	add(r.deadlockNote())
	add(r.network.Stalls(0))
	return report
}

// whatIsDown names the dead nodes and SMs, and the links between live nodes that are down.
func (r *Run) whatIsDown() []string {
	var lines, dead, idle, down []string
	for _, s := range r.sms {
		if !s.Running() {
			idle = append(idle, s.String())
		}
	}
	for _, n := range r.Nodes() {
		if !n.Alive() {
			dead = append(dead, n.String())
		}
	}
	for _, p := range r.links() {
		if p.State() == wire.Down && p.Node().Alive() && p.Remote().Node().Alive() {
			down = append(down, p.String())
		}
	}
	if len(dead) > 0 {
		lines = append(lines, "these nodes are dead: "+suggest.List(dead))
	}
	if len(idle) > 0 {
		lines = append(lines, "these SMs are not running: "+suggest.List(idle))
	}
	if len(down) > 0 {
		lines = append(lines, "these ports' links are down: "+suggest.List(down))
	}
	return lines
}

// unhealed is for the report of a stuck run.
func (r *Run) unhealed() []string {
	if r.smNews != nil && !r.smNews.Done() || !r.up.Done() && len(r.portsNotUp()) == 0 {
		if err := r.Health(); err != nil {
			return []string{err.Error()}
		}
	}
	return nil
}

func (r *Run) deadlockNote() []string {
	if ring := r.Deadlock(); ring != nil {
		return []string{fmt.Sprintf("these ports are in a deadlock, each waiting for credits that the next one's packets hold: %v", ring)}
	}
	return nil
}
