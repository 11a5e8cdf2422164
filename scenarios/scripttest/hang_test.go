package scripttest_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/base/watchdog"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/scripttest"
)

// witness takes the failure that is meant for a test.
type witness struct {
	testing.TB
	failure string
}

func (w *witness) Fatal(args ...any) {
	w.failure = fmt.Sprint(args...)
	runtime.Goexit()
}

func (w *witness) Fatalf(format string, args ...any) { w.Fatal(fmt.Sprintf(format, args...)) }

func TestAHangFailsTheTestWithItsSeedSettingsAndLine(t *testing.T) {
	t.Setenv(watchdog.Env, "300ms")
	s := script.Scenario{Name: "blocks", Play: func(r *script.Run) {
		r.AwaitSubnetUp()
		if r.Seed() != 1 {
			<-t.Context().Done()
		}
	}}
	options := func(seed uint64) script.Options {
		return script.Options{Seed: seed, Set: []script.Setting{{Key: "mtu", Value: "1024"}}}
	}
	const place, settings = `hung: no progress in 300ms of wall time, at \S*hang_test.go:34\n`, `(?s:.*)Seed: 3, .*\{Key: "mtu", Value: "1024"\}`
	for _, c := range []struct {
		name, want string
		test       func(testing.TB)
	}{
		{"Run", place + settings, func(t testing.TB) { scripttest.Run(t, s, options(3)) }},
		{"a baseline run", place + settings, func(t testing.TB) { scripttest.Hunt(t, s, options(3), 1) }},
		{"a hunted run", place + strings.Replace(settings, "3", `\d{2,}`, 1), func(t testing.TB) { scripttest.Hunt(t, s, options(1), 5) }},
		{"Golden", `seed 3(?s:.*)` + place, func(t testing.TB) {
			result, _ := script.Execute(s, options(3))
			scripttest.Golden(t, filepath.Join(t.TempDir(), "golden"), result)
		}},
	} {
		w, ended := &witness{TB: t}, make(chan struct{})
		go func() {
			defer close(ended)
			c.test(w)
		}()
		<-ended
		if !regexp.MustCompile(c.want).MatchString(w.failure) {
			t.Errorf("%s failed with:\n%s", c.name, w.failure)
		}
	}
}
