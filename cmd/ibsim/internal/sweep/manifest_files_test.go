package sweep

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/internal/base/fileset"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/scenarios/script"
)

func TestEveryFileOfASetIsHashedAndKept(t *testing.T) {
	j := &job.Job{Scenario: script.Scenario{Params: []script.Param{script.InputFileSet("graph", "")}}}
	hashWith := func(last string) string {
		prefix := filepath.Join(t.TempDir(), "job")
		testkit.Must(t, os.WriteFile(prefix+".0.et", []byte("\x00"), 0o644), os.WriteFile(prefix+".1.et", []byte(last), 0o644))
		r := &runner{Options: script.Options{Files: map[string]string{}}}
		hash, err := r.readFile(j, script.InputFileKind, script.Setting{Key: "graph", Value: prefix})
		testkit.Must(t, err)
		if kept, err := fileset.Files(prefix, r.Options.Files[prefix]); err != nil || len(kept) != 2 || kept[1].Data != last {
			t.Errorf("the runs get %q, with the error %v", kept, err)
		}
		return hash
	}
	first, moved, changed := hashWith("\xfe"), hashWith("\xfe"), hashWith("\xff")
	if first != moved || first == changed {
		t.Errorf("the hash is %s, %s in another folder, and %s after a change", first, moved, changed)
	}
}
