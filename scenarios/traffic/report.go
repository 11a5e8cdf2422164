package traffic

import "github.com/ibsim/ibsim/internal/measure"

// Report adds to the run's metrics what the traffic has measured so far.
// It warns if the hosts have set the pace.
func (f *Flows) Report() {
	f.world.Whole()
	if f.roundTrips != nil {
		f.reportPingPong()
		return
	}
	if f.idle != nil {
		f.reportSlowdowns()
	}
	if f.arrivals == nil && f.drawing == nil {
		f.model.warnIfHostBound(f.run, f.usageSoFar(), f.run.Now().Sub(f.began))
		f.warnOfReceiversBacklog()
	}
	if f.due == nil {
		return
	}
	measure.ReportTimes(f.run.Metric, "latency", "delivered", f.latencies(f.measured.Ending()), measure.Mean, measure.Max)
	if f.spec.List == nil {
		f.reportLoad()
		return
	}
	if f.drawing != nil {
		f.reportDrawn()
	}
	f.reportCompletionTimes()
}

func (f *Flows) reportCompletionTimes() {
	var times measure.Times
	succeeded := 0
	for id, r := range f.records {
		if f.statusOf(flowID(id)) == delivered {
			succeeded++
		}
		switch {
		case !f.isMeasured(flowID(id)):
		case f.hasArrived(flowID(id)):
			times.Add(r.took())
		case f.spec.Transport != UD:
			times.Never++
		}
	}
	measure.ReportTimes(f.run.Metric, "fct", "delivered", &times, measure.P50, measure.P99, measure.Mean, measure.Max)
	f.run.Metric("flows_listed", float64(len(f.records)))
	f.run.Metric("flows_delivered", float64(succeeded))
}

// usageSoFar returns what the messages so far have cost each host.
func (f *Flows) usageSoFar() []usage {
	byHost := make([]usage, len(f.spec.Hosts))
	for id, w := range f.flows {
		bytes := f.lengthOf(idOf(flowID(id), 0))
		sent, received := float64(w.nextToDeliver), float64(w.nextToDeliver)
		if f.spec.Transport == UD { // its deliveries are counted only in all
			sent = float64(w.nextToComplete)
			received = sent * float64(f.delivered) / float64(max(f.completed, 1))
		}
		byHost[w.from].add(f.model.toSend(w.from, bytes), sent)
		byHost[w.to].add(f.model.toReceive(w.to, bytes), received)
	}
	return byHost
}

// warnOfReceiversBacklog tells when more messages have waited for the receivers' cores than all windows hold.
func (f *Flows) warnOfReceiversBacklog() {
	if f.spec.Receiver.Buffers == 0 && f.mostUndelivered > len(f.senders)*max(f.spec.Window, DefaultWindow) {
		f.run.Warnf("up to %d messages waited for their receiver's core, so latencies grow with the length of the run. "+
			"Set recv_buffers to the receives that your program keeps posted, and it stops its senders by RNR NAKs", f.mostUndelivered)
	}
}
