package opgraph

import (
	"encoding/binary"
	"errors"
)

// wireType is how Protobuf encodes a field.
type wireType uint8

const (
	wireVarint  wireType = 0
	wireFixed64 wireType = 1
	wireBytes   wireType = 2
	wireFixed32 wireType = 5
)

var (
	errCutShort    = errors.New("it is cut short")
	errNotProtobuf = errors.New("it is not Protobuf")
)

// protoField is one field of a Protobuf message.
type protoField struct {
	number uint64
	wire   wireType
	value  uint64 // unless wire is wireBytes
	bytes  string
}

// protoReader takes Protobuf apart without copying it. Its first error sticks, and ends the data.
type protoReader struct {
	rest string
	err  error
}

func (r *protoReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.rest = ""
}

func (r *protoReader) varint() uint64 {
	value, n := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	switch {
	case n == 0:
		r.fail(errCutShort)
	case n < 0:
		r.fail(errNotProtobuf)
	default:
		r.rest = r.rest[n:]
	}
	return value
}

func (r *protoReader) take(n uint64) string {
	if n > uint64(len(r.rest)) {
		r.fail(errCutShort)
		return ""
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// delimited reads a length, and so many bytes.
func (r *protoReader) delimited() string { return r.take(r.varint()) }

func (r *protoReader) fixed(size uint64) uint64 {
	var padded [8]byte
	copy(padded[:], r.take(size))
	return binary.LittleEndian.Uint64(padded[:])
}

// fields yields the fields of a message, up to its end or an error.
func (r *protoReader) fields(yield func(protoField) bool) {
	for r.rest != "" {
		key := r.varint()
		f := protoField{number: key >> 3, wire: wireType(key & 7)}
		switch f.wire {
		case wireVarint:
			f.value = r.varint()
		case wireFixed64:
			f.value = r.fixed(8)
		case wireFixed32:
			f.value = r.fixed(4)
		case wireBytes:
			f.bytes = r.delimited()
		default:
			r.fail(errNotProtobuf)
		}
		if f.number == 0 {
			r.fail(errNotProtobuf)
		}
		if r.err != nil || !yield(f) {
			return
		}
	}
}

// appendVarints adds the values of a repeated field of r, which may be packed or not.
func (r *protoReader) appendVarints(values []uint64, f protoField) []uint64 {
	if f.wire != wireBytes {
		return append(values, f.value)
	}
	packed := protoReader{rest: f.bytes}
	for packed.rest != "" {
		values = append(values, packed.varint())
	}
	r.adopt(packed)
	return values
}

// adopt takes over the error of a reader of some part.
func (r *protoReader) adopt(part protoReader) {
	if part.err != nil {
		r.fail(part.err)
	}
}
