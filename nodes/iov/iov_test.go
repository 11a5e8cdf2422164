package iov_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/iov"
)

// The expected values are those of libfabric's src/iov.c. "B+3:2" is two bytes
// that start three into the second segment.

func vectors(lengths []int) (locals iov.Locals, remotes iov.Remotes) {
	for i, length := range lengths {
		locals = append(locals, iov.Local{Data: []byte("0123456789")[:length:10], Desc: iov.Descriptor('A' + i)})
		remotes = append(remotes, iov.Remote{Addr: 1000, Len: length, Key: wire.RKey('A' + i)})
	}
	return locals, remotes
}

func showLocals(v iov.Locals) (text string) {
	for _, s := range v {
		text += fmt.Sprintf("%c+%d:%d ", s.Desc, 10-cap(s.Data), len(s.Data))
	}
	return strings.TrimSpace(text)
}

func showRemotes(v iov.Remotes) (text string) {
	for _, s := range v {
		text += fmt.Sprintf("%c+%d:%d ", s.Key, s.Addr-1000, s.Len)
	}
	return strings.TrimSpace(text)
}

type row struct {
	lengths []int
	from    iov.Cursor
	bytes   int
	want    string
	to      iov.Cursor
	err     error
}

var ab, aEmptyC = []int{4, 6}, []int{4, 0, 6}

// check tries a row on both kinds of vector, neither of which may change.
func (r row) check(t *testing.T, local func(iov.Locals) (iov.Locals, error), remote func(iov.Remotes) (iov.Remotes, error)) {
	t.Helper()
	locals, remotes := vectors(r.lengths)
	before := showLocals(locals)
	gotLocals, localErr := local(locals)
	gotRemotes, remoteErr := remote(remotes)
	if !errors.Is(localErr, r.err) || !errors.Is(remoteErr, r.err) || showLocals(gotLocals) != r.want || showRemotes(gotRemotes) != r.want {
		t.Errorf("%+v: got %q, %v and %q, %v", r, showLocals(gotLocals), localErr, showRemotes(gotRemotes), remoteErr)
	}
	if showLocals(locals) != before || showRemotes(remotes) != before {
		t.Errorf("%+v: the vector changed", r)
	}
}

func TestConsume(t *testing.T) {
	for _, r := range []row{
		{lengths: ab, want: "A+0:4 B+0:6"}, {lengths: ab, bytes: 3, want: "A+3:1 B+0:6"}, {lengths: ab, bytes: 4, want: "B+0:6"},
		{lengths: ab, bytes: 7, want: "B+3:3"}, {lengths: ab, bytes: 10},
		{lengths: aEmptyC, bytes: 4, want: "C+0:6"}, {lengths: aEmptyC, bytes: 1, want: "A+1:3 B+0:0 C+0:6"}, {lengths: []int{0, 6}, want: "B+0:6"},
		{lengths: []int{4}, bytes: 4}, {lengths: []int{4, 0}, bytes: 4}, {lengths: []int{0}},
		{err: iov.ErrRange}, {lengths: ab, bytes: 11, want: "A+0:4 B+0:6", err: iov.ErrTooShort}, {lengths: ab, bytes: -1, want: "A+0:4 B+0:6", err: iov.ErrRange},
	} {
		r.check(t, func(v iov.Locals) (iov.Locals, error) { return v.Consume(r.bytes) }, func(v iov.Remotes) (iov.Remotes, error) { return v.Consume(r.bytes) })
	}
}

func TestTruncate(t *testing.T) {
	for _, r := range []row{
		{lengths: ab, bytes: 7, want: "A+0:4 B+0:3"}, {lengths: ab, bytes: 4, want: "A+0:4"}, {lengths: ab, bytes: 10, want: "A+0:4 B+0:6"},
		{lengths: ab, want: "A+0:0"}, {lengths: ab, bytes: 11, want: "A+0:4 B+0:6", err: iov.ErrTooShort},
		{lengths: aEmptyC, bytes: 4, want: "A+0:4"}, {lengths: aEmptyC, bytes: 5, want: "A+0:4 B+0:0 C+0:1"}, {lengths: []int{0, 6}, bytes: 3, want: "A+0:0 B+0:3"},
		{}, {bytes: 1, err: iov.ErrTooShort},
	} {
		r.check(t, func(v iov.Locals) (iov.Locals, error) { return v.Truncate(r.bytes) }, func(v iov.Remotes) (iov.Remotes, error) { return v.Truncate(r.bytes) })
	}
}

func TestSlice(t *testing.T) {
	at := func(index, offset int) iov.Cursor { return iov.Cursor{Index: index, Offset: offset} }
	for _, r := range []row{
		{ab, at(0, 0), 3, "A+0:3", at(0, 3), nil}, {ab, at(0, 0), 4, "A+0:4", at(1, 0), nil},
		{ab, at(0, 2), 5, "A+2:2 B+0:3", at(1, 3), nil}, {ab, at(0, 0), 10, "A+0:4 B+0:6", at(2, 0), nil},
		{ab, at(1, 2), 0, "B+2:0", at(1, 2), nil}, {ab, at(0, 4), 0, "A+4:0", at(1, 0), nil},
		{ab, at(0, 4), 2, "A+4:0 B+0:2", at(1, 2), nil}, {aEmptyC, at(0, 0), 5, "A+0:4 B+0:0 C+0:1", at(2, 1), nil},
		{ab, at(0, 2), 9, "", at(0, 2), iov.ErrTooShort}, // where libfabric zeroes the offset
		{ab, at(2, 0), 0, "", at(2, 0), iov.ErrRange}, {ab, at(0, 5), 0, "", at(0, 5), iov.ErrRange},
	} {
		var localTo, remoteTo iov.Cursor
		r.check(t, func(v iov.Locals) (part iov.Locals, err error) {
			part, localTo, err = v.Slice(r.from, r.bytes)
			return part, err
		}, func(v iov.Remotes) (part iov.Remotes, err error) {
			part, remoteTo, err = v.Slice(r.from, r.bytes)
			return part, err
		})
		if localTo != r.to || remoteTo != r.to {
			t.Errorf("%+v: the cursors end at %v and %v", r, localTo, remoteTo)
		}
	}
}

func TestGatherAndScatter(t *testing.T) {
	for _, c := range []struct{ offset, size, want int }{{0, 10, 10}, {2, 5, 5}, {4, 3, 3}, {8, 5, 2}, {10, 5, 0}, {11, 5, 0}, {0, 0, 0}, {3, 3, 3}} {
		memory := []byte("abcdefghij")
		v, buffer, from := iov.Of(memory[:4], nil, memory[4:]), make([]byte, c.size), min(c.offset, 10)
		if n, err := iov.Gather(buffer, v, c.offset); n != c.want || err != nil || !bytes.Equal(buffer[:n], memory[from:from+n]) {
			t.Errorf("%+v: gathered %q, %v", c, buffer[:n], err)
		}
		want := "abcdefghij"[:from] + "0123456789"[:c.want] + "abcdefghij"[from+c.want:]
		if n, err := iov.Scatter(v, c.offset, []byte("0123456789")[:c.size]); n != c.want || err != nil || string(memory) != want {
			t.Errorf("%+v: scattered %d to %q, %v", c, n, memory, err)
		}
	}
	if _, err := iov.Gather(nil, nil, -1); !errors.Is(err, iov.ErrRange) {
		t.Errorf("a negative offset gave %v", err)
	}
}
