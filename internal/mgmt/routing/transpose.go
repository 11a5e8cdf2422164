package routing

// tile is the bytes of a word.
const tile = 8

// square is tile rows of tile bytes, the first in the lowest bits of its word.
type square [tile]uint64

// transpose swaps the corners of each 2x2 square of bytes, then of each of pairs, and then of the whole.
func (s *square) transpose() {
	const bytes, pairs, halves = 0x00FF00FF00FF00FF, 0x0000FFFF0000FFFF, 0x00000000FFFFFFFF
	for i := 0; i < tile; i += 2 {
		s[i], s[i+1] = swapCorners(s[i], s[i+1], 8, bytes)
	}
	for i := 0; i < tile; i += 4 {
		s[i], s[i+2] = swapCorners(s[i], s[i+2], 16, pairs)
		s[i+1], s[i+3] = swapCorners(s[i+1], s[i+3], 16, pairs)
	}
	for i := range tile / 2 {
		s[i], s[i+4] = swapCorners(s[i], s[i+4], 32, halves)
	}
}

// swapCorners exchanges the masked bits of the lower row for those beside them in the upper.
func swapCorners(upper, lower uint64, shift uint, mask uint64) (uint64, uint64) {
	differing := (upper>>shift ^ lower) & mask
	return upper ^ differing<<shift, lower ^ differing
}
