package flowfile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/sim/vtime"
)

var (
	errTriggers = errors.New("triggers are not supported: give each connection a start or, for a ring, run the scenario allreduce")
	errFailures = errors.New("failures are not supported, since they name htsim's own switches: use a run file's faults")
)

// matrix is a connection matrix, as far as it has been read.
type matrix struct {
	File
	connections int // that it says it has
}

func parseMatrix(text string) (*File, error) {
	m, number := new(matrix), 0
	for line := range strings.Lines(text) {
		number++
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 0 {
			if err := m.readLine(number, words); err != nil {
				return nil, lineError{number, err}
			}
		}
	}
	if m.connections != len(m.Rows) {
		return nil, fmt.Errorf("the matrix has %d connections, but its line Connections says %d", len(m.Rows), m.connections)
	}
	return &m.File, nil
}

func (m *matrix) readLine(number int, words []string) (err error) {
	rest := strings.Join(words[1:], " ")
	switch words[0] {
	case "Nodes":
		m.Nodes, err = count("Nodes", rest)
	case "Connections":
		m.connections, err = count("Connections", rest)
	case "Triggers", "trigger":
		if rest != "0" {
			err = errTriggers
		}
	case "Failures", "failure":
		if rest != "0" {
			err = errFailures
		}
	default:
		err = m.readConnection(number, words)
	}
	return err
}

func count(what, text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > maxBytes {
		return 0, fmt.Errorf("%s is %q, but must be a whole number from 0 to %d", what, text, maxBytes)
	}
	return n, nil
}

func (m *matrix) readConnection(number int, words []string) error {
	from, to, isConnection := strings.Cut(words[0], "->")
	switch {
	case !isConnection:
		return fmt.Errorf("expected a connection such as 0->1 start 0 size 4096, not %q", words[0])
	case m.Nodes == 0 || m.connections == 0:
		return errors.New("the lines Nodes and Connections must come first, with counts above 0")
	}
	for _, end := range []string{from, to} {
		if n, err := strconv.ParseUint(end, 10, 31); err != nil || int(n) >= m.Nodes {
			return fmt.Errorf("there is no node %q: Nodes says that they count from 0 to %d", end, m.Nodes-1)
		}
	}
	row, seen := Row{Line: number, From: Host{from, Index}, To: Host{to, Index}}, map[string]bool{}
	for words = words[1:]; len(words) > 0; words = words[2:] {
		if len(words) == 1 || seen[words[0]] {
			return fmt.Errorf("%q must come once, with a value", words[0])
		}
		if err := row.setAttribute(words[0], words[1]); err != nil {
			return err
		}
		seen[words[0]] = true
	}
	if !seen["start"] || !seen["size"] {
		return errors.New("a connection needs a start and a size")
	}
	m.Rows = append(m.Rows, row)
	return nil
}

func (r *Row) setAttribute(key, value string) (err error) {
	switch key {
	case "id":
		r.Name = value
	case "size":
		if r.Bytes, err = count(key, value); err == nil && r.Bytes == 0 {
			err = errors.New("size 0 is htsim's flow without an end, which is not supported")
		}
	case "start":
		if r.Start, err = vtime.ParseDuration(value + "ps"); err != nil {
			err = fmt.Errorf("start is %q, but must be a whole number of picoseconds, within 100 days", value)
		}
	case "trigger", "send_done_trigger", "recv_done_trigger", "addon":
		err = errTriggers
	default:
		err = fmt.Errorf("%q is not supported: a connection may have an id, a start and a size", key)
	}
	return err
}
