package script

import (
	"fmt"

	"github.com/ibsim/ibsim/internal/param"
	"github.com/ibsim/ibsim/internal/world"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Param declares something that the command line, a run file or a test may set.
type Param struct {
	Name, Help string
	Default    string // as it would be typed
	Kind       ParamKind
	IsFileSet  bool // whether InputFileSet has declared it

	declare declaration
	// Of a Choice: its words, and its help without them.
	words []string
	about string
	// Of one from ForEach: the members that it is for, if the settings name none.
	usualMembers []string
}

// declaration binds a name to a new variable, which has the default.
type declaration func(s *param.Set, name string) *param.Param

// ParamKind is the method of Run that reads a parameter.
type ParamKind string

// The kinds that name files, which a program that runs scenarios may look after.
const (
	InputFileKind  = ParamKind(param.InputFileKind)
	OutputFileKind = ParamKind(param.OutputFileKind)
	FolderKind     = ParamKind(param.FolderKind)
)

func newParam(name string, declare declaration) Param {
	p := declare(new(param.Set), name)
	return Param{Name: name, Help: p.Help, Default: p.Default, Kind: ParamKind(p.Kind), declare: declare}
}

// bind declares the parameter for one run.
func (p Param) bind(s *param.Set) error {
	switch {
	case p.declare == nil:
		return fmt.Errorf("parameter %q must be made by script.Int, script.Choice or the like", p.Name)
	case !param.IsDottedName(p.Name):
		return fmt.Errorf("the parameter name %q must be of lower-case letters, digits and _", p.Name)
	case s.Has(p.Name):
		return fmt.Errorf("parameter %q is declared twice; to change the default of a common one, use the scenario's Defaults", p.Name)
	}
	return p.declare(s, p.Name).SetDefault(p.Default)
}

// Int declares a whole number from least to most. Run.Int reads it.
func Int(name string, value, least, most int, help string) Param {
	return newParam(name, func(s *param.Set, name string) *param.Param {
		return param.Int(s, new(value), name, least, most, help)
	})
}

// Bytes declares a size, such as 4096 or 4KiB, from least to most. Run.Int reads it.
func Bytes(name string, value, least, most int, help string) Param {
	return newParam(name, func(s *param.Set, name string) *param.Param {
		return param.Bytes(s, new(value), name, least, most, help)
	})
}

// Float declares a number from least to most. Run.Float reads it.
func Float(name string, value, least, most float64, help string) Param {
	return newParam(name, func(s *param.Set, name string) *param.Param {
		return param.Float(s, new(value), name, least, most, help)
	})
}

// Probability declares a number from 0 to 1, which may be typed as a percentage. Run.Float reads it.
func Probability(name string, value float64, help string) Param {
	return Float(name, value, 0, 1, help)
}

// Duration declares a span of virtual time, such as 1us. Run.Duration reads it.
func Duration(name string, value vtime.Duration, help string) Param {
	return newParam(name, func(s *param.Set, name string) *param.Param {
		return param.Duration(s, new(value), name, 0, vtime.MaxDuration, help)
	})
}

// Bool declares a switch. Run.Bool reads it.
func Bool(name string, value bool, help string) Param {
	return newParam(name, func(s *param.Set, name string) *param.Param { return param.Bool(s, new(value), name, help) })
}

// Text declares free text. Run.Text reads it.
func Text(name, value, help string) Param {
	return newParam(name, func(s *param.Set, name string) *param.Param { return param.Text(s, new(value), name, help) })
}

// Choice declares one of some words; the first is the default. Run.Text reads it.
// One that is named transport also takes the names of the scenario's Transports.
func Choice(name string, words []string, help string) Param {
	if len(words) == 0 {
		return Param{Name: name} // which Execute refuses
	}
	p := choice(name, param.Words(words...), help)
	p.words, p.about = words, help
	return p
}

// PacketKinds declares a choice among all, data, ack, mad and (RDM's) control. Run.PacketKinds reads it.
func PacketKinds(name, help string) Param { return choice(name, world.PacketKinds(), help) }

func choice[T comparable](name string, words []param.Word[T], help string) Param {
	return newParam(name, func(s *param.Set, name string) *param.Param {
		return param.Choice(s, new(words[0].Value), name, words, help)
	})
}

// InputFile declares the path of a text file to read; empty for none. Run.ReadFile reads the file.
func InputFile(name, help string) Param { return file(name, param.InputFileKind, help) }

// InputFileSet is InputFile for an application's trace, which may be large, binary, or a file PREFIX.RANK.et for
// each rank. The value is then the prefix, one of the files, or their folder. Run.ReadFileSet reads the files.
func InputFileSet(name, help string) Param {
	p := InputFile(name, help)
	p.IsFileSet = true
	return p
}

// OutputFile declares the path of a file to write; empty for none. Run.WriteFile writes the file.
// A path that cannot be written is refused before the run.
func OutputFile(name, help string) Param { return file(name, param.OutputFileKind, help) }

// Folder declares the path of a folder; empty for none. Run.Folder reads it.
func Folder(name, help string) Param { return file(name, param.FolderKind, help) }

func file(name string, kind param.Kind, help string) Param {
	return newParam(name, func(s *param.Set, name string) *param.Param { return param.File(s, name, kind, help) })
}
