package world

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/ibsim/ibsim/internal/base/fileset"
	"github.com/ibsim/ibsim/internal/base/textfile"
	"github.com/ibsim/ibsim/internal/base/wholefile"
	"github.com/ibsim/ibsim/internal/param"
)

// Files reads and writes the files that parameters name.
type Files struct {
	world   *World
	inputs  map[string]string // the text of those that were read beforehand, by path
	outputs []*output
}

// output is a file that stays as it was until the run has ended.
type output struct {
	param           *param.Param
	draft           *wholefile.Draft
	written, broken bool
}

// Read returns the path and the text of an input file, or "" twice if the parameter names none.
func (f *Files) Read(name string) (path, text string) {
	return f.read(name, textfile.Read)
}

// ReadSet returns the files of a set, or none if the parameter names none.
func (f *Files) ReadSet(name string) []fileset.File {
	path, set := f.read(name, fileset.Read)
	if path == "" {
		return nil
	}
	files, err := fileset.Files(path, set)
	f.world.Refuse(name, err)
	return files
}

func (f *Files) read(name string, fromDisk func(path string) (string, error)) (path, text string) {
	path = f.world.ParamOfKind(name, param.InputFileKind).Path()
	text, given := f.inputs[path]
	if !given && path != "" {
		var err error
		text, err = fromDisk(path)
		f.world.Refuse(name, err)
	}
	return path, text
}

// named returns the parameters that name a file, sorted by name, and warns of those that are set to nothing.
func (f *Files) named() (files []*param.Param) {
	for _, name := range f.world.Config.Params.Names() {
		switch p := f.world.Param(name); {
		case p.Kind != param.InputFileKind && p.Kind != param.OutputFileKind:
		case p.Path() != "":
			files = append(files, p)
		case p.Given != nil && p.String() == "": // as by a shell variable that is not set
			f.world.Journal.Warnf("%s is set to nothing, so the run goes without that file", name)
		}
	}
	return files
}

func (f *Files) openOutputs() {
	files := f.named()
	for _, p := range files {
		if p.Kind != param.OutputFileKind {
			continue
		}
		for _, other := range files {
			if other != p && wholefile.Same(p.Path(), other.Path()) {
				Must(p.Refusal(fmt.Errorf("that would overwrite the file of %s", other.Name)))
			}
		}
		draft, err := wholefile.Create(p.Path())
		f.world.Refuse(p.Name, err)
		f.outputs = append(f.outputs, &output{param: p, draft: draft})
	}
}

// Write has write add to an output file, unless the parameter names none.
func (f *Files) Write(name string, write func(io.Writer) error) {
	p := f.world.ParamOfKind(name, param.OutputFileKind)
	i := slices.IndexFunc(f.outputs, func(out *output) bool { return out.param == p })
	if i < 0 {
		return
	}
	out := f.outputs[i]
	out.written = true
	defer func() {
		if cause := recover(); cause != nil {
			// A write that lets time pass may still be waiting when the run ends, which is no fault.
			out.broken = out.broken || cause != (unwinding{})
			panic(cause)
		}
	}()
	f.noteError(write(out.draft))
}

// noteError does not stop the run by a panic, since it may have ended already.
func (f *Files) noteError(err error) {
	ending := &f.world.Ending
	ending.badInput = cmp.Or(ending.badInput, err)
}

func (f *Files) closeOutputs() {
	for _, out := range f.outputs {
		switch {
		case f.world.Ending.badInput != nil:
		case !out.written, out.broken:
			f.world.Journal.Warnf("%s was not written: the run did not get that far", out.param.Name)
		default:
			f.noteError(out.draft.Commit())
		}
		out.draft.Discard()
	}
}
