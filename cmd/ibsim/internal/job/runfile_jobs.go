package job

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/param"
	"github.com/ibsim/ibsim/scenarios/script"
)

// jobsScenario is what a file with jobs plays, unless it names another. Its parameters are job.NAME.KEY.
const jobsScenario, jobFamily = "jobs", "job"

// readJobs turns a list of jobs into settings.
func (f *runFile) readJobs(list field) error {
	if list.value.Kind != yaml.SequenceNode || len(list.value.Content) == 0 {
		return errorAt(list.line, "jobs must be a list of one job or more")
	}
	lines := map[string]int{}
	for _, item := range list.value.Content {
		settings, err := f.settings("a job", item)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(settings, func(s script.Setting) bool { return spelling.Key(s.Key) == "name" })
		if at < 0 {
			return errorAt(item.Line, "a job needs a name")
		}
		name := spelling.Key(settings[at].Value)
		switch {
		case !param.IsName(name):
			return errorAt(item.Line, "the job's name is %q, but must be a letter and then letters, digits, _ or -", settings[at].Value)
		case lines[name] != 0:
			return errorAt(item.Line, "the job at line %d has the name %q already", lines[name], name)
		case len(settings) == 1:
			return errorAt(item.Line, "job %s has no servers", name)
		}
		lines[name] = item.Line
		for _, s := range slices.Delete(settings, at, at+1) {
			s.Key = jobFamily + "." + name + "." + s.Key
			f.Params = append(f.Params, s)
		}
	}
	if f.Scenario.Value == "" {
		f.Scenario = script.Setting{Key: "scenario", Value: jobsScenario, Origin: f.origin(list.line)}
	}
	return nil
}
