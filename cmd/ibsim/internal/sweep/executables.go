package sweep

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/pb"
	"github.com/ibsim/ibsim/internal/study"
)

// executable is a real program's file. Each run starts it from the disk, where a build may replace it at any time.
type executable struct {
	Path, Hash string

	checked os.FileInfo // as it was when it last had that hash
}

// readExecutables makes the real programs inputs of the sweep, so that its folder refuses the runs of another build of them.
func (r *runner) readExecutables(j *job.Job, axes []study.Axis) error {
	paths := j.Executables(axes)
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		hash, err := hashBinary(paths[name])
		if err != nil {
			return err
		}
		r.Executables = append(r.Executables, &executable{Path: paths[name], Hash: hash})
		r.Manifest.Inputs = append(r.Manifest.Inputs, &pb.Setting{Key: "program", Value: name, Sha256: hash})
	}
	return nil
}

// checkExecutables comes between a run and the keeping of its result.
func (r *runner) checkExecutables() error {
	for _, e := range r.Executables {
		if err := e.check(); err != nil {
			return err
		}
	}
	return nil
}

func (e *executable) check() error {
	now, err := os.Stat(e.Path)
	if err != nil {
		return err
	}
	if e.checked != nil && os.SameFile(now, e.checked) && now.ModTime().Equal(e.checked.ModTime()) {
		return nil
	}
	hash, err := hashBinary(e.Path)
	if err != nil {
		return err
	}
	if hash != e.Hash {
		return fmt.Errorf("%s is not the file that the sweep began with, and a sweep never mixes two builds of a program", e.Path)
	}
	e.checked = now
	return nil
}

func hashBinary(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }() // it was only read
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}
