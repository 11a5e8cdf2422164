package counters

// reason says why a count gives no fault.
type reason string

// The input lacks something.
const (
	noTraffic  reason = "a rate needs the port's traffic: run ibqueryerrors with --data, or add the output of perfquery -x"
	noPeriod   reason = "a rate needs the time that was counted: give --period"
	noStart    reason = "the first snapshot lacks this counter, so the time that it covers is unknown"
	stuck      reason = "it was at its maximum already, and counts no more: clear it with ibqueryerrors -k, and measure again"
	vanished   reason = "the second snapshot lacks the port: it was cleared, or not read"
	tooManyBad reason = "the port counted more bad packets than packets: clear errors and traffic together, with ibqueryerrors -k -K"
)

// The count has no cable.
const (
	unknownGUID reason = "the topology has no node with this GUID or name"
	unknownLID  reason = "the topology has no port with this LID"
	noLID       reason = "perfquery was given a directed route, which names no port of the topology"
	noSuchPort  reason = "the topology's node has no such port"
	uncabled    reason = "the topology has no cable at this port"
	summed      reason = "a sum over a node's ports names no cable: read each port, as with perfquery -l -a"
	recabled    reason = "the cable leads elsewhere than in the topology: take a new dump"
)

// The count is no lasting fault of its link.
const (
	hitNoPacket   reason = "so many bit errors would have hit more packets than were hit: they came in bursts, or the link corrected them"
	whileTraining reason = "no packet was hit, and a link counts symbol errors while it trains, as this one did"
	downedOnce    reason = "once is no rate: it may have been a reboot, or work on the cable"
	isDown        reason = "the link is down now, which is its fault in the run file"
	rebooted      reason = "the adapter's end did not count it, as when the host reboots"
	tooFast       reason = "no link trains that often: check --period"
	notModelled   reason = "a sign of a bad link that ibsim has no fault for; the packets that it cost count in PortRcvErrors"
)

// The count is a symptom, or a detail.
const (
	spoiledUpstream   reason = "the packets were spoiled on an earlier link, whose receiver counts them in PortRcvErrors"
	discarded         reason = "a symptom of congestion or of a link that was down, which a run reproduces by itself"
	congested         reason = "a symptom of congestion, which a run reproduces by itself"
	unrouted          reason = "packets with no route are a matter of routing, and no fault of the link"
	partitioned       reason = "packets that a partition refused are no fault of the link"
	managementDropped reason = "management packets that found no buffer are no fault of the link"
	otherCounter      reason = "a detail, or a counter for which ibsim has no fault"
)

// reasons has the order of a report: first what may hide a bad link, last what is harmless.
var reasons = []reason{
	noTraffic, noPeriod, noStart, stuck, tooManyBad, vanished,
	unknownGUID, unknownLID, noLID, noSuchPort, recabled, summed, uncabled,
	hitNoPacket, whileTraining, tooFast, isDown, downedOnce, rebooted, notModelled,
	spoiledUpstream, discarded, unrouted, partitioned, managementDropped, congested, otherCounter,
}
