// Package sharedtest finds test inputs that may not be copied into the
// project, such as dumps of other people's fabrics.
package sharedtest

import (
	"os"
	"path/filepath"
	"testing"
)

// Path returns the path of a file in the folder "shared" beside the module's
// root. Without that folder the test is skipped, or fails if CI=true.
func Path(t testing.TB, elem ...string) string {
	t.Helper()
	shared := filepath.Join(moduleRoot(t), "..", "shared")
	if _, err := os.Stat(shared); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatalf("CI needs the shared inputs: %v", err)
		}
		t.Skipf("no shared inputs: %v", err)
	}
	return filepath.Join(shared, filepath.Join(elem...))
}

// moduleRoot returns the nearest folder above the test that holds a go.mod.
func moduleRoot(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			t.Fatal("no go.mod above the working directory")
		}
		dir = parent
	}
}
