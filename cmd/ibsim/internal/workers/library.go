package workers

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/mod/modfile"

	_ "github.com/ibsim/ibsim" // sets worker.Sources
	"github.com/ibsim/ibsim/internal/base/cache"
	"github.com/ibsim/ibsim/internal/base/wholefile"
	"github.com/ibsim/ibsim/internal/worker"
)

// Release is the name of this release.
const Release = "0.2.0-dev"

const (
	libraryPath = "github.com/ibsim/ibsim"
	goVersion   = "1.26.0" // that the library needs
)

// LibraryHash returns a hash of the simulator's sources. It tells apart builds whose results may differ.
var LibraryHash = sync.OnceValue(func() string {
	sum := sha256.New()
	for name, text := range libraryFiles() {
		sum.Write(fmt.Appendf(text, "\x00%s\x00", name))
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
})

// libraryFiles yields the path and text of each file that the library's packages are built from.
func libraryFiles() iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		_ = fs.WalkDir(worker.Sources, ".", func(name string, entry fs.DirEntry, _ error) error {
			if entry.IsDir() || name == "go.mod" || name == "go.sum" {
				return nil
			}
			if !yield(name, embedded(name)) {
				return fs.SkipAll
			}
			return nil
		})
	}
}

func embedded(name string) []byte {
	text, _ := worker.Sources.ReadFile(name) // an embedded file cannot fail to be read
	return text
}

// goMod returns the go.mod of a module that requires no other.
func goMod(module, version string) []byte {
	return fmt.Appendf(nil, "module %s\n\ngo %s\n", modfile.AutoQuote(module), version)
}

// cachedLibrary returns a folder of the cache with the library as a module.
func cachedLibrary() (string, error) {
	entry, err := cache.Use("library-" + LibraryHash()[:16])
	if err != nil {
		return "", err
	}
	dir := filepath.Join(entry, "ibsim")
	if wholefile.Exists(dir) {
		return dir, nil
	}
	if err := unpackLibrary(dir); err != nil && !wholefile.Exists(dir) { // another process may have been quicker
		return "", err
	}
	return dir, nil
}

// unpackLibrary writes the library as a module into a new folder, which appears whole or not at all.
func unpackLibrary(dir string) error {
	scratch, err := os.MkdirTemp(filepath.Dir(dir), "draft")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }() // empty, unless something failed
	draft := filepath.Join(scratch, "library")   // only its owner may read scratch, and a module may be shared
	files := maps.Collect(libraryFiles())
	files["go.mod"] = goMod(libraryPath, goVersion)
	if err := writeFiles(draft, files); err != nil {
		return err
	}
	return os.Rename(draft, dir)
}

// writeFiles writes texts by their paths within a folder.
func writeFiles(dir string, files map[string][]byte) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, text, 0o666); err != nil {
			return err
		}
	}
	return nil
}
