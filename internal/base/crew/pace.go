package crew

import (
	"syscall"
	"time"
)

// Effort is what it took to do some steps of work.
type Effort struct {
	Steps  int
	Rounds int // that those steps filled, or would have
	wall   time.Duration
	worked time.Duration // by a crew: its threads' time on a core, less their waits
}

// Time returns the effort that work reports, with how long it took.
func Time(work func(*Effort)) (e Effort) {
	began := time.Now()
	work(&e)
	e.wall = time.Since(began)
	return e
}

// Time is the function Time for work that the crew does.
func (c *Crew) Time(work func(*Effort)) Effort {
	before := c.worked()
	e := Time(work)
	e.worked = c.worked() - before
	return e
}

// worked counts all threads of the process, so it may be too high.
func (c *Crew) worked() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for wrong arguments
	worked := usage.Utime.Nano() + usage.Stime.Nano() - c.leader.spun.Load()
	for i := range c.helpers {
		worked -= c.helpers[i].spun.Load()
	}
	return time.Duration(worked)
}

// lacksCores reports whether the crew has got little more done than one core can. Unlike a
// comparison with one thread at another time, that holds however the machine's speed varies.
func (e Effort) lacksCores() bool {
	const leastCores = 1.4 // two threads that share two cores with a third get 1.33
	return e.worked.Seconds() < leastCores*e.wall.Seconds()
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

	slowSteps, fastSteps int // of this try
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
	p.wasSlow = e.lacksCores() || e.Steps <= p.stepsAloneIn(e.wall)
	if p.wasSlow {
		p.slowSteps += e.Steps
	} else {
		p.fastSteps += e.Steps
	}
	return e.isWide(p.Jobs) && (!wasSlow || !p.wasSlow)
}

func (p *Pace) stepsAloneIn(wall time.Duration) int {
	return int(float64(p.alone.Steps) * wall.Seconds() / p.alone.wall.Seconds())
}

// Review takes the whole of a try, with what it took to start and to end it.
func (p *Pace) Review(try Effort) {
	lost := max(p.stepsAloneIn(try.wall)-try.Steps, (p.slowSteps-p.fastSteps)/2)
	p.restPerLoss = min(max(2*p.restPerLoss, 1), mostRestPerLoss)
	if lost < 0 {
		p.restPerLoss = 0
	}
	p.rest = p.restPerLoss * lost
	p.wasSlow, p.slowSteps, p.fastSteps = false, 0, 0
}
