package device

import (
	"slices"
	"syscall"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/transport/connmgr"
	"github.com/ibsim/ibsim/nodes/cm"
)

// datagramKey is RDMA_UDP_QKEY.
const datagramKey wire.QKey = 0x01234567

// qpStep is what ibv_modify_qp needs to take a queue pair to a state.
type qpStep struct {
	Given mask
	attributes
}

// queryQPAttributes is rdma_init_qp_attr. Without a connection, there is only the step to Init.
func (id *cmID) queryQPAttributes(to qpState) (qpStep, syscall.Errno) {
	knowsPeer := id.isIn(cm.RequestReceived, cm.ReplySent, cm.ReplyReceived, cm.Established)
	switch {
	case !id.hasDevice:
	case to == stateInit:
		return id.stepToInit()
	case to == stateRTR && knowsPeer:
		return id.stepToRTR(), 0
	case to == stateRTS && knowsPeer:
		return id.stepToRTS(), 0
	}
	return qpStep{}, syscall.EINVAL
}

func (id *cmID) stepToInit() (qpStep, syscall.Errno) {
	index := slices.Index(id.session.host.Adapter.PKeyTable(), id.pkey())
	if index < 0 {
		return qpStep{}, syscall.ENOENT
	}
	step := qpStep{setsState | setsPKeyIndex | setsPort, attributes{State: stateInit, PKeyIndex: uint64(index), Port: onlyPort}}
	if id.kind == typeUD {
		step.Given |= setsQKey
		step.QKey = uint64(datagramKey)
		return step, 0
	}
	step.Given |= setsAccess
	if id.stage == connecting {
		step.Access = remoteWrite
	}
	if id.stage == connecting && id.depths.Responder > 0 {
		step.Access |= remoteRead | remoteAtomic
	}
	return step, 0
}

// stepToRTR leaves the RNR timer at 0, as Linux does. That is the longest: 655 ms.
func (id *cmID) stepToRTR() qpStep {
	offer, peer := id.conn.PeerOffer(), id.conn.Peer()
	return qpStep{setsState | setsPath | setsMTU | setsPeerQPN | setsRecvPSN | setsResponderResources | setsRNRTimer, attributes{
		State: stateRTR, Port: onlyPort, PeerLID: uint64(peer.LID), SL: uint64(offer.SL), MTU: uint64(wirefmt.MTUCode(offer.MTU)),
		PeerQPN: uint64(peer.QPN), RecvPSN: uint64(id.psn), ResponderResources: id.depths.Responder,
	}}
}

func (id *cmID) stepToRTS() qpStep {
	offer := id.conn.PeerOffer()
	timeout := offer.Timeout
	switch {
	case id.ackTimeout != nil:
		timeout = *id.ackTimeout
	case id.conn.Listener() == nil: // the REQ's is for the other end
		timeout = connmgr.LinuxAckTimeout(id.path.Lifetime, offer.AckDelay)
	}
	return qpStep{setsState | setsSendPSN | setsTimeout | setsRetry | setsRNRRetry | setsInitiatorDepth, attributes{
		State: stateRTS, SendPSN: uint64(offer.StartPSN), Timeout: uint64(timeout),
		Retry: uint64(offer.Retry), RNRRetry: uint64(offer.RNRRetry), InitiatorDepth: id.depths.Initiator,
	}}
}

// prepareQP takes a new queue pair as far as it can go without a peer: a datagram's all the way.
func (id *cmID) prepareQP(qp handle) (none, syscall.Errno) {
	if id.kind == typeRC {
		return none{}, id.moveQP(qp)
	}
	return none{}, id.moveQP(qp, qpStep{setsState, attributes{State: stateRTR}}, qpStep{setsState | setsSendPSN, attributes{State: stateRTS}})
}

// startQP takes a connection's queue pair to RTS, unless the program manages that itself.
func (id *cmID) startQP(qp handle) syscall.Errno {
	if qp == 0 {
		return 0
	}
	return id.moveQP(qp, id.stepToRTR(), id.stepToRTS())
}

// moveQP takes the step to Init, and then the others.
func (id *cmID) moveQP(qp handle, later ...qpStep) syscall.Errno {
	first, errno := id.queryQPAttributes(stateInit)
	for _, step := range append([]qpStep{first}, later...) {
		if errno != 0 {
			break
		}
		_, errno = id.session.modifyQP(modifyQPArguments{QP: qp, Given: step.Given, PathPort: onlyPort, attributes: step.attributes})
	}
	return errno
}
