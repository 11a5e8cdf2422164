package rdmep

import (
	"reflect"
	"testing"
)

// Go aligns an object of 64 or 128 bytes with the cache lines. One a little larger costs a cache miss more, and much memory.
func TestRecordsFitTheirCacheLines(t *testing.T) {
	const lineBytes = 64
	for record, lines := range map[reflect.Type]uintptr{
		reflect.TypeFor[peer]():      2,
		reflect.TypeFor[sender]():    1,
		reflect.TypeFor[outbox]():    1,
		reflect.TypeFor[inbox]():     2,
		reflect.TypeFor[coldState](): 1,
		reflect.TypeFor[packet]():    1,
		reflect.TypeFor[operation](): 2,
		reflect.TypeFor[transfer]():  2,
	} {
		if record.Size() > lines*lineBytes {
			t.Errorf("%v takes %d bytes, want at most %d", record, record.Size(), lines*lineBytes)
		}
	}
}
