// Package release says which ibsim this is.
package release

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"iter"
	"strings"
	"sync"

	"github.com/ibsim/ibsim"
)

// Version is the release's name.
const Version = "0.2.0-dev"

// Library returns a hash of the simulator's sources. It tells apart builds whose results may differ.
var Library = sync.OnceValue(func() string {
	sum := sha256.New()
	for name, text := range Sources() {
		sum.Write(fmt.Appendf(text, "\x00%s\x00", name))
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
})

// Sources yields the path and text of each file that the library is built from.
func Sources() iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		// Embedded files cannot fail to be read.
		_ = fs.WalkDir(ibsim.Sources(), ".", func(name string, entry fs.DirEntry, _ error) error {
			if entry.IsDir() || IsForTests(name) {
				return nil
			}
			if text, _ := fs.ReadFile(ibsim.Sources(), name); !yield(name, text) {
				return fs.SkipAll
			}
			return nil
		})
	}
}

// IsForTests reports whether only tests need a file of the library.
func IsForTests(name string) bool {
	return strings.HasSuffix(name, "_test.go") || strings.Contains(name, "/testdata/")
}
