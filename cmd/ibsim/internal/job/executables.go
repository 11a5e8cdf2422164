package job

import (
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/scenarios/script"
)

// Executables returns the path of each real program that the job may start over some axes, by a name that does
// not depend on the current folder. It leaves out a command that is bad or missing, which a run reports.
func (j *Job) Executables(axes []study.Axis) map[string]string {
	choices := map[string][]script.Setting{}
	var varied []script.Setting
	for _, s := range j.Options.Set {
		choices[spelling.Key(s.Key)] = []script.Setting{s}
	}
	for _, a := range axes {
		choices[a.Key] = nil
		for _, value := range a.Values {
			choices[a.Key] = append(choices[a.Key], script.Setting{Key: a.Key, Value: value})
		}
		varied = append(varied, script.Setting{Key: a.Key})
	}
	paths := map[string]string{}
	for _, program := range programNames(append(varied, j.Options.Set...)) {
		dirs := choices[programKey(program, dirKey)]
		if dirs == nil {
			dirs = []script.Setting{{}}
		}
		for _, command := range choices[programKey(program, commandKey)] {
			for _, dir := range dirs {
				if name, path := findExecutable(command.Value, dir); path != "" {
					paths[name] = path
				}
			}
		}
	}
	return paths
}

// findExecutable returns no path if there is none.
func findExecutable(command string, dir script.Setting) (name, path string) {
	_, words, err := spelling.Command(command)
	if err != nil {
		return "", ""
	}
	name, path = words[0], words[0]
	if strings.Contains(name, "/") && !filepath.IsAbs(name) {
		name = "./" + filepath.Join(dir.Value, name)
		path, _ = filepath.Abs(filepath.Join(dir.Path(), path))
	}
	path, _ = exec.LookPath(path)
	return name, path
}
