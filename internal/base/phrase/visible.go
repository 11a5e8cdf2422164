package phrase

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Visible spells out, as in \x1b, what XML cannot hold or a terminal would obey. It keeps line breaks and tabs.
func Visible(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		piece := text[:size]
		if r != '\n' && r != '\t' && (!unicode.IsGraphic(r) || !utf8.ValidString(piece)) {
			piece = strings.Trim(strconv.Quote(piece), `"`)
		}
		out.WriteString(piece)
		text = text[size:]
	}
	return out.String()
}
