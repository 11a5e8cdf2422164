package hunt

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/base/textfile"
	"github.com/ibsim/ibsim/internal/base/wholefile"
	"github.com/ibsim/ibsim/scenarios/script"
)

// corpus is the runs that a hunt has kept, for the next to start from. Its file has a header, and then a line of JSON for each.
type corpus []input

// RunWithCorpus is Run with the corpus that a folder has for a scenario, and keeps the new one there, however the hunt ends. "" is no folder.
func (h *Hunt) RunWithCorpus(ctx context.Context, dir, scenario string) (report Report, err error) {
	if dir == "" {
		return h.Run(ctx)
	}
	stem := stemOf(scenario, h.Options)
	h.corpus, err = readCorpus(dir, stem, h.Shard)
	if err != nil {
		return report, err
	}
	report, err = h.Run(ctx)
	if len(report.corpus) > 0 {
		err = cmp.Or(report.corpus.write(dir, stem, h.Shard), err)
	}
	return report, err
}

type corpusHeader struct {
	Version int `json:"ibsim_corpus"`
}

const (
	corpusVersion = 1
	corpusSuffix  = ".corpus.jsonl"
)

var unfitForNames = regexp.MustCompile(`[^\pL\d_-]`)

// stemOf keeps hunts with other settings or another fabric apart, as each would prune what only the other needs.
func stemOf(scenario string, o script.Options) string {
	hash := crc32.NewIEEE()
	settings := slices.Clone(o.Set)
	for _, fault := range o.Faults {
		settings = append(settings, fault.Settings...)
	}
	for _, s := range append(settings, script.Setting{Key: "topo", Value: o.TopologyName}) {
		_, _ = fmt.Fprintln(hash, spelling.Key(s.Key), filepath.Base(s.Value)) // a checkout may lie anywhere
	}
	return fmt.Sprintf("%s-%08x", unfitForNames.ReplaceAllString(cmp.Or(scenario, "scenario"), "_"), hash.Sum32())
}

// corpusPath is where a hunt keeps its runs. Each shard has a file of its own.
func corpusPath(dir, stem string, shard Shard) string {
	if shard.Of > 0 {
		stem += fmt.Sprintf(".%d-of-%d", shard.Number, shard.Of)
	}
	return filepath.Join(dir, stem+corpusSuffix)
}

// readCorpus returns a shard's share of the runs in a folder's files of one stem. The folder need not exist.
func readCorpus(dir, stem string, shard Shard) (c corpus, err error) {
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return c, err
	}
	isRead := map[string]bool{}
	for _, file := range files {
		name, isCorpus := strings.CutSuffix(file.Name(), corpusSuffix)
		var number, of int
		_, notOfShard := fmt.Sscanf(strings.TrimPrefix(name, stem), ".%d-of-%d", &number, &of)
		isOwnSplit := notOfShard == nil && of == shard.Of // it is its shard's share already, and may be rewritten any time
		if !isCorpus || name != stem && notOfShard != nil || isOwnSplit && number != shard.Number {
			continue
		}
		inputs, err := readCorpusFile(filepath.Join(dir, file.Name()))
		if err != nil {
			return c, err
		}
		for i, in := range inputs {
			if key := fmt.Sprint(in); !isRead[key] && (isOwnSplit || shard.takes(i)) {
				isRead[key], c = true, append(c, in)
			}
		}
	}
	return c, nil
}

func readCorpusFile(path string) (inputs []input, err error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	var header corpusHeader
	for i, line := range strings.Split(text, "\n") {
		var in input
		switch {
		case strings.TrimSpace(line) == "":
			continue
		case header.Version == 0:
			err = readHeader(line, &header)
		default:
			err = readInput(line, &in)
			inputs = append(inputs, in)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
	}
	return inputs, nil
}

func readInput(line string, in *input) error {
	if err := json.Unmarshal([]byte(line), in); err != nil {
		return err
	}
	for _, f := range in.Faults {
		if f.Span <= 0 && !f.isAimed() && f.Verb != restart {
			return fmt.Errorf("the fault %q has no span_ps, but a hunt's faults must end", f.Verb)
		}
	}
	return nil
}

func readHeader(line string, header *corpusHeader) error {
	switch {
	case json.Unmarshal([]byte(line), header) != nil || header.Version < 1:
		return errors.New(`expected the first line of a hunt's corpus, {"ibsim_corpus":1}`)
	case header.Version > corpusVersion:
		return fmt.Errorf("this corpus has version %d, which needs a later ibsim", header.Version)
	}
	return nil
}

// write replaces a hunt's own file in a folder.
func (c corpus) write(dir, stem string, shard Shard) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	err := encoder.Encode(corpusHeader{corpusVersion})
	for _, in := range c {
		err = errors.Join(err, encoder.Encode(in))
	}
	if err := errors.Join(err, os.MkdirAll(dir, 0o777)); err != nil {
		return err
	}
	return wholefile.Replace(corpusPath(dir, stem, shard), 0o666).Fill(text.Bytes())
}
