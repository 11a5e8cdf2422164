package report

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/chart"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
	"github.com/ibsim/ibsim/internal/base/wholefile"
)

const plotFolder = "plots"

// plot is a chart, and the name of its files.
type plot struct {
	*chart.Chart
	Name string
}

func (p plot) caption() string { return strings.Join(p.Caption(), " ") }

// WriteSweep writes dir/report.html, and in dir/plots each figure as SVG, PNG and PDF, with its caption as text. Each file
// appears whole or not at all. Of the plots of earlier calls, it removes those that it does not replace.
// It adds to the sweep's warnings those about its figures.
func WriteSweep(dir string, s *results.Sweep) error {
	all := plotsOf(s)
	s.Warnings = append(s.Warnings, all.warnings()...)
	files, err := renderPlots(all.list())
	if err != nil {
		return err
	}
	html, err := renderSweep(s, all)
	if err != nil {
		return err
	}
	if err := replacePlots(filepath.Join(dir, plotFolder), files); err != nil {
		return err
	}
	return writeWhole(filepath.Join(dir, "report.html"), html)
}

// renderPlots draws on all cores.
func renderPlots(plots []plot) ([]plotFile, error) {
	const filesEach = 4
	files := make([]plotFile, filesEach*len(plots))
	var drawing errgroup.Group
	drawing.SetLimit(runtime.GOMAXPROCS(0))
	for i, p := range plots {
		drawing.Go(func() error {
			png, pngErr := p.PNG()
			pdf, pdfErr := p.PDF()
			if err := errors.Join(pngErr, pdfErr); err != nil {
				return fmt.Errorf("plot %s: %w", p.Name, err)
			}
			copy(files[filesEach*i:], []plotFile{
				{p.Name + ".svg", p.SVG()}, {p.Name + ".png", png}, {p.Name + ".pdf", pdf}, {p.Name + ".txt", []byte(p.caption() + "\n")},
			})
			return nil
		})
	}
	return files, drawing.Wait()
}

// ledgerName is the file that tells our plots from the user's files: a line each, as sha256sum writes them.
const ledgerName = ".written"

type plotFile struct {
	name string
	data []byte
}

func (f plotFile) ledgerLine() string { return fmt.Sprintf("%x  %s\n", sha256.Sum256(f.data), f.name) }

// replacePlots writes files, and removes those of earlier calls that are still as they were written.
func replacePlots(dir string, files []plotFile) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	ledger := filepath.Join(dir, ledgerName)
	earlier, err := os.ReadFile(ledger)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var current []byte
	for _, f := range files {
		current = append(current, f.ledgerLine()...)
	}
	// Both are listed first, so that a call that is killed leaves no file unaccounted for.
	if err := writeWhole(ledger, slices.Concat(current, earlier)); err != nil {
		return err
	}
	// Removing comes before writing, as a file system may take an old name and a new one for the same.
	for line := range strings.Lines(string(earlier)) {
		_, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
		if name != filepath.Base(name) || slices.ContainsFunc(files, func(f plotFile) bool { return f.name == name }) {
			continue
		}
		if data, err := os.ReadFile(filepath.Join(dir, name)); err == nil && (plotFile{name, data}).ledgerLine() == line {
			if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	for _, f := range files {
		if err := writeWhole(filepath.Join(dir, f.name), f.data); err != nil {
			return err
		}
	}
	return writeWhole(ledger, current)
}

func writeWhole(path string, data []byte) error { return wholefile.Replace(path, 0o666).Fill(data) }

var unfitForNames = regexp.MustCompile(`^[.-]|[^A-Za-z0-9_.-]|^$`)

// fileNames hands out names that are safe in a path and a link, and differ in more than case.
type fileNames map[string]bool

func (taken fileNames) claim(wish string) string {
	const longest = 100
	stem := unfitForNames.ReplaceAllString(wish, "_")
	stem = stem[:min(len(stem), longest)]
	name := stem
	for n := 2; taken[strings.ToLower(name)]; n++ {
		name = fmt.Sprint(stem, "-", n)
	}
	taken[strings.ToLower(name)] = true
	return name
}
