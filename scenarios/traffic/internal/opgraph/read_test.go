package opgraph

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/internal/base/fileset"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/sim/vtime"
)

func TestPublicTracesAreReadOrRefusedForTheirCause(t *testing.T) {
	folder := testkit.SharedPath(t, "traces")
	manifest, err := os.ReadFile(filepath.Join(folder, "MANIFEST.tsv"))
	testkit.Must(t, err)
	causes := map[string]string{"chakra/pytorch-rank-0/chakra.0.et.gz": "only the file of rank 0", "aicb/gpt175b-tp8.txt": "SimAI"}
	// The sums of the calcs along the longest path.
	ends := map[string]vtime.Duration{"goal/blocking-2.goal": 5 * us, "goal/non-blocking-2.goal": 7 * us}
	for _, row := range strings.Split(strings.TrimSpace(string(manifest)), "\n")[1:] {
		cells := strings.Split(row, "\t")
		prefix, _, _ := strings.Cut(cells[0], "*")
		path := filepath.Join(folder, prefix)
		set, err := fileset.Read(path)
		testkit.Must(t, err)
		files, err := fileset.Files(path, set)
		testkit.Must(t, err)
		g, err := Read(files, Roofline{})
		if cause := causes[cells[0]]; cause != "" {
			wantError(t, err, cause)
			continue
		}
		testkit.Must(t, err)
		if got := []string{fmt.Sprint(g.Ranks), fmt.Sprint(g.Operations)}; !slices.Equal(got, cells[1:3]) || len(g.Warnings) > 0 {
			t.Errorf("%s has %v ranks and operations, want %v; warnings: %q", cells[0], got, cells[1:3], g.Warnings)
		}
		end, finished := play(g, 0)
		if want, known := ends[cells[0]]; !finished || known && end != want {
			t.Errorf("%s ends at %v (finished: %v)", cells[0], end, finished)
		}
	}
}

func damaged(random *rand.Rand, data string) string {
	at, from := random.IntN(len(data)), random.IntN(len(data))
	switch random.IntN(4) {
	case 0:
		return data[:at] + string([]byte{byte(random.IntN(256))}) + data[at+1:]
	case 1:
		return data[:at] + string([]byte{data[at] ^ 1<<random.IntN(3)}) + data[at+1:]
	case 2:
		return data[:at] + data[at+1:]
	default:
		return data[:at] + data[from:]
	}
}

func TestDamagedFilesAreReadOrRefusedByName(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	rank := compute(1, 5) + collective(2, 2, 8, after(1), inGroup("1")) + collective(3, 0, 8, number(4, 2)) +
		metadata(`[{"pg_name": "1", "ranks": [0, 1]}]`)
	samples := [][]fileset.File{
		{{Path: "t.goal", Data: goal(inTurn("calc 5 cpu 1", "send 70000b to 1 tag 2 nic 1", "recv 1b from -1"), inTurn("recv 1b from 0 tag -1", "send 1b to 0"))}},
		{{Path: "t.cm", Data: matrix("0->1 start 5 size 1 recv_done_trigger 1", "1->2 trigger 1 size 1 send_done_trigger 2", "2->3 trigger 2 size 1", "trigger id 1 multishot", "trigger id 2 barrier count 1")}},
		trace(rank+node(4, 5, intAttr("comm_size", 8), intAttr("comm_dst", 1)), rank+node(4, 6, intAttr("comm_size", 8), intAttr("comm_src", 0)), `{"1": [0, 1]}`),
	}
	read, refused := 0, 0
	for i := range 6000 {
		files := slices.Clone(samples[i%len(samples)])
		file := &files[random.IntN(len(files))]
		file.Data = damaged(random, file.Data)
		g, err := Read(files, Roofline{})
		if err == nil {
			read++
			play(g, 1)
			continue
		}
		refused++
		if !strings.HasPrefix(err.Error(), "t.") {
			t.Fatalf("%q names no file, for %q", err, file.Data)
		}
	}
	if read < 100 || refused < 100 {
		t.Errorf("%d were read and %d refused", read, refused)
	}
}
