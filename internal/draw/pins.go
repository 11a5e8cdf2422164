// Package draw is the named random choices that make up a scenario's workload. Each follows from the seed and its
// name alone, so a hunt can change one, or leave a step out, and all others stay as they were.
package draw

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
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
	// Leanings has, by a draw's own name, the rank that it tends to in all parts.
	Leanings map[string]Leaning
}

// Leaning gives a rank to some share of the draws that are not pinned.
type Leaning struct{ Rank, Percent int }

// anyPart starts the key of a Leaning.
const anyPart = "*."

// Clone returns a copy that may be changed.
func (p Pins) Clone() Pins {
	clone := Pins{Plain: p.Plain, Steps: map[string][]int{}, Ranks: map[Key]int{}, Leanings: map[string]Leaning{}}
	maps.Copy(clone.Leanings, p.Leanings)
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
	for _, key := range slices.Sorted(maps.Keys(p.Ranks)) {
		items = append(items, string(key)+"="+strconv.Itoa(p.Ranks[key]))
	}
	for _, name := range slices.Sorted(maps.Keys(p.Leanings)) {
		items = append(items, fmt.Sprintf("%s%s=%d,%d", anyPart, name, p.Leanings[name].Rank, p.Leanings[name].Percent))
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
		case strings.HasPrefix(name, anyPart) && len(numbers) == 2:
			p.Leanings[strings.TrimPrefix(name, anyPart)] = Leaning{numbers[0], numbers[1]}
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
var tidyName = strings.NewReplacer(";", "_", "=", "_", ".", "_", "*", "_")
