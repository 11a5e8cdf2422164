package ibsim_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/ibsim/ibsim/"

// layers lists the top-level folders; each may import only those before it.
var layers = []string{"sim", "errprofile", "fabric", "nodes", "scenarios", "cmd"}

// imports returns what each package of the module imports, less its tests.
func imports(t *testing.T) map[string][]string {
	t.Helper()
	all := map[string][]string{}
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || strings.Contains(name, "testdata/") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			all[path.Dir(name)] = append(all[path.Dir(name)], strings.TrimPrefix(imported, module))
		}
		return nil
	})
	if err != nil || len(all["fabric"]) == 0 {
		t.Fatalf("found %d packages, error %v", len(all), err)
	}
	return all
}

// reached returns all that a package imports, directly or through others of the module.
func reached(all map[string][]string, from string) []string {
	found := []string{from}
	for i := 0; i < len(found); i++ {
		for _, next := range all[found[i]] {
			if !slices.Contains(found, next) {
				found = append(found, next)
			}
		}
	}
	return found[1:]
}

func firstElement(pkg string) string {
	first, _, _ := strings.Cut(pkg, "/")
	return first
}

// layerOf returns a package's place in layers, or -1. The machinery in internal/X counts as X.
func layerOf(pkg string) int {
	return slices.Index(layers, firstElement(strings.TrimPrefix(pkg, "internal/")))
}

func TestImportsPointUpward(t *testing.T) {
	all := imports(t)
	for pkg := range all {
		layer := layerOf(pkg)
		for _, imported := range reached(all, pkg) {
			if layer >= 0 && layerOf(imported) > layer {
				t.Errorf("%s depends on %s", pkg, imported)
			}
		}
	}
}

// A .go scenario is built with no network, so what it needs must stand on the standard library.
func TestScenariosNeedNoOtherModule(t *testing.T) {
	for _, imported := range reached(imports(t), "scenarios") {
		if strings.Contains(firstElement(imported), ".") {
			t.Errorf("scenarios depends on %s", imported)
		}
	}
}

func TestModelReadsNoWallClock(t *testing.T) {
	for pkg, imported := range imports(t) {
		if layer := layerOf(pkg); layer >= 0 && layers[layer] != "cmd" && slices.Contains(imported, "time") {
			t.Errorf("%s imports time", pkg)
		}
	}
}
