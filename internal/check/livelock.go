package check

import (
	"slices"

	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/internal/observe/seam"
)

// Refusals follows which senders are answered with RNR NAKs, to find those that will retry for ever.
type Refusals struct {
	subnet *hca.Subnet
	// refused has the flows whose last answer was an RNR NAK.
	refused map[sendFlow]bool
}

// sendFlow is the way from a queue pair to a port, by base LIDs.
type sendFlow struct {
	from wire.LID
	qpn  wire.QPN
	to   wire.LID
}

// WatchRefusals starts to follow the answers that arrive from now on.
func WatchRefusals(subnet *hca.Subnet) *Refusals {
	w := &Refusals{subnet: subnet, refused: map[sendFlow]bool{}}
	subnet.Observe(seam.OnPackets(fabric.Delivered, w.note))
	return w
}

func (w *Refusals) note(e fabric.Event) {
	p := e.Packet
	if p.Opcode != wire.RCAck && p.Opcode != wire.RDMAck || wirefmt.RDM(p).Kind == wirefmt.RDMProbe {
		return
	}
	lmc := w.subnet.Adapter(e.Port).LMC()
	flow := sendFlow{from: p.DLID >> lmc << lmc, qpn: p.DestQP, to: p.SLID >> lmc << lmc}
	if p.Syndrome.IsRNRNak() {
		w.refused[flow] = true
	} else {
		delete(w.refused, flow)
	}
}

// Livelock returns the hosts whose lack of receive buffers keeps senders retrying for ever.
// It returns nil while any other timer or a host's work is pending, since that one might bring a buffer about.
// The SMs' timers do not count: the caller must know that the SMs have nothing to mend. Nor do so many idle ones.
func (w *Refusals) Livelock(idleTimers int) []*topo.Port {
	var retriers []hca.Retrier
	starved := map[wire.Address]*topo.Port{}
	for e := range w.subnet.Endpoints() {
		if e.WaitsForTime() {
			return nil
		}
		retriers = append(retriers, e.Retriers()...)
		for _, address := range e.Starved() {
			starved[address] = e.Identity().Port
		}
	}
	var receivers []*topo.Port
	for _, r := range retriers {
		for _, to := range r.To {
			receiver := starved[wire.Address{LID: to.LID, QPN: to.QPN}]
			if receiver == nil || !w.refused[sendFlow{r.From.LID, r.From.QPN, to.LID}] {
				return nil
			}
			if !slices.Contains(receivers, receiver) {
				receivers = append(receivers, receiver)
			}
		}
	}
	if w.subnet.UnusualTimers() > len(retriers)+idleTimers {
		return nil
	}
	return receivers
}
