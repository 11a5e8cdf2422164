package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/workers"
	"github.com/ibsim/ibsim/internal/testing/testkit"
)

// installation has the folders of the two binaries that a user can get.
type installation struct {
	archive   string
	unpacked  string // from the archive
	goInstall string
}

func commandIn(dir string, words ...string) *exec.Cmd {
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = dir
	return cmd
}

// cloneCheckout returns a clone of a repository that holds what a commit of the checkout would.
func cloneCheckout(t testing.TB) string {
	t.Helper()
	origin, clone := t.TempDir(), t.TempDir()
	git := func(args ...string) {
		cmd := commandIn(filepath.Join("..", ".."), append([]string{"git", "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH")} // none of the user's settings, nor a hook's GIT_INDEX_FILE
		succeed(t, cmd)
	}
	git("init", "--bare", origin)
	git("--git-dir", origin, "--work-tree", ".", "add", ".")
	git("--git-dir", origin, "--work-tree", ".", "commit", "--message", "all")
	git("clone", "file://"+origin, clone)
	return clone
}

// install builds the command from a clone, in both ways, and deletes the clone.
func install(t testing.TB) installation {
	t.Helper()
	clone, dist := cloneCheckout(t), t.TempDir()
	name := fmt.Sprintf("ibsim-%s-%s-%s", workers.Release, runtime.GOOS, runtime.GOARCH)
	i := installation{archive: filepath.Join(dist, name+".tar.gz"), unpacked: filepath.Join(dist, name), goInstall: t.TempDir()}
	for _, cmd := range []*exec.Cmd{
		commandIn(clone, "go", "run", "./cmd/ibsim/internal/dev/dist", "-out", dist, runtime.GOOS+"/"+runtime.GOARCH),
		commandIn(clone, "go", "install", "./cmd/ibsim"),
		commandIn(dist, "tar", "-xzf", i.archive),
	} {
		// With the release's settings, the packages are compiled once for both. GOGC only speeds the compiler.
		cmd.Env = append(os.Environ(), "GOBIN="+i.goInstall, "GOFLAGS=-trimpath", "CGO_ENABLED=0", "GOGC=300")
		succeed(t, cmd)
	}
	testkit.Must(t, os.RemoveAll(clone))
	return i
}

func (i installation) check(t *testing.T) {
	archive, err := os.ReadFile(i.archive)
	testkit.Must(t, err)
	sums, err := os.ReadFile(filepath.Join(filepath.Dir(i.archive), "SHA256SUMS"))
	if want := fmt.Sprintf("%x  %s\n", sha256.Sum256(archive), filepath.Base(i.archive)); string(sums) != want {
		t.Errorf("SHA256SUMS has %q, want %q; error %v", sums, want, err)
	}
	for _, name := range []string{
		"CHANGELOG.md", "LICENSE", "README.md", "docs/reference/running.md", "licenses/go/LICENSE", "licenses/github.com/spf13/cobra/LICENSE.txt",
		"licenses/codeberg.org/go-fonts/liberation/LICENSE-SIL",
	} {
		_, err := fs.Stat(os.DirFS(i.unpacked), name)
		testkit.Must(t, err)
	}
	for _, p := range readManual(t) {
		for _, link := range markdownLink.FindAllStringSubmatch(p.prose, -1) {
			file, _, _ := strings.Cut(link[1], "#")
			if _, err := os.Stat(filepath.Join(i.unpacked, filepath.Dir(p.path), file)); err != nil && !strings.Contains(file, "://") {
				t.Errorf("in the archive, %s has a dead link: %v", p.path, err)
			}
		}
	}

	run := func(bin string, args ...string) string {
		cmd := commandIn(i.unpacked, append([]string{filepath.Join(bin, "ibsim")}, args...)...)
		stdout, err := cmd.Output()
		testkit.Must(t, err)
		return string(stdout)
	}
	for _, args := range [][]string{{"version"}, {"run", "traffic", "testdata/scenarios/lossy-port.go"}} {
		if released, installed := run(i.unpacked, args...), run(i.goInstall, args...); released != installed || released == "" {
			t.Errorf("%s: the archive's program prints\n%s\nand that of go install\n%s", args, released, installed)
		}
	}

	for _, bin := range []string{i.unpacked, i.goInstall} {
		program, err := os.ReadFile(filepath.Join(bin, "ibsim"))
		testkit.Must(t, err)
		if bytes.Contains(program, []byte("package script_test")) || bytes.Contains(program, []byte("package testkit")) {
			t.Errorf("the program in %s embeds the library's tests or rigs", bin)
		}
	}
}
