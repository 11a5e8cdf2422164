// Package phrase words the parts that many messages have: lists, counts, the nearest right name, and shell commands.
package phrase

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const most = 5

// List joins the first few names and counts the rest.
func List(names []string) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Nearest lists the known names that are most like name, best first.
func Nearest(name string, known []string) string {
	type match struct {
		name           string
		apart, changes int
	}
	want := strings.ToLower(name)
	want = want[:min(len(want), 128)] // comparing is quadratic
	var matches []match
	for _, k := range slices.Compact(slices.Sorted(slices.Values(known))) {
		m := match{name: k, apart: 1, changes: editDistance(want, strings.ToLower(k))}
		if m.changes <= 1 || strings.Contains(strings.ToLower(k), want) {
			m.apart = 0
		}
		matches = append(matches, m)
	}
	slices.SortStableFunc(matches, func(a, b match) int {
		return cmp.Or(cmp.Compare(a.apart, b.apart), cmp.Compare(a.changes, b.changes))
	})
	var names []string
	for _, m := range matches[:min(len(matches), most)] {
		names = append(names, fmt.Sprintf("%q", m.name))
	}
	return strings.Join(names, ", ")
}

// IsTypo reports whether one slip of the fingers turns a word into another: a letter that is added, dropped
// or changed, or letters that have changed places. Words of one or two letters are too short to tell.
func IsTypo(word, other string) bool {
	if min(len(word), len(other)) < 3 {
		return false
	}
	hasSameLetters := slices.Equal(slices.Sorted(slices.Values([]rune(word))), slices.Sorted(slices.Values([]rune(other))))
	changes := editDistance(word, other)
	return changes == 1 || changes == 2 && hasSameLetters
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal = 1 + min(diagonal, row[j], row[j+1])
			}
			diagonal, row[j+1] = row[j+1], diagonal
		}
	}
	return row[len(b)]
}

// Count writes "1 run" or "2 runs".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

var plain = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// ShellCommand returns a line that the shell splits into exactly these words.
func ShellCommand(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !plain.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
