package workers

import (
	"fmt"
	"go/ast"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A worker plays run after run only while package carryover finds the user's variables unchanged.
// The build tells it of them, by a file that it lays over each of the user's packages.

const variablesFile = "ibsim_variables.go"

const variablesTemplate = `package %s

import _ "unsafe"

//go:linkname ibsimDeclareVariable ` + libraryPath + `/internal/worker/carryover.Declare
func ibsimDeclareVariable(name string, address interface{})

func init() {
%s}
`

// statelessPackages are those of Go's in which a scenario can leave nothing for a later run, but through statefulNames.
// Each stands for the packages below it too.
var statelessPackages = strings.Fields(`bufio bytes cmp compress container context crypto embed encoding errors fmt hash index io iter
	log maps math os path reflect regexp slices sort strconv strings sync text time unicode`)

var statefulNames = map[string][]string{
	"log":       strings.Fields("Default SetFlags SetOutput SetPrefix"),
	"log/slog":  strings.Fields("SetDefault SetLogLoggerLevel"),
	"math/rand": strings.Fields("Seed"),
	"os":        strings.Fields("Args Chdir Clearenv Setenv Unsetenv"),
	"os/signal": strings.Fields("Ignore Notify NotifyContext"),
	"time":      strings.Fields("AfterFunc"),
}

// declareVariables adds those files to the workspace. If state may be kept where
// carryover does not look, it adds none, and says why.
func (b *builder) declareVariables() (unseen string) {
	added := map[string][]byte{}
	for _, pkg := range b.packages {
		if pkg.Standard || pkg.isLibrary() {
			continue
		}
		if !pkg.isUsers() || len(pkg.CgoFiles)+len(pkg.foreignFiles()) > 0 {
			return "the scenario uses " + pkg.ImportPath + ", which is another module's or not all in Go"
		}
		var calls strings.Builder
		var file GoFile
		for _, name := range pkg.GoFiles {
			file = ParseGoFile(filepath.Join(pkg.Dir, name))
			if use := b.unseenState(file); use != "" {
				return name + " " + use
			}
			for _, variable := range file.variables() {
				fmt.Fprintf(&calls, "\tibsimDeclareVariable(%q, &%s)\n", file.Package+"."+variable, variable)
			}
		}
		if slices.Contains(pkg.GoFiles, variablesFile) {
			return "the scenario has a file named " + variablesFile
		}
		if calls.Len() > 0 {
			added[filepath.Join(pkg.Dir, variablesFile)] = fmt.Appendf(nil, variablesTemplate, file.Package, &calls)
		}
	}
	b.workspace.added = added
	return ""
}

// targetsWithVariables returns the targets, with the file that was added to the main package.
func (b *builder) targetsWithVariables() []string {
	added := filepath.Join(b.dir, variablesFile)
	if b.workspace.added[added] == nil || b.targets[0] == b.dir {
		return b.targets
	}
	return append(slices.Clip(b.targets), added)
}

// variables returns the names of the file's package-level variables.
func (f GoFile) variables() (names []string) {
	for _, decl := range f.syntax.Decls {
		if group, isGroup := decl.(*ast.GenDecl); isGroup && group.Tok == token.VAR {
			for _, spec := range group.Specs {
				for _, name := range spec.(*ast.ValueSpec).Names {
					names = append(names, name.Name)
				}
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "_" })
}

// unseenState says how a file may keep state outside the user's variables, or returns "".
func (b *builder) unseenState(f GoFile) (use string) {
	standard := map[string]string{} // the paths of Go's packages, by the file's names for them
	for _, spec := range f.syntax.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		if !slices.ContainsFunc(b.packages, func(p goPackage) bool { return p.Standard && p.ImportPath == imported }) {
			continue
		}
		name := path.Base(strings.TrimSuffix(imported, "/v2"))
		if spec.Name != nil {
			name = spec.Name.Name
		}
		root, _, _ := strings.Cut(imported, "/")
		if name == "." || !slices.Contains(statelessPackages, root) {
			return "imports " + imported
		}
		standard[name] = imported
	}
	// member returns the package and the name that an expression such as os.Args stands for.
	member := func(n ast.Node) (pkg, name string) {
		if selector, isSelector := n.(*ast.SelectorExpr); isSelector {
			if left, isName := selector.X.(*ast.Ident); isName {
				return standard[left.Name], selector.Sel.Name
			}
		}
		return "", ""
	}
	for n := range ast.Preorder(f.syntax) {
		if pkg, name := member(n); slices.Contains(statefulNames[pkg], name) {
			return "uses " + pkg + "." + name
		}
		switch n := n.(type) {
		case *ast.GoStmt:
			return "has a go statement"
		case *ast.AssignStmt:
			for _, target := range n.Lhs {
				if pkg, name := member(target); pkg != "" {
					return "sets " + pkg + "." + name
				}
			}
		}
	}
	return ""
}
