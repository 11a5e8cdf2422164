// Package draw is the named random choices that make up a scenario's workload. Each follows from the seed and its
// name alone, so a hunt can change one, or leave a step out, and all others stay as they were.
package draw

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/internal/base/phrase"
)

// Key names a draw by its part and its own name, as in "request 4.bytes".
type Key string

// Pins overrides what the seed would draw. The zero value overrides nothing.
type Pins struct {
	// Plain gives every draw that is not pinned its plainest value.
	Plain bool
	// Steps has, for some lists of steps, the numbers of those that are kept.
	Steps map[string][]int
	// Ranks has the draws that are pinned. Rank 0 is the plainest value, and a rank beyond the last wraps around.
	Ranks map[Key]int
}

// Clone returns a copy that may be changed.
func (p Pins) Clone() Pins {
	clone := Pins{Plain: p.Plain, Steps: map[string][]int{}, Ranks: map[Key]int{}}
	maps.Copy(clone.Steps, p.Steps)
	maps.Copy(clone.Ranks, p.Ranks)
	return clone
}

const plainWord = "plain"

// String returns what Parse reads, as in "plain; request=4,7; request 4.bytes=256".
func (p Pins) String() string {
	var items []string
	if p.Plain {
		items = append(items, plainWord)
	}
	for _, list := range slices.Sorted(maps.Keys(p.Steps)) {
		var numbers []string
		for _, n := range p.Steps[list] {
			numbers = append(numbers, strconv.Itoa(n))
		}
		items = append(items, list+"="+strings.Join(numbers, ","))
	}
	for _, key := range slices.SortedFunc(maps.Keys(p.Ranks), func(a, b Key) int { return phrase.Compare(string(a), string(b)) }) {
		items = append(items, fmt.Sprintf("%s=%d", key, p.Ranks[key]))
	}
	return strings.Join(items, "; ")
}

// MarshalText implements encoding.TextMarshaler.
func (p Pins) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Pins) UnmarshalText(text []byte) (err error) {
	*p, err = Parse(string(text))
	return err
}

// Parse reads what String writes.
func Parse(text string) (Pins, error) {
	p := Pins{}.Clone()
	for item := range strings.SplitSeq(text, ";") {
		item = strings.TrimSpace(item)
		name, value, isPair := strings.Cut(item, "=")
		name = strings.TrimSpace(name)
		numbers, isValid := parseNumbers(value)
		switch isDraw := strings.Contains(name, "."); {
		case item == "":
		case item == plainWord:
			p.Plain = true
		case !isPair || !isValid || isDraw && len(numbers) != 1:
			return Pins{}, fmt.Errorf("cannot read %q: expected plain, the steps to keep as in request=4,7, or a draw as in request 4.bytes=256", item)
		case isDraw:
			p.Ranks[Key(name)] = numbers[0]
		default:
			p.Steps[name] = numbers
		}
	}
	return p, nil
}

func parseNumbers(list string) (numbers []int, isValid bool) {
	for _, word := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		n, err := strconv.Atoi(word)
		if err != nil || n < 0 {
			return nil, false
		}
		numbers = append(numbers, n)
	}
	return numbers, true
}

// tidyName replaces the characters that Parse goes by. Names may come from a fabric's nodes.
var tidyName = strings.NewReplacer(";", "_", "=", "_", ".", "_")
