package traffic

import (
	"fmt"

	"github.com/ibsim/ibsim/internal/base/queues"
	"github.com/ibsim/ibsim/internal/hardware"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/scenarios/traffic/internal/collective"
	"github.com/ibsim/ibsim/scenarios/traffic/internal/opgraph"
	"github.com/ibsim/ibsim/sim"
	"github.com/ibsim/ibsim/sim/vtime"
)

// rank plays one process's ops.
type rank struct {
	job      *Job
	id       opgraph.Rank
	server   int
	adapters []collective.Adapter // whose IDs are indexes of the job's hosts
	code     *world.Host          // that of its first adapter
	hardware hardware.Host

	links   map[linkKey]*link // those that it sends by
	mailbox *opgraph.Mailbox[letter]
	onAck   map[sendID]opgraph.OpIndex // the ops that end with a send's completion
	agenda  queues.Heap[errand]
	timer   sim.Timer // for the agenda; nil until that has had an entry

	// When the server's interconnect will have carried all that the rank has sent, and all that was sent to it.
	egressFree, ingressFree vtime.Time

	iteration   int
	isAwaited   bool // it has ops left in this iteration, and holds the latch
	isAdvancing bool
	isStopped   bool
	openSends   int
	posted      int // messages that count as the job's
	turns       int // for the watchdog
}

// errand is what a rank does at a later time: it runs a strand, takes a letter from its own server, or else ends an op.
type errand struct {
	strand *strand
	link   *link
	op     opgraph.OpIndex
}

func (r *rank) String() string {
	return fmt.Sprintf("rank %d on %v", r.id, r.job.hosts[r.adapters[0].ID])
}

func (r *rank) reset() {
	r.iteration, r.isAwaited = r.job.iterations, true
	r.mailbox.Reset()
	r.job.latch.Hold(r.code)
}

// advance starts all ops that may start. Those that end at once let others start, in the same loop.
func (r *rank) advance() {
	if r.isAdvancing || r.isStopped {
		return
	}
	j := r.job
	r.isAdvancing = true
	for op, found := j.progress.Next(r.id); found; op, found = j.progress.Next(r.id) {
		r.begin(op)
	}
	r.isAdvancing = false
	if r.isAwaited && j.progress.Left(r.id) == 0 {
		r.isAwaited = false
		j.latch.Release(r.code)
		j.rankEnds.Add(r.code, struct{}{})
	}
	if j.graph.CrossesRanks() {
		j.advanceWoken()
	}
}

// advanceWoken lets the ranks go on that a trigger on another has set off.
func (j *Job) advanceWoken() {
	if j.isWaking {
		return
	}
	j.isWaking = true
	for woken, found := j.progress.NextWoken(); found; woken, found = j.progress.NextWoken() {
		j.ranks[woken].advance()
	}
	j.isWaking = false
}

func (r *rank) begin(index opgraph.OpIndex) {
	switch op := &r.job.graph.Ops[index]; {
	case op.Kind == opgraph.Send:
		r.beginSend(index, op)
	case op.Kind == opgraph.Receive:
		if waiting, matched := r.mailbox.Post(index); matched {
			r.match(index, waiting)
		}
	case op.Kind == opgraph.Collective:
		r.beginCall(index, op)
	case op.Time > 0:
		r.plan(r.code.Now().Add(op.Time), errand{op: index})
	default:
		r.end(index)
	}
}

func (r *rank) end(op opgraph.OpIndex) {
	r.job.progress.End(op)
	r.advance()
}

// The sizes of a rendezvous's answer and of a credit are assumed.
const clearBytes, creditBytes = 16, 16

func (r *rank) beginSend(index opgraph.OpIndex, op *opgraph.Op) {
	l := r.links[sendKey(op.Peer, op)]
	switch op.Mode {
	case opgraph.Eager:
		l.send(letter{kind: wholeMessage, send: index, bytes: op.Bytes}, noOp)
		r.end(index)
	case opgraph.Pushed:
		l.send(letter{kind: wholeMessage, send: index, bytes: op.Bytes}, index)
	case opgraph.Rendezvous:
		l.send(letter{kind: requestToSend, send: index, bytes: rtsBytes}, noOp)
	}
}

// take acts on a letter that has arrived by a link, in the order of their sending.
func (r *rank) take(from *link, arrived letter) {
	r.turns++
	switch {
	case arrived.kind == slice:
		from.stock(&arrived, r.code.Now())
	case arrived.kind == credit:
		from.back.takeCredit(arrived)
	case arrived.iteration != r.iteration: // no receive has wanted it
	case arrived.kind == clearToSend:
		op := &r.job.graph.Ops[arrived.send]
		r.links[sendKey(op.Peer, op).aside()].send(letter{kind: matchedMessage, receive: arrived.receive, bytes: op.Bytes}, arrived.send)
	case arrived.kind == matchedMessage:
		r.end(arrived.receive)
	case arrived.kind == leadingPart:
	default:
		if receive, matched := r.mailbox.Arrive(from.from.id, r.job.graph.Ops[arrived.send].Tag, arrived); matched {
			r.match(receive, arrived)
		}
	}
}

// match ends a receive that has its message, or asks for the data if it has only the request.
func (r *rank) match(receive opgraph.OpIndex, arrived letter) {
	if arrived.kind == wholeMessage {
		r.end(receive)
		return
	}
	send := &r.job.graph.Ops[arrived.send]
	r.links[sendKey(send.Rank, send)].send(letter{kind: clearToSend, send: arrived.send, receive: receive, bytes: clearBytes}, noOp)
}

// plan puts an errand on the agenda.
func (r *rank) plan(at vtime.Time, e errand) {
	r.agenda.Push(at, e)
	if r.timer == nil {
		r.timer = r.code.After(at.Sub(r.code.Now()), r.runErrands)
	} else {
		r.timer.Set(r.agenda.Next())
	}
}

func (r *rank) runErrands() {
	for now := r.code.Now(); r.agenda.Next() <= now && !r.isStopped; {
		r.turns++
		switch _, e := r.agenda.Pop(); {
		case e.strand != nil:
			e.strand.run(now)
		case e.link != nil:
			r.take(e.link, e.link.letters.Pop())
		default:
			r.end(e.op)
		}
	}
	if !r.isStopped {
		r.timer.Set(r.agenda.Next())
	}
}
