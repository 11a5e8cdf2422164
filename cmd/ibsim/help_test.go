package main

import (
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/testing/testkit"
)

func TestEveryCommandHasExamplesWhoseFlagsItTakes(t *testing.T) {
	root := rootCommand()
	for _, cmd := range append(root.Commands(), root) {
		if !cmd.Hidden && !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.Example) {
			line = line[:strings.IndexAny(line+"|", "|>&")]
			words, err := spelling.Words(line)
			if testkit.Must(t, err); words[0] == "ibsim" {
				shown, args, err := rootCommand().Find(words[1:])
				if testkit.Must(t, err); shown.ParseFlags(args) != nil {
					t.Errorf("%s refuses the flags of %s", shown.CommandPath(), line)
				}
			}
		}
	}
}
