package spelling

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	// wordPart is bare text, text in quotes, or a character after a backslash.
	wordPart = regexp.MustCompile(`(?s)^(?:[^\s'"\\]+|'[^']*'|"(?:[^"\\]|\\.)*"|\\.)`)
	// quotedEscape is what a backslash escapes between double quotes. Before anything else it stands for itself.
	quotedEscape = regexp.MustCompile("\\\\(?:([\"\\\\$`])|\n)")
	operator     = regexp.MustCompile(`^(\|\|?|&&?|;|<|[12&]?>>?(&[12]|/.*)?)$`)
	assignment   = regexp.MustCompile(`^[A-Za-z_]\w*=`)
)

// Words splits a line as a shell does, by spaces, quotes and backslashes, but expands nothing.
// It refuses a shell's operator that stands alone and bare, such as | or >, which would silently become an argument.
func Words(line string) (words []string, err error) {
	for {
		line = skipSpace(line)
		if line == "" {
			return words, nil
		}
		word, rest, err := cutWord(line)
		if err != nil {
			return nil, err
		}
		if typed := strings.TrimSuffix(line, rest); operator.MatchString(typed) {
			return nil, fmt.Errorf("no shell reads this line, so %s cannot work; put it in quotes if it is an argument", typed)
		}
		words = append(words, word)
		line = rest
	}
}

const (
	spaces       = " \t\n\f\r"
	continuation = "\\\n"
)

func skipSpace(line string) string {
	for {
		rest := strings.TrimPrefix(strings.TrimLeft(line, spaces), continuation)
		if rest == line {
			return line
		}
		line = rest
	}
}

func cutWord(line string) (word, rest string, err error) {
	var out strings.Builder
	for line != "" && !strings.Contains(spaces, line[:1]) {
		part := wordPart.FindString(line)
		switch {
		case line == `\`:
			return "", "", errors.New("it ends in a backslash")
		case part == "":
			return "", "", fmt.Errorf("a quote %s is never closed", line[:1])
		}
		out.WriteString(unquote(part))
		line = line[len(part):]
	}
	return out.String(), line, nil
}

func unquote(part string) string {
	switch {
	case part == continuation:
		return ""
	case part[0] == '\\':
		return part[1:]
	case part[0] == '\'':
		return part[1 : len(part)-1]
	case part[0] == '"':
		return quotedEscape.ReplaceAllString(part[1:len(part)-1], "$1")
	}
	return part
}

// Command is Words for a command, before which may stand variables, as in "LEVEL=2 ./server -v".
func Command(line string) (env, words []string, err error) {
	words, err = Words(line)
	if err != nil {
		return nil, nil, err
	}
	first := slices.IndexFunc(words, func(word string) bool { return !assignment.MatchString(word) })
	if first < 0 || words[first] == "" {
		return nil, nil, errors.New("it names no program")
	}
	return words[:first:first], words[first:], nil
}

// Environment is Words for variables, each written NAME=value.
func Environment(line string) ([]string, error) {
	words, err := Words(line)
	for _, word := range words {
		if strings.Index(word, "=") < 1 {
			return nil, fmt.Errorf("expected NAME=value, not %q", word)
		}
	}
	return words, err
}
