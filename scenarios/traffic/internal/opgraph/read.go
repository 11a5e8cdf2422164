package opgraph

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/ibsim/ibsim/internal/base/fileset"
	"github.com/ibsim/ibsim/internal/base/formats"
	"github.com/ibsim/ibsim/internal/base/textfile"
	"github.com/ibsim/ibsim/scenarios/traffic/internal/flowfile"
)

// The limits of a graph. They keep indexes and sums of sizes in range.
const (
	maxRanks = 1 << 20
	maxBytes = 1 << 50
)

// goalCookie starts the binary form of GOAL.
var goalCookie = string(binary.LittleEndian.AppendUint64(nil, 4223))

// Read returns the graph of a GOAL file, of an htsim connection matrix, or of a Chakra trace, whose files are as
// [fileset.Members] lists them. It refuses a graph that could not finish, however its ops were timed.
func Read(files []fileset.File, gpu Roofline) (*Graph, error) {
	g, err := readAny(files, gpu)
	if err != nil {
		return nil, err
	}
	if g.Operations == 0 {
		return nil, fmt.Errorf("%s: there is no operation to play", files[0].Path)
	}
	if err := g.check(); err != nil {
		return nil, err
	}
	return g, nil
}

func readAny(files []fileset.File, gpu Roofline) (*Graph, error) {
	if len(files) == 0 {
		return nil, errors.New("there is no file to read")
	}
	path := files[0].Path
	if _, numbered := fileset.Rank(path); numbered {
		return readChakra(files, gpu)
	}
	data, err := files[0].Content()
	switch {
	case err != nil:
		return nil, err
	case strings.HasPrefix(data, goalCookie):
		return nil, fmt.Errorf("%s: this is GOAL's binary form: give the text that txt2bin made it from", path)
	case strings.HasSuffix(path, ".eg"):
		return nil, fmt.Errorf("%s: this is an execution graph of Chakra's first schema; only 0.0.4 and later are read", path)
	case strings.HasSuffix(strings.TrimSuffix(path, ".gz"), ".et"):
		return nil, fmt.Errorf("%s: the files of a Chakra trace must be named PREFIX.RANK.et, with ranks from 0", path)
	}
	text := textfile.Decode(data)
	if flowfile.IsMatrix(text) {
		return readMatrix(path, text)
	}
	g, err := readGOAL(path, text)
	if err == nil {
		return g, nil
	}
	switch other, line := formats.Other(text, formats.GOAL); other {
	case nil:
	case formats.FlowMatrix: // its start is damaged
		err = fmt.Errorf("%s: a connection matrix must start with the lines Nodes and Connections", path)
	default:
		err = fmt.Errorf("%s:%d: expected GOAL text, an htsim connection matrix or a Chakra trace, but %v", path, line, other)
	}
	return nil, err
}

// lineIn locates the ops of a text file.
func lineIn(path string) func(Op) string {
	return func(op Op) string { return fmt.Sprintf("%s:%d", path, op.Line) }
}
