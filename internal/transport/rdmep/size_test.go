package rdmep

import (
	"reflect"
	"testing"
)

// Each size is one of Go's size classes, and most are whole cache lines. A record a little larger costs a cache miss more, and much memory.
func TestRecordsStaySmall(t *testing.T) {
	for record, most := range map[reflect.Type]uintptr{
		reflect.TypeFor[peer]():      128,
		reflect.TypeFor[sender]():    64,
		reflect.TypeFor[outbox]():    64,
		reflect.TypeFor[inbox]():     128,
		reflect.TypeFor[coldState](): 64,
		reflect.TypeFor[packet]():    64,
		reflect.TypeFor[operation](): 96,
		reflect.TypeFor[transfer]():  112,
	} {
		if record.Size() > most {
			t.Errorf("%v takes %d bytes, want at most %d", record, record.Size(), most)
		}
	}
}
