package job

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/scenarios/script"
)

func openText(t *testing.T, path, text string) *Job {
	t.Helper()
	testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666))
	j, err := Open(path, io.Discard)
	testkit.Must(t, err)
	return j
}

func inForce(j *Job, key string) script.Setting {
	for p, s := range j.Params() {
		if p.Name == key {
			return s
		}
	}
	return script.Setting{}
}

func checkWords(t *testing.T, j *Job, key string, want []string) {
	t.Helper()
	if got, err := spelling.Words(inForce(j, key).Value); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s is %q, %v; want %q", key, got, err, want)
	}
}

var samePrograms = map[string]string{
	"yaml": `
device: efa
programs:
- name: Server
  host: node 1:2
  command: [./srv, 010, 1e3, true, 0x10, null, "", " a b ", "x,@names", "it's\nso", "|"]
  env: {http_proxy: 1.10, HTTP_PROXY: "a b"}
- {host: H1, command: 'cli "a b"', env: [A=]}
params: {program.p2.host: H2}`,
	"toml": `
device = "efa"
params.program.p2.host = "H2"
[[programs]]
name = "Server"
host = "node 1:2"
command = ["./srv", "010", 1e3, true, 0x10, "null", "", " a b ", "x,@names", "it's\nso", "|"]
[programs.env]
http_proxy = 1.10
HTTP_PROXY = "a b"
[[programs]]
host = "H1"
command = 'cli "a b"'
env = ["A="]`,
	"json": `{"params": {"device": "efa", "program.p2.host": "H2"}, "programs": [
{"name": "Server", "host": "node 1:2", "env": {"http_proxy": 1.10, "HTTP_PROXY": "a b"},
 "command": ["./srv", "010", 1e3, true, "0x10", "null", "", " a b ", "x,@names", "it's\nso", "|"]},
{"host": "H1", "command": "cli \"a b\"", "env": ["A="]}]}`,
}

func checkSamePrograms(t *testing.T, j *Job) {
	t.Helper()
	checkWords(t, j, "program.server.command", []string{"./srv", "010", "1e3", "true", "0x10", "null", "", " a b ", "x,@names", "it's\nso", "|"})
	checkWords(t, j, "program.server.env", []string{"http_proxy=1.10", "HTTP_PROXY=a b"})
	checkWords(t, j, "program.p2.command", []string{"cli", "a b"})
	checkWords(t, j, "program.p2.env", []string{"A="})
	got := []string{j.Scenario.Name, inForce(j, "device").Value, inForce(j, "program.server.host").Value, inForce(j, "program.p2.host").Value, inForce(j, "program.p2.dir").Path()}
	got = append(got, programNames(j.Options.Set)...)
	if want := []string{"programs", "efa", "node 1:2", "H2", "ci", "server", "p2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestProgramsReadTheSameInEachFormatAndOnceSaved(t *testing.T) {
	for format, text := range samePrograms {
		t.Run(format, func(t *testing.T) {
			t.Chdir(t.TempDir())
			testkit.Must(t, os.WriteFile("names", nil, 0o666)) // which x,@names must not be taken for
			j := openText(t, "ci/run."+format, text)
			checkSamePrograms(t, j)
			saved, err := j.RunFile("out/found", j.Options, "")
			testkit.Must(t, err)
			checkSamePrograms(t, openText(t, "out/found/saved.yaml", string(saved)))
			if strings.Contains(string(saved), "program.") {
				t.Errorf("the programs are not saved as a list:\n%s", saved)
			}
		})
	}
}

func TestBadPrograms(t *testing.T) {
	for text, want := range map[string]string{
		"programs: []":                        "1: programs must be a list",
		"programs:\n  host: H0":               "1: programs must be a list",
		"programs:\n- ls":                     "2: a program must be keys with values",
		"programs:\n- host: H0":               "2: a program needs a command",
		"programs:\n- command: a":             "2: a program needs a host",
		"programs:\n- host: H0\n  cmd: a":     `3: unknown key "cmd"`,
		"programs:\n- host: [H0, H1]":         "2: host must be one value",
		"programs:\n- name: 1st":              `2: the program's name is "1st"`,
		"programs:\n- command:":               "2: command has no value",
		"programs:\n- command: {a: b}":        "2: command must be a list of words",
		"programs:\n- command:\n  - a\n  -":   "4: a word of command has no value",
		"programs:\n- command:\n  - a: b":     "3: a word of command is a list or a table",
		"programs:\n- command: [!a b]":        "2: a word of command starts with the YAML tag",
		"programs:\n- env:\n    A:":           "3: the variable A has no value",
		"programs:\n- env: {A=1}":             `2: "A=1" cannot be a variable's name`,
		"programs:\n- env: {A: 1,\n    A: 2}": `3: the key "A" repeats "A" of line 2`,
		"device: ib\nparams: {device: efa}":   "2: device is given both",
		"programs:\n- {name: a, host: H0, command: a}\n- {name: A, host: H0, command: a}": `3: the program at line 2 has the name "a" already`,
	} {
		if got := summary("yaml", text); !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestParseHostCommand(t *testing.T) {
	for text, want := range map[string]HostCommand{
		"H0: a -b":                 {"H0", "a -b"},
		"H0:a":                     {"H0", "a"},
		"node:2: A=1 a H0:80":      {"node:2", "A=1 a H0:80"},
		" node01 HCA-1 : a 'b: c'": {"node01 HCA-1", "a 'b: c'"},
		"H0:7z":                    {"H0", "7z"},
	} {
		if got, err := ParseHostCommand(text); got != want || err != nil {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	for _, text := range []string{"a -b", "H0:", ": a", "H0: 'a"} {
		if got, err := ParseHostCommand(text); err == nil {
			t.Errorf("%q: got %q", text, got)
		}
	}
}
