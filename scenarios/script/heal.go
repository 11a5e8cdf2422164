package script

// outageHoldsUp keeps a subnet that is to heal from counting as up without what an outage has taken for a time.
func (r *Run) outageHoldsUp() (holds bool) {
	for _, f := range r.faults {
		if r.Bool("heal") && f.started && f.over != nil && !f.over.Done() && !f.verb.goesWith("ports") {
			f.heldUp, holds = true, true
		}
	}
	return holds
}

// awaitHealing waits for the faults that have an end, then for the subnet to be in order, and then for the fabric to drain.
func (r *Run) awaitHealing() {
	r.AwaitSubnetUp()
	for _, f := range r.faults {
		if f.over != nil {
			r.Await(f.over)
		}
	}
	r.AwaitHealth()
	r.drain()
}

// drainRounds bounds the drain for a scenario that never stops sending, as one with a heartbeat.
const drainRounds = 16

// drain lets the packets in flight arrive, then those that they bring about, and so on. The scenario's
// programs, callbacks and invariants go on meanwhile, as a straggler does its harm only when it is handled.
func (r *Run) drain() {
	r.draining = true
	for round := 0; round < drainRounds && r.network.InFlight() > 0; round++ {
		r.WaitUntil("the fabric to drain", r.network.Landing())
	}
	r.draining = false
}

// faultsLinger reports whether a fault that has an end, or a packet that one may have held back, is still to be waited for.
func (r *Run) faultsLinger() bool {
	for _, f := range r.faults {
		if f.over != nil && !f.over.Done() && (f.started || r.up.Done()) {
			return true
		}
	}
	return r.draining
}
