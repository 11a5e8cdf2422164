package netfile

import (
	"fmt"
	"regexp"
)

// unreadable lists the lines that describe a fabric in a way that no reader takes.
// To pass over one of them could give a smaller fabric than the file's.
var unreadable = []struct {
	line  *regexp.Regexp
	cause string
}{
	{
		regexp.MustCompile(`^(CA|SW|RT)\s+\d+\s+\d+\s+0x[0-9a-f]{16}\s`),
		"the port table of ibnetdiscover -p is not supported; run ibnetdiscover without -p",
	},
	{
		regexp.MustCompile(`^(include\s*"|module\s*=|do\s|@\[)`),
		"the classic ibsim's include, module, do and @ lines are not supported",
	},
	{
		regexp.MustCompile(`^(TOP|SUB)SYSTEM\s|^NODE\s+(SW|CA)\s`),
		".ibnl system definitions are not supported",
	},
	{ // a known type with a port count or a name, or any word with both
		regexp.MustCompile(`(?i)^(switch|ca|hca|rt)(\s*["“']|\s*-?\d+([\s"“']|$))|^\S+\s+\d+\s*"[^"]*"\s*(#|$)`),
		`expected a node header like Switch 8 "name", of type Switch, Ca, Hca or Rt`,
	},
	{ // a port number at the start, or a quoted peer next to a bracket
		regexp.MustCompile(`^\[\s*\d*\s*(\]|$)|^\[[^"]{0,30}[\]\d)]\s*"|^[^#]*["”]\s*\[\s*\d+\s*\]`),
		`expected a port line like [1] "peer"[2]`,
	},
}

// diagnose says what is wrong with a line that no reader took. It gives nil for
// mere noise: chassis headings, shell prompts and ibnetdiscover's own complaints.
func diagnose(text string) error {
	for _, u := range unreadable {
		if text != "" && text[0] != '#' && u.line.MatchString(text) {
			return fmt.Errorf("cannot read %s: %s", excerpt(text), u.cause)
		}
	}
	return nil
}
