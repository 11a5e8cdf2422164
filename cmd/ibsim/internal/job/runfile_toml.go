package job

import (
	"errors"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
	"go.yaml.in/yaml/v3"
)

// tomlTree builds tables from the expressions of a TOML file. It keeps a key that
// is defined twice, so that fields can name both lines.
type tomlTree struct{ lines lineCounter }

func parseTOML(text []byte) (*yaml.Node, error) {
	if err := checkBrackets(text); err != nil {
		return nil, err
	}
	var parser unstable.Parser
	parser.Reset(text)
	t := tomlTree{lineCounter{text: text}}
	root := &yaml.Node{Kind: yaml.MappingNode}
	for table := root; parser.NextExpression(); {
		e := parser.Expression()
		if e.Kind == unstable.KeyValue {
			t.assign(table, e)
			continue
		}
		parent, key := t.descend(root, e)
		table = &yaml.Node{Kind: yaml.MappingNode, Line: key.Line}
		if e.Kind == unstable.ArrayTable {
			list := child(parent, key, yaml.SequenceNode)
			list.Content = append(list.Content, table)
		} else {
			parent.Content = append(parent.Content, key, table)
		}
	}
	if err, bad := errors.AsType[*unstable.ParserError](parser.Error()); bad {
		offset := len(text)
		if len(err.Highlight) > 0 {
			offset = int(parser.Range(err.Highlight).Offset)
		}
		if strings.HasPrefix(err.Message, "expected newline") {
			return nil, errorAt(t.lines.at(offset), "%v; in TOML, a value such as 0.1%%, 4KiB or 1us needs quotes", err)
		}
		return nil, errorAt(t.lines.at(offset), "%v", err)
	}
	return root, parser.Error()
}

// descend follows a dotted key, and returns its last part with the table that is to hold it.
func (t *tomlTree) descend(table *yaml.Node, e *unstable.Node) (parent, key *yaml.Node) {
	for parts := e.Key(); parts.Next(); {
		if key != nil {
			table = subtable(table, key)
		}
		key = scalar(t.lines.at(int(parts.Node().Raw.Offset)), string(parts.Node().Data))
	}
	return table, key
}

// subtable returns the table under a key or, as [programs.env] after [[programs]] needs, the last of its list of tables.
func subtable(table, key *yaml.Node) *yaml.Node {
	for pair := range slices.Chunk(table.Content, 2) {
		items := pair[1].Content
		if pair[0].Value == key.Value && pair[1].Kind == yaml.SequenceNode && len(items) > 0 && items[len(items)-1].Kind == yaml.MappingNode {
			return items[len(items)-1]
		}
	}
	return child(table, key, yaml.MappingNode)
}

// child returns the table or list under a key, which it adds if need be.
func child(table, key *yaml.Node, kind yaml.Kind) *yaml.Node {
	for i := 0; i < len(table.Content); i += 2 {
		if table.Content[i].Value == key.Value && table.Content[i+1].Kind == kind {
			return table.Content[i+1]
		}
	}
	added := &yaml.Node{Kind: kind, Line: key.Line}
	table.Content = append(table.Content, key, added)
	return added
}

func (t *tomlTree) assign(table *yaml.Node, e *unstable.Node) {
	parent, key := t.descend(table, e)
	parent.Content = append(parent.Content, key, t.value(e.Value()))
}

func (t *tomlTree) value(e *unstable.Node) *yaml.Node {
	n := scalar(t.lines.at(int(e.Raw.Offset)), string(e.Data))
	switch e.Kind {
	case unstable.Integer, unstable.Float:
		n.Value = strings.ReplaceAll(n.Value, "_", "")
	case unstable.Array:
		n.Kind = yaml.SequenceNode
		for items := e.Children(); items.Next(); {
			n.Content = append(n.Content, t.value(items.Node()))
		}
	case unstable.InlineTable:
		n.Kind = yaml.MappingNode
		for pairs := e.Children(); pairs.Next(); {
			t.assign(n, pairs.Node())
		}
	}
	return n
}
