package device

import (
	"syscall"

	"github.com/ibsim/ibsim/fabric/wire"
)

// qpState is an ibv_qp_state.
type qpState uint64

const (
	stateReset qpState = iota
	stateInit
	stateRTR
	stateRTS
	stateSQD
	stateSQE // a datagram's send has failed. It still receives
	stateError
)

// mask is an ibv_qp_attr_mask.
type mask uint64

const (
	setsState mask = 1 << iota
	setsCurrentState
	setsDrainEvent
	setsAccess
	setsPKeyIndex
	setsPort
	setsQKey
	setsPath
	setsMTU
	setsTimeout
	setsRetry
	setsRNRRetry
	setsRecvPSN
	setsInitiatorDepth
	setsAlternatePath
	setsRNRTimer
	setsSendPSN
	setsResponderResources
	setsMigrationState
	_ // the capacities
	setsPeerQPN
)

// attributes is the stand-in's struct qp_attributes.
type attributes struct {
	State                                                                  qpState
	MTU, QKey, RecvPSN, SendPSN, PeerQPN                                   uint64
	Access                                                                 accessFlags
	PeerLID, SL                                                            uint64
	PeerGUID                                                               wire.GUID
	IsGlobal, PKeyIndex, Port                                              uint64
	InitiatorDepth, ResponderResources, RNRTimer, Timeout, Retry, RNRRetry uint64
}

// rule is the attributes that a step must set, and those that it may.
type rule struct{ required, optional mask }

type stateStep struct{ from, to qpState }

// The steps that the kernel allows, besides those to Reset and to Error.
var (
	connectedRules = map[stateStep]rule{
		{stateReset, stateInit}: {required: setsPKeyIndex | setsPort | setsAccess},
		{stateInit, stateInit}:  {optional: setsPKeyIndex | setsPort | setsAccess},
		{stateInit, stateRTR}: {
			setsPath | setsMTU | setsPeerQPN | setsRecvPSN | setsResponderResources | setsRNRTimer,
			setsAlternatePath | setsAccess | setsPKeyIndex,
		},
		{stateRTR, stateRTS}: {setsTimeout | setsRetry | setsRNRRetry | setsSendPSN | setsInitiatorDepth, whileSending},
		{stateRTS, stateRTS}: {optional: whileSending},
		{stateRTS, stateSQD}: {optional: setsDrainEvent},
		{stateSQD, stateRTS}: {optional: whileSending},
	}
	datagramRules = map[stateStep]rule{
		{stateReset, stateInit}: {required: setsPKeyIndex | setsPort | setsQKey},
		{stateInit, stateInit}:  {optional: setsPKeyIndex | setsPort | setsQKey},
		{stateInit, stateRTR}:   {optional: setsPKeyIndex | setsQKey},
		{stateRTR, stateRTS}:    {setsSendPSN, setsCurrentState | setsQKey},
		{stateRTS, stateRTS}:    {optional: setsCurrentState | setsQKey},
		{stateSQE, stateRTS}:    {optional: setsCurrentState | setsQKey},
	}
)

const whileSending = setsCurrentState | setsAlternatePath | setsAccess | setsRNRTimer | setsMigrationState

func (q *queuePair) allows(to qpState, given mask) bool {
	rules := datagramRules
	if q.kind == typeRC {
		rules = connectedRules
	}
	r, isStep := rules[stateStep{q.state(), to}]
	if q.kind == typeSRD && q.state() == stateRTR {
		r.optional |= setsRNRRetry
	}
	isStep = isStep || to == stateReset || to == stateError && q.state() != stateReset
	return isStep && given&r.required == r.required && given&^(r.required|r.optional|setsState) == 0
}

// merge returns the attributes with those that a mask names taken from others.
func (a attributes) merge(from *attributes, given mask) attributes {
	take := func(bit mask, to *uint64, value uint64) {
		if given&bit != 0 {
			*to = value
		}
	}
	take(setsMTU, &a.MTU, from.MTU)
	take(setsQKey, &a.QKey, from.QKey)
	take(setsRecvPSN, &a.RecvPSN, from.RecvPSN&lowBits)
	take(setsSendPSN, &a.SendPSN, from.SendPSN&lowBits)
	take(setsPeerQPN, &a.PeerQPN, from.PeerQPN&lowBits)
	take(setsPKeyIndex, &a.PKeyIndex, from.PKeyIndex)
	take(setsPort, &a.Port, from.Port)
	take(setsInitiatorDepth, &a.InitiatorDepth, from.InitiatorDepth)
	take(setsResponderResources, &a.ResponderResources, from.ResponderResources)
	take(setsRNRTimer, &a.RNRTimer, from.RNRTimer)
	take(setsTimeout, &a.Timeout, from.Timeout)
	take(setsRetry, &a.Retry, from.Retry)
	take(setsRNRRetry, &a.RNRRetry, from.RNRRetry)
	if given&setsAccess != 0 {
		a.Access = from.Access
	}
	if given&setsPath != 0 {
		a.PeerLID, a.SL, a.PeerGUID, a.IsGlobal = from.PeerLID, from.SL, from.PeerGUID, from.IsGlobal
	}
	return a
}

type modifyQPArguments struct {
	QP       handle
	Given    mask
	PathPort uint64
	attributes
}

func (s *Session) modifyQP(a modifyQPArguments) (none, syscall.Errno) {
	q := find[*queuePair](s, a.QP)
	if q == nil {
		return none{}, syscall.EINVAL
	}
	to := q.state()
	if a.Given&setsState != 0 {
		to = a.State
	}
	next := q.attributes.merge(&a.attributes, a.Given)
	badPort := a.Given&setsPort != 0 && a.Port != onlyPort || a.Given&setsPath != 0 && a.PathPort != onlyPort
	if !q.allows(to, a.Given) || badPort || !s.takes(&next) || q.transport.step(to, &next) != nil {
		return none{}, syscall.EINVAL
	}
	q.attributes = next
	if to == stateReset {
		q.forgetWork()
	}
	return none{}, 0
}

// takes reports whether attributes are within the device's limits. The transport checks the rest.
func (s *Session) takes(a *attributes) bool {
	const lastMTU, lastSL, mostRetries, lastTimer = 5, 15, 7, 31
	return a.MTU <= lastMTU && a.SL <= lastSL && max(a.Retry, a.RNRRetry) <= mostRetries && max(a.RNRTimer, a.Timeout) <= lastTimer &&
		a.PKeyIndex < uint64(len(s.host.Adapter.PKeyTable())) && max(a.InitiatorDepth, a.ResponderResources) <= s.limits.Reads
}

// partition returns the key that the attributes name.
func (s *Session) partition(a *attributes) wire.PKey { return s.host.Adapter.PKeyTable()[a.PKeyIndex] }

type qpStatus struct {
	attributes
	capacities
	SignalsAll uint64
}

func (s *Session) queryQP(h handle) (qpStatus, syscall.Errno) {
	q := find[*queuePair](s, h)
	if q == nil {
		return qpStatus{}, syscall.EINVAL
	}
	q.attributes.State = q.state()
	return qpStatus{q.attributes, q.capacities(), bit(q.signalsAll)}, 0
}
