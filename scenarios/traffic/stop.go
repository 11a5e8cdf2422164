package traffic

// Stop ends a Pattern that is sent flat out. The messages that have been posted by now are still sent, and no others.
func (f *Flows) Stop() {
	f.world.Whole()
	if f.arrivals != nil || f.spec.List != nil || f.spec.Pattern == PingPong {
		f.run.Stopf("only a Pattern without a Load can be stopped, and no ping-pong")
	}
	for i := range f.senders {
		f.dropUnposted(senderID(i))
	}
	f.finishIfDone()
}
