package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"time"
)

// contents has the path on this machine of each file of an archive.
type contents map[string]string

// pack returns an archive that unpacks into one folder.
func (p platform) pack(folder string) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "ibsim-dist")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }() // at worst a temporary file stays
	program, err := p.build(scratch)
	if err != nil {
		return nil, err
	}
	c := contents{"ibsim": program}
	// The examples keep their paths, by which the manual names them.
	for _, name := range []string{
		"CHANGELOG.md", "LICENSE", "README.md", "docs",
		"testdata/fabrics", "testdata/hunts", "testdata/programs", "testdata/scenarios", "testdata/tutorial", "scenarios/faultylinks.go",
		"cmd/ibsim/internal/pb/session.proto", "cmd/ibsim/internal/pb/sweep.proto", "cmd/ibsim/internal/pb/trace.proto",
	} {
		err = errors.Join(err, c.add(name, name))
	}
	err = errors.Join(err, c.addLicences(p))
	if err != nil {
		return nil, err
	}
	return c.compress(folder)
}

// add takes a file, or a folder with all that is in it.
func (c contents) add(name, source string) error {
	return filepath.WalkDir(source, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			c[path.Join(name, file[len(source):])] = file
		}
		return err
	})
}

// compress leaves out times, owners and modes, which differ between checkouts.
func (c contents) compress(folder string) ([]byte, error) {
	var out bytes.Buffer
	zip := gzip.NewWriter(&out)
	archive := tar.NewWriter(zip)
	for _, name := range slices.Sorted(maps.Keys(c)) {
		text, err := os.ReadFile(c[name])
		if err != nil {
			return nil, err
		}
		header := &tar.Header{Name: path.Join(folder, name), Size: int64(len(text)), Mode: 0o644, ModTime: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)}
		if name == "ibsim" {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(text); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), zip.Close())
	return out.Bytes(), err
}

const command = "./cmd/ibsim"

type platform struct{ os, arch string }

// goTool runs go for the platform, without the settings of this machine that would change the result.
func (p platform) goTool(args ...string) ([]byte, error) {
	cmd := exec.Command("go", args...)
	cmd.Env = append(cmd.Environ(), "GOOS="+p.os, "GOARCH="+p.arch, "GOAMD64=v1", "GOARM64=v8.0", "CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-mod=readonly")
	cmd.Stderr = os.Stderr
	return cmd.Output()
}

// build returns the path of the program, which it makes in scratch.
func (p platform) build(scratch string) (program string, err error) {
	program = filepath.Join(scratch, "ibsim")
	_, err = p.goTool("build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", program, command)
	return program, err
}
