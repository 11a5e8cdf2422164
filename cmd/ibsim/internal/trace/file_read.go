package trace

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/pb"
	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/lookup"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Bounds on a record, so that a damaged length costs little memory.
const (
	maxHeaderBytes = 256 << 20
	maxEventBytes  = 16 << 20
)

// Reader streams a trace.
type Reader struct {
	Header
	// End is set when Next has come to it. It stays nil in a trace that is cut off.
	End    *End
	Events int        // read so far
	Now    vtime.Time // of the last

	name string
	in   *bufio.Reader
}

// NewReader reads the header. Errors start with the name.
func NewReader(name string, in io.Reader) (*Reader, error) {
	r := &Reader{name: name, in: bufio.NewReaderSize(in, 64<<10)}
	if err := r.readHeader(); isCut(err) {
		return nil, fmt.Errorf("%s: the trace is empty, or cut off within its header", name)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return r, nil
}

func isCut(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

func (r *Reader) readHeader() error {
	start := make([]byte, len(magic))
	n, err := io.ReadFull(r.in, start)
	if !strings.HasPrefix(magic, string(start[:n])) {
		return errors.New("this is no file of ibsim run --trace")
	}
	if err != nil {
		return err
	}
	record, err := r.record(maxHeaderBytes)
	h := record.GetHeader()
	switch {
	case err != nil:
		return fmt.Errorf("the header is damaged: %w", err)
	case h.GetFormatVersion() == 0:
		return errors.New("the header is damaged: it has no version")
	case h.FormatVersion > formatVersion:
		return fmt.Errorf("the trace has format %d, but this ibsim reads only up to %d: use a later release", h.FormatVersion, formatVersion)
	}
	r.Header = Header{Scenario: h.Scenario, TopologyName: h.Topology, Seed: h.Seed, Settings: h.Settings, Filter: h.Filter, PayloadBytes: int(h.PayloadBytes)}
	r.Topology, err = decodeTopology(h.Nodes)
	if err != nil {
		return fmt.Errorf("the header is damaged: %w", err)
	}
	return nil
}

func (r *Reader) record(most int64) (*pb.Trace_Record, error) {
	record := new(pb.Trace_Record)
	return record, protodelim.UnmarshalOptions{MaxSize: most}.UnmarshalFrom(r.in, record)
}

// Next returns an event that may be kept, or nil at the end or the cut.
func (r *Reader) Next() (*observe.Event, error) {
	e, err := r.next()
	switch {
	case isCut(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("%s: the trace is damaged after event %d: %w", r.name, r.Events, err)
	case e.Time < r.Now:
		return nil, fmt.Errorf("%s: the trace is damaged after event %d: time goes back", r.name, r.Events)
	}
	r.Events, r.Now = r.Events+1, e.Time
	return e, nil
}

// next skips kinds of record that a later release has added.
func (r *Reader) next() (*observe.Event, error) {
	for {
		record, err := r.record(maxEventBytes)
		switch {
		case err != nil:
			return nil, err
		case record.GetEvent() != nil:
			return decodeEvent(r.Topology, record.GetEvent())
		case record.GetEnd() != nil:
			r.End = &End{record.GetEnd().Outcome, record.GetEnd().Digest}
			if _, err := r.in.Peek(1); err != nil {
				return nil, err
			}
			return nil, errors.New("there is more behind its end")
		case len(record.ProtoReflect().GetUnknown()) == 0:
			return nil, errors.New("a record is neither an event nor the end")
		}
	}
}

func decodeTopology(nodes []*pb.Trace_Node) (*topo.Topology, error) {
	t := new(topo.Topology)
	for _, stored := range nodes {
		n, err := t.Add(wire.NodeType(stored.Type), string(stored.Id), len(stored.Ports)-1)
		if err != nil {
			return nil, err
		}
		n.Description, n.GUID = string(stored.Description), wire.GUID(stored.Guid)
	}
	for i, n := range t.Nodes {
		for num, stored := range nodes[i].Ports {
			peer, err := decodePlace(t, stored.Peer)
			if err != nil {
				return nil, err
			}
			n.Ports[num].GUID, n.Ports[num].Peer = wire.GUID(stored.Guid), peer
		}
	}
	lookup.NameNodes(t.Nodes)
	return t, nil
}

func decodePlace(t *topo.Topology, p *pb.Trace_Place) (*topo.Port, error) {
	if p == nil {
		return nil, nil
	}
	if int64(p.Node) >= int64(len(t.Nodes)) || int64(p.Port) >= int64(len(t.Nodes[p.Node].Ports)) {
		return nil, fmt.Errorf("the fabric has no port %d on node %d", p.Port, p.Node)
	}
	return &t.Nodes[p.Node].Ports[p.Port], nil
}

func decodeEvent(t *topo.Topology, stored *pb.Trace_Event) (*observe.Event, error) {
	at, atErr := decodePlace(t, stored.At)
	from, fromErr := decodePlace(t, stored.From)
	to, toErr := decodePlace(t, stored.To)
	work := stored.Work
	return &observe.Event{
		Time: vtime.Time(stored.TimePs), What: observe.Happening(stored.What), At: observe.PlaceOf(at), From: observe.PlaceOf(from), To: observe.PlaceOf(to),
		Packet: decodePacket(stored.Packet), VL: wire.VL(stored.Vl), Cause: fabric.Cause(stored.Cause), Text: string(stored.Text),
		Work: observe.Work{
			Message: work.GetMessage(), Op: verbs.Op(work.GetOp()), Status: verbs.Status(work.GetStatus()),
			ID: work.GetId(), Len: int(work.GetLength()), Posted: vtime.Time(work.GetPostedPs()),
			Peer: wire.Address{LID: wire.LID(work.GetPeerLid()), QPN: wire.QPN(work.GetPeerQp()), ConnID: wire.ConnID(work.GetPeerRestart())},
		},
	}, errors.Join(atErr, fromErr, toErr)
}

func decodePacket(p *pb.Trace_Packet) wire.Packet {
	if p == nil {
		return wire.Packet{}
	}
	part, h := p.Part, p.Rdm
	packet := wire.Packet{
		SLID: wire.LID(p.Slid), DLID: wire.LID(p.Dlid), Opcode: wire.Opcode(p.Opcode), SL: wire.SL(p.Sl), AckReq: p.AckReq, Syndrome: wire.Syndrome(p.Syndrome),
		SrcQP: wire.QPN(p.SrcQp), DestQP: wire.QPN(p.DestQp), PSN: wire.PSN(p.Psn), Len: uint16(p.Length), PKey: wire.PKey(p.Pkey), Payload: p.Payload,
		Part:     wire.Part{ID: part.GetId(), Posted: vtime.Time(part.GetPostedPs()), Offset: part.GetOffset(), Total: part.GetTotal()},
		Operands: decodeOperands(p.Operands),
	}
	*wirefmt.PrivateOf(&packet) = wirefmt.Private{
		Traced: part.GetMessage(), Resend: wirefmt.ResendCause(part.GetResend()),
		FECN: p.Fecn, BECN: p.Becn, MayReorder: p.MayReorder,
		RDM: wirefmt.RDMHeader{
			From: uint16(h.GetFromRestart()), To: uint16(h.GetToRestart()), Attempt: uint16(h.GetAttempt()), Lag: uint16(h.GetLag()),
			Kind: wirefmt.RDMKind(h.GetKind()), Verb: wirefmt.RDMVerb(h.GetVerb()), Protocol: wirefmt.RDMProtocol(h.GetProtocol()),
			Receipt: h.GetReceipt(), CanRead: h.GetCanRead(), CanWrite: h.GetCanWrite(), Bytes: uint8(h.GetHeaderBytes()),
			Operation: h.GetOperation(), Message: h.GetMatchOrder(), AnswerInOrder: h.GetAnswerInOrder(),
		},
	}
	return packet
}

func decodeOperands(o *pb.Trace_Operands) *wire.Operands {
	if o == nil {
		return nil
	}
	return &wire.Operands{
		Immediate: o.GetImmediate(), HasImmediate: o.Immediate != nil, Tag: o.GetTag(), Tagged: o.Tag != nil, Compare: o.Compare, Value: o.Value,
		Solicited: o.Solicited, Global: o.Global, QKey: wire.QKey(o.GetQKey()), HasQKey: o.QKey != nil,
		Remote: convertAll(o.Remote, func(s *pb.Trace_Span) wire.Span {
			return wire.Span{Addr: wire.VirtAddr(s.Address), Len: int(s.Length), Key: wire.RKey(s.Key)}
		}),
	}
}
