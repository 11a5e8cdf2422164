package scripttest

import (
	"flag"
	"os"
	"regexp"
	"slices"
	"testing"
)

const (
	updateFlag  = "update"
	declareFlag = "scripttest.declare-update"
)

// A flag that is declared twice panics, and a test's own -update is declared after this package starts.
// So ours waits until the command line is parsed: an argument put in front declares it if nobody has.
func init() {
	if !testing.Testing() {
		return
	}
	flag.BoolFunc(declareFlag, "for scripttest's own use; -update rewrites golden files", func(string) error {
		if flag.Lookup(updateFlag) == nil {
			flag.Bool(updateFlag, false, "rewrite golden files")
		}
		return nil
	})
	if slices.ContainsFunc(os.Args, regexp.MustCompile(`^--?`+updateFlag+`(=|$)`).MatchString) {
		os.Args = slices.Insert(os.Args, 1, "-"+declareFlag)
	}
}

func updating() bool { return flagValue(updateFlag) == "true" }
