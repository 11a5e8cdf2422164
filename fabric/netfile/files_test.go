package netfile

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/fabric/topo"
)

// files is a disk in memory, on which the topology is the file f.
type files map[string]string

func (d files) parse(ibnlPath ...string) (*topo.Topology, []string, error) {
	return Options{}.parseFrom(d, "f", d["f"], ibnlPath)
}

func (d files) read(path string) (string, error) {
	path, err := d.realPath(path)
	return d[path], err
}

func (d files) list(folder string) (names []string, err error) {
	for _, path := range slices.Sorted(maps.Keys(d)) {
		if filepath.Dir(path) == folder {
			names = append(names, filepath.Base(path))
		}
	}
	if names == nil {
		return nil, fs.ErrNotExist
	}
	return names, nil
}

func (d files) realPath(path string) (string, error) {
	if _, found := d[filepath.Clean(path)]; !found {
		return "", fs.ErrNotExist
	}
	return filepath.Clean(path), nil
}

func (d files) ibdmFolders() (chosen, installed []string) {
	ifThere := func(folder string) []string {
		if _, err := d.list(folder); err != nil {
			return nil
		}
		return []string{folder}
	}
	return ifThere("chosen"), ifThere("installed")
}

func lines(text ...string) string { return strings.Join(text, "\n") + "\n" }
