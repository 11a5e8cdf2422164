package workers

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/internal/base/wholefile"
)

// A sweep keeps its programs in a folder of its own, where no later build replaces them, the cache's pruning
// does not reach them, and a machine without Go finds them. Beside a worker lies the JSON of its Program.

// keptPath is where a folder keeps a program, for this library on this kind of machine.
func keptPath(bin, name string) string {
	return filepath.Join(absolute(bin), fmt.Sprintf("%s-%.12s-%s-%s", name, LibraryHash(), runtime.GOOS, runtime.GOARCH))
}

func (p *Program) keptPath(bin string) string {
	return keptPath(bin, fmt.Sprintf("worker-%.12s", p.Hash))
}

// BuildUnlessKept is Build, but takes the worker that a folder keeps if that has the same sources.
func BuildUnlessKept(files []string, bin string) (*Program, error) {
	b, err := load(files)
	if err != nil {
		return findKept(files, bin, err)
	}
	defer b.workspace.remove()
	if p := b.program; wholefile.Exists(p.keptPath(bin)) {
		p.Path, p.UnseenState = p.keptPath(bin), keptUnseenState(p.keptPath(bin))
		return p, nil
	}
	return b.compile()
}

// keptUnseenState returns the UnseenState of the build that made a kept worker.
func keptUnseenState(path string) string {
	kept := Program{UnseenState: "the kept program has no description"}
	text, _ := os.ReadFile(path + ".json") // it is written after the worker
	_ = json.Unmarshal(text, &kept)
	return kept.UnseenState
}

// findKept serves a machine that lacks the toolchain, or a module that the scenario needs.
// It returns the cause unless a kept worker was compiled from the same files.
func findKept(files []string, bin string, cause error) (*Program, error) {
	sameName := func(a, b string) bool { return filepath.Base(a) == filepath.Base(b) }
	entries, _ := os.ReadDir(bin) // what cannot be read keeps nothing
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".json") {
			continue
		}
		var p Program
		text, _ := os.ReadFile(filepath.Join(bin, entry.Name()))
		if json.Unmarshal(text, &p) != nil || !slices.EqualFunc(p.Files, files, sameName) {
			continue
		}
		p.Files, p.Path = files, p.keptPath(bin)
		if !wholefile.Exists(p.Path) || !p.sourcesUnchanged() {
			continue
		}
		if !errors.Is(cause, errNoToolchain) {
			fmt.Fprintf(os.Stderr, "warning: running the program that %s keeps, since here %v\n", bin, cause)
		}
		return &p, nil
	}
	return nil, cause
}

// Keep copies the program into a folder, unless that has it, and makes the copy its Path.
func (p *Program) Keep(bin string) error {
	path := p.keptPath(bin)
	if !wholefile.Exists(path) { // one that is there may be running
		if err := copyProgram(p.Path, path); err != nil {
			return err
		}
	}
	p.Path = path
	text, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return wholefile.Replace(path+".json", 0o666).Fill(text)
}

// KeepSelf copies this program into a folder, and returns the copy's path.
func KeepSelf(bin string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	path := keptPath(bin, "ibsim")
	return path, copyProgram(self, path)
}

func copyProgram(from, to string) error {
	program, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	return wholefile.Replace(to, 0o777).Fill(program)
}
