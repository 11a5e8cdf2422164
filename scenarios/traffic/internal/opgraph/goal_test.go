package opgraph

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/sim/vtime"
)

// goal writes a file from its ranks' statements, which are parted by semicolons.
func goal(ranks ...string) string {
	text := fmt.Sprintf("num_ranks %d\n", len(ranks))
	for rank, statements := range ranks {
		text += fmt.Sprintf("rank %d {\n%s\n}\n", rank, strings.ReplaceAll(statements, "; ", "\n"))
	}
	return text
}

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(text))
	testkit.Must(t, err, w.Close())
	return packed.String()
}

func TestGOALEndsWhenItsFormulaSays(t *testing.T) {
	const latency = 1000 * ns
	halo, err := os.ReadFile("../../../../testdata/scenarios/halo.goal")
	testkit.Must(t, err)
	for name, c := range map[string]struct {
		text string
		want vtime.Duration
	}{
		"one cpu":               {goal("calc 10; calc 20"), 30 * ns},
		"two cpus":              {goal("calc 10; calc 20 cpu 70000"), 20 * ns},
		"requires across cpus":  {goal("a: calc 10; b: calc 1000 cpu 1; b requires a"), 1010 * ns},
		"irequires":             {goal("a: calc 10; b: calc 30; c: calc 40 cpu 1; c irequires b"), 50 * ns},
		"the lowest goes first": {goal("a: calc 10; b: calc 20; c: calc 30; d: calc 100 cpu 1; d requires b"), 130 * ns},
		"an eager send":         {goal("a: send 65535b to 1; b: calc 9000; b requires a", "a: calc 5000; b: recv 0b from 0; b requires a"), 9000 * ns},
		"a rendezvous":          {goal("a: send 65536b to 1; b: calc 9000; b requires a", "a: calc 5000; b: recv 0b from 0; b requires a"), 14000*ns + latency},
		"a send to itself":      {goal("send 1b to 0; recv 1b from 0"), latency},
		"wildcards":             {goal("recv 1b from -1 tag -1; recv 1b from 1 tag 4294967295", "send 1b to 0 tag 7; send 1b to 0 tag -1"), latency},
		"halo.goal":             {string(halo), 160 * us},
	} {
		wantEnd(t, name, mustRead(t, c.text), latency, c.want)
	}
}

func TestGOALIsReadAsItIsReallyWritten(t *testing.T) {
	clean := goal("a: calc 5 cpu 1; b: send 8b to 1 tag 3 cpu 1 nic 2; b requires a", "send: recv 8b from 0 tag 3")
	want := []Op{
		{Time: 5 * ns, Stream: 1},
		{Kind: Send, Bytes: 8, Peer: 1, Tag: 3, Adapter: 2},
		{Kind: Receive, Rank: 1, Bytes: 8, Tag: 3},
	}
	for name, text := range map[string]string{
		"clean":            clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":              "\ufeff" + clean,
		"UTF-16":           "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
		"gzip":             gzipped(t, clean),
		"tabs":             strings.ReplaceAll(clean, " ", " \t"),
		"no-break spaces":  strings.ReplaceAll(clean, " ", "\u00a0"),
		"comments":         "/* a\nb */ # c\n" + strings.ReplaceAll(clean, "\n", " // rank 9 {\n"),
		"no spaces":        strings.NewReplacer("1 nic ", "1nic", ": ", ":", "8b to ", "8 bto").Replace(clean),
		"options reversed": strings.Replace(clean, "tag 3 cpu 1 nic 2", "nic 2 cpu 1 tag 3", 1),
		"a forward label":  strings.Replace(strings.Replace(clean, "b requires a\n", "", 1), "{\n", "{\nb requires a\n", 1),
		"braces elsewhere": strings.NewReplacer(" {\n", "\n{ ", "\n}\n", " }").Replace(clean),
	} {
		g := mustRead(t, text)
		for i := range g.Ops {
			g.Ops[i].Line = 0
		}
		if !slices.Equal(g.Ops, want) || !slices.Equal(g.needs, []int32{0, 1, 0}) {
			t.Errorf("%s gives %+v, which need %v", name, g.Ops, g.needs)
		}
	}
}

func TestBadGOALIsRefusedWithLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "f:1: the file is empty",
		"rank 0 {\n}":                           "f:1: expected a GOAL file's first statement",
		"num_ranks 0":                           "f:1: num_ranks is 0",
		"num_ranks 2\nrank 0 {\ncalc 1\n}":      "rank 1 has no block",
		"num_ranks 2\nrank 0 {\ncalc 1":         "f:3: the file ends within the block of rank 0",
		"num_ranks 2\nrank 0 {\nrank 1 {\n}":    "f:3: the block of rank 0, which starts on line 2, has no }",
		"num_ranks 1\nrank 0 {}\nrank 0 {}":     "f:3: rank 0 already has a block, on line 2",
		"num_ranks 1\n/*\n\n*/ rank 1 {}":       "f:4: the rank is 1, but must be from 0 to 0",
		"num_ranks 1\n/* rank 0 {}":             "f:2: the comment that starts here has no */",
		goal(""):                                "no operation",
		goal("calc -5"):                         "f:3: the time in nanoseconds is -5",
		goal("calc 1.5"):                        `f:3: expected a whole number for the time in nanoseconds, not "1.5"`,
		goal("calc 5us"):                        `not "us"`,
		goal("calc 99999999999999999999"):       "f:3: the time in nanoseconds is 99999999999999999999",
		goal("send 4KB to 0"):                   "f:3: expected b after the size",
		goal("send 4b to 1"):                    "f:3: the destination is 1",
		goal("send 4b from 0"):                  `f:3: expected "to"`,
		goal("send 4b to 0 tag 1 tag 2"):        `f:3: expected the end of the line, or one each of tag, cpu and nic, not "tag 2"`,
		goal("a: wait 5"):                       "f:3: expected send, recv or calc",
		goal("a: calc 1; a requires b; calc 2"): "f:4: rank 0 has no operation with the label b",
		goal("a: calc 1; a: calc 2; b: calc 3; b requires a"): "f:6: rank 0 has several operations with the label a",
		goal("a: calc 1", "b: calc 1; b requires a"):          "f:7: rank 1 has no operation with the label a",
		"\x7f\x10\x00\x00\x00\x00\x00\x00\x02":                "GOAL's binary form",
		"src,dst,bytes\n0,1,5\n":                              "this is a list of flows",
		gzipped(t, goal("calc 1"))[:30]:                       "f: it cannot be decompressed",
	} {
		_, err := readText(text)
		wantError(t, err, want)
	}
}
