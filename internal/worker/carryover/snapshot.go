package carryover

import (
	"bytes"
	"path"
	"reflect"
	"runtime"
	"strings"
	"unsafe"
)

// snapshot is copies of pieces of memory, and of maps. A copy keeps alive what it points to, so an equal pointer is to the same thing.
type snapshot struct {
	regions []region
	maps    []mapCopy
}

type region struct{ now, then []byte }

type mapCopy struct {
	now          reflect.Value
	keys, values []reflect.Value
}

func (s *snapshot) isCurrent() bool {
	for _, r := range s.regions {
		if !bytes.Equal(r.now, r.then) {
			return false
		}
	}
	for _, m := range s.maps {
		if !m.isCurrent() {
			return false
		}
	}
	return true
}

func (m mapCopy) isCurrent() bool {
	if m.now.Len() != len(m.keys) {
		return false
	}
	value := reflect.New(m.now.Type().Elem()).Elem()
	for i, key := range m.keys {
		found := m.now.MapIndex(key)
		if !found.IsValid() {
			return false
		}
		value.Set(found)
		if !bytes.Equal(memoryOf(value), memoryOf(m.values[i])) {
			return false
		}
	}
	return true
}

// memoryOf returns the bytes of an addressable value.
func memoryOf(v reflect.Value) []byte {
	return unsafe.Slice((*byte)(v.Addr().UnsafePointer()), v.Type().Size())
}

// copyOf returns an addressable copy.
func copyOf(v reflect.Value) reflect.Value {
	duplicate := reflect.New(v.Type()).Elem()
	duplicate.Set(v)
	return duplicate
}

// Beyond these, a comparison after each run would cost more than a new process.
const (
	maxBytes  = 64 << 20
	maxPieces = 100_000 // regions, and entries of maps
)

// walk adds to a snapshot all that values lead to.
type walk struct {
	*snapshot
	seen          map[reference]bool
	bytes, pieces int
	obstacle      string // the first thing that it could not see into
}

// reference is a pointer, a slice or a map.
type reference struct {
	to       unsafe.Pointer
	kind     reflect.Type
	capacity int
}

func newWalk() *walk { return &walk{seen: map[reference]bool{}} }

// follow copies what a value refers to. The value's own bytes are part of something that is copied already, or cannot change.
func (w *walk) follow(v reflect.Value) {
	if w.obstacle != "" || isFlat(v.Type()) || v.IsZero() {
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		if w.isNew(v, 0) {
			w.copyRegion(v.Elem())
		}
	case reflect.Slice:
		if v.Cap() > 0 && w.isNew(v, v.Cap()) { // an append writes beyond the length
			w.copyRegion(reflect.NewAt(reflect.ArrayOf(v.Cap(), v.Type().Elem()), v.UnsafePointer()).Elem())
		}
	case reflect.Map:
		if w.isNew(v, 0) {
			w.copyMap(v)
		}
	case reflect.Interface:
		w.follow(copyOf(v.Elem()))
	case reflect.Array:
		for i := range v.Len() {
			w.follow(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			field := v.Field(i)
			w.follow(reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()) // which may be unexported
		}
	case reflect.Func:
		if !capturesNothing(v) && !isLibrarys(v) {
			w.obstacle = "a closure or a method value"
		}
	default:
		w.obstacle = "a " + v.Type().String()
	}
}

// isFlat reports whether values of a type refer to nothing that can change.
func isFlat(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return false
	case reflect.Array:
		return isFlat(t.Elem())
	case reflect.Struct:
		for i := range t.NumField() {
			if !isFlat(t.Field(i).Type) {
				return false
			}
		}
	}
	return true
}

func (w *walk) isNew(v reflect.Value, capacity int) bool {
	r := reference{v.UnsafePointer(), v.Type(), capacity}
	known := w.seen[r]
	w.seen[r] = true
	return !known
}

// affords counts a piece that is to be copied.
func (w *walk) affords(size uintptr) bool {
	w.bytes += int(size)
	w.pieces++
	if w.bytes > maxBytes || w.pieces > maxPieces {
		w.obstacle = "too much to compare"
	}
	return w.obstacle == ""
}

func (w *walk) copyRegion(v reflect.Value) {
	if w.affords(v.Type().Size()) {
		w.regions = append(w.regions, region{memoryOf(v), memoryOf(copyOf(v))})
		w.follow(v)
	}
}

func (w *walk) copyMap(v reflect.Value) {
	m := mapCopy{now: copyOf(v)}
	for entries := v.MapRange(); entries.Next() && w.affords(v.Type().Elem().Size()); {
		key, value := copyOf(entries.Key()), copyOf(entries.Value())
		m.keys, m.values = append(m.keys, key), append(m.values, value)
		w.follow(key)
		w.follow(value)
	}
	w.maps = append(w.maps, m)
}

// capturesNothing reports whether an addressable func has no variables of its own, which reflection could not see.
// A func points to a record of its code and those variables. Only a record without any is made by the linker,
// which puts it between the program's code and its variables.
func capturesNothing(fn reflect.Value) bool {
	record := *(*uintptr)(fn.Addr().UnsafePointer())
	return fn.Pointer() < record && record < uintptr(unsafe.Pointer(&variables))
}

// isLibrarys reports whether a func's code is that of package script or of a built-in scenario. Those keep nothing between runs.
func isLibrarys(fn reflect.Value) bool {
	_, self, _, _ := runtime.Caller(0)
	file, _ := runtime.FuncForPC(fn.Pointer()).FileLine(fn.Pointer())
	return strings.HasPrefix(file, path.Join(self, "../../../../scenarios")+"/")
}
