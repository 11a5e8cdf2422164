package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/sim/vtime"
)

func cmRetries(b *bench) table {
	t := newTable("`cm_req_retry`", "`cm_rep_retry`", "p", "a", "Share of connects")
	for _, c := range []struct {
		req, rep int
		p, a     float64
	}{{0, 8, 0.1, 0.1}, {3, 8, 0.5, 0.4}, {8, 2, 0.7, 0.3}, {8, 8, 0.8, 0}, {8, 8, 0.6, 0.6}} {
		all := b.repeat(experiment{
			settings: fmt.Sprintf("cm_req_retry=%d cm_rep_retry=%d cm_turnaround_min=60ms cm_turnaround_max=60ms", c.req, c.rep), size: 8000,
			play: func(r *script.Run, size int) {
				loseMADs(r.Host("H0"), c.p, mad.AttrREQ, mad.AttrRTU)
				loseMADs(r.Host("H1"), c.a, mad.AttrREP)
				connectInTurn(r, size)
			},
		})
		failed, halfOpen := connectFormulas(c.req, min(c.req, c.rep), c.p, c.a)
		t.add(all.share("failed", "connects"), failed, c.req, c.rep, c.p, c.a, "failed")
		t.add(all.share("half_open", "connects"), halfOpen, c.req, c.rep, c.p, c.a, "failed at the listener only")
	}
	return t
}

// connectFormulas sums over k, the REQs that are lost before one arrives.
func connectFormulas(reqResends, repResends int, p, a float64) (failed, halfOpen float64) {
	pow := func(x float64, n int) float64 { return math.Pow(x, float64(n)) }
	f := 1 - (1-p)*(1-a)
	failed = pow(p, reqResends+1)
	for k := range reqResends + 1 {
		chance, inTime := pow(p, k)*(1-p), min(repResends, reqResends-k)+1
		failed += chance * pow(a, inTime)
		halfOpen += chance * (pow(f, inTime) - pow(a, inTime)) * pow(f, repResends+1-inTime)
	}
	return failed, halfOpen
}

func loseMADs(h *script.Host, share float64, attributes ...mad.Attribute) {
	match := func(p errprofile.Packet) bool { return slices.Contains(attributes, mad.Attribute(p.Attribute)) }
	h.SetErrProfile(errprofile.Only(errprofile.GMP, errprofile.Where(match, errprofile.Drop{Rate: share})))
}

func connectInTurn(r *script.Run, trials int) {
	const service, longerThanAllTimers = 1, 60 * vtime.Second
	client, server := r.Host("H0"), r.Host("H1")
	clientCM, clientRC, serverRC := client.OpenCM(), client.OpenRC(), server.OpenRC()
	var accepted *script.Conn
	server.OpenCM().Listen(service).OnRequest(func(request *script.Conn) {
		r.Check("a connect makes one request at most", accepted == nil, "")
		accepted = request
		request.Accept(serverRC.NewQP(), nil)
	})
	failed, halfOpen := 0, 0
	for range trials {
		accepted = nil
		conn := clientCM.Connect(clientRC.NewQP(), server.LID(), service)
		switch {
		case conn.Wait() != cm.Connected:
			failed++
		case accepted.Wait() != cm.Connected:
			halfOpen++
		}
		conn.Disconnect()
		r.Sleep(longerThanAllTimers)
	}
	r.Metric("connects", float64(trials))
	r.Metric("failed", float64(failed))
	r.Metric("half_open", float64(halfOpen))
}
