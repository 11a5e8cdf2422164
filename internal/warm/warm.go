// Package warm brings memory into the processor's cache before it is needed.
//
// A run waits for one cache miss after another, each of which takes as long as a whole link crossing.
// Reads in a tight loop over many events wait side by side instead. They change nothing.
package warm

import "unsafe"

const lineBytes = 64

// Sum is what the reads come to. It must be stored somewhere, or the compiler would leave them out.
type Sum uint8

// Line reads the cache line that a value starts in.
func Line[T any](p *T) Sum { return *(*Sum)(unsafe.Pointer(p)) }

// Whole reads every cache line of a value.
func Whole[T any](p *T) Sum {
	size := unsafe.Sizeof(*p)
	sum := *(*Sum)(unsafe.Add(unsafe.Pointer(p), size-1))
	for offset := uintptr(0); offset < size; offset += lineBytes {
		sum += *(*Sum)(unsafe.Add(unsafe.Pointer(p), offset))
	}
	return sum
}
