package carryover

import (
	"errors"
	"regexp"
	"sync"
	"testing"
)

type ring struct {
	next  *ring
	count int
}

type state struct {
	number  int
	buffer  []byte
	byName  map[string][]int
	boxed   any
	ring    *ring
	once    sync.Once
	pattern *regexp.Regexp
	err     error
	code    func() int
	pipe    chan int
}

func one() int { return 1 }

func newState() *state {
	s := &state{
		buffer: make([]byte, 1, 4), byName: map[string][]int{"a": {1}}, boxed: ring{next: new(ring)}, ring: new(ring),
		pattern: regexp.MustCompile("a+b"), err: errors.New("lost"), code: one,
	}
	s.ring.next = &ring{next: s.ring}
	return s
}

func TestEveryChangeIsSeen(t *testing.T) {
	for name, change := range map[string]func(*state){
		"a number":              func(s *state) { s.number++ },
		"an element":            func(s *state) { s.buffer[0]++ },
		"beyond a length":       func(s *state) { _ = append(s.buffer, 1) },
		"a new key":             func(s *state) { s.byName["b"] = nil },
		"one key for another":   func(s *state) { s.byName["b"] = s.byName["a"]; delete(s.byName, "a") },
		"a map's value":         func(s *state) { s.byName["a"] = nil },
		"behind a map's value":  func(s *state) { s.byName["a"][0]++ },
		"behind an interface":   func(s *state) { s.boxed.(ring).next.count++ },
		"in a circle":           func(s *state) { s.ring.next.count++ },
		"another package's own": func(s *state) { s.once.Do(func() {}) },
		"a func":                func(s *state) { s.code = func() int { return 2 } },
	} {
		s := newState()
		start := note([]variable{{"main.s", &s}})
		if !s.pattern.MatchString("aab") || s.byName["a"][0] != s.code() || start.Difference() != "" {
			t.Fatalf("after reads alone: %q", start.Difference())
		}
		change(s)
		if got := start.Difference(); got != "a run changes main.s" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func (r *ring) step() int { r.count++; return r.count }

func TestWhatCannotBeComparedCountsAsChanged(t *testing.T) {
	count := 0
	for _, c := range []struct {
		state *state
		want  string
	}{
		{&state{code: func() int { count++; return count }}, "main.s holds a closure or a method value"},
		{&state{code: new(ring).step}, "main.s holds a closure or a method value"},
		{&state{pipe: make(chan int, 1)}, "main.s holds a chan int"},
		{&state{buffer: make([]byte, maxBytes)}, "main.s holds too much to compare"},
		{&state{code: func() int { return 3 }}, ""},
	} {
		if got := note([]variable{{"main.s", c.state}}).Difference(); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestAGoroutineThatIsLeftIsSeen(t *testing.T) {
	start := note(nil)
	end := make(chan struct{})
	defer close(end)
	for range 5 { // more than the goroutines of earlier tests, which may be ending
		go func() { <-end }()
	}
	if got := start.Difference(); got != "a run leaves a goroutine behind" {
		t.Errorf("got %q", got)
	}
}
