package workers

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/ibsim/ibsim/internal/base/wholefile"
)

var (
	//go:embed starter/main.go
	starter []byte
	//go:embed starter/main_test.go
	starterTest []byte
)

// libraryCopy is hidden, so that ibsim run and ./... pass over it.
const libraryCopy = ".ibsim"

// WriteStarter writes a scenario and its test into a folder, and returns the scenario's path. It replaces nothing.
//
// Unless the folder lies in a module that builds against ibsim already, it becomes a module with its own copy
// of the library. So Go's tools work in it with no network and no ibsim, wherever it is checked out.
func WriteStarter(dir string) (scenario string, err error) {
	name := fileStem(filepath.Base(absolute(dir)))
	files := map[string][]byte{name + ".go": starter, name + "_test.go": starterTest}
	for _, taken := range []string{name + ".go", "go.mod", libraryCopy, name + "_test.go"} {
		if path := filepath.Join(dir, taken); wholefile.Exists(path) {
			return "", fmt.Errorf("%s exists already: choose another name", path)
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	home := RealPath(dir)
	outer, err := readModule(home)
	if err != nil {
		return "", err
	}
	if outer != nil && outer.path() == libraryPath {
		outer = nil
	}
	if outer == nil || !hasLibrary(home) {
		if err := addModuleFiles(files, home, outer); err != nil {
			return "", err
		}
		if err := unpackLibrary(filepath.Join(dir, libraryCopy)); err != nil {
			return "", err
		}
	}
	if err := writeFiles(dir, files); err != nil { // half a folder would be in the way of the next try
		for name := range files {
			_ = os.Remove(filepath.Join(dir, name)) // it may not have been written
		}
		return "", errors.Join(err, os.RemoveAll(filepath.Join(dir, libraryCopy)))
	}
	return filepath.Join(dir, name+".go"), nil
}

// fileStem avoids the names that mean something to Go, such as link_test.go, my_linux.go and .hidden.go.
func fileStem(folder string) string {
	return cmp.Or(strings.TrimLeft(strings.ReplaceAll(folder, "_", "-"), "./-"), "scenario")
}

// hasLibrary reports whether the starter's imports resolve in a folder, with no network.
func hasLibrary(dir string) bool {
	env := []string{"GOPROXY=off", "GONOPROXY=none", "GOFLAGS=-buildvcs=false"} // and so without any -mod=mod of the user's
	_, err := goTool(dir, env, "list", "-deps", libraryPath+"/scenarios/scripttest")
	return err == nil
}

// addModuleFiles adds a go.mod, and a go.work if one above would refuse a module that it does not list.
func addModuleFiles(files map[string][]byte, dir string, outer *userModule) error {
	files["go.mod"] = starterModule(dir, outer)
	workFile := findAbove(dir, "go.work")
	if workFile == "" || filepath.Dir(workFile) == dir {
		return nil
	}
	w := newWorkspace(filepath.Join(dir, libraryCopy))
	used, err := w.joinWorkFile(workFile)
	if err != nil {
		return err
	}
	if err := w.use(used...); err != nil {
		return err
	}
	files["go.work"] = w.workFile(func(path string) string { return fromFolder(dir, path) })
	return nil
}

// starterModule returns the go.mod of a new folder. Within an outer module it has the path that a package
// would have there, so that it may import the internal ones.
func starterModule(dir string, outer *userModule) []byte {
	name, replaces := "scenario", ""
	if outer != nil {
		name = path.Join(outer.path(), fromFolder(outer.dir, dir))
		if module.CheckImportPath(name) != nil {
			name = path.Join(outer.path(), "scenario")
		}
		replaces = "\n// To import packages of the module around this one, run go mod tidy.\n" +
			replaceLine(module.Version{Path: outer.path()}, module.Version{Path: fromFolder(dir, outer.dir)})
		for _, r := range outer.Replace {
			if r.New.Version == "" && !filepath.IsAbs(r.New.Path) {
				r.New.Path = fromFolder(dir, resolve(outer.dir, r.New.Path))
			}
			if r.Old.Path != libraryPath && r.Old.Path != outer.path() {
				replaces += replaceLine(r.Old, r.New)
			}
		}
	}
	return fmt.Appendf(goMod(name, goVersion), "\nrequire %s v%s\n\n"+
		"// This copy is for go test and editors: commit it with the rest. ibsim run uses its own.\nreplace %[1]s => ./%[3]s\n%s",
		libraryPath, Release, libraryCopy, replaces)
}

// fromFolder returns one absolute path as seen from another, in the form that a go.mod takes for a folder.
func fromFolder(dir, path string) string {
	relative, _ := filepath.Rel(dir, path)
	if modfile.IsDirectoryPath(relative) {
		return relative
	}
	return "./" + relative
}
