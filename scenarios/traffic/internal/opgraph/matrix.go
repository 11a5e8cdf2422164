package opgraph

import (
	"fmt"
	"strconv"

	"github.com/ibsim/ibsim/scenarios/traffic/internal/flowfile"
)

// maxMultishotEdges bounds a multishot trigger, which has an edge from each activator to each flow that it starts.
const maxMultishotEdges = 1 << 26

// triggerOps are the ops that one of a matrix's triggers joins.
type triggerOps struct {
	id                  flowfile.TriggerID
	activators, waiters []OpIndex
}

// matrixReader turns each connection into a send and a receive, with a tag of their own.
type matrixReader struct {
	builder  *Builder
	triggers []*triggerOps // as the connections first name them
	byID     map[flowfile.TriggerID]*triggerOps
}

func readMatrix(path, text string) (*Graph, error) {
	file, err := flowfile.Parse(path, text)
	if err != nil {
		return nil, err
	}
	if file.Nodes > maxRanks {
		return nil, fmt.Errorf("%s: Nodes is %d, but must be at most %d", path, file.Nodes, maxRanks)
	}
	m := &matrixReader{builder: NewBuilder(file.Nodes), byID: map[flowfile.TriggerID]*triggerOps{}}
	for i, row := range file.Rows {
		m.addConnection(row, Tag(i+1))
	}
	for _, t := range m.triggers {
		if waiter, err := m.addTrigger(t, file.Triggers[t.id]); err != nil {
			return nil, fmt.Errorf("%s: %w", lineIn(path)(m.builder.graph.Ops[waiter]), err)
		}
	}
	g := m.builder.Graph()
	g.Operations, g.Warnings, g.locate = len(file.Rows), file.Notes, lineIn(path)
	return g, nil
}

func (m *matrixReader) addConnection(row flowfile.Row, tag Tag) {
	from, to, line := rankOf(row.From), rankOf(row.To), int32(row.Line)
	send := m.builder.Add(Op{Kind: Send, Mode: Pushed, Rank: from, Peer: to, Tag: tag, Bytes: int64(row.Bytes), Line: line})
	receive := m.builder.Add(Op{Kind: Receive, Rank: to, Peer: from, Tag: tag, Bytes: int64(row.Bytes), Line: line})
	if row.Start > 0 {
		m.builder.AddEdge(m.builder.Add(Op{Rank: from, Time: row.Start, Line: line}), OnEnd, send)
	}
	if t := m.trigger(row.After); t != nil {
		t.waiters = append(t.waiters, send)
	}
	if t := m.trigger(row.OnSent); t != nil {
		t.activators = append(t.activators, send)
	}
	if t := m.trigger(row.OnDelivered); t != nil {
		t.activators = append(t.activators, receive)
	}
}

func rankOf(node flowfile.Host) Rank {
	n, _ := strconv.Atoi(node.Text) // flowfile has checked it
	return Rank(n)
}

// trigger returns nil for the id 0, which means none.
func (m *matrixReader) trigger(id flowfile.TriggerID) *triggerOps {
	if id != 0 && m.byID[id] == nil {
		m.byID[id] = &triggerOps{id: id}
		m.triggers = append(m.triggers, m.byID[id])
	}
	return m.byID[id]
}

// addTrigger adds a trigger's edges. If it fails, it also returns a send that would never start.
func (m *matrixReader) addTrigger(t *triggerOps, kind flowfile.Trigger) (OpIndex, error) {
	if kind.Multishot && len(t.activators)*len(t.waiters) > maxMultishotEdges {
		return t.waiters[0], fmt.Errorf("trigger %d is too large: a multishot's activations times its connections must be at most %d", t.id, maxMultishotEdges)
	}
	for place, waiter := range t.waiters {
		if needs := kind.Needs(place + 1); needs > len(t.activators) {
			return waiter, fmt.Errorf("this connection never starts: trigger %d needs %d activations for that, and the connections give it %d", t.id, needs, len(t.activators))
		}
	}

	waiters := t.waiters
	if !kind.Multishot && len(t.activators) > 1 && len(waiters) > 1 {
		// One op in the middle saves an edge for each pair.
		first := m.builder.graph.Ops[waiters[0]]
		middle := m.builder.Add(Op{Rank: first.Rank, Line: first.Line})
		for _, waiter := range waiters {
			m.builder.AddEdge(middle, OnEnd, waiter)
		}
		waiters = []OpIndex{middle}
	}
	for place, waiter := range waiters {
		m.builder.SetNeeds(waiter, int32(kind.Needs(place+1)))
		for _, activator := range t.activators {
			m.builder.AddEdge(activator, OnEnd, waiter)
		}
	}
	return 0, nil
}
