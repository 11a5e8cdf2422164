package workers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/ibsim/ibsim/internal/base/wholefile"
)

// goTool runs the go command in a folder. If that fails, the error is what it printed.
func goTool(dir string, env []string, args ...string) ([]byte, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GO111MODULE=on", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	cmd.Env = append(cmd.Env, "GOGC=300") // the low value that ibsim run sets for a run would nearly double a build's time
	cmd.Env = append(cmd.Env, env...)
	output, err := cmd.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed && len(exit.Stderr) > 0 {
		return nil, errors.New(string(bytes.TrimSpace(exit.Stderr)))
	}
	return output, err
}

// userModule is a module of the user's.
type userModule struct {
	dir string
	*modfile.File
}

// readModule returns the module that holds a folder, or nil.
func readModule(dir string) (*userModule, error) {
	path := findAbove(dir, "go.mod")
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := modfile.Parse(path, text, nil)
	if err != nil {
		return nil, err
	}
	if file.Module == nil {
		return nil, fmt.Errorf("%s:1: there is no module line", path)
	}
	return &userModule{filepath.Dir(path), file}, nil
}

func (m *userModule) path() string { return m.Module.Mod.Path }

// findAbove returns the path of the nearest file of that name in a folder or above it, or "".
func findAbove(dir, name string) string {
	for !wholefile.Exists(filepath.Join(dir, name)) {
		if dir == filepath.Dir(dir) {
			return ""
		}
		dir = filepath.Dir(dir)
	}
	return filepath.Join(dir, name)
}

// workFileOf returns the path of the go.work that is in force in a folder, or "".
func workFileOf(dir string) string {
	switch named := os.Getenv("GOWORK"); named {
	case "off":
		return ""
	case "", "auto":
		return findAbove(dir, "go.work")
	default:
		return named
	}
}

// resolve returns a path that a file in some folder names, as seen from anywhere.
func resolve(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// RealPath returns a path as an absolute one and, if it exists, without links.
func RealPath(path string) string { return resolve("", absolute(path)) }

// workspace is a go.work of our own, in a temporary folder, that joins the library to the user's modules.
// A module of a workspace stands for all its versions, so the library wins over whatever they require,
// and the go command writes to none of their files.
type workspace struct {
	dir       string
	goVersion string
	uses      []string // the folders of the library and the user's modules
	paths     []string // the module paths of the user's
	replaces  map[module.Version]module.Version
	requires  []module.Version  // what the library needs of other modules
	sums      []byte            // go.work.sum
	vendored  map[string][]byte // by its path, a go.mod for each module in a vendor folder
	added     map[string][]byte // by its path, a file that one of the user's packages is built with
}

func newWorkspace(library string) *workspace {
	return &workspace{goVersion: goVersion, uses: []string{library}, replaces: map[module.Version]module.Version{}, vendored: map[string][]byte{}}
}

// tempWorkspace returns one that has the cache's library, and a folder for its files.
func tempWorkspace() (*workspace, error) {
	library, err := cachedLibrary()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "ibsim-build")
	if err != nil {
		return nil, err
	}
	w := newWorkspace(library)
	w.dir = RealPath(dir)
	return w, nil
}

func (w *workspace) library() string { return w.uses[0] }

func (w *workspace) remove() { _ = os.RemoveAll(w.dir) } // at worst a few temporary files stay

// join adds the module that holds a folder, and the workspace around it.
func (w *workspace) join(dir string) error {
	own, err := readModule(dir)
	if err != nil || own == nil {
		return err
	}
	root := own.dir // of the vendor folder
	modules := []string{own.dir}
	// The module that ibsim new writes inside another names that one in a replace line.
	for _, r := range own.Replace {
		if outer := resolve(own.dir, r.New.Path); r.New.Version == "" && strings.HasPrefix(own.dir, outer+string(filepath.Separator)) {
			modules = append(modules, outer)
			root = outer
		}
	}
	if path := workFileOf(root); path != "" {
		used, err := w.joinWorkFile(path)
		if err != nil {
			return err
		}
		if slices.Contains(used, root) {
			root = filepath.Dir(path)
		}
		modules = append(modules, used...)
	}
	if err := w.use(modules...); err != nil {
		return err
	}
	w.useVendor(filepath.Join(root, "vendor"))
	return nil
}

// joinWorkFile takes over what a go.work replaces, and returns the folders that it uses.
func (w *workspace) joinWorkFile(path string) (used []string, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	work, err := modfile.ParseWork(path, text, nil)
	if err != nil {
		return nil, err
	}
	dir := filepath.Dir(path)
	for _, r := range work.Replace {
		if r.New.Version == "" {
			r.New.Path = resolve(dir, r.New.Path)
		}
		if r.Old.Path != libraryPath {
			w.replaces[r.Old] = r.New
		}
	}
	for _, use := range work.Use {
		if !wholefile.Exists(filepath.Join(resolve(dir, use.Path), "go.mod")) {
			return nil, fmt.Errorf("%s:%d: %s has no go.mod", path, use.Syntax.Start.Line, use.Path)
		}
		used = append(used, resolve(dir, use.Path))
	}
	w.sums, _ = os.ReadFile(path + ".sum") // there need be none
	return used, nil
}

// use adds modules, but for a checkout of ibsim.
func (w *workspace) use(dirs ...string) error {
	for _, dir := range dirs {
		m, err := readModule(dir)
		if err != nil {
			return err
		}
		if m == nil || m.path() == libraryPath || slices.Contains(w.paths, m.path()) {
			continue
		}
		w.uses = append(w.uses, m.dir)
		w.paths = append(w.paths, m.path())
		if m.Go != nil && version.Compare("go"+m.Go.Version, "go"+w.goVersion) > 0 {
			w.goVersion = m.Go.Version
		}
		// The go command would else fetch the go.mod of each version that is required of the library.
		for _, r := range m.Require {
			if r.Mod.Path == libraryPath {
				w.replaces[r.Mod] = module.Version{Path: w.library()}
			}
		}
	}
	return nil
}

// useVendor replaces each module that a vendor folder lists by its copy there. The go command
// itself would refuse the folder, as it was made for another set of modules than this workspace.
func (w *workspace) useVendor(vendor string) {
	list, _ := os.ReadFile(filepath.Join(vendor, "modules.txt")) // without it, nothing is vendored
	var name string
	for line := range strings.Lines(string(list)) {
		words := strings.Fields(line)
		if len(words) < 2 || !strings.HasPrefix(line, "#") {
			continue
		}
		language := "1.16" // as the go command assumes
		if words[0] == "#" {
			name = words[1]
		} else if words[len(words)-2] == "go" {
			language = words[len(words)-1]
		}
		if name != libraryPath && !slices.Contains(w.paths, name) {
			w.vendored[filepath.Join(vendor, name, "go.mod")] = goMod(name, language)
			w.replaces[module.Version{Path: name}] = module.Version{Path: filepath.Join(vendor, name)}
		}
	}
}

// requireForLibrary adds the module of a package that the library imports, at the version that ibsim was built with.
func (w *workspace) requireForLibrary(pkg string) {
	ours, _ := modfile.ParseLax("go.mod", embedded("go.mod"), nil) // ibsim was built from it
	for _, r := range ours.Require {
		if strings.HasPrefix(pkg+"/", r.Mod.Path+"/") && !slices.Contains(w.requires, r.Mod) {
			w.requires = append(w.requires, r.Mod)
		}
	}
}

// workFile returns the go.work, with each folder as spell gives it.
func (w *workspace) workFile(spell func(dir string) string) []byte {
	text := fmt.Appendf(nil, "go %s\n\nuse .\n", w.goVersion)
	for _, dir := range w.uses {
		text = fmt.Appendf(text, "use %s\n", modfile.AutoQuote(spell(dir)))
	}
	var lines []string
	for old, with := range w.replaces {
		if with.Version == "" {
			with.Path = spell(with.Path)
		}
		lines = append(lines, replaceLine(old, with))
	}
	slices.Sort(lines)
	return append(text, strings.Join(lines, "")...)
}

func replaceLine(old, with module.Version) string {
	spell := func(m module.Version) string { return strings.TrimSpace(modfile.AutoQuote(m.Path) + " " + m.Version) }
	return fmt.Sprintf("replace %s => %s\n", spell(old), spell(with))
}

// write makes the workspace's files. Its folder is a module too, which holds what the library requires.
func (w *workspace) write() error {
	files := map[string][]byte{"go.mod": goMod("ibsim.invalid/worker", goVersion), "go.sum": embedded("go.sum"), "go.work.sum": w.sums}
	for _, r := range w.requires {
		files["go.mod"] = fmt.Appendf(files["go.mod"], "require %s %s\n", r.Path, r.Version)
	}
	files["go.work"] = w.workFile(filepath.Clean)

	overlay := map[string]string{}
	for _, overlaid := range []map[string][]byte{w.vendored, w.added} {
		for path, text := range overlaid {
			name := fmt.Sprintf("overlaid-%d", len(overlay))
			files[name] = text
			overlay[path] = filepath.Join(w.dir, name)
		}
	}
	var err error
	files["overlay.json"], err = json.Marshal(struct{ Replace map[string]string }{overlay})
	return cmp.Or(err, writeFiles(w.dir, files))
}

// run runs go build or go list in the workspace, as it was last written.
func (w *workspace) run(env []string, command string, args ...string) ([]byte, error) {
	flags := []string{command, "-mod=readonly", "-modfile=", "-buildvcs=false", "-overlay=overlay.json"}
	return goTool(w.dir, append(env, "GOWORK="+filepath.Join(w.dir, "go.work")), append(flags, args...)...)
}
