package script_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/ibsim/ibsim/scenarios/script"
)

func TestFilesWithoutTheCommand(t *testing.T) {
	dir, errFull := t.TempDir(), errors.New("the disk is full")
	in, out := filepath.Join(dir, "in"), filepath.Join(dir, "out")
	if err := errors.Join(os.WriteFile(in, []byte("\ufeffnew"), 0o644), os.WriteFile(out, []byte("old and longer"), 0o644)); err != nil {
		t.Fatal(err)
	}
	for _, failure := range []error{nil, errFull} {
		_, err := script.Execute(script.Scenario{
			Params: []script.Param{script.InputFile("in", ""), script.OutputFile("out", "")},
			Play: func(r *script.Run) {
				_, text := r.ReadFile("in")
				r.WriteFile("out", func(w io.Writer) error {
					_, err := io.WriteString(w, text)
					return errors.Join(err, failure)
				})
			},
		}, script.Options{Set: []script.Setting{{Key: "in", Value: "in", Dir: dir}, {Key: "out", Value: out, Dir: "elsewhere"}}})
		if text, _ := os.ReadFile(out); string(text) != "new" || !errors.Is(err, failure) {
			t.Errorf("wrote %q with the error %v, want %v", text, err, failure)
		}
	}
}
