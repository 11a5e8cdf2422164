package script

import (
	"fmt"
	"strings"

	"github.com/ibsim/ibsim/internal/base/phrase"
)

// Headline says what was run and how it ended, as in "server: ./echo -n 5 (exit 0)".
func (p ProgramResult) Headline() string {
	ending := fmt.Sprint("exit ", p.Exit)
	switch {
	case p.Signal != "":
		ending += ", " + p.Signal
	case p.Exit < 0:
		ending = "still running"
	}
	return fmt.Sprintf("%s: %s (%s)", p.Name, phrase.ShellCommand(p.Command...), ending)
}

// transcript sets each line of the output off, so that none can be taken for one of ibsim's.
func (p ProgramResult) transcript() string {
	var out strings.Builder
	out.WriteString(p.Headline() + "\n")
	for line := range strings.Lines(p.Output) {
		out.WriteString(strings.TrimRight("  | "+line, " \r\n") + "\n")
	}
	return out.String()
}
