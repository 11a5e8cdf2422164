package opgraph

import (
	"fmt"
)

// check refuses a graph that no timing could finish, and warns of messages that nobody receives.
// A graph that only some timings finish passes. If the real one is not among them, the run says who waits.
func (g *Graph) check() error {
	run := newDryRun(g)
	run.play()
	if run.finished() {
		run.warnOfUnreceived()
		return nil
	}
	if _, err := g.inOrder(); err != nil {
		return err
	}
	stall := newStall(run.progress)
	if err := stall.findSurplus(); err != nil {
		return err
	}
	if stall.isCertain() {
		return stall.explain()
	}
	return nil
}

// dryRun plays a graph without time: each op ends as soon as it can.
type dryRun struct {
	graph     *Graph
	progress  *Progress
	mailboxes []Mailbox[OpIndex] // by rank; a message is its send
	joined    [][]OpIndex        // by call, the ops that have started
}

func newDryRun(g *Graph) *dryRun {
	d := &dryRun{graph: g, progress: NewProgress(g), mailboxes: make([]Mailbox[OpIndex], g.Ranks), joined: make([][]OpIndex, len(g.Calls))}
	for rank := range d.mailboxes {
		d.mailboxes[rank].graph = g
		d.progress.wake(Rank(rank))
	}
	return d
}

func (d *dryRun) play() {
	for rank, found := d.progress.NextWoken(); found; rank, found = d.progress.NextWoken() {
		for op, found := d.progress.Next(rank); found; op, found = d.progress.Next(rank) {
			d.start(op)
		}
	}
}

func (d *dryRun) start(index OpIndex) {
	switch op := &d.graph.Ops[index]; op.Kind {
	case Compute:
		d.end(index)
	case Send:
		if op.Mode != Rendezvous {
			d.end(index)
		}
		if receive, matched := d.mailboxes[op.Peer].Arrive(op.Rank, op.Tag, index); matched {
			d.match(index, receive)
		}
	case Receive:
		if send, matched := d.mailboxes[op.Rank].Post(index); matched {
			d.match(send, index)
		}
	case Collective:
		d.join(index, op.Call)
	}
}

func (d *dryRun) end(op OpIndex) {
	d.progress.End(op)
	d.progress.wake(d.graph.Ops[op].Rank)
}

func (d *dryRun) match(send, receive OpIndex) {
	d.end(receive)
	if d.graph.Ops[send].Mode == Rendezvous {
		d.end(send)
	}
}

// join ends a collective once all its members have started it.
func (d *dryRun) join(op OpIndex, call int32) {
	d.joined[call] = append(d.joined[call], op)
	if len(d.joined[call]) < len(d.graph.Groups[d.graph.Calls[call].Group]) {
		return
	}
	for _, member := range d.joined[call] {
		d.end(member)
	}
	d.joined[call] = nil
}

func (d *dryRun) finished() bool {
	for rank := range d.graph.Ranks {
		if d.progress.Left(Rank(rank)) > 0 {
			return false
		}
	}
	return true
}

func (d *dryRun) warnOfUnreceived() {
	var sends []OpIndex
	for rank := range d.mailboxes {
		sends = append(sends, d.mailboxes[rank].Unexpected()...)
	}
	if len(sends) == 0 {
		return
	}
	warning := d.graph.Describe(sends[0]) + " has no receive"
	if len(sends) > 1 {
		warning += fmt.Sprintf(", and nor have %d more", len(sends)-1)
	}
	d.graph.Warnings = append(d.graph.Warnings, warning)
}
