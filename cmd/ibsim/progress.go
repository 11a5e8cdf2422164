package main

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// meter shows how far a long run has come: as a bar on a terminal, and else as a line now and then.
type meter struct {
	out      *os.File
	terminal bool
	next     time.Time
	bar      *progressbar.ProgressBar
}

const (
	quietStart = 2 * time.Second
	barPeriod  = 100 * time.Millisecond
	linePeriod = 10 * time.Second
	barSteps   = 1000
)

func newMeter(out *os.File, start time.Time) *meter {
	return &meter{out: out, terminal: term.IsTerminal(int(out.Fd())), next: start.Add(quietStart)}
}

// show ignores write errors: progress is no reason to fail a run.
func (m *meter) show(now time.Time, p script.Progress) {
	if p.Warning != "" {
		m.clear()
		_, _ = fmt.Fprintln(m.out, "warning:", p.Warning)
		return
	}
	if now.Before(m.next) {
		return
	}
	text := fmt.Sprintf("at %.6f s, waiting for %s", vtime.Duration(p.Now).Seconds(), p.Activity)
	if !m.terminal {
		if p.Done >= 0 {
			text += fmt.Sprintf(": %.0f%%", 100*p.Done)
		}
		m.next = now.Add(linePeriod)
		_, _ = fmt.Fprintln(m.out, text)
		return
	}
	if m.next = now.Add(barPeriod); m.bar == nil {
		m.bar = progressbar.NewOptions(barSteps, progressbar.OptionSetWriter(m.out), progressbar.OptionSetWidth(20), progressbar.OptionSetPredictTime(false))
	}
	m.bar.Describe(text)
	_ = m.bar.Set(min(int(max(p.Done, 0)*barSteps), barSteps-1)) // a full bar would take no further wait
}

func (m *meter) clear() {
	if m.bar != nil {
		_ = m.bar.Clear()
	}
}
