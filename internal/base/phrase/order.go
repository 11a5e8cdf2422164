package phrase

import (
	"cmp"
	"strings"
)

// Compare orders names as people do: node9 comes before node10, and case only breaks ties.
func Compare(a, b string) int {
	x, y := strings.ToLower(a), strings.ToLower(b)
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

// cutNumber returns the digits that a text starts with, less leading zeros, and what follows them.
func cutNumber(text string) (number, rest string) {
	digits := 0
	for digits < len(text) && '0' <= text[digits] && text[digits] <= '9' {
		digits++
	}
	return strings.TrimLeft(text[:digits], "0"), text[digits:]
}
