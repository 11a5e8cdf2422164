package opgraph

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// nodeType is the NodeType of Chakra's et_def.proto.
type nodeType uint64

const (
	invalidNode nodeType = iota
	metadataNode
	loadNode
	storeNode
	computeNode
	sendNode
	receiveNode
	collectiveNode
)

// The fields of a Node.
const (
	nodeID          = 1
	nodeName        = 2
	nodeTypeField   = 3
	nodeControlDeps = 4
	nodeDataDeps    = 5
	nodeDuration    = 7
	nodeInputs      = 8
	nodeAttribute   = 10
)

// The fields of an AttributeProto. Each value's list has the next number.
const (
	attrName     = 1
	attrDouble   = 3
	attrFloat    = 5
	attrSint32   = 15
	attrSint64   = 17
	attrSfixed32 = 23
	attrBoolList = 28
	attrString   = 29
)

// firstField holds the values of a list, and those of a node's inputs.
const firstField = 1

var errOldSchema = errors.New("its fields are not those of Chakra's schema 0.0.4 or later")

// chakraNode is what counts of a Node.
type chakraNode struct {
	id                    uint64
	name                  string
	kind                  nodeType
	controlDeps, dataDeps []uint64
	micros                uint64
	inputs                string

	onCPU    bool
	recorded bool   // PyTorch's profiler has seen it
	group    string // "" for all ranks
	someDims bool   // involved_dim leaves out a dimension

	commType, size, source, destination, tag attribute
	flops, tensorBytes                       attribute
}

func (n *chakraNode) communicates() bool {
	return n.kind == sendNode || n.kind == receiveNode || n.kind == collectiveNode
}

// attribute is a number that a node may have.
type attribute struct {
	value int64
	given bool
}

// decodeNodes returns the nodes of one rank's file, in the file's order.
func decodeNodes(data string) ([]chakraNode, error) {
	var nodes []chakraNode
	file := protoReader{rest: data}
	for number := 1; file.rest != ""; number++ {
		offset := len(data) - len(file.rest)
		message := file.delimited()
		if number == 1 && file.err == nil && isGlobalMetadata(message) {
			continue
		}
		var node chakraNode
		file.adopt(node.decode(message))
		if file.err != nil {
			return nil, fmt.Errorf("message %d, at byte %d, is no Chakra node: %w", number, offset, file.err)
		}
		nodes = append(nodes, node)
	}
	return nodes, nil
}

// isGlobalMetadata tells a file's header, which older files lack, from a node: it has only a version and attributes.
func isGlobalMetadata(message string) bool {
	r := protoReader{rest: message}
	for f := range r.fields {
		if f.number > 2 || f.wire != wireBytes {
			return false
		}
	}
	return r.err == nil
}

func (n *chakraNode) decode(message string) protoReader {
	r := protoReader{rest: message}
	for f := range r.fields {
		if !fitsNode(f) {
			r.fail(errOldSchema)
		}
		switch f.number {
		case nodeID:
			n.id = f.value
		case nodeName:
			n.name = f.bytes
		case nodeTypeField:
			n.kind = nodeType(f.value)
		case nodeControlDeps:
			n.controlDeps = r.appendVarints(n.controlDeps, f)
		case nodeDataDeps:
			n.dataDeps = r.appendVarints(n.dataDeps, f)
		case nodeDuration:
			n.micros = f.value
		case nodeInputs:
			n.inputs = firstBytes(f.bytes)
		case nodeAttribute:
			r.adopt(n.decodeAttribute(f.bytes))
		}
	}
	return r
}

// fitsNode reports whether a field is encoded as the schema says. The first schemas gave the same numbers
// other meanings, and had plain numbers in the fields after the attributes.
func fitsNode(f protoField) bool {
	switch {
	case f.number == nodeControlDeps, f.number == nodeDataDeps:
		return true
	case f.number == nodeName, f.number >= nodeInputs:
		return f.wire == wireBytes
	default:
		return f.wire == wireVarint
	}
}

func firstBytes(message string) string {
	r := protoReader{rest: message}
	for f := range r.fields {
		if f.number == firstField {
			return f.bytes
		}
	}
	return ""
}

func (n *chakraNode) decodeAttribute(message string) protoReader {
	var name string
	var value protoField
	r := protoReader{rest: message}
	for f := range r.fields {
		if f.number == attrName {
			name = f.bytes
		} else if f.number >= attrDouble {
			value = f
		}
	}
	if number := n.attributeNamed(name); number != nil {
		*number = numberIn(value)
		return r
	}
	switch name {
	case "is_cpu_op":
		n.onCPU = numberIn(value).value != 0
	case "rf_id":
		n.recorded = true
	case "pg_name", "comm_group":
		n.group = value.bytes
		if value.number != attrString {
			n.group = strconv.FormatInt(numberIn(value).value, 10)
		}
	case "involved_dim":
		n.someDims = value.number == attrBoolList && hasFalse(value.bytes)
	}
	return r
}

func (n *chakraNode) attributeNamed(name string) *attribute {
	switch name {
	case "comm_type":
		return &n.commType
	case "comm_size":
		return &n.size
	case "comm_src":
		return &n.source
	case "comm_dst":
		return &n.destination
	case "comm_tag":
		return &n.tag
	case "num_ops":
		return &n.flops
	case "tensor_size":
		return &n.tensorBytes
	}
	return nil
}

// numberIn takes an attribute's value of any numeric type, since writers differ.
func numberIn(f protoField) attribute {
	switch {
	case f.wire == wireBytes, f.number == 0:
		return attribute{}
	case f.number == attrDouble:
		return wholePart(math.Float64frombits(f.value))
	case f.number == attrFloat:
		return wholePart(float64(math.Float32frombits(uint32(f.value))))
	case f.number == attrSint32, f.number == attrSint64:
		return attribute{int64(f.value>>1) ^ -int64(f.value&1), true}
	case f.number == attrSfixed32:
		return attribute{int64(int32(f.value)), true}
	default:
		return attribute{int64(f.value), true}
	}
}

// wholePart gives -1, which no attribute may be, for what is out of range.
func wholePart(x float64) attribute {
	if x >= 0 && x < math.MaxInt64 {
		return attribute{int64(x), true}
	}
	return attribute{-1, true}
}

func hasFalse(boolList string) bool {
	var values []uint64
	r := protoReader{rest: boolList}
	for f := range r.fields {
		values = r.appendVarints(values, f)
	}
	return slices.Contains(values, 0)
}
