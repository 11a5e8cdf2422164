package job

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/internal/base/lookup"
	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/scenarios/script"
)

// programsScenario is what a file with programs plays, unless it names another. Its parameters are program.NAME.KEY.
const programsScenario, programFamily = "programs", "program"

const (
	hostKey    = "host"
	commandKey = "command"
	envKey     = "env"
	dirKey     = "dir"
)

func programKeys() []string { return []string{"name", hostKey, commandKey, envKey, dirKey} }

func programKey(name, key string) string { return programFamily + "." + name + "." + key }

// splitProgramKey undoes programKey. Any other key gives "" twice.
func splitProgramKey(full string) (name, key string) {
	parts := strings.Split(spelling.Key(full), ".")
	if len(parts) != 3 || parts[0] != programFamily {
		return "", ""
	}
	return parts[1], parts[2]
}

// IsProgramKey reports whether a key is one of a real program's.
func IsProgramKey(key string) bool {
	name, _ := splitProgramKey(key)
	return name != ""
}

// holdsWords tells the keys whose values are split as by a shell, in which a comma or an @ means nothing.
func holdsWords(full string) bool {
	_, key := splitProgramKey(full)
	return key == commandKey || key == envKey
}

// numberedProgram is the name of the nth program, if it is given none.
func numberedProgram(n int) string { return fmt.Sprint("p", n) }

// programNames returns those that some settings and axes have, in the order of their starts.
func programNames(settings []script.Setting, axes ...script.Axis) (names []string) {
	add := func(key string) {
		if name, _ := splitProgramKey(key); name != "" {
			names = append(names, name)
		}
	}
	for _, s := range settings {
		add(s.Key)
	}
	for _, a := range axes {
		add(a.Key)
	}
	return lookup.Distinct(names)
}

// HostCommand is a real program as the command line names it.
type HostCommand struct{ Host, Command string }

var hostAndCommand = regexp.MustCompile(`(?s)^([^:]+(?::\d+)?):(.*)$`)

// ParseHostCommand reads "H0: ./server -v". The host may have a port, as in node:2.
func ParseHostCommand(text string) (HostCommand, error) {
	m := hostAndCommand.FindStringSubmatch(text)
	if m == nil {
		return HostCommand{}, errors.New("expected a host, a colon and a command, as in 'H0: ibv_rc_pingpong'")
	}
	_, _, err := spelling.Command(m[2])
	return HostCommand{strings.TrimSpace(m[1]), strings.TrimSpace(m[2])}, err
}

// String undoes ParseHostCommand.
func (c HostCommand) String() string { return c.Host + ": " + c.Command }

// addProgram puts one after those that the job has.
func (j *Job) addProgram(c HostCommand) {
	const origin = "--program"
	names := programNames(j.Options.Set)
	n := len(names) + 1
	for slices.Contains(names, numberedProgram(n)) {
		n++
	}
	j.Options.Set = append(slices.Clip(j.Options.Set),
		script.Setting{Key: programKey(numberedProgram(n), hostKey), Value: c.Host, Origin: origin},
		script.Setting{Key: programKey(numberedProgram(n), commandKey), Value: c.Command, Origin: origin})
}

// placePrograms has the programs of a run file work in its folder, unless it gives them another.
func (j *Job) placePrograms(file string) {
	for _, name := range programNames(j.Options.Set, j.Axes...) {
		key := programKey(name, dirKey)
		isSet := slices.ContainsFunc(j.Options.Set, func(s script.Setting) bool { return spelling.Key(s.Key) == key })
		if !isSet && study.KindOf(j.Scenario, key) == script.FolderKind {
			j.Options.Set = append(j.Options.Set, script.Setting{Key: key, Value: ".", Origin: file, Dir: filepath.Dir(file)})
		}
	}
}
