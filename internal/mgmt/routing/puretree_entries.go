package routing

import (
	"encoding/binary"

	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
)

// batchSize destinations fill one line of the processor's cache for each switch.
const batchSize = 64

// entryWriter takes all switches' entries for one destination after another. To write each straight into its table
// would miss the cache every time. So it gathers a batch, appends that to the tables, and sorts each table by LID at the end.
type entryWriter struct {
	tables  route.Tables
	rows    []route.Table             // the table of each switch of the tree, or nil if the fabric lacks it
	waiting map[endName]wire.LID      // the fabric's end ports that have no entries yet
	kept    []wire.LID                // the others, in the order of their entries
	batch   [batchSize][]wire.PortNum // by destination and switch
	slot    int                       // the place of the present destination in the batch
	present []wire.PortNum            // its entries, by switch
}

func newEntryWriter(t *pureTree, fabric *topo.Topology) *entryWriter {
	w := &entryWriter{tables: route.Local(fabric), waiting: map[endName]wire.LID{}}
	tables := map[wire.GUID]route.Table{}
	for _, p := range fabric.Ports((*topo.Port).IsEndPort) {
		w.waiting[endName{p.Node.GUID, p.Num}] = p.LID
		tables[p.Node.GUID] = w.tables[p.Node.Index]
	}
	for _, s := range t.switches {
		w.rows = append(w.rows, tables[s.guid])
	}
	for i := range w.batch {
		w.batch[i] = make([]wire.PortNum, (len(t.switches)+tile-1)/tile*tile)
	}
	w.begin()
	return w
}

// begin clears the entries of the present destination.
func (w *entryWriter) begin() {
	w.present = w.batch[w.slot]
	fill(w.present, wire.NoPort)
}

// keep says whose the present entries are, and begins the next.
func (w *entryWriter) keep(end endName) {
	lid := w.waiting[end]
	if lid != 0 {
		delete(w.waiting, end)
		w.kept = append(w.kept, lid)
		w.slot++
	}
	if w.slot == batchSize {
		w.flush()
	}
	w.begin()
}

// flush appends the batch to the tables.
func (w *entryWriter) flush() {
	var turned [tile][batchSize]wire.PortNum
	for first := 0; first < len(w.rows); first += tile {
		for slot := 0; slot < w.slot; slot += tile {
			var square square
			for i := range square {
				square[i] = binary.LittleEndian.Uint64(wirefmt.Bytes(w.batch[slot+i][first:]))
			}
			square.transpose()
			for i, word := range &square {
				binary.LittleEndian.PutUint64(wirefmt.Bytes(turned[i][slot:]), word)
			}
		}
		for i, row := range w.rows[first:min(first+tile, len(w.rows))] {
			if row != nil {
				copy(row[len(w.kept)-w.slot:], turned[i][:w.slot])
			}
		}
	}
	w.slot = 0
}

func (w *entryWriter) finish() route.Tables {
	w.flush()
	ports := make([]wire.PortNum, len(w.kept))
	for _, row := range w.rows {
		if row == nil {
			continue
		}
		copy(ports, row)
		fill(row, wire.NoPort)
		for i, lid := range w.kept {
			row[lid] = ports[i]
		}
	}
	return w.tables
}
