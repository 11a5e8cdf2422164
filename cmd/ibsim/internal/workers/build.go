// Package workers compiles a Go scenario with the user's toolchain, against the library that this program carries.
// It plays runs in worker processes, so that a crash costs one run and no garbage collector is shared.
package workers

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/internal/base/cache"
)

// Program is a compiled Go scenario.
type Program struct {
	// Files are the .go files that were named, the one with func main first.
	Files []string
	// Hash covers all that the program was compiled from, but for the library and Go's own packages.
	Hash string
	// Sources has the hash of each of the user's files among that, by its path from the folder of Files.
	Sources map[string]string
	// UnseenState, unless empty, says why a worker cannot tell whether a run has left anything behind.
	// Whoever makes a Program without Build vouches for its package-level variables.
	UnseenState string
	// Path is that of the executable.
	Path string `json:"-"`
}

// errNoToolchain means that there is no go command to build with.
var errNoToolchain = errors.New("a .go scenario needs the Go toolchain (" + goVersion + " or later), but there is no go command in PATH; built-in scenarios need none")

// Build compiles the scenario of some NamedFiles. The toolchain's own cache makes that quick when nothing has changed.
func Build(files []string) (*Program, error) {
	b, err := load(files)
	if err != nil {
		return nil, err
	}
	defer b.workspace.remove()
	return b.compile()
}

// CallsMain reports whether the program of a file with func main calls script.Main, in any of the user's packages.
// It looks into those that can be found, so that a scenario with a broken import is still taken for one.
func CallsMain(path string) bool {
	b, err := newBuilder([]string{path})
	if err != nil {
		return false
	}
	defer b.workspace.remove()
	_ = b.findPackages()
	for _, pkg := range slices.DeleteFunc(b.packages, func(p goPackage) bool { return !p.isUsers() }) {
		for _, name := range slices.Concat(pkg.GoFiles, pkg.CgoFiles) {
			text, _ := os.ReadFile(filepath.Join(pkg.Dir, name)) // what cannot be read calls nothing
			if bytes.Contains(text, []byte("script.Main(")) {
				return true
			}
		}
	}
	return false
}

// builder knows the packages of one scenario.
type builder struct {
	files     []string // as they were named
	dir       string   // their folder, absolute and without links
	targets   []string // the main package, as the go command takes it
	workspace *workspace
	packages  []goPackage // each after those that it imports
	program   *Program    // less its Path
}

// goPackage is what go list says of a package.
type goPackage struct {
	ImportPath, Dir string
	Standard        bool
	Module          *goModule
	Imports         []string
	Error           *struct{ Pos, Err string }

	GoFiles, CgoFiles, EmbedFiles                               []string
	CFiles, CXXFiles, HFiles, SFiles, FFiles, MFiles, SysoFiles []string
}

type goModule struct {
	Path, Version, GoVersion string
	Replace                  *goModule
}

func (p goPackage) isLibrary() bool { return p.Module != nil && p.Module.Path == libraryPath }

// isUsers reports whether the package lies in a folder of the user's, and not in Go's or ibsim's.
func (p goPackage) isUsers() bool {
	m := p.Module
	return !p.Standard && !p.isLibrary() && (m == nil || m.Version == "" || m.Replace != nil && m.Replace.Version == "")
}

// foreignFiles returns the sources that are in another language than Go.
func (p goPackage) foreignFiles() []string {
	return slices.Concat(p.CFiles, p.CXXFiles, p.HFiles, p.SFiles, p.FFiles, p.MFiles, p.SysoFiles)
}

func newBuilder(files []string) (*builder, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return nil, fmt.Errorf("%s: %w", files[0], errNoToolchain)
	}
	w, err := tempWorkspace()
	if err != nil {
		return nil, fmt.Errorf("%s: cannot prepare the build: %w", files[0], err)
	}
	return &builder{files: files, dir: folderOf(files[0]), workspace: w}, nil
}

// load returns a builder that has found and hashed all the sources. The caller removes its workspace.
func load(files []string) (*builder, error) {
	b, err := newBuilder(files)
	if err != nil {
		return nil, err
	}
	err = b.findPackages()
	if err == nil {
		err = b.listError()
	}
	if err == nil {
		b.program, err = b.describe()
	}
	if err != nil {
		b.workspace.remove()
		return nil, b.explain(err)
	}
	return b, nil
}

func folderOf(file string) string { return RealPath(filepath.Dir(file)) }

// findPackages brings in the user's module only if the library is not enough,
// so that a scenario which stands alone builds whatever state that module is in.
func (b *builder) findPackages() error {
	if err := b.findTargets(); err != nil {
		return err
	}
	err := b.list()
	if err != nil || b.listError() != nil {
		if err := b.workspace.join(b.dir); err != nil {
			return err
		}
		if err := b.list(); err != nil {
			return err
		}
	}
	// Of the public packages, only scenarios/sweep imports other modules.
	for _, pkg := range b.packages {
		if pkg.Error != nil && b.libraryImports(pkg) {
			b.workspace.requireForLibrary(pkg.ImportPath)
		}
	}
	if len(b.workspace.requires) > 0 {
		return b.list()
	}
	return nil
}

func (b *builder) libraryImports(pkg goPackage) bool {
	return slices.ContainsFunc(b.packages, func(p goPackage) bool { return p.isLibrary() && slices.Contains(p.Imports, pkg.ImportPath) })
}

// findTargets takes several files as go run does, and one file with its siblings.
func (b *builder) findTargets() error {
	for _, file := range b.files {
		b.targets = append(b.targets, filepath.Join(b.dir, filepath.Base(file)))
	}
	main := ParseGoFile(b.targets[0])
	if main.IsTest() || main.Package != "main" && !main.Broken {
		return errors.New("a scenario is a program: name the file of package main that has its func main")
	}
	if len(b.files) == 1 && main.HasMain {
		// Outside module mode, go list applies the user's build tags to any folder.
		listed, err := goTool(b.dir, []string{"GO111MODULE=off"}, "list", "-e", "-find", "-json", "-mod=", "-modfile=", "-buildvcs=false")
		if err != nil {
			return err
		}
		var folder goPackage
		if err := json.Unmarshal(listed, &folder); err != nil {
			return err
		}
		var siblings []GoFile
		for _, name := range slices.Concat(folder.GoFiles, folder.CgoFiles) {
			siblings = append(siblings, ParseGoFile(filepath.Join(b.dir, name)))
		}
		program := withSiblings(main, siblings)
		for _, file := range program[1:] {
			b.targets = append(b.targets, file.Path)
		}
		// A list of files cannot name C or assembly.
		compilesForeign := len(folder.SFiles) > 0 || len(folder.CgoFiles) > 0 && len(folder.foreignFiles()) > 0
		if compilesForeign && len(program) == len(siblings) && findAbove(b.dir, "go.mod") != "" {
			b.targets = []string{b.dir}
		}
	}
	slices.Sort(b.targets) // which fixes the order of their init functions
	b.targets = slices.Compact(b.targets)
	return nil
}

func (b *builder) list() error {
	if err := b.workspace.write(); err != nil {
		return err
	}
	listed, err := b.workspace.run(nil, "list", append([]string{"-e", "-deps", "-json"}, b.targets...)...)
	if err != nil {
		return err
	}
	b.packages = nil
	for stream := json.NewDecoder(bytes.NewReader(listed)); stream.More(); {
		var pkg goPackage
		if err := stream.Decode(&pkg); err != nil {
			return err
		}
		b.packages = append(b.packages, pkg)
	}
	return nil
}

// listError returns what is wrong with the packages, short of compiling them.
func (b *builder) listError() error {
	var all []error
	for _, pkg := range b.packages {
		switch {
		case pkg.Error == nil:
		case len(b.workspace.requires) > 0 && b.libraryImports(pkg):
			return fmt.Errorf("the package scenarios/sweep needs other modules, which the go command fetches once: %s", pkg.Error.Err)
		default:
			all = append(all, errors.New(strings.TrimPrefix(pkg.Error.Pos+": "+pkg.Error.Err, ": ")))
		}
	}
	return errors.Join(all...)
}

func (b *builder) compile() (*Program, error) {
	p := b.program
	// A program has its sources' paths in it, so a copy of them elsewhere gets a worker of its own.
	key := sha256.Sum256(fmt.Append(nil, LibraryHash(), p.Hash, b.targets))
	entry, err := cache.Use(fmt.Sprintf("worker-%.8x", key))
	if err != nil {
		return nil, fmt.Errorf("%s: cannot prepare the build: %w", b.files[0], err)
	}
	defer cache.Prune(filepath.Dir(entry))
	p.Path = filepath.Join(entry, "worker")
	// With GOTMPDIR beside it the program is renamed into place, so runs side by side never see half of one.
	build := func(targets []string) error {
		if err := b.workspace.write(); err != nil {
			return err
		}
		_, err := b.workspace.run([]string{"GOTMPDIR=" + entry}, "build", append([]string{"-buildmode=exe", "-o", p.Path}, targets...)...)
		return err
	}
	p.UnseenState = b.declareVariables()
	err = build(b.targetsWithVariables())
	if err != nil && len(b.workspace.added) > 0 { // so that an error is never about the added files
		b.workspace.added, p.UnseenState = nil, "the scenario's variables cannot be listed"
		err = build(b.targets)
	}
	if err != nil {
		return nil, b.explain(err)
	}
	if !p.sourcesUnchanged() {
		return nil, fmt.Errorf("%s: a source file changed while it was compiled; try again", b.files[0])
	}
	return p, nil
}

var (
	packageHeading = regexp.MustCompile(`(?m)^(# .*|package command-line-arguments)\n`)
	position       = regexp.MustCompile(`(?m)^(\s*)([^:\n]+\.(?:go|mod|work|c|h|s)):(\d+)`)
	missingModule  = regexp.MustCompile(`cannot find module providing package (\S+): import lookup disabled by -mod=readonly`)
)

// explain words an error of the go command for a user who is not in our workspace.
func (b *builder) explain(err error) error {
	text := packageHeading.ReplaceAllString(err.Error(), "")
	text = position.ReplaceAllStringFunc(text, func(match string) string {
		parts := position.FindStringSubmatch(match)
		return parts[1] + b.asNamed(parts[2]) + ":" + parts[3]
	})
	advice := "; to add it, run go get $1 in the scenario's module"
	switch m, _ := readModule(b.dir); {
	case m == nil:
		advice = "; to import other packages than Go's and ibsim's, a scenario must be in a module (go mod init)"
	case m.path() == libraryPath:
		advice = "; in a checkout of ibsim, a scenario that imports other packages than Go's and ibsim's needs a module of its own (go mod init)"
	}
	return fmt.Errorf("%s does not compile:\n%s", b.files[0], missingModule.ReplaceAllString(text, "no required module provides package $1"+advice))
}

// asNamed returns a path that the go command has printed, in the way that the user has named the scenario.
func (b *builder) asNamed(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(b.workspace.dir, path)
	}
	relative, err := filepath.Rel(b.dir, path)
	if err != nil {
		return path
	}
	named := filepath.Join(filepath.Dir(b.files[0]), relative)
	if RealPath(named) != RealPath(path) || len(named) > len(path) {
		return path
	}
	return named
}
