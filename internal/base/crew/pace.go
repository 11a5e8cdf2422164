package crew

import "time"

// Effort is what it took to do some steps of work.
type Effort struct {
	Steps  int
	Rounds int // that those steps filled, or would have
	wall   time.Duration
}

// Time returns the effort that work reports, with how long it took.
func Time(work func(*Effort)) (e Effort) {
	began := time.Now()
	work(&e)
	e.wall = time.Since(began)
	return e
}

// isWide reports whether the rounds hold enough for each job to outweigh the wait for the others.
func (e Effort) isWide(jobs int) bool {
	const leastSteps = 32
	return e.Steps >= leastSteps*jobs*e.Rounds
}

// Pace tells by the wall clock whether a crew is faster than one thread. It is not if its rounds are short, or other programs have the cores.
// After each try that has not paid, it advises one thread for twice as long, so that trying again costs ever less.
type Pace struct {
	Jobs  int
	alone Effort // the latest of one thread
	rest  int    // steps before the next try
	pause int    // the length of that rest
}

// Bounds in steps.
const (
	leastTimed   = 1 << 15
	longestPause = 1 << 24
)

// IsWorthTrying takes the latest effort of one thread.
func (p *Pace) IsWorthTrying(alone Effort) bool {
	p.rest -= alone.Steps
	if alone.Steps < leastTimed {
		return false
	}
	p.alone = alone
	return p.rest <= 0 && alone.isWide(p.Jobs)
}

// Pays reports whether an effort of the crew was faster than one thread would have been.
func (p *Pace) Pays(e Effort) bool { return e.isWide(p.Jobs) && e.Steps > p.stepsAloneIn(e.wall) }

func (p *Pace) stepsAloneIn(wall time.Duration) int {
	return int(float64(p.alone.Steps) * wall.Seconds() / p.alone.wall.Seconds())
}

// Review takes the whole of a try, with what it took to start and to end it.
func (p *Pace) Review(try Effort) {
	lost := p.stepsAloneIn(try.wall) - try.Steps
	if lost < 0 {
		p.rest, p.pause = 0, 0
		return
	}
	const restPerLoss = 32 // so that tries which fail cost some 3% at most
	p.pause = min(max(2*p.pause, leastTimed), longestPause)
	p.rest = max(p.pause, restPerLoss*lost)
}
