// Package fileset reads an input that is one file, or a numbered file for each rank of an application.
// A set is one string, so that it is hashed and handed to workers just as the text of a single file is.
package fileset

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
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

// A set is mark, the data of its members, a NUL and an index. The index has a line for each member,
// with its size and its quoted path from the set's own.
const (
	mark      = "\x00fileset\n"
	indexLine = "%d %q\n"
)

// Read returns the set that a path names: see [Members].
func Read(path string) (string, error) {
	members, err := Members(path)
	if err != nil {
		return "", err
	}
	size := sizeOf(members)
	if size > MaxBytes {
		return "", fmt.Errorf("%s: %w", path, errTooBig)
	}
	var set, index strings.Builder
	set.Grow(int(size)) // growing by steps would take several times the memory
	set.WriteString(mark)
	for _, member := range members {
		name, err := filepath.Rel(path, member)
		if err != nil {
			return "", err
		}
		n, err := appendFile(&set, member)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&index, indexLine, n, filepath.ToSlash(name))
	}
	set.WriteString("\x00" + index.String())
	return set.String(), nil
}

// sizeOf is enough for a set of these files, unless one is a pipe.
func sizeOf(paths []string) (size int64) {
	const spare = 64
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			size += info.Size() + int64(len(path)) + spare
		}
	}
	return size
}

func appendFile(to *strings.Builder, path string) (int64, error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = f.Close() }() // nothing was written
	return appendAll(to, f)
}

func appendAll(to *strings.Builder, from io.Reader) (int64, error) {
	n, err := io.Copy(to, io.LimitReader(from, MaxBytes+1))
	if int64(to.Len()) > MaxBytes {
		err = errTooBig
	}
	return n, err
}

// Files returns the members of the set that was read from a path. Any other text counts as one file.
func Files(path, set string) ([]File, error) {
	body, isSet := strings.CutPrefix(set, mark)
	end := strings.LastIndexByte(body, 0)
	if !isSet || end < 0 {
		return []File{{path, set}}, nil
	}
	var files []File
	data, index := body[:end], body[end+1:]
	for line := range strings.Lines(index) {
		var name string
		var size int
		if _, err := fmt.Sscanf(line, indexLine, &size, &name); err != nil || size < 0 || size > len(data) {
			return nil, fmt.Errorf("%s: the stored copy of its files is damaged", path)
		}
		files = append(files, File{filepath.Join(path, name), data[:size]})
		data = data[size:]
	}
	return files, nil
}

// Content returns a file's data, decompressed if gzip has compressed it.
func (f File) Content() (string, error) {
	if !strings.HasPrefix(f.Data, "\x1f\x8b\x08") {
		return f.Data, nil
	}
	var data strings.Builder
	r, err := gzip.NewReader(strings.NewReader(f.Data))
	if err == nil {
		_, err = appendAll(&data, r)
	}
	if err != nil {
		return "", fmt.Errorf("%s: it cannot be decompressed: %w", f.Path, err)
	}
	return data.String(), nil
}
