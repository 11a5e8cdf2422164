package main

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

const module = "github.com/ibsim/ibsim"

// protocol is a state machine, and the scenario that is hunted for its bugs.
type protocol struct{ name, folder string }

func protocols() []*protocol {
	return []*protocol{{"rc", "internal/transport/rcqp"}, {"rdm", "internal/transport/rdmep"}, {"cm", "internal/transport/connmgr"}}
}

func (p *protocol) scenario() string { return filepath.Join("testdata", "hunts", p.name+".go") }

// leftOut matches the files that hold no state machine of ours: settings, reports, and what only real programs drive.
var leftOut = regexp.MustCompile(`(_test|^config|^inspect.*|^census|^prefetch|^bare.*|^linux)\.go$`)

// sources is the state machines, rewritten into a folder.
type sources struct {
	dir     string
	files   *token.FileSet
	info    *types.Info
	sites   []site
	overlay map[string]string
}

// rewriteAll works in the module's root.
func rewriteAll(dir string) (*sources, error) {
	s := &sources{dir: dir, files: token.NewFileSet(), info: &types.Info{Types: map[ast.Expr]types.TypeAndValue{}}, overlay: map[string]string{}}
	for _, p := range protocols() {
		if err := s.rewritePackage(p); err != nil {
			return nil, err
		}
	}
	text, err := json.Marshal(map[string]map[string]string{"Replace": s.overlay})
	if err != nil {
		return nil, err
	}
	return s, os.WriteFile(s.overlayPath(), text, 0o666)
}

func (s *sources) overlayPath() string { return filepath.Join(s.dir, "overlay.json") }

func (s *sources) rewritePackage(p *protocol) error {
	files, err := s.load(p)
	if err != nil {
		return err
	}
	for _, file := range files {
		path := s.files.Position(file.Pos()).Filename
		if leftOut.MatchString(filepath.Base(path)) {
			continue
		}
		r := &rewriter{sources: s, protocol: p}
		if r.text, err = os.ReadFile(path); err != nil {
			return err
		}
		s.overlay[path] = filepath.Join(s.dir, p.name+"-"+filepath.Base(path))
		if err := os.WriteFile(s.overlay[path], r.rewrite(file), 0o666); err != nil {
			return err
		}
	}
	return nil
}

// load parses a package, and finds the types of its expressions.
func (s *sources) load(p *protocol) (files []*ast.File, err error) {
	names, err := goCommand("list", "-f", `{{join .GoFiles " "}}`, "./"+p.folder)
	if err != nil {
		return nil, err
	}
	for _, name := range strings.Fields(names) {
		file, err := parser.ParseFile(s.files, filepath.Join(p.folder, name), nil, 0)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	config := types.Config{Importer: importer.ForCompiler(s.files, "gc", openExport)}
	_, err = config.Check(module+"/"+p.folder, s.files, files, s.info)
	return files, err
}

func openExport(importPath string) (io.ReadCloser, error) {
	path, err := goCommand("list", "-export", "-f", "{{.Export}}", importPath)
	if err != nil {
		return nil, err
	}
	return os.Open(strings.TrimSpace(path))
}

func (s *sources) program(p *protocol) string   { return filepath.Join(s.dir, p.name) }
func (s *sources) unitTests(p *protocol) string { return filepath.Join(s.dir, p.name+".test") }

// build makes a protocol's scenario and its unit tests, each with all mutants in it.
func (s *sources) build(p *protocol) error {
	if _, err := goCommand("build", "-overlay", s.overlayPath(), "-o", s.program(p), p.scenario()); err != nil {
		return err
	}
	_, err := goCommand("test", "-c", "-vet=off", "-overlay", s.overlayPath(), "-o", s.unitTests(p), "./"+p.folder)
	return err
}

func goCommand(args ...string) (output string, err error) {
	cmd := exec.Command("go", args...)
	cmd.Stderr = os.Stderr
	text, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return string(text), nil
}
