package scenarios

import (
	"slices"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/internal/measure"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/scenarios/script"
)

// partner returns the listener's end of the connection that the client believes in, or nil.
func (a *attempt) partner() *stormEnd {
	ids := a.client.IDs()
	i := slices.IndexFunc(a.servers, func(e *stormEnd) bool { return e.IDs() == mad.CommIDs{Local: ids.Remote, Remote: ids.Local} })
	if i < 0 || a.client.Outcome() != cm.Connected {
		return nil
	}
	return a.servers[i]
}

// agrees allows a client to be alone in its belief, as it is when all its RTUs are lost, if it has since found out.
func (a *attempt) agrees() bool {
	partner := a.partner()
	if partner == nil {
		return a.client.Outcome() != cm.Connected && a.connections() == 0
	}
	if partner.Peer() != a.client.QP.Address() || a.client.Peer() != partner.QP.Address() {
		return false
	}
	return partner.Outcome() == cm.Connected || a.connections() == 0 && a.client.Closure() != cm.NotClosed
}

func (a *attempt) connections() (n int) {
	for _, server := range a.servers {
		if server.Outcome() == cm.Connected {
			n++
		}
	}
	return n
}

func (a *attempt) everyEnd(holds func(*stormEnd) bool) bool {
	return holds(&a.client) && !slices.ContainsFunc(a.servers, func(e *stormEnd) bool { return !holds(e) })
}

func (s *storm) check() {
	all := func(name string, holds func(*attempt) bool) {
		i := slices.IndexFunc(s.attempts, func(a attempt) bool { return !holds(&a) })
		if i < 0 {
			s.Check(name, true, "")
			return
		}
		client := s.attempts[i].client
		s.Check(name, false, "not so for connect %d, %v, which ended as %v", i, client.Conn, client.Outcome())
	}
	all("each connect and each request ended once", func(a *attempt) bool {
		return a.everyEnd(func(e *stormEnd) bool { return e.endings == 1 && e.Outcome() != cm.Pending })
	})
	all("no connect made a second connection", func(a *attempt) bool {
		// A second request is in order only once the listener has given the first up.
		return !slices.ContainsFunc(a.servers[:max(len(a.servers)-1, 0)], func(e *stormEnd) bool { return e.Outcome() == cm.Connected })
	})
	all("both ends agree, or the odd end was cleaned up", (*attempt).agrees)
	all("a greeting arrived at most once, and did if its send succeeded", func(a *attempt) bool {
		if len(a.arrivals) == 0 {
			diedWithHost := a.partner() != nil && a.partner().Closure() == cm.Abandoned // the adapter had it, but not yet the program
			return !a.greeted || diedWithHost
		}
		return len(a.arrivals) == 1 && a.arrivals[0].Peer == a.client.QP.Address() && a.connections() == 1
	})
	const tidy = "nothing is left after TimeWait"
	all(tidy, func(a *attempt) bool {
		return a.everyEnd(func(e *stormEnd) bool {
			accepted := e.QP != script.QP{}
			return e.State() == cm.Idle && (!accepted || e.QP.Failed() || e.QP.State() == rc.Reset)
		})
	})
	for _, side := range s.sides {
		if stats := side.cm.Stats(); stats.Endpoints > 0 || stats.PoolFree != stats.Pool {
			s.Check(tidy, false, "a CM has %d endpoints, and %d of %d datagrams free", stats.Endpoints, stats.PoolFree, stats.Pool)
		}
	}
}

// reportConnects tells how things stand once every connect has ended.
func (s *storm) reportConnects() {
	outcomes, reasons := map[cm.Outcome]int{}, map[mad.Reason]int{}
	var oneSided, halfOpen, wasted int
	for _, a := range s.attempts {
		outcomes[a.client.Outcome()]++
		reasons[a.client.Reason()]++
		wasted += len(a.servers) - a.connections()
		if a.client.Outcome() == cm.Connected && a.connections() == 0 {
			oneSided++
			if a.client.State() == cm.Established {
				halfOpen++
			}
		}
	}
	known := reasons[mad.RejectNoResources] + reasons[mad.RejectTimeout]
	for name, count := range map[string]int{
		"connects": len(s.attempts), "connects_established": outcomes[cm.Connected] - oneSided,
		"connects_one_sided": oneSided, "connects_half_open": halfOpen,
		"connects_timed_out": outcomes[cm.TimedOut], "connects_no_datagram": outcomes[cm.NoResources],
		"connects_no_path":  outcomes[cm.NoPath],
		"connects_rejected": outcomes[cm.Rejected], "rejected_no_resources": reasons[mad.RejectNoResources],
		"rejected_timeout": reasons[mad.RejectTimeout], "rejected_other": outcomes[cm.Rejected] - known,
		"accepts_wasted": wasted,
	} {
		s.Metric(name, float64(count))
	}
}

// reportTimes counts a connect as infinitely late unless it came to stand at both ends.
func (s *storm) reportTimes() {
	var times measure.Times
	for _, a := range s.attempts {
		if a.client.Conn != nil && a.client.Outcome() == cm.Connected && a.connections() > 0 {
			times.Add(a.client.took)
		} else {
			times.Never++
		}
	}
	measure.ReportTimes(s.Metric, "connect", "established", &times, measure.P50, measure.P90, measure.P99, measure.Max)
}

// reportManagers sums up the CMs, the disconnects included.
func (s *storm) reportManagers() {
	listener := s.sides[0].cm.Stats()
	counts := map[string]int{"listener_backlog_peak": listener.PeakBacklog, "listener_pool": listener.Pool}
	for _, side := range s.sides {
		stats := side.cm.Stats()
		counts["cm_mads"] += stats.MADs
		counts["cm_resends"] += stats.Resends
		counts["cm_mras"] += stats.MRAs
		counts["cm_duplicates"] += stats.Duplicates
		counts["cm_pool_growths"] += stats.PoolGrowths
		counts["cm_pool_empty"] += stats.PoolEmpty
	}
	for name, count := range counts {
		s.Metric(name, float64(count))
	}
	s.Metric("listener_turnaround_us", listener.Turnaround.Microseconds())
}
