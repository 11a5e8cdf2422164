package results

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Progress shows on standard error, as a bar on a terminal, and elsewhere as a line now and then.
// Write errors are ignored: progress is no reason to fail.

const (
	barPeriod  = 100 * time.Millisecond
	linePeriod = 10 * time.Second
)

// progress is what a counter and a meter share.
type progress struct {
	next time.Time                // before which nothing more is shown
	bar  *progressbar.ProgressBar // nil off a terminal
}

func newBar(steps int, options ...progressbar.Option) *progressbar.ProgressBar {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	options = append(options, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetWidth(20), progressbar.OptionSetPredictTime(false))
	return progressbar.NewOptions(steps, options...)
}

func (p *progress) show(text string, step int) {
	if p.bar == nil {
		p.next = time.Now().Add(linePeriod)
		p.Say(text)
		return
	}
	p.next = time.Now().Add(barPeriod)
	p.bar.Describe(text)
	_ = p.bar.Set(min(step, p.bar.GetMax()-1)) // a full bar would take no more
}

// Say prints a line that stays.
func (p *progress) Say(text string) {
	p.Close()
	fmt.Fprintln(os.Stderr, text)
}

// Close wipes the bar.
func (p *progress) Close() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

// ProgressCounter follows many runs, and guesses the time that is left.
type ProgressCounter struct {
	progress
	start time.Time
}

// NewProgressCounter starts the clock.
func NewProgressCounter(total int) *ProgressCounter {
	c := &ProgressCounter{start: time.Now()}
	c.bar = newBar(total, progressbar.OptionSetElapsedTime(false), progressbar.OptionClearOnFinish())
	if c.bar == nil {
		c.next = c.start.Add(linePeriod)
	}
	c.Show(0, total, "")
	return c
}

// Show takes how many runs are done of how many, and perhaps a remark.
func (c *ProgressCounter) Show(done, total int, remark string) {
	if time.Now().Before(c.next) {
		return
	}
	if c.bar != nil && total != c.bar.GetMax() {
		c.bar.ChangeMax(total)
	}
	text := fmt.Sprintf("%d of %d runs", done, total)
	if done > 0 {
		left := time.Duration(float64(time.Since(c.start)) * float64(total-done) / float64(done))
		text += fmt.Sprintf(", about %v left", left.Round(time.Second))
	}
	c.show(Clauses(text, remark), done)
}

// ShowTasks is Show for the tasks of a job array, whose runs cannot be counted from here.
func (c *ProgressCounter) ShowTasks(done, total int, remark string) {
	if !time.Now().Before(c.next) {
		c.show(Clauses(fmt.Sprintf("%d of %d tasks", done, total), remark), done)
	}
}

// ShowOtherWork is Show while the runs have to wait, so that no time can be guessed.
func (c *ProgressCounter) ShowOtherWork(done int, work string) {
	if !time.Now().Before(c.next) {
		c.show(fmt.Sprintf("after %d runs, %s", done, work), done)
	}
}

// ProgressMeter follows one long run.
type ProgressMeter struct{ progress }

const (
	quietStart = 2 * time.Second
	barSteps   = 1000
)

// NewProgressMeter stays quiet for a short run.
func NewProgressMeter() *ProgressMeter {
	return &ProgressMeter{progress{next: time.Now().Add(quietStart), bar: newBar(barSteps)}}
}

// Show takes a report from the run.
func (m *ProgressMeter) Show(p script.Progress) {
	if p.Warning != "" {
		m.Say("warning: " + p.Warning)
		return
	}
	if time.Now().Before(m.next) {
		return
	}
	text := fmt.Sprintf("at %.6f s, waiting for %s", vtime.Duration(p.Now).Seconds(), p.Activity)
	if m.bar == nil && p.Done >= 0 {
		text += fmt.Sprintf(": %.0f%%", 100*p.Done)
	}
	m.show(text, int(max(p.Done, 0)*barSteps))
}
