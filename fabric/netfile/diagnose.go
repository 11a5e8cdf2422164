package netfile

import (
	"fmt"
	"regexp"
)

// unreadable lists the lines that describe a fabric in a way that the reader at work does
// not take. To pass over one of them could give a smaller fabric than the file's.
var unreadable = []struct {
	line  *regexp.Regexp
	cause string
}{
	{tableRow, "a row of ibnetdiscover -p does not mix with another format"},
	{
		regexp.MustCompile(`^(CA|SW|RT)\s+\d+\s+\d+(\s|$)|0x[0-9a-f]{16} \( '`),
		"expected a whole row of ibnetdiscover -p, up to the descriptions",
	},
	{regexp.MustCompile(`^(?i:include)\s*["“'<]`), `expected include "file"`},
	{regexp.MustCompile(`^(?i:module)\s*=`), `expected module="name", with no # or @ in the name`},
	{regexp.MustCompile(`^@\s*\[`), `expected an alias like @[1] "name", with no # or @ in the name`},
	{
		regexp.MustCompile(`^(TOP|SUB)?SYSTEM\s+\S+(\s*,\s*\S+)*$|^NODE\s+(SW|H?CA)\s`),
		"this is an .ibnl definition of one system; give the .topo file that uses it",
	},
	{ // a known type with a port count or a name, or any word with both
		regexp.MustCompile(`(?i)^(switch|ca|hca|rt)(\s*["“']|\s*-?\d+([\s"“']|$))|^\S+\s+\d+\s*"[^"]*"\s*(#|$)`),
		`expected a node header like Switch 8 "name", of type Switch, Ca, Hca or Rt`,
	},
	{ // a port number at the start, or a quoted peer next to a bracket
		regexp.MustCompile(`^\[\s*\d*\s*(\]|$)|^\[[^"]{0,30}[\]\d)]\s*"|^[^#]*["”]\s*\[\s*\d+\s*\]`),
		`expected a port line like [1] "peer"[2]`,
	},
	{regexp.MustCompile(`^P\d+\s+-\S*>\s`), "a cable in ibdm's format does not mix with another format"},
}

// diagnose says what is wrong with a line that no reader took. It gives nil for
// mere noise: chassis headings, shell prompts and ibnetdiscover's own complaints.
func diagnose(text string) error {
	for _, u := range unreadable {
		if u.line.MatchString(text) {
			return fmt.Errorf("cannot read %s: %s", excerpt(text), u.cause)
		}
	}
	return nil
}

var failedQuery = regexp.MustCompile(`^(ibwarn:|\S+\.c:\d+;).*(timed out|failed|bad status)`)

// passOver is diagnose, but also warns where ibnetdiscover said that a node did not answer.
func (f *draft) passOver(at place, text string) error {
	if failedQuery.MatchString(text) {
		f.warnf(at, "a query failed while this dump was made, so it may lack a part of the real fabric")
		return nil
	}
	return diagnose(text)
}
