package cache

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ibsim/ibsim/internal/base/wholefile"
	"github.com/ibsim/ibsim/internal/testing/testkit"
)

func TestPruningSparesWhatIsRecentOrInUse(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	inUse, err := Use("in-use")
	testkit.Must(t, err)
	root := filepath.Dir(inUse)
	stamp := func(path string, age time.Duration) {
		then := time.Now().Add(-age)
		testkit.Must(t, os.Chtimes(filepath.Join(root, path), then, then))
	}
	add := func(name string, age time.Duration) {
		testkit.Must(t, os.CopyFS(filepath.Join(root, name), fstest.MapFS{lockFile: {}, "worker": {}}))
		stamp(filepath.Join(name, lockFile), age)
	}
	check := func(want map[string]bool) {
		t.Helper()
		Prune(root)
		for name, kept := range want {
			if wholefile.Exists(filepath.Join(root, name)) != kept {
				t.Errorf("%s is kept: %t, want %t", name, !kept, kept)
			}
		}
	}

	stamp(filepath.Join("in-use", lockFile), 2*maxCacheAge)
	add("old", maxCacheAge+time.Hour)
	add("recent", maxCacheAge-time.Hour)
	testkit.Must(t, os.CopyFS(filepath.Join(root, "of-0.1"), fstest.MapFS{"go.mod": {}}))
	stamp("of-0.1", 2*maxCacheAge)
	check(map[string]bool{"in-use": true, "recent": true, "old": false, "old-pruned": false, "of-0.1": false})

	for i := range maxCacheEntries {
		add(fmt.Sprint(i), time.Duration(i)*time.Minute)
	}
	check(map[string]bool{"in-use": true, "recent": false, fmt.Sprint(maxCacheEntries - 1): true})
}
