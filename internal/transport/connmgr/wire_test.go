package connmgr_test

import (
	"bytes"
	"encoding/hex"
	"reflect"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/internal/transport/connmgr"
)

func private(size int) []byte { return bytes.Repeat([]byte{0xDD}, size) }

var ids = mad.CommIDs{Local: 0x01020304, Remote: 0x05060708}

// The bytes are those from offset 24 to the private data, which fills the rest.
var cmLayouts = []struct {
	attribute byte
	message   connmgr.Message
	bytes     string
}{
	{0x10, connmgr.REQ{
		LocalID: 0x01020304, Service: 0x1112131415161718, CA: 0x2122232425262728, QPN: 0x313233, StartPSN: 0x414243,
		ResponderResources: 4, InitiatorDepth: 9, Transport: 1, RemoteCMTimeout: 14, LocalCMTimeout: 20, MaxCMRetries: 11,
		Retry: 5, RNRRetry: 6, AckTimeout: 19, PKey: 0x8001, MTU: 2048, SL: 13, LocalLID: 0x0A0B, RemoteLID: 0x0C0D,
		LocalGID: mad.GID{Prefix: 0xFE80 << 48, GUID: 0x51}, RemoteGID: mad.GID{Prefix: 0xFE81 << 48, GUID: 0x52}, Private: private(92),
	}, `01020304 00000000 1112131415161718 2122232425262728 00000000 00000000 313233 04 000000 09 000000 72 414243 a5 8001 46 b0
		0a0b 0c0d fe80000000000000 0000000000000051 fe81000000000000 0000000000000052 00000000 00 00 d8 98` + strings.Repeat("00", 44)},
	{0x11, connmgr.MRA{CommIDs: ids, Of: connmgr.OfREP, ServiceTimeout: 17, Private: private(222)}, "01020304 05060708 40 88"},
	{0x12, connmgr.REJ{CommIDs: ids, Of: connmgr.OfREP, Reason: 28, Info: []byte{1, 2, 3}, Private: private(148)},
		"01020304 05060708 40 06 001c 010203" + strings.Repeat("00", 69)},
	{0x13, connmgr.REP{
		CommIDs: ids, CA: 0x2122232425262728, QPN: 0x313233, StartPSN: 0x414243,
		ResponderResources: 4, InitiatorDepth: 9, TargetAckDelay: 15, RNRRetry: 6, Private: private(196),
	}, "01020304 05060708 00000000 313233 00 00000000 414243 00 04 09 7a c0 2122232425262728"},
	{0x13, connmgr.REP{Traits: connmgr.Traits{FlowControl: true, SRQ: true}, Private: private(196)},
		strings.Repeat("00", 26) + "03 10" + strings.Repeat("00", 8)},
	{0x10, connmgr.REQ{MTU: 256, Traits: connmgr.Traits{FlowControl: true, SRQ: true}, Private: private(92)},
		strings.Repeat("00", 43) + "01 00000000 0000 10 08" + strings.Repeat("00", 42) + "08" + strings.Repeat("00", 45)},
	{0x14, connmgr.RTU{CommIDs: ids, Private: private(224)}, "01020304 05060708"},
	{0x15, connmgr.DREQ{CommIDs: ids, RemoteQPN: 0x313233, Private: private(220)}, "01020304 05060708 313233 00"},
	{0x16, connmgr.DREP{CommIDs: ids, Private: private(224)}, "01020304 05060708"},
	{0x17, connmgr.SIDRRequest{ID: 0x01020304, PKey: 0x8001, Service: 0x1112131415161718, Private: private(216)}, "01020304 8001 0000 1112131415161718"},
	{0x18, connmgr.SIDRReply{ID: 0x01020304, Status: 2, QPN: 0x313233, Service: 0x1112131415161718, QKey: 0x61626364, Private: private(136)},
		"01020304 02 00 0000 313233 00 1112131415161718 61626364" + strings.Repeat("00", 72)},
}

func TestCMLayouts(t *testing.T) {
	for _, c := range cmLayouts {
		want, err := hex.DecodeString(strings.Join(strings.Fields("01070203 00000000 7172737475767778 0000 0000 00000000"+c.bytes), ""))
		if err != nil {
			t.Fatal(err)
		}
		want[17] = c.attribute
		want = append(want, private(mad.Size-len(want))...)
		m := connmgr.NewMAD(0x7172737475767778, c.message)
		if !bytes.Equal(m[:], want) {
			t.Errorf("%T is\n%x, want\n%x", c.message, m[:], want)
		}
		if got := connmgr.ReadMessage((*mad.MAD)(want)); !reflect.DeepEqual(got, c.message) {
			t.Errorf("read %+v, want %+v", got, c.message)
		}
	}
}

func TestCMReadsOnlyWhatItKnows(t *testing.T) {
	for offset, value := range map[int]byte{0: 2, 1: 3, 2: 1, 3: 1, 17: 0x19} { // version, class, its version, method, attribute
		m := connmgr.NewMAD(1, connmgr.RTU{})
		if m[offset] = value; connmgr.ReadMessage(m) != nil {
			t.Errorf("read %v", m)
		}
	}
	m := connmgr.NewMAD(1, connmgr.REJ{})
	m.Data()[9] = 0xFF
	if got := len(connmgr.ReadMessage(m).(connmgr.REJ).Info); got != 72 {
		t.Errorf("read %d bytes of a field that has 72", got)
	}
}

// FuzzRead takes any bytes as a message. What is read must survive being written and read again.
func FuzzRead(f *testing.F) {
	for _, c := range cmLayouts {
		f.Add(connmgr.NewMAD(1, c.message)[:])
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		m := new(mad.MAD)
		copy(m[:], raw)
		if message := connmgr.ReadMessage(m); message != nil {
			if again := connmgr.ReadMessage(connmgr.NewMAD(0, message)); !reflect.DeepEqual(message, again) {
				t.Errorf("%v: %+v is read again as %+v", m, message, again)
			}
		}
	})
}
