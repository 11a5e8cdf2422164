package wirefmt

import "unsafe"

// Bytes returns the memory of some one-byte values, such as the entries of a table, so that copy can move them as a whole.
func Bytes[T ~uint8](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values))
}
