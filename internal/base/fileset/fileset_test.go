package fileset

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// folderWith makes files that hold their own names, and bytes that are no text.
func folderWith(t *testing.T, names ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, name := range names {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(name+"\x00\xff\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestASetIsNamedInAnyWay(t *testing.T) {
	folderWith(t, "d/my run.0.et", "d/my run.0.et.gz", "d/my run.1.et.gz", "d/._my run.0.et", "d/my run.json", "d/comm_group.json", "d/a.goal",
		"x.0.et", "x/log", "comm_group.json")
	trace := []string{"d/my run.0.et", "d/my run.1.et.gz", "d/my run.json"}
	for path, want := range map[string][]string{
		"d/my run": trace, "d/my run.": trace, "d/my run.1.et.gz": trace, "d": trace, "d/": trace,
		"d/a.goal": {"d/a.goal"}, "x": {"x.0.et", "comm_group.json"}, ".": {"x.0.et", "comm_group.json"},
	} {
		set, err := Read(path)
		if err != nil {
			t.Fatal(err)
		}
		files, err := Files(path, set)
		isWanted := func(f File, name string) bool { return f == File{name, name + "\x00\xff\n"} }
		if err != nil || !slices.EqualFunc(files, want, isWanted) {
			t.Errorf("%s gives %q and the error %v, want %q", path, files, err, want)
		}
	}
}

func TestABrokenSetIsRefusedWithItsCause(t *testing.T) {
	folderWith(t, "d/a.0.et", "d/a.2.et", "d/b.0.et", "d/comm_group_1.json", "d/comm_group_2.json", "e/log")
	for path, want := range map[string]string{
		"d/a": "d/a.1.et is missing, though the trace has files up to rank 2",
		"d/b": "copy the right one to d/b.json",
		"d/c": "no such file or directory; the traces in that folder have the prefixes a, b",
		"d":   "several traces",
		"e":   "no files named PREFIX.RANK.et",
		"f/g": "open f/g: no such file",
	} {
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives the error %v, want one with %q", path, err, want)
		}
	}
}
