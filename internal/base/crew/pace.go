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
// After each further try that has not paid, it advises one thread for longer, so that trying again costs ever less.
type Pace struct {
	Jobs        int
	alone       Effort // the latest of one thread
	rest        int    // steps before the next try
	restPerLoss int    // how many times its loss a try that fails is followed by rest
	wasSlow     bool   // the latest effort of the crew
}

const (
	leastTimed      = 1 << 15 // steps
	mostRestPerLoss = 32      // so that tries which go on failing cost some 3%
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

// GoesOn takes the latest effort of the crew. It forgives one that is slower than
// one thread, which cold caches or a brief loss of a core may explain, but not two in a row.
func (p *Pace) GoesOn(e Effort) bool {
	wasSlow := p.wasSlow
	p.wasSlow = e.Steps <= p.stepsAloneIn(e.wall)
	return e.isWide(p.Jobs) && (!wasSlow || !p.wasSlow)
}

func (p *Pace) stepsAloneIn(wall time.Duration) int {
	return int(float64(p.alone.Steps) * wall.Seconds() / p.alone.wall.Seconds())
}

// Review takes the whole of a try, with what it took to start and to end it.
func (p *Pace) Review(try Effort) {
	lost := p.stepsAloneIn(try.wall) - try.Steps
	p.restPerLoss, p.wasSlow = min(max(2*p.restPerLoss, 1), mostRestPerLoss), false
	if lost < 0 {
		p.restPerLoss = 0
	}
	p.rest = p.restPerLoss * lost
}
