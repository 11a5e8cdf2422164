// Package fileset reads an input that is one file, or a numbered file for each rank of an application.
// A set is one string, so that it is hashed and handed to workers just as the text of a single file is.
package fileset

import (
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// MaxBytes is the limit of a set's size, and of one file's once it is decompressed.
const MaxBytes int64 = 4 << 30

var errTooBig = errors.New("that is over the limit of 4 GiB")

// File is one member of a set.
type File struct {
	Path string
	Data string // as it is stored, so perhaps compressed
}

// mark starts a set. After it, each member has its quoted path from the set's own, its size, a newline and its data.
const mark = "\x00fileset\n"

// Read returns the set that a path names: see [Members].
func Read(path string) (set string, err error) {
	members, err := Members(path)
	if err != nil {
		return "", err
	}
	var all strings.Builder
	all.WriteString(mark)
	for _, member := range members {
		if err := appendMember(&all, path, member); err != nil {
			return "", err
		}
	}
	return all.String(), nil
}

func appendMember(set *strings.Builder, setPath, path string) error {
	name, err := filepath.Rel(setPath, path)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && int64(set.Len())+info.Size() > MaxBytes {
		return fmt.Errorf("%s: %w", path, errTooBig)
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }() // nothing was written
	data, err := readAll(f)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	fmt.Fprintf(set, "%q %d\n", filepath.ToSlash(name), len(data))
	set.WriteString(data)
	return nil
}

func readAll(r io.Reader) (string, error) {
	var data strings.Builder
	n, err := io.Copy(&data, io.LimitReader(r, MaxBytes+1))
	if n > MaxBytes {
		return "", errTooBig
	}
	return data.String(), err
}

// Files returns the members of the set that was read from a path. Any other text counts as one file.
func Files(path, set string) ([]File, error) {
	rest, isSet := strings.CutPrefix(set, mark)
	if !isSet {
		return []File{{path, set}}, nil
	}
	var files []File
	for rest != "" {
		var header string
		header, rest, _ = strings.Cut(rest, "\n")
		space := max(strings.LastIndexByte(header, ' '), 0)
		name, nameErr := strconv.Unquote(header[:space])
		size, sizeErr := strconv.Atoi(strings.TrimSpace(header[space:]))
		if cmp.Or(nameErr, sizeErr) != nil || size < 0 || size > len(rest) {
			return nil, fmt.Errorf("%s: the stored copy of its files is damaged", path)
		}
		files = append(files, File{filepath.Join(path, name), rest[:size]})
		rest = rest[size:]
	}
	return files, nil
}

// Content returns a file's data, decompressed if gzip has compressed it.
func (f File) Content() (string, error) {
	if !strings.HasPrefix(f.Data, "\x1f\x8b\x08") {
		return f.Data, nil
	}
	var data string
	r, err := gzip.NewReader(strings.NewReader(f.Data))
	if err == nil {
		data, err = readAll(r)
	}
	if err != nil {
		return "", fmt.Errorf("%s: it cannot be decompressed: %w", f.Path, err)
	}
	return data, nil
}
