package trace

import (
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/observe"
)

// object is a JSON object. Its keys are a promise to later releases.
type object map[string]any

func (o object) setIf(condition bool, key string, value any) {
	if condition {
		o[key] = value
	}
}

// wide spells out a number of 64 bits, which many readers of JSON would round.
func wide[N ~uint64](n N) string { return fmt.Sprintf("%#x", uint64(n)) }

// JSON describes an event as one line of JSON.
func JSON(e *observe.Event) string {
	o := object{}
	for key, p := range map[string]observe.Place{"at": e.At, "from": e.From, "to": e.To} {
		place := object{"node": p.Node, "port": p.Port}
		place.setIf(p.Name != "", "name", p.Name)
		o.setIf(p.Node != "", key, place)
	}
	o.setIf(e.Message() != 0, "message", e.Message())
	o.setIf(e.What == observe.Drop, "cause", observe.NameCause(e.Cause))
	o.setIf(e.What == observe.Log, "text", e.Text)
	if e.HasWork() {
		o["work"] = workObject(e)
	}
	if e.HasPacket() {
		o["packet"] = packetObject(e)
	}
	o["time_ps"], o["event"] = int64(e.Time), e.What.String()
	line, _ := json.Marshal(o) // it holds only numbers, strings and the like
	return string(line)
}

func workObject(e *observe.Event) object {
	w := &e.Work
	o := object{"op": w.Op.String(), "id": wide(w.ID), "length": w.Len, "posted_ps": w.Posted, "peer_lid": w.Peer.LID, "peer_qp": w.Peer.QPN}
	o.setIf(w.Peer.ConnID != 0, "peer_restart", w.Peer.ConnID)
	o.setIf(e.What == observe.Complete, "status", w.Status.String())
	return o
}

func packetObject(e *observe.Event) object {
	p := &e.Packet
	o := object{
		"name": observe.NamePacket(p), "slid": p.SLID, "dlid": p.DLID, "sl": p.SL, "opcode": p.Opcode, "ack_req": p.AckReq,
		"src_qp": p.SrcQP, "dest_qp": p.DestQP, "psn": p.PSN, "length": p.Len, "wire_bytes": p.Bytes(),
	}
	o.setIf(e.What != observe.Drop && e.What != observe.Copy, "vl", e.VL)
	o.setIf(p.PKey != 0, "pkey", uint16(p.PKey))
	o.setIf(p.FECN(), "fecn", true)
	o.setIf(p.BECN(), "becn", true)
	o.setIf(p.MayReorder(), "may_reorder", true)
	o.setIf(p.IsAnswer(), "syndrome", p.Syndrome)
	o.setIf(len(p.Payload) > 0, "payload", hex.EncodeToString(p.Payload))
	o.setIf(p.Part.Offset != 0 || wirefmt.PrivateOf(p).Traced != 0, "offset", p.Part.Offset)
	if m := e.MAD(); m != nil {
		o["name"], o["mad"] = observe.NameMAD(m), object{
			"class": m.Class(), "method": m.Method(), "attribute": m.Attribute(), "modifier": m.Modifier(), "status": m.Status(), "tid": wide(m.TID()),
		}
	}
	if p.Opcode.IsRDM() {
		o["rdm"] = rdmObject(wirefmt.RDM(p))
	}
	if p.Operands != nil {
		o["operands"] = operandsObject(p)
	}
	return o
}

func rdmObject(h *wirefmt.RDMHeader) object {
	o := object{"attempt": h.Attempt, "lag": h.Lag, "from_restart": h.From, "to_restart": h.To}
	o.setIf(h.Kind != 0, "kind", h.Kind.String())
	if h.Verb != 0 {
		o["verb"], o["protocol"], o["operation"], o["receipt"] = h.Verb.String(), h.Protocol.String(), h.Operation, h.Receipt
	}
	return o
}

func operandsObject(p *wire.Packet) object {
	o, operands := object{}, p.Operands
	var spans []object
	for _, s := range operands.Remote {
		spans = append(spans, object{"address": wide(s.Addr), "length": s.Len, "key": s.Key})
	}
	o.setIf(spans != nil, "remote", spans)
	o.setIf(operands.HasImmediate, "immediate", wide(operands.Immediate))
	o.setIf(operands.Tagged, "tag", wide(operands.Tag))
	o.setIf(operands.HasQKey, "q_key", uint32(operands.QKey))
	o.setIf(p.Opcode == wire.RCCompareSwap, "compare", wide(operands.Compare))
	o.setIf(wire.RCAtomicAck <= p.Opcode && p.Opcode <= wire.RCFetchAdd, "value", wide(operands.Value))
	return o
}
