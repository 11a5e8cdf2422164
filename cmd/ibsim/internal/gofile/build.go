// Package gofile compiles a .go scenario with the user's toolchain, and runs it as a worker process.
package gofile

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/ibsim/ibsim"
)

const (
	goVersion = "1.26"
	goMod     = "module github.com/ibsim/ibsim\n\ngo " + goVersion + ".0\n"
)

// Build returns the program made from a scenario file. The toolchain's own
// cache makes that quick when nothing has changed.
func Build(path string) (program string, err error) {
	if _, err := os.Stat(path); err != nil {
		return "", err
	}
	tool, err := exec.LookPath("go")
	if err != nil {
		return "", fmt.Errorf("%s: a .go scenario needs the Go toolchain (%s or later), but there is no go command in PATH; built-in scenarios need none", path, goVersion)
	}
	source, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	library, err := unpackLibrary()
	if err != nil {
		return "", fmt.Errorf("%s: cannot prepare the build: %w", path, err)
	}

	program = filepath.Join(library, fmt.Sprintf("worker-%.8x", sha256.Sum256([]byte(source))))
	cmd := exec.Command(tool, "build", "-buildmode=exe", "-buildvcs=false", "-mod=readonly", "-o", program, source)
	cmd.Dir = library
	// With GOTMPDIR beside it the program is renamed into place, so runs side by side never see half of one.
	cmd.Env = append(cmd.Environ(), "GOTMPDIR="+filepath.Dir(library), "GOWORK=off", "GO111MODULE=on", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	if output, err := cmd.CombinedOutput(); err != nil {
		fromLibrary, _ := filepath.Rel(library, source) // both are absolute
		return "", fmt.Errorf("%s does not compile:\n%s", path, explain(strings.NewReplacer(fromLibrary, path, source, path).Replace(string(output))))
	}
	return program, nil
}

func explain(output string) string {
	output = strings.TrimSpace(strings.TrimPrefix(output, "# command-line-arguments\n"))
	// The toolchain's advice, go get, would not help.
	if before, _, found := strings.Cut(output, "; to add it:"); found {
		return before + "\na scenario file can import the standard library and ibsim's packages but for netfile and sweep, and nothing else"
	}
	return output
}

// unpackLibrary returns a folder with this release's sources, as a module that needs no other.
func unpackLibrary() (dir string, err error) {
	sum := sha256.New()
	err = fs.WalkDir(ibsim.Sources(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(ibsim.Sources(), name)
		sum.Write(fmt.Appendf(text, "\x00%s\x00", name))
		return err
	})
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir = filepath.Join(cache, "ibsim", fmt.Sprintf("%.8x", sum.Sum(nil)))
	if isModule(dir) {
		return dir, nil
	}
	if err := unpack(dir); err != nil && !isModule(dir) { // another run may have been quicker
		return "", err
	}
	return dir, nil
}

func isModule(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "go.mod"))
	return err == nil
}

// unpack makes the folder appear whole or not at all.
func unpack(dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), "draft")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(draft) }() // gone already, unless something failed
	if err := os.CopyFS(draft, ibsim.Sources()); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(draft, "go.mod"), []byte(goMod), 0o644); err != nil {
		return err
	}
	return os.Rename(draft, dir)
}
