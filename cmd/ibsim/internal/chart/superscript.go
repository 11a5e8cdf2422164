package chart

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// The font lacks most superscripts, so they are drawn as small raised digits.
const (
	superscripts = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺"
	raisedAs     = "0123456789−+"
	exponentRise = 3
)

func isSuperscript(r rune) bool { return strings.ContainsRune(superscripts, r) }

// translate swaps each character of one alphabet for that at the same place in another.
func translate(text, from, to string) string {
	return strings.Map(func(r rune) rune {
		before, _, _ := strings.Cut(from, string(r))
		return []rune(to)[utf8.RuneCountInString(before)]
	}, text)
}

// Superscript writes an exponent, such as "⁻⁴".
func Superscript(power int) string {
	return translate(minus(strconv.Itoa(power)), raisedAs, superscripts)
}

// cutExponent splits a text at its first superscripts, which it returns as ordinary characters.
func cutExponent(text string) (before, exponent, after string) {
	start := strings.IndexFunc(text, isSuperscript)
	if start < 0 {
		return text, "", ""
	}
	after = strings.TrimLeftFunc(text[start:], isSuperscript)
	return text[:start], translate(text[start:len(text)-len(after)], superscripts, raisedAs), after
}
