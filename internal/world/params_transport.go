package world

import (
	"math"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/param"
	"github.com/ibsim/ibsim/internal/transport/connmgr"
	"github.com/ibsim/ibsim/internal/transport/rcqp"
	"github.com/ibsim/ibsim/internal/transport/rdmep"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

var (
	rcGroup  = param.Group{Name: "rc", Title: "Reliable connections", Protocol: "RC"}
	rdmGroup = param.Group{Name: "rdm", Title: "Reliable datagrams", Protocol: "RDM"}
	cmGroup  = param.Group{Name: "cm", Title: "The connection manager", Protocol: "CM"}
)

func (c *Config) declareRC(s *param.Set) {
	c.rc = rcqp.DefaultConfig()
	s.Begin(rcGroup)
	param.Int(s, &c.rc.Timeout, "timeout", 0, 31, "wait 4.096us x 2^timeout for an ACK; 0 for ever; unless set, 14 or the floor of each host's profile")
	param.Int(s, &c.rc.Retry, "retry", 0, 7, "resends in a row after a timeout")
	param.Int(s, &c.rc.RNRRetry, "rnr_retry", 0, 7, "resends in a row after an RNR NAK; 7 for ever")
	param.Int(s, &c.rc.RNRTimer, "rnr_timer", 0, 31, "code of the pause after an RNR NAK; 12 is 640us")
	param.Int(s, &c.rc.AckEvery, "ack_every", 1, 1<<20, "packets to an ACK, besides each message's last*")
	param.Int(s, &c.rc.FirstPSN, "first_psn", 0, int(wire.MaxPSN), "where the PSNs start; under the CM, 0 draws one for each connection")
	param.Int(s, &c.rc.InitiatorDepth, "max_rd_atomic", 0, 255, "a queue pair's reads and atomics in flight*")
	param.Int(s, &c.rc.ResponderResources, "max_dest_rd_atomic", 0, 255, "its peer's reads and atomics that a queue pair remembers*")
}

func (c *Config) declareRDM(s *param.Set) {
	c.rdm, c.rdmRDMA, c.rdmResend = rdmep.DefaultConfig(), "both", builtInResend
	s.Begin(rdmGroup)
	param.Int(s, &c.rdm.Window, "rdm_window", 1, rdmep.MaxWindow, "packets in flight to a peer; unless set, 1024 under adaptive forwarding, or where 64 do not amply cover the idle round trip*")
	param.Choice(s, &c.rdmResend, "rdm_resend", policyWords(builtInResends(), c.own.Resends), "when the device takes a packet for lost; a scenario can add policies of its own")
	param.Duration(s, &c.rdm.FirstTimeout, "rdm_first_timeout", rdmep.MinTimer, rdmep.MaxTimer, "resend timer before a round trip is measured*")
	param.Duration(s, &c.rdm.MinTimeout, "rdm_min_timeout", rdmep.MinTimer, rdmep.MaxTimer, "shortest resend timer*")
	param.Duration(s, &c.rdm.GiveUp, "rdm_give_up", rdmep.MinTimer, rdmep.MaxTimer, "silence after which a peer's sends fail*")
	param.Choice(s, &c.rdmRDMA, "rdm_rdma", param.Words("both", "read", "none"), "whether the device reads and writes remote memory itself")
	param.Bool(s, &c.rdm.Spray, "rdm_spray", "packets take a peer's LIDs in turn; see lmc")
	param.Int(s, &c.rdm.FirstPSN, "rdm_first_psn", 0, int(wire.MaxPSN), "the first PSN to each peer")
	param.Int(s, &c.rdm.FirstMessage, "rdm_first_message", 0, math.MaxUint32, "the first message ID to each peer")

	param.Bytes(s, &c.rdm.MaxMedium, "rdm_max_medium", 0, verbs.MaxMessageBytes, "longest message that goes without grants")
	param.Bytes(s, &c.rdm.MinReadSend, "rdm_min_read", 1, verbs.MaxMessageBytes, "shortest message that its receiver reads")
	param.Bytes(s, &c.rdm.MinReadWrite, "rdm_min_read_write", 1, verbs.MaxMessageBytes, "shortest emulated write that its target reads")
	param.Bytes(s, &c.rdm.ReadSegment, "rdm_read_segment", 1, rdmep.MaxCount, "bytes in one read by the device")
	param.Int(s, &c.rdm.Credits, "rdm_credits", 1, rdmep.MaxCount, "packets that a CTS grants")
	param.Choice(s, &c.rdm.DeliveryComplete, "rdm_completion", param.Either("transmit", "delivery"), "a send completes when the device has its ACKs, or on a receipt")

	param.Int(s, &c.rdm.TxSize, "rdm_tx_size", 1, rdmep.MaxCount, "request packets that peers have yet to take; beyond it, EAGAIN*")
	param.Int(s, &c.rdm.RxSize, "rdm_rx_size", 1, rdmep.MaxCount, "receives posted and not matched*")
	param.Int(s, &c.rdm.HandshakeWaits, "rdm_handshake_waits", 1, rdmep.MaxCount, "operations that may wait for a handshake")
	param.Int(s, &c.rdm.ReorderWindow, "rdm_reorder_window", 1, rdmep.MaxCount, "messages held for a peer before they overflow to a list")
	param.Int(s, &c.rdm.LocalSegments, "rdm_local_segments", 1, rdmep.MaxCount, "segments in a local vector")
	param.Int(s, &c.rdm.RemoteSegments, "rdm_remote_segments", 1, rdmep.MaxRemoteSegments, "segments in a remote vector")
	param.Bool(s, &c.rdm.CopyUnexpected, "rdm_copy_unexpected", "an unexpected message is copied aside, which frees its buffers")
	param.Bool(s, &c.rdm.CopyOutOfOrder, "rdm_copy_out_of_order", "a message that is out of order is copied aside, which frees its buffers")

	param.Int(s, &c.rdm.RNRRetry, "rdm_rnr_retry", 0, 7, "the device's resends after RNR; 7 for ever; follows rnr_retry if only that is set")
	param.Duration(s, &c.rdm.RNRDelay, "rdm_rnr_delay", rdmep.MinTimer, rdmep.MaxTimer, "the device's pause before each resend after RNR*")
	param.Bool(s, &c.rdm.ResourceManagement, "rdm_resource_management", "the provider resends after RNR; if false, the operation fails")
	param.Choice(s, &c.rdm.ImmediateResend, "rdm_rnr_resend", param.Either("backoff", "immediate"), "the provider resends as libfabric documents it, or as its code does from 1.19 on")
	param.DurationOrZero(s, &c.rdm.FirstBackoff, "rdm_first_backoff", rdmep.MinTimer, rdmep.MaxTimer, "the provider's first back-off; 0 draws 40us to 119us")
	param.Duration(s, &c.rdm.MaxBackoff, "rdm_max_backoff", rdmep.MinTimer, rdmep.MaxTimer, "where the back-off stops doubling")

	param.DurationOrZero(s, &c.rdm.PollEvery, "rdm_poll", rdmep.MinTimer, rdmep.MaxTimer, "time between the provider's progress passes; 0 for no pause*")
	param.Int(s, &c.rdm.ReadsPerPass, "rdm_reads_per_pass", 1, rdmep.MaxCount, "the device's completions that a pass reads")
	param.Int(s, &c.rdm.RefillThreshold, "rdm_refill", 1, rdmep.MaxCount, "used buffers that a pass waits for, to repost them")
}

// fitRDMWindow keeps the default window from limiting a lone flow, which would make adaptive forwarding seem faster on an idle fabric.
func (w *World) fitRDMWindow() {
	// The survey's round trip leaves out the time in the adapters, so real ones need a wider margin.
	roundTrips := vtime.Duration(4)
	if w.Config.IsIdeal() {
		roundTrips = 2
	}
	survey := w.survey()
	if vtime.Duration(w.Config.rdm.Window)*survey.PacketTime < roundTrips*survey.RoundTrip {
		w.Config.widenRDMWindow()
	}
}

// widenRDMWindow gives rdm_window its larger default.
func (c *Config) widenRDMWindow() {
	if !c.Params.IsSet("rdm_window") {
		c.rdm.Window = rdmep.WideWindow
	}
}

// rdmFollowsRNRRetry reports whether RDM takes RC's rnr_retry, so that one setting serves a sweep over both transports.
func (c *Config) rdmFollowsRNRRetry() bool {
	return c.Params.IsSet("rnr_retry") && !c.Params.IsSet("rdm_rnr_retry")
}

func (c *Config) declareCM(s *param.Set) {
	const most = 1 << 30
	c.cm = connmgr.DefaultConfig()
	s.Begin(cmGroup)
	param.Int(s, &c.cm.RequestRetries, "cm_req_retry", 0, 15, "resends of a REQ, of a SIDR request, and of the connecting end's DREQ")
	param.Int(s, &c.cm.ReplyRetries, "cm_rep_retry", 0, 15, "resends of a REP and of the accepting end's DREQ, unless the REQ asks for fewer")
	param.Int(s, &c.cm.Backlog, "cm_backlog", 1, most, "requests that may await one listener's answer")
	param.Duration(s, &c.cm.Turnaround, "cm_turnaround", 0, vtime.Hour, "first value of the average time to accept, which sets the timeouts")
	param.Duration(s, &c.cm.MinTurnaround, "cm_turnaround_min", 0, vtime.Hour, "the least that this average can become")
	param.Duration(s, &c.cm.MaxTurnaround, "cm_turnaround_max", 0, vtime.Hour, "the most that this average can become")
	param.Duration(s, &c.cm.SIDRTimeout, "cm_sidr_timeout", 0, vtime.Hour, "wait for a SIDR reply, besides two packet lifetimes")
	param.Int(s, &c.cm.Pool, "cm_pool", 1, most, "datagrams at the start; each endpoint holds one")
	param.Int(s, &c.cm.PoolLowWater, "cm_pool_low", 0, most, "the pool grows when fewer are free")
	param.Int(s, &c.cm.PoolGrowth, "cm_pool_growth", 0, most, "datagrams that it gains at a time")
	param.Int(s, &c.cm.PoolMax, "cm_pool_max", 1, most, "datagrams that it can grow to")
	param.Duration(s, &c.cm.PoolDelay, "cm_pool_delay", 0, vtime.Hour, "time that it takes to grow*")
	param.Int(s, &c.cm.MaxWait, "cm_max_wait", 1, most, "endpoints that one WaitAny may name")
	param.Bool(s, &c.cm.ReuseQP, "cm_reuse_qp", "free a queue pair on disconnect, not after TimeWait")
	param.Bool(s, &c.cm.SkipValidation, "cm_skip_validation", "take a REQ whatever its P_Key and GID")
	param.Int(s, &c.cm.AckDelay, "cm_ack_delay", 0, 31, "code of an HCA's ACK delay, which lengthens TimeWait*")
}

// RDM returns the settings of a new RDM endpoint.
func (c *Config) RDM() rdm.Config {
	config := c.rdm
	config.MTU, config.PKey = c.mtu, c.pkey
	config.RDMA, config.RDMAWrite = c.rdmRDMA != "none", c.rdmRDMA == "both"
	return config
}
