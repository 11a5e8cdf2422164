package workq_test

import (
	"testing"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/iov"
	"github.com/ibsim/ibsim/nodes/verbs"
)

func TestResolveChecksKeyRangeAndRights(t *testing.T) {
	var memory workq.Memory
	open, gone := memory.Register([]byte("abcdefgh"), verbs.AllowRead), memory.Register(make([]byte, 8), verbs.AllowAll)
	lazy := memory.RegisterLen(1<<30, verbs.AllowAll)
	gone.Deregister()
	otherKey := open.Remote(0, 1)
	otherKey.Key = lazy.Remote(0, 1).Key
	for name, c := range map[string]struct {
		span    iov.Remote
		access  verbs.Access
		allowed bool
		want    string
	}{
		"all of it":      {open.Remote(0, 8), verbs.AllowRead, true, "abcdefgh"},
		"its end":        {open.Remote(6, 2), verbs.AllowRead, true, "gh"},
		"past its end":   {open.Remote(6, 3), verbs.AllowRead, false, ""},
		"before it":      {open.Remote(-1, 2), verbs.AllowRead, false, ""},
		"no right":       {open.Remote(0, 1), verbs.AllowWrite, false, ""},
		"another's key":  {otherKey, verbs.AllowRead, false, ""},
		"deregistered":   {gone.Remote(0, 1), verbs.AllowRead, false, ""},
		"empty":          {iov.Remote{Key: 99}, verbs.AllowWrite, true, ""},
		"only a length":  {lazy.Remote(5, 1000), verbs.AllowWrite, true, ""},
		"past that, too": {lazy.Remote(5, 1<<30), verbs.AllowWrite, false, ""},
	} {
		bytes, allowed := memory.Resolve([]wire.Span{wire.Span(c.span)}, c.access)
		got := make([]byte, bytes.Own().Len())
		if _, _ = iov.Gather(got, bytes.Own(), 0); allowed != c.allowed || string(got) != c.want {
			t.Errorf("%s: got %q, %t", name, got, allowed)
		}
	}
}

func TestADescriptorMustNameTheSegmentsRegion(t *testing.T) {
	var memory workq.Memory
	data := make([]byte, 16)
	region := memory.Register(data[:8], 0)
	desc := region.Local(0, 0).Desc
	if !memory.Holds(workq.VectorOf(iov.Locals{region.Local(2, 6), {Data: make([]byte, 3)}})) {
		t.Error("a sound vector was refused")
	}
	for _, s := range []iov.Local{{Data: data[4:9], Desc: desc}, {Data: make([]byte, 16)[:4], Desc: desc}, {Data: data[:4], Desc: desc + 1}} {
		if memory.Holds(workq.VectorOf(iov.Locals{s})) {
			t.Errorf("%v was accepted", s)
		}
	}
}
