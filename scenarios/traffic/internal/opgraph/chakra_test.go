package opgraph

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/base/fileset"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/sim/vtime"
)

// The numbers in this file are those of Chakra's et_def.proto.

func varint(n int64) string { return string(binary.AppendUvarint(nil, uint64(n))) }

func delimited(data string) string { return varint(int64(len(data))) + data }

func number(field, value int64) string { return varint(field<<3) + varint(value) }

func text(field int64, value string) string { return varint(field<<3|2) + delimited(value) }

func attr(name, value string) string { return text(10, text(1, name)+value) }

func intAttr(name string, value int64) string { return attr(name, number(9, value)) }

func node(id, kind int64, fields ...string) string {
	return delimited(number(1, id) + number(3, kind) + strings.Join(fields, ""))
}

func compute(id, micros int64, fields ...string) string {
	return node(id, 4, number(7, micros)+strings.Join(fields, ""))
}

func collective(id, commType, size int64, fields ...string) string {
	return node(id, 7, intAttr("comm_type", commType)+intAttr("comm_size", size)+strings.Join(fields, ""))
}

func after(id int64) string { return text(5, varint(id)) }

func inGroup(name string) string { return attr("pg_name", text(29, name)) }

func metadata(groups string) string { return node(99, 1, text(8, text(1, "['"+groups+"']"))) }

var (
	header = delimited(text(1, "0.0.4"))
	onCPU  = attr("is_cpu_op", number(27, 1))
)

// trace takes each rank's nodes, and then perhaps the JSON of the groups.
func trace(contents ...string) (files []fileset.File) {
	for rank, data := range contents {
		if strings.HasPrefix(data, "{") {
			return append(files, fileset.File{Path: "t.json", Data: data})
		}
		files = append(files, fileset.File{Path: fmt.Sprintf("t.%d.et", rank), Data: header + data})
	}
	return files
}

func TestChakraEndsWhenItsFormulaSays(t *testing.T) {
	const latency = us
	send := func(id int64) string { return node(id, 5, intAttr("comm_size", 8), attr("comm_dst", number(15, 2))) } // 1, as a sint32
	receive := func(id int64) string { return node(id, 6, intAttr("comm_size", 8), intAttr("comm_src", 0)) }
	flops := attr("num_ops", varint(3<<3|1)+string(binary.LittleEndian.AppendUint64(nil, math.Float64bits(4e9))))
	twoCalls := func(first, second string) string {
		return collective(1, 0, 8, inGroup(first)) + collective(2, 0, 8, inGroup(second))
	}
	for name, c := range map[string]struct {
		files []fileset.File
		want  vtime.Duration
	}{
		"one GPU":               {trace(compute(1, 10) + compute(2, 20)), 30 * us},
		"a CPU beside it":       {trace(compute(1, 10) + compute(2, 20, onCPU)), 20 * us},
		"a later node":          {trace(compute(1, 10, after(2)) + compute(2, 20, onCPU)), 30 * us},
		"lowest id first":       {trace(compute(2, 20) + compute(1, 10) + compute(3, 100, onCPU, after(1))), 110 * us},
		"ctrl_deps":             {trace(compute(1, 10) + compute(2, 20, onCPU, number(4, 1), number(4, 2), number(4, 7))), 30 * us},
		"a recording's callers": {trace(compute(1, 10) + compute(2, 20, onCPU, number(4, 1), intAttr("rf_id", 5))), 20 * us},
		"no header, gzip":       {[]fileset.File{{Path: "t.0.et.gz", Data: gzipped(t, delimited(text(2, "a")+number(3, 4)+number(7, 5)))}}, 5 * us},
		"bound by arithmetic":   {trace(node(1, 4, flops, intAttr("tensor_size", 1e6))), 4 * us},
		"bound by memory":       {trace(node(1, 4, flops, intAttr("tensor_size", 9e6))), 9 * us},
		"one send at a time":    {trace(send(1)+send(2), receive(1)+receive(2)), 4 * latency},
		"the slowest member":    {trace(collective(1, 0, 8), compute(1, 7)+collective(2, 0, 8, after(1))), 7*us + latency},
		"one group in turn":     {trace(twoCalls("a", "a"), twoCalls("a", "a")), 2 * latency},
		"two groups at once":    {trace(twoCalls("a", "b"), twoCalls("b", "a")), latency},
		"a group of one":        {trace(collective(1, 0, 8, inGroup("1")), `{"1": [0]}`), 0},
		"the call of a kernel":  {trace(node(1, 7, number(7, 3), onCPU)+collective(2, 0, 8, after(1)), collective(1, 0, 8)), 3*us + latency},
		"order by dependency":   {trace(collective(1, 0, 8, after(2))+collective(2, 6, 16), collective(1, 6, 16)+collective(2, 0, 8)), 2 * latency},
	} {
		g, err := Read(c.files, Roofline{Flops: 1e15, MemoryBytes: 1e12})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		wantEnd(t, name, g, latency, c.want)
	}
}

func TestChakraSizesBecomeThoseOfNCCLTests(t *testing.T) {
	for commType, want := range []Call{
		{Operation: AllReduce, Bytes: 600}, {Operation: Reduce, Bytes: 600}, {Operation: AllGather, Bytes: 1800}, {Operation: Gather, Bytes: 1800},
		{Operation: Scatter, Bytes: 600}, {Operation: Broadcast, Bytes: 600}, {Operation: AllToAll, Bytes: 600},
		{Operation: ReduceScatter, Bytes: 600}, {Operation: ReduceScatter, Bytes: 600}, {Operation: Barrier, Bytes: 600},
	} {
		rank := collective(1, int64(commType), 600)
		g, err := Read(trace(rank, rank, rank), Roofline{})
		testkit.Must(t, err)
		if len(g.Calls) != 1 || g.Calls[0] != want {
			t.Errorf("comm_type %d gives %+v, want %+v", commType, g.Calls, want)
		}
	}
}

func TestProcessGroupsComeFromJSONOrMetadataOrUse(t *testing.T) {
	member, other := collective(1, 0, 8, inGroup("5")), compute(1, 1)
	defined := metadata(`[{"pg_name": "0", "ranks": [], "group_size": 3}, {"pg_name": "5", "ranks": [2, 0], "group_size": 2}]`)
	for name, c := range map[string]struct {
		files []fileset.File
		want  []Rank
	}{
		"JSON":     {trace(member, other, member, `{"5": [2, 0]}`), []Rank{2, 0}},
		"metadata": {trace(member+defined, other, member+defined), []Rank{2, 0}},
		"use":      {trace(member, other, member), []Rank{0, 2}},
	} {
		g, err := Read(c.files, Roofline{})
		testkit.Must(t, err)
		if !reflect.DeepEqual(g.Groups, [][]Rank{c.want}) {
			t.Errorf("%s gives the groups %v, want %v", name, g.Groups, c.want)
		}
	}
}

func TestBadChakraIsRefusedWithNodeAndCause(t *testing.T) {
	all, named := collective(1, 0, 8), collective(1, 0, 8, inGroup("5"))
	crossed := func(first, second string) string {
		return collective(1, 0, 8, inGroup(first)) + collective(2, 0, 8, inGroup(second), after(1))
	}
	for want, files := range map[string][]fileset.File{
		`t.0.et: node 1 "matmul": it has no duration, only num_ops`:  trace(node(1, 4, text(2, "matmul"), intAttr("num_ops", 5))),
		"node 1: it uses remote memory":                              trace(node(1, 2, intAttr("tensor_size", 5))),
		"node 1: it takes more than":                                 trace(compute(1, 1<<60)),
		"node 1: another node has the same id":                       trace(compute(1, 1) + compute(1, 1)),
		"node 1: it depends on node 7":                               trace(compute(1, 1, after(7))),
		"node 1: rank 0's computation of 1us never starts":           trace(compute(1, 1, after(2)) + compute(2, 1, after(1))),
		"it is a collective, but the trace has only the file":        trace(all),
		"node 99: it says that the job has 8 ranks":                  trace(all+metadata(`[{"pg_name": "0", "ranks": [], "group_size": 8}]`), all),
		"node 1: it is a call on the CPU":                            trace(node(1, 7, onCPU)),
		"it has no comm_dst":                                         trace(node(1, 5, intAttr("comm_size", 8))),
		"its comm_src is 2, but the trace has only the files":        trace(node(1, 6, intAttr("comm_size", 8), intAttr("comm_src", 2)), all),
		"it has no comm_size":                                        trace(node(1, 7, intAttr("comm_type", 0)), all),
		"its comm_type is 10":                                        trace(collective(1, 10, 8), all),
		"its involved_dim":                                           trace(collective(1, 0, 8, attr("involved_dim", text(28, text(1, "\x01\x00")))), all),
		"but rank 1's is alltoall with comm_size 8 (t.1.et: node 1)": trace(all, collective(1, 6, 8)),
		"but rank 1's is allreduce with comm_size 9":                 trace(all, collective(1, 0, 9)),
		"t.1.et: node 2: rank 1's collective 2":                      trace(all, all+collective(2, 0, 8)),
		`no other rank uses process group "5"`:                       trace(named, compute(1, 1)),
		`t.json: process group "5" has rank 2`:                       trace(named, named, `{"5": [0, 1, 2]}`),
		`t.1.et: node 1: rank 1 is not in process group "5"`:         trace(named, named, `{"5": [0]}`),
		"t.json: expected the trace's process groups":                trace(named, named, `{"5": "all"}`),
		"node 1: rank 0's allreduce of 8 bytes among 2 ranks never":  trace(crossed("a", "b"), crossed("b", "a")),
		"message 2, at byte 8, is no Chakra node: it is cut short":   trace(all[:10]),
		"not those of Chakra's schema 0.0.4":                         trace(node(1, 3, number(12, 10))),
		"t.0.et: the file is empty":                                  {{Path: "t.0.et"}},
		"this is a pointer of Git LFS":                               {{Path: "t.0.et", Data: "version https://git-lfs.github.com/spec/v1\n"}},
		"must be named PREFIX.RANK.et":                               {{Path: "t.et", Data: all}},
	} {
		_, err := Read(files, Roofline{})
		wantError(t, err, want)
	}
}
