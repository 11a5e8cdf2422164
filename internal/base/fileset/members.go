package fileset

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/internal/base/phrase"
)

var (
	rankName = regexp.MustCompile(`^(.+)\.(\d{1,9})\.et(?:\.gz)?$`)
	// groupsName matches what ASTRA-sim and the generators for it call a file of process groups.
	groupsName = regexp.MustCompile(`^comm_?group.*\.(?:json|txt)$`)
)

// Rank returns the number in a name such as PREFIX.3.et or PREFIX.3.et.gz.
func Rank(path string) (rank int, numbered bool) {
	m := rankName.FindStringSubmatch(filepath.Base(path))
	if m == nil {
		return 0, false
	}
	rank, _ = strconv.Atoi(m[2])
	return rank, true
}

// Members returns the paths of a set's files. A plain file is a set by itself. The files PREFIX.RANK.et are named
// by their prefix, with or without its dot, by one of them, or by their folder. They come in the order of their
// ranks, and are followed by the file of process groups beside them, if there is one.
func Members(path string) ([]string, error) {
	info, statErr := os.Stat(path)
	folder, name := filepath.Split(path)
	prefix := strings.TrimSuffix(name, ".")
	switch m := rankName.FindStringSubmatch(name); {
	case statErr == nil && info.IsDir():
		// A prefix may also be the name of a folder beside its files.
		if beside, _ := list(folder); len(beside.ranks[prefix]) == 0 {
			return membersOfFolder(path)
		}
	case statErr == nil && m != nil:
		prefix = m[1]
	case statErr == nil:
		return []string{path}, nil
	}
	found, _ := list(folder)
	if len(found.ranks[prefix]) > 0 {
		return found.members(prefix)
	}
	_, err := os.Open(path) // for the words that any other missing input gets
	if len(found.ranks) > 0 {
		err = fmt.Errorf("%w; the traces in that folder have the prefixes %s", err, found.prefixes())
	}
	return nil, err
}

func membersOfFolder(folder string) ([]string, error) {
	found, err := list(folder)
	switch {
	case err != nil:
		return nil, err
	case len(found.ranks) == 0:
		return nil, fmt.Errorf("the folder %s has no files named PREFIX.RANK.et", folder)
	case len(found.ranks) > 1:
		return nil, fmt.Errorf("the folder %s has several traces, so add one's prefix: %s", folder, found.prefixes())
	}
	return found.members(slices.Collect(maps.Keys(found.ranks))[0])
}

// listing is the names in a folder.
type listing struct {
	folder string
	ranks  map[string]map[int]string // by prefix and rank
	others []string
}

func list(folder string) (listing, error) {
	l := listing{folder: folder, ranks: map[string]map[int]string{}}
	entries, err := os.ReadDir(filepath.Clean(folder))
	for _, entry := range entries {
		name := entry.Name()
		m := rankName.FindStringSubmatch(name)
		switch {
		case strings.HasPrefix(name, "._"): // macOS puts one beside each file that it archives
		case m == nil:
			l.others = append(l.others, name)
		default:
			l.addRank(m[1], name)
		}
	}
	return l, err
}

// addRank keeps a rank's first name. As names come sorted, that is the file itself and not its compressed copy.
func (l listing) addRank(prefix, name string) {
	if l.ranks[prefix] == nil {
		l.ranks[prefix] = map[int]string{}
	}
	if rank, _ := Rank(name); l.ranks[prefix][rank] == "" {
		l.ranks[prefix][rank] = name
	}
}

func (l listing) prefixes() string { return phrase.List(slices.Sorted(maps.Keys(l.ranks))) }

func (l listing) members(prefix string) ([]string, error) {
	var paths []string
	names := l.ranks[prefix]
	for rank := range len(names) {
		if names[rank] == "" {
			last := slices.Max(slices.Collect(maps.Keys(names)))
			return nil, fmt.Errorf("%s.%d.et is missing, though the trace has files up to rank %d", filepath.Join(l.folder, prefix), rank, last)
		}
		paths = append(paths, filepath.Join(l.folder, names[rank]))
	}
	own := prefix + ".json"
	if slices.Contains(l.others, own) {
		return append(paths, filepath.Join(l.folder, own)), nil
	}
	groups := slices.DeleteFunc(slices.Clone(l.others), func(name string) bool { return !groupsName.MatchString(name) })
	if len(groups) > 1 {
		return nil, fmt.Errorf("the process groups could be those of %s: copy the right one to %s", phrase.List(groups), filepath.Join(l.folder, own))
	}
	for _, name := range groups {
		paths = append(paths, filepath.Join(l.folder, name))
	}
	return paths, nil
}
