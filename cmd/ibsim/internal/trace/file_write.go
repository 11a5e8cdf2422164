package trace

import (
	"bufio"
	"io"
	"strings"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/pb"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/observe"
)

const (
	magic         = "IBSIMTRC"
	formatVersion = 1
)

// Header says which run a trace is of.
type Header struct {
	Scenario, TopologyName string
	Seed                   uint64
	Settings, Filter       []string
	PayloadBytes           int
	Topology               *topo.Topology // when read, only its names and cables
}

// End says how the run ended.
type End struct{ Outcome, Digest string }

// fileWriter streams a trace. It keeps its first error for finish.
type fileWriter struct {
	out      *bufio.Writer
	topology *topo.Topology
	err      error
}

// newFileWriter starts a trace.
func newFileWriter(out io.Writer, h Header) *fileWriter {
	w := &fileWriter{out: bufio.NewWriterSize(out, 64<<10), topology: h.Topology}
	header := &pb.Trace_Header{
		FormatVersion: formatVersion, Scenario: validText(h.Scenario), Seed: h.Seed, Topology: validText(h.TopologyName),
		Settings: convertAll(h.Settings, validText), Filter: convertAll(h.Filter, validText),
		PayloadBytes: uint32(h.PayloadBytes), Nodes: convertAll(h.Topology.Nodes, w.encodeNode),
	}
	_, w.err = w.out.WriteString(magic)
	w.put(&pb.Trace_Record{Record: &pb.Trace_Record_Header{Header: header}})
	return w
}

func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func convertAll[From, To any](items []From, convert func(From) To) (converted []To) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

func (w *fileWriter) put(record *pb.Trace_Record) {
	if w.err == nil {
		_, w.err = protodelim.MarshalTo(w.out, record)
	}
}

// write adds an event.
func (w *fileWriter) write(e *observe.Event) {
	w.put(&pb.Trace_Record{Record: &pb.Trace_Record_Event{Event: w.encodeEvent(e)}})
}

// finish ends the trace.
func (w *fileWriter) finish(end End) error {
	w.put(&pb.Trace_Record{Record: &pb.Trace_Record_End{End: &pb.Trace_End{Outcome: end.Outcome, Digest: end.Digest}}})
	if w.err != nil {
		return w.err
	}
	return w.out.Flush()
}

// The stored enums have the numbers of the simulator's own, and a test holds the two together.

func (w *fileWriter) encodeNode(n *topo.Node) *pb.Trace_Node {
	return &pb.Trace_Node{
		Id: []byte(n.ID), Description: []byte(n.Description), Guid: uint64(n.GUID), Type: uint32(n.Type),
		Ports: convertAll(n.Ports, func(p topo.Port) *pb.Trace_Port {
			return &pb.Trace_Port{Guid: uint64(p.GUID), Peer: w.encodePlace(observe.PlaceOf(p.Peer))}
		}),
	}
}

func (w *fileWriter) encodePlace(p observe.Place) *pb.Trace_Place {
	n := w.topology.ByID(p.Node)
	if n == nil {
		return nil
	}
	return &pb.Trace_Place{Node: uint32(n.Index), Port: uint32(p.Port)}
}

func (w *fileWriter) encodeEvent(e *observe.Event) *pb.Trace_Event {
	stored := &pb.Trace_Event{
		TimePs: int64(e.Time), What: pb.Trace_Happening(e.What), At: w.encodePlace(e.At), From: w.encodePlace(e.From), To: w.encodePlace(e.To),
		Vl: uint32(e.VL), Cause: pb.Trace_Cause(e.Cause), Text: []byte(e.Text),
	}
	if e.HasPacket() {
		stored.Packet = encodePacket(&e.Packet)
	}
	if e.HasWork() {
		work := &e.Work
		stored.Work = &pb.Trace_Work{
			Message: work.Message, Op: pb.Trace_Op(work.Op), Status: pb.Trace_Status(work.Status), Id: work.ID, Length: uint64(work.Len),
			PostedPs: int64(work.Posted), PeerLid: uint32(work.Peer.LID), PeerQp: uint32(work.Peer.QPN), PeerRestart: uint32(work.Peer.ConnID),
		}
	}
	return stored
}

func encodePacket(p *wire.Packet) *pb.Trace_Packet {
	stored := &pb.Trace_Packet{
		Slid: uint32(p.SLID), Dlid: uint32(p.DLID), Opcode: uint32(p.Opcode), Sl: uint32(p.SL), AckReq: p.AckReq, Syndrome: uint32(p.Syndrome),
		SrcQp: uint32(p.SrcQP), DestQp: uint32(p.DestQP), Psn: uint32(p.PSN), Length: uint32(p.Len), Pkey: uint32(p.PKey), Payload: p.Payload,
		Fecn: p.FECN(), Becn: p.BECN(), MayReorder: p.MayReorder(),
	}
	private := wirefmt.PrivateOf(p)
	if part := p.Part; part != (wire.Part{}) || private.Traced != 0 || private.Resend != 0 {
		stored.Part = &pb.Trace_Part{
			Message: private.Traced, Id: part.ID, PostedPs: int64(part.Posted),
			Offset: part.Offset, Total: part.Total, Resend: pb.Trace_Resend(private.Resend),
		}
	}
	if h := private.RDM; h != (wirefmt.RDMHeader{}) {
		stored.Rdm = &pb.Trace_RDM{
			FromRestart: uint32(h.From), ToRestart: uint32(h.To), Attempt: uint32(h.Attempt), Lag: uint32(h.Lag),
			Kind: pb.Trace_RDMKind(h.Kind), Verb: pb.Trace_RDMVerb(h.Verb), Protocol: pb.Trace_RDMProtocol(h.Protocol),
			Receipt: h.Receipt, CanRead: h.CanRead, CanWrite: h.CanWrite, HeaderBytes: uint32(h.Bytes), Operation: h.Operation, MatchOrder: h.Message,
			AnswerInOrder: h.AnswerInOrder,
		}
	}
	if p.Operands != nil {
		stored.Operands = encodeOperands(p.Operands)
	}
	return stored
}

func encodeOperands(o *wire.Operands) *pb.Trace_Operands {
	stored := &pb.Trace_Operands{Compare: o.Compare, Value: o.Value, Remote: convertAll(o.Remote, func(s wire.Span) *pb.Trace_Span {
		return &pb.Trace_Span{Address: uint64(s.Addr), Length: uint64(s.Len), Key: uint32(s.Key)}
	})}
	if o.HasImmediate {
		stored.Immediate = &o.Immediate
	}
	stored.Solicited, stored.Global = o.Solicited, o.Global
	if o.HasQKey {
		stored.QKey = new(uint32(o.QKey))
	}
	if o.Tagged {
		stored.Tag = &o.Tag
	}
	return stored
}
