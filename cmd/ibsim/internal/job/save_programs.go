package job

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/study"
	"github.com/ibsim/ibsim/scenarios/script"
)

// listPrograms returns a run file's list for the programs among some settings, and the settings that are left.
// place returns a path as the file is to have it.
func (j *Job) listPrograms(settings []script.Setting, place func(path string) string) (list *yaml.Node, others []script.Setting) {
	list = &yaml.Node{Kind: yaml.SequenceNode}
	if study.KindOf(j.Scenario, programKey(numberedProgram(1), dirKey)) != script.FolderKind {
		return list, settings // a Go scenario may have a family of that name with other keys
	}
	inForce := map[string]map[string]script.Setting{}
	for _, s := range settings {
		name, key := splitProgramKey(s.Key)
		if name == "" || key == "name" || !slices.Contains(programKeys(), key) {
			others = append(others, s)
			continue
		}
		if inForce[name] == nil {
			inForce[name] = map[string]script.Setting{}
		}
		inForce[name][key] = s
	}
	for i, name := range programNames(settings) {
		item := &yaml.Node{Kind: yaml.MappingNode}
		if name != numberedProgram(i+1) {
			item.Content = append(item.Content, word("name"), word(name))
		}
		item.Content = append(item.Content, programFields(inForce[name], place)...)
		list.Content = append(list.Content, item)
	}
	return list, others
}

// programFields returns keys and values by turns.
func programFields(settings map[string]script.Setting, place func(path string) string) []*yaml.Node {
	pairs := []*yaml.Node{word(hostKey), word(settings[hostKey].Value), word(commandKey), wordList(settings[commandKey].Value)}
	if env := settings[envKey].Value; env != "" {
		pairs = append(pairs, word(envKey), wordList(env))
	}
	if dir := place(settings[dirKey].Path()); dir != "." {
		pairs = append(pairs, word(dirKey), word(dir))
	}
	return pairs
}

// wordList leaves a line as it is if it cannot be split, so that the saved file is refused for the same cause.
func wordList(line string) *yaml.Node {
	words, err := spelling.Words(line)
	if err != nil {
		return word(line)
	}
	list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, text := range words {
		item := word(text)
		if strings.Contains(text, "\n") {
			item.Style = yaml.DoubleQuotedStyle
		}
		list.Content = append(list.Content, item)
	}
	return list
}
