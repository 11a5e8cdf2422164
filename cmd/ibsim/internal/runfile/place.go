package runfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// place is a point in a run file. Viper keeps no positions, so keys are looked up in the text.
type place struct {
	path, text string
	offset     int
}

func (p place) String() string {
	return fmt.Sprintf("%s:%d", p.path, 1+strings.Count(p.text[:p.offset], "\n"))
}

// find returns the end of the key's next use outside a comment, or else p.
func (p place) find(key string) place {
	use := regexp.MustCompile(`(?im)^(?:[^#\n]*?[^\w#\n])??` + regexp.QuoteMeta(strings.ToValidUTF8(key, "")) + `["']?[ \t]*[:=.\]]`)
	if match := use.FindStringIndex(p.text[p.offset:]); match != nil {
		p.offset += match[1]
	}
	return p
}

var yamlLine = regexp.MustCompile(`(?s)line (\d+): (.*)`)

// syntaxError gives each parser's complaint the form file:line: cause.
func (p place) syntaxError(err error) error {
	if inner := errors.Unwrap(err); inner != nil {
		err = inner
	}
	if inJSON, ok := errors.AsType[*json.SyntaxError](err); ok {
		p.offset = max(int(inJSON.Offset)-1, 0)
	} else if inTOML, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := inTOML.Position()
		return fmt.Errorf("%s:%d: %w", p.path, line, err)
	} else if m := yamlLine.FindStringSubmatch(err.Error()); m != nil {
		return fmt.Errorf("%s:%s: %s", p.path, m[1], m[2])
	}
	return fmt.Errorf("%v: %w", p, err)
}
