// Package formats tells what a file is, so that a reader which is given the wrong one can name it.
package formats

import (
	"regexp"
	"slices"
	"strings"
)

// Format is a kind of file that the owner of a cluster may have at hand.
type Format struct {
	// Name completes the words "this is".
	Name string
	// Advice, if there is any, says what to do with such a file.
	Advice string

	line *regexp.Regexp
}

// String is the cause for a refusal.
func (f *Format) String() string {
	if f.Advice == "" {
		return "this is " + f.Name
	}
	return "this is " + f.Name + "; " + f.Advice
}

// The formats that ibsim reads.
var (
	Topology   = &Format{"a topology", "a run takes it with --topo", regexp.MustCompile(`^(Switch|Ca|Hca)\s*\d+\s*"|^(CA|SW)\s+\d+\s+\d+\s+0x[0-9a-f]{16}\s|^P\d+\s+-\S*>\s+\S+\s+\S+\s+\S`)}
	Counters   = &Format{"the output of ibqueryerrors or perfquery", "it goes with ibsim counters", regexp.MustCompile(`^(Errors|Data Counters) for (0x\w+ )?"|^## Summary: \d+ nodes checked|^# Port (extended )?counters: `)}
	Partitions = &Format{"a partitions.conf", "it goes with the parameter partitions", regexp.MustCompile(`^\w+\s*=\s*0x[0-9a-fA-F]{1,4}\s*(,[^:]*)?:`)}
	RunFile    = &Format{"a run file", "it goes with ibsim run, under a name that ends in .yaml, .toml or .json", regexp.MustCompile(`^\{?\s*"?scenario"?\s*[:=]`)}
	FlowTable  = &Format{"a list of flows", "it goes with the parameter flows", regexp.MustCompile(`(?i)(^|[,;\t|])[\s"]*(source|src)[\s"]*[,;\t|][\s"]*(destination|dest|dst)\b`)}
	FlowMatrix = &Format{"an htsim connection matrix", "it goes with the parameter flows", regexp.MustCompile(`^Connections\s+\d+$`)}
	GOAL       = &Format{"a GOAL schedule", "it goes with the parameter graph of the scenario app", regexp.MustCompile(`^num_ranks\s+\d+$`)}

	FlowsOfHPCC = &Format{"a flow file of HPCC", "it goes with the parameter flows", regexp.MustCompile(`^\s*\d+[ \t]*\r?\n(\d+[ \t]+){4,5}\d+(\.\d+)?[ \t]*(\r?\n|$)`)}
	SizeCDF     = &Format{"a CDF of flow sizes", "it goes with the parameter sizes", regexp.MustCompile(`^\s*([\d.e+]+[ \t]+[\d.]+\s*\n\s*)+[\d.e+]+[ \t]+1(00)?(\.0*)?\s*$`)}
)

// JSON is any document of that syntax.
var JSON = &Format{"JSON", "", regexp.MustCompile(`^\s*(\[\s*)?\{\s*"[^"]*"\s*:`)}

const unpack = "unpack it first"

// Archive returns the format of a file that holds others, or nil. Their text may show in it, but is not whole.
func Archive(text string) *Format {
	for _, f := range archives {
		if f.line.MatchString(text[:min(len(text), enough)]) {
			return f
		}
	}
	return nil
}

// enough is the bytes within which every format shows.
const enough = 1 << 16

// Bytes that are not UTF-8 match as U+FFFD, whether or not a decoder has replaced them.
var archives = []*Format{
	{"a spreadsheet's workbook", "save the sheet as CSV", regexp.MustCompile(`(?s)^PK\x03\x04.*(xl/(workbook|worksheets|_rels)|opendocument\.spreadsheet)`)},
	{"a compressed file", unpack, regexp.MustCompile(`^(\x1f\x{fffd}\x08|PK\x03\x04|BZh\d1AY|\x{fffd}7zXZ|\(\x{fffd}/\x{fffd}|7z\x{fffd}+'\x1c)`)},
	{"a tar archive", unpack, regexp.MustCompile(`(?s)^.{200,257}ustar[\x00 ]`)},
}

var byStart = []*Format{
	{"a PDF document", "", regexp.MustCompile(`^%PDF-`)},
	{"not a text file: it holds a NUL byte", "if it is UTF-16, save it as UTF-8", regexp.MustCompile(`\x00`)},
	{"a pointer of Git LFS", "fetch the file with git lfs pull", regexp.MustCompile(`^version https://git-lfs`)},
	{"a web page", "save the raw file", regexp.MustCompile(`(?i)^\s*<(!doctype html|html)`)},
	{"GraphML", "", regexp.MustCompile(`(?s)^\s*<.*<graphml|^\s*<graphml`)},
	{"NCCL's XML topology of one host", "", regexp.MustCompile(`^\s*<system version=`)},
	{"XML", "", regexp.MustCompile(`^\s*<(\?xml|[a-zA-Z]+[\s>])`)},
	JSON,
	{"an ns-3 topology, as of HPCC or SimAI", "", regexp.MustCompile(`^\s*\d+([ \t]+\d+){2}(([ \t]+\d+){2}[ \t]+\S+)?[ \t]*\r?\n[\d\s]*\d(\.\d+)?[GM]bps`)},
	FlowsOfHPCC,
	SizeCDF,
}

var byLine = []*Format{
	Counters,
	{"a list of nodes without cables, as from ibnodes", "", regexp.MustCompile(`^(Switch|Ca|Rt)\s*: 0x\w+ ports \d+`)},
	{"the output of iblinkinfo", "", regexp.MustCompile(`^Switch:? 0x\w+ .*:$|^CA: .*:$|\]\s+==\(.*\)==>`)},
	{"the output of ibstat or ibv_devinfo", "", regexp.MustCompile(`^CA '\S+'$|^hca_id:\s|^Infiniband device '\S+' port`)},
	{"the output of ibtracert", "", regexp.MustCompile(`^From (ca|switch) \{0x`)},
	{"the output of saquery", "", regexp.MustCompile(`^(\w+Record|LFT Record) dump:`)},
	{"OpenSM's subnet.lst or ibdiagnet's .lst", "", regexp.MustCompile(`^\{ (CA|SW|R[Tt])\S* +Ports:`)},
	{"ibdiagnet's database (.db_csv)", "its .ibnetdiscover file has the topology, and its .fdbs the tables", regexp.MustCompile(`^START_(NODES|RUN_INFO|INDEX_TABLE)$`)},
	{"ibdiagnet's .net_dump", "its .ibnetdiscover file has the topology, and its .fdbs the tables", regexp.MustCompile(`^#?\s*:\s*IB#\s*:\s*Sta\s*:|^"[^"]*",\s*[^,]*,\s*0x[0-9a-f]{16},\s*LID \d+`)},
	{"a dump of forwarding tables", "it goes with --lfts", regexp.MustCompile(`^Unicast lids \[`)},
	{"a dump of forwarding tables (.fdbs)", "it goes with --lfts", regexp.MustCompile(`^\w*dump_ucast_routes:\s*Switch`)},
	{"a dump of multicast forwarding tables", "", regexp.MustCompile(`^Multicast mlids \[|^LID\s*: Out Port\(s\)`)},
	{"OpenSM's dump of hop counts (lid-matrix)", "", regexp.MustCompile(`^Switch: guid 0x`)},
	{"OpenSM's guid2lid", "", regexp.MustCompile(`^0x[0-9a-f]{16} 0x[0-9a-f]{4} 0x[0-9a-f]{4}$`)},
	{"a node name map", "", regexp.MustCompile(`^0x[0-9a-fA-F]{16}\s+"[^"]*"$`)},
	{"OpenSM's log", "", regexp.MustCompile(`^\w{3} \d\d [\d:]{8} \d+ \[\w+\] 0x\w\w -> `)},
	{"an opensm.conf", "", regexp.MustCompile(`^(guid|m_key|sm_key|subnet_prefix) 0x\w+$|^(routing_engine|sweep_interval|partition_config_file) \S+$`)},
	{"OpenSM's QoS policy", "", regexp.MustCompile(`^(qos-ulps|qos-levels|port-groups)$`)},
	Partitions,
	{"Slurm's topology.conf", "", regexp.MustCompile(`(?i)^(SwitchName|BlockName)=`)},
	{"Slurm's topology.yaml", "", regexp.MustCompile(`^- topology:`)},
	{"Slurm's slurm.conf", "", regexp.MustCompile(`(?i)^(ClusterName|NodeName|SlurmctldHost)=`)},
	{"an htsim topology", "the generators fattree and leafspine make such fabrics", regexp.MustCompile(`(?i)^(Tiers|Podsize)\s+\d+$`)},
	FlowMatrix,
	FlowTable,
	GOAL,
	{"a workload of SimAI or AICB", "", regexp.MustCompile(`^HYBRID_\w+\s+model_parallel_NPU_group:`)},
	{"a BookSim topology", "", regexp.MustCompile(`^router \d+ (node|router) \d+|^topology\s*=\s*\w+;`)},
	{"a Graphviz DOT file", "", regexp.MustCompile(`(?i)^(strict\s+)?(di)?graph(\s+("[^"]*"|\w+))?\s*\{`)},
	{"a graph in GML", "", regexp.MustCompile(`^graph\s*\[$`)},
	RunFile,
	Topology,
}

// Other returns the format of a text that a reader has refused, and the line that shows it. It returns nil if
// the format is unknown, or if the text may be a broken file of one of the reader's own formats.
func Other(text string, own ...*Format) (other *Format, line int) {
	if f := Archive(text); f != nil {
		return f, 1
	}
	text = text[:min(len(text), enough)]
	for _, f := range byStart {
		if f.line.MatchString(text) && !slices.Contains(own, f) {
			return f, 1
		}
	}
	lines := strings.Split(text, "\n")
	if f, _ := firstShown(lines, own); f != nil {
		return nil, 0
	}
	return firstShown(lines, byLine)
}

func firstShown(lines []string, candidates []*Format) (shown *Format, line int) {
	for i, text := range lines {
		for _, f := range candidates {
			if f.line.MatchString(strings.TrimSpace(text)) {
				return f, i + 1
			}
		}
	}
	return nil, 0
}
