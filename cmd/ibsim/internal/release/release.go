// Package release says which ibsim this is.
package release

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/ibsim/ibsim"
)

// Version is the release's name.
const Version = "0.1.0"

// Library returns a hash of the simulator's sources. It tells apart builds whose results may differ.
var Library = sync.OnceValue(func() string {
	sum := sha256.New()
	// Embedded files cannot fail to be read.
	_ = fs.WalkDir(ibsim.Sources(), ".", func(name string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			text, _ := fs.ReadFile(ibsim.Sources(), name)
			sum.Write(fmt.Appendf(text, "\x00%s\x00", name))
		}
		return nil
	})
	return fmt.Sprintf("%x", sum.Sum(nil))
})
