package phrase

import (
	"cmp"
	"strings"
	"unicode/utf8"
)

// Compare orders names as people do: node9 comes before node10, and case only breaks ties.
func Compare(a, b string) int {
	same := commonStart(a, b)
	x, y := strings.ToLower(a[same:]), strings.ToLower(b[same:])
	for x != "" && y != "" {
		m, restX := cutNumber(x)
		n, restY := cutNumber(y)
		order := cmp.Or(cmp.Compare(len(m), len(n)), strings.Compare(m, n))
		if restX == x || restY == y { // one of them is at a letter
			order, restX, restY = cmp.Compare(x[0], y[0]), x[1:], y[1:]
		}
		if order != 0 {
			return order
		}
		x, y = restX, restY
	}
	return cmp.Or(strings.Compare(x, y), strings.Compare(a, b))
}

// commonStart returns the length of what two texts start with, up to a place where it cuts no number and no rune.
func commonStart(a, b string) (length int) {
	for i := 0; i < min(len(a), len(b)) && a[i] == b[i]; i++ {
		if a[i] < utf8.RuneSelf && !isDigit(a[i]) {
			length = i + 1
		}
	}
	return length
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// cutNumber returns the digits that a text starts with, less leading zeros, and what follows them.
func cutNumber(text string) (number, rest string) {
	digits := 0
	for digits < len(text) && isDigit(text[digits]) {
		digits++
	}
	return strings.TrimLeft(text[:digits], "0"), text[digits:]
}
