package device

import (
	"syscall"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// reliableDatagrams is the transport of an SRD queue pair: RDM's device, with no provider of ours.
type reliableDatagrams struct {
	owner    *queuePair
	endpoint *hca.SRD
	config   rdm.Config
	current  qpState
}

func openSRD(q *queuePair) (*reliableDatagrams, error) {
	s := q.session
	s.fabric.Use("RDM")
	config, policy := s.fabric.RDMSettings()
	endpoint, err := s.host.Adapter.OpenSRD(config, q.complete)
	if err == nil && policy != nil {
		err = endpoint.UseResendPolicy(policy)
	}
	if err != nil {
		return nil, err
	}
	endpoint.ServeProgram(q.domain.memory)
	endpoint.Meter().Reliable = true
	q.attributes.RNRRetry = rdm.RetryForEver
	return &reliableDatagrams{owner: q, endpoint: endpoint, config: config}, nil
}

func (t *reliableDatagrams) address() wire.Address { return t.endpoint.Address() }

func (t *reliableDatagrams) state() qpState { return t.current }

// step has no way back: the device cannot flush a queue pair but by destroying it.
func (t *reliableDatagrams) step(to qpState, a *attributes) error {
	if to == stateError || to < t.current {
		return syscall.EOPNOTSUPP
	}
	t.current = to
	t.endpoint.SetRNRRetry(int(a.RNRRetry))
	return nil
}

func (t *reliableDatagrams) check(w *send) syscall.Errno {
	switch {
	case w.op == verbs.Send && int(w.message.Len) <= t.config.MTU:
	case w.op == verbs.Read && t.config.RDMA:
	case w.op == verbs.Write && t.config.RDMA && t.config.RDMAWrite:
	default:
		return syscall.EINVAL
	}
	return t.owner.checkDatagram(w)
}

func (t *reliableDatagrams) send(w *send) {
	_ = t.endpoint.Post(w.op, w.destination(), w.message, w.remote()) // it refuses only what has been checked
}

func (t *reliableDatagrams) recv(buffer workq.Posted) {
	_ = t.endpoint.Recv(buffer) // likewise
}

func (t *reliableDatagrams) describe(wc *workCompletion, c *verbs.Completion, _ work) {
	t.owner.session.nameSender(wc, c.Peer.LID)
}

// efaOpcodeOf reports a read as a send, as libefa does. libfabric 1.17 ignores any other completion of a read.
func efaOpcodeOf(op verbs.Op) wcOpcode {
	if op == verbs.Read {
		return wcOpcodeOf[verbs.Send]
	}
	return wcOpcodeOf[op]
}

// nameSender has an EFA completion name its sender by the number of an address handle or, if there is none, by its GID.
func (s *Session) nameSender(wc *workCompletion, sender wire.LID) {
	const unknownSender = 0xffff
	if s.known[sender] == 0 {
		wc.SLID, wc.SourceGUID = unknownSender, s.guidOf(sender)
	}
}

func (t *reliableDatagrams) destroy() { t.endpoint.Destroy() }
