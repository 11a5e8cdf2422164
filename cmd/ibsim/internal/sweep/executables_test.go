package sweep

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/ibsim/ibsim/internal/testing/testkit"
)

func TestABuildDuringASweepStopsItOnlyIfTheProgramDiffers(t *testing.T) {
	path := testkit.TempFile(t, "server", "first")
	hash, err := hashBinary(path)
	testkit.Must(t, err)
	r := &runner{Executables: []*executable{{Path: path, Hash: hash}}}
	testkit.Must(t, r.checkExecutables())
	build := func(text string, after time.Duration) {
		testkit.Must(t, os.WriteFile(path, []byte(text), 0o666), os.Chtimes(path, time.Time{}, time.Now().Add(after)))
	}
	build("first", time.Minute)
	testkit.Must(t, r.checkExecutables())
	build("other", time.Hour)
	if err := r.checkExecutables(); err == nil || !strings.Contains(err.Error(), "never mixes two builds") {
		t.Errorf("got %v", err)
	}
}
