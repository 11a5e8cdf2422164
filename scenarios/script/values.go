package script

import (
	"io"
	"slices"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/internal/param"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Setting gives a parameter its value.
type Setting struct {
	Key, Value string
	Origin     string // such as "run.yaml:7", for messages; may be empty
	Dir        string // where a relative path counts from; the current folder if empty
}

// Path returns the file that the setting of a file parameter names, or "" for none.
// A word that may stand in place of a file, as in hardware=hdr, names none.
func (s Setting) Path() string {
	if p := world.CommonParam(s.Key); p != nil && p.IsWord(s.Value) {
		return ""
	}
	return param.Setting(s).Path()
}

func plainSettings(settings []Setting) []param.Setting {
	return convert(settings, func(s Setting) param.Setting { return param.Setting(s) })
}

// Value is what a parameter was set to, in its standard spelling.
type Value struct {
	Text string
	Bare bool // a number or a boolean, which JSON writes without quotes
}

func valuesOf(params []*param.Param) map[string]Value {
	values := make(map[string]Value, len(params))
	for _, p := range params {
		values[p.Name] = Value{p.String(), p.IsBare()}
	}
	return values
}

func read[T any](r *Run, name string, kind param.Kind) T {
	return param.Read[T](r.world.ParamOfKind(name, kind))
}

// Int returns a parameter declared by Int or Bytes.
func (r *Run) Int(name string) int { return read[int](r, name, param.IntKind) }

// Float returns a parameter declared by Float or Probability.
func (r *Run) Float(name string) float64 { return read[float64](r, name, param.FloatKind) }

// Duration returns a parameter declared by Duration.
func (r *Run) Duration(name string) vtime.Duration {
	return read[vtime.Duration](r, name, param.DurationKind)
}

// Bool returns a parameter declared by Bool.
func (r *Run) Bool(name string) bool { return read[bool](r, name, param.BoolKind) }

// Text returns a parameter declared by Text or Choice.
func (r *Run) Text(name string) string { return read[string](r, name, param.TextKind) }

// PacketKinds returns a parameter declared by PacketKinds. NAKs count as acks.
func (r *Run) PacketKinds(name string) errprofile.Kind {
	words, text := world.PacketKinds(), r.Text(name)
	i := slices.IndexFunc(words, func(word param.Word[errprofile.Kind]) bool { return word.Text == text })
	if i < 0 {
		r.Stopf("parameter %q was not declared by PacketKinds", name)
	}
	return words[i].Value
}

// ReadFile returns the path and the text of a parameter declared by InputFile, or "" twice if it names none.
func (r *Run) ReadFile(param string) (path, text string) { return r.whole().Files.Read(param) }

// Folder returns a parameter declared by Folder, as seen from the current folder, or "" if it names none.
func (r *Run) Folder(name string) string { return r.world.ParamOfKind(name, param.FolderKind).Path() }

// File is one file of a set.
type File struct {
	Path string
	Data string // as it is stored, so perhaps compressed
}

// ReadFileSet returns the files of a parameter declared by InputFileSet, or none if it names none. Those of
// ranks come in their order, and are followed by the JSON file of process groups beside them, if there is one.
func (r *Run) ReadFileSet(param string) []File {
	var files []File
	for _, f := range r.whole().Files.ReadSet(param) {
		files = append(files, File(f))
	}
	return files
}

// WriteFile has write fill the file of a parameter declared by OutputFile, unless it names none.
// Further calls add to the file. Defer the call to have the file from a run that gets stuck, too.
//
// The file appears, whole, when the run ends. After an error, or a panic in write, an older file stays as it was.
func (r *Run) WriteFile(param string, write func(io.Writer) error) {
	r.whole().Files.Write(param, write)
}

// IsSet reports whether a parameter was given a value, even if that is its default.
func (r *Run) IsSet(name string) bool { return r.world.Param(name).Given != nil }

// SetDefault changes a parameter that has not been set, for a default that depends on other parameters or on the fabric.
// The result shows the new value. The parameter is the scenario's own, limit, or one of RC, RDM or the CM, for endpoints opened later.
func (r *Run) SetDefault(name, value string) {
	p := r.whole().Param(name)
	if world.IsFixedAtPowerOn(p) {
		r.Stopf("%s is in use before Play begins, so SetDefault comes too late: use the scenario's Defaults", name)
	}
	world.Must(p.SetDefault(value))
}

// Refuse stops the run as bad input if cause is not nil. The message names the
// parameter, its value and where that was set.
func (r *Run) Refuse(param string, cause error) { r.whole().Refuse(param, cause) }
