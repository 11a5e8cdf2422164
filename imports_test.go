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

// layers lists the folders from the bottom up. A package may import only its own layer and those before it.
// A package belongs to the longest folder that holds it.
var layers = [][]string{
	{"sim", "internal/engine", "internal/draw"},
	{"errprofile"},
	{"fabric"},
	{"internal/check/oracle", "internal/check/transition", "internal/hardware", "internal/network", "internal/param"},
	{"nodes"},
	{"internal/observe/seam"},
	{"internal/check/cmoracle", "internal/check/rcoracle", "internal/check/rdmoracle", "internal/measure", "internal/transport", "internal/mgmt"},
	{"internal/hca"},
	{"internal/check", "internal/observe", "internal/outside"},
	{"internal/exposure"},
	{"internal/world", "internal/worker"},
	{"scenarios"},
	{"internal/hunt", "internal/study"},
	{"scenarios/scripttest", "scenarios/sweep"},
	{"cmd"},
}

// unlayered folders serve every layer. What they import counts against those who import them.
var unlayered = []string{"internal/base", "internal/testing"}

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

func holds(folder, pkg string) bool { return strings.HasPrefix(pkg+"/", folder+"/") }

// layerOf returns a package's place in layers, or -1.
func layerOf(pkg string) int {
	layer, longest := -1, 0
	for i, folders := range layers {
		for _, folder := range folders {
			if holds(folder, pkg) && len(folder) > longest {
				layer, longest = i, len(folder)
			}
		}
	}
	return layer
}

func TestImportsPointOneWay(t *testing.T) {
	all := imports(t)
	for pkg := range all {
		if pkg == "." || slices.ContainsFunc(unlayered, func(folder string) bool { return holds(folder, pkg) }) {
			continue
		}
		layer := layerOf(pkg)
		if layer < 0 {
			t.Errorf("%s is in no layer", pkg)
			continue
		}
		for _, imported := range reached(all, pkg) {
			if layerOf(imported) > layer {
				t.Errorf("%s depends on %s", pkg, imported)
			}
		}
	}
}

// A scenario and its tests are built with no network, so the public packages, scripttest among them,
// must need only the standard library. The exception is scenarios/sweep, whose statistics are gonum's.
func TestScenariosNeedNoOtherModule(t *testing.T) {
	all := imports(t)
	for pkg := range all {
		if holds("cmd", pkg) || holds("internal", pkg) || pkg == "scenarios/sweep" {
			continue
		}
		for _, imported := range reached(all, pkg) {
			if strings.Contains(firstElement(imported), ".") {
				t.Errorf("%s depends on %s", pkg, imported)
			}
		}
	}
}

// isModel reports whether a package takes part in a run. A worker only carries runs to and from its process.
func isModel(pkg string) bool {
	layer := layerOf(pkg)
	return layer >= 0 && layer <= layerOf("scenarios") && pkg != "internal/worker"
}

func TestModelReadsNoWallClock(t *testing.T) {
	for pkg, imported := range imports(t) {
		if isModel(pkg) && slices.Contains(imported, "time") {
			t.Errorf("%s imports time", pkg)
		}
	}
}

// A bug in code that an oracle shared with its state machine would blind it.
func TestRCOracleSharesNoLogicWithRC(t *testing.T) {
	if slices.Contains(reached(imports(t), "internal/check/rcoracle"), "internal/transport/rcqp") {
		t.Error("the oracle depends on the state machine")
	}
}
