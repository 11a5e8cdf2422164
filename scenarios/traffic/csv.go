package traffic

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic/internal/flowfile"
	"github.com/ibsim/ibsim/sim/vtime"
)

type flowStatus string

const (
	delivered  flowStatus = "delivered"
	failed     flowStatus = "failed"
	lost       flowStatus = "lost" // some of its datagrams
	unfinished flowStatus = "unfinished"
	notStarted flowStatus = "not started"
)

func (f *Flows) statusOf(id flowID) flowStatus {
	w, r := &f.flows[id], &f.records[id]
	switch had := f.mishaps[id]; {
	case had.failed > 0:
		return failed
	case had.lost > 0:
		return lost
	case w.posted == 0 && (f.spec.List == nil || f.due[id] > f.run.Now()):
		return notStarted
	case int(r.delivered) < f.messagesOf(id) || f.mayGrow(id):
		return unfinished
	}
	return delivered
}

// hasArrived may hold of a flow whose sends failed, if only their ACKs were lost.
func (f *Flows) hasArrived(id flowID) bool {
	arrived := int(f.records[id].delivered)
	return arrived > 0 && arrived >= f.messagesOf(id) && !f.mayGrow(id)
}

func (f *Flows) mayGrow(id flowID) bool {
	return f.countsAsItGoes() && f.senders[f.senderOf(id)].unposted > 0
}

// WriteCSV writes a row for each flow of the List, or each pair of the pattern, as it stands now.
func (f *Flows) WriteCSV(w io.Writer) error {
	f.world.Whole()
	if !f.spec.KeepTimes {
		return errors.New("the traffic kept no times: set KeepTimes in its Spec")
	}
	var ids, names []string
	for _, h := range f.spec.Hosts {
		ids = append(ids, flowfile.AsText(shortID(f.run, h)))
		name := h.Node().String()
		if len(h.Node().Ports()) > 1 {
			name = h.String()
		}
		names = append(names, flowfile.AsText(name))
	}
	header := []string{
		"flow", "source", "destination", "bytes", "start_us", "end_us", "fct_us", "sender_end_us",
		"status", "reason", "messages", "messages_delivered", "messages_failed",
	}
	hasNames := slices.ContainsFunc(f.spec.Hosts, func(h *script.Host) bool { return h.Node().String() != h.Node().ID() })
	if hasNames {
		header = append(header, "source_name", "destination_name")
	}
	header = append(header, "throughput_gbps", "idle_fct_us", "slowdown", "measured")
	f.findIdleTimes()
	out := csv.NewWriter(w)
	_ = out.Write(header) // Error tells of any failure
	for id := range flowID(len(f.flows)) {
		if f.messagesOf(id) == 0 && f.countsAsItGoes() {
			continue
		}
		row := f.row(id, ids)
		if hasNames {
			row = append(row, names[f.flows[id].from], names[f.flows[id].to])
		}
		_ = out.Write(append(row, f.resultCells(id)...))
	}
	out.Flush()
	return out.Error()
}

func (f *Flows) row(id flowID, hosts []string) []string {
	w, r, status := &f.flows[id], &f.records[id], f.statusOf(id)
	var name, start, end, took, senderEnd, reason string
	if f.spec.List != nil {
		name = f.spec.List[id].Name
		if f.due[id] != vtime.Never {
			start = microseconds(f.due[id].Sub(f.began))
		}
	} else if status != notStarted {
		start = microseconds(r.start.Sub(f.began))
	}
	if _, err := strconv.ParseUint(name, 10, 32); err != nil { // a flow's number may stay one
		name = flowfile.AsText(name)
	}
	if f.hasArrived(id) {
		end, took = microseconds(r.lastDelivery.Sub(f.began)), microseconds(r.took())
	}
	if status == failed {
		reason = f.mishaps[id].firstFailure.String()
	} else if f.spec.List != nil && f.due[id] == vtime.Never {
		reason = "waits for trigger " + f.spec.List[id].After.Name
	}
	if r.sent > 0 && int(r.sent) == f.messagesOf(id) {
		senderEnd = microseconds(r.lastSend.Sub(f.began))
	}
	return []string{
		cmp.Or(name, fmt.Sprint(id+1)), hosts[w.from], hosts[w.to], fmt.Sprint(f.bytesOf(id)), start, end, took, senderEnd,
		string(status), reason, fmt.Sprint(f.messagesOf(id)), fmt.Sprint(r.delivered), fmt.Sprint(f.mishaps[id].failed),
	}
}

// resultCells are empty where a pair is no flow.
func (f *Flows) resultCells(id flowID) []string {
	if f.idle == nil || f.messagesOf(id) == 0 {
		return make([]string, 4)
	}
	r := f.resultOf(id)
	var idle string
	if r.Idle > 0 {
		idle = microseconds(r.Idle)
	}
	return []string{strconv.FormatFloat(r.Gbps, 'g', 7, 64), idle, ratio(r.Slowdown), strconv.FormatBool(r.Measured)}
}

// microseconds is exact.
func microseconds(d vtime.Duration) string {
	return fmt.Sprintf("%d.%06d", int64(d/vtime.Microsecond), int64(d%vtime.Microsecond))
}

// shortID returns the plainest id that, read from a file, means the same host.
func shortID(r *script.Run, h *script.Host) string {
	for _, name := range []string{h.Node().ID(), h.ID()} {
		if found, _ := r.FindHost(strings.TrimSpace(name)); found == h {
			return name
		}
	}
	return fmt.Sprintf("%v:%d", h.Node().GUID(), h.Num())
}
