package hca_test

import (
	"slices"
	"testing"

	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/fabric"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/check"
	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/internal/observe"
	"github.com/ibsim/ibsim/internal/testing/rig"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/internal/testing/toywire"
	"github.com/ibsim/ibsim/internal/transport/rdmep"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

// srdEnd is a queue pair and the statuses of its completions.
type srdEnd struct {
	*hca.SRD
	t        *testing.T
	rig      *rig.Rig
	statuses []verbs.Status
}

func openSRD(t *testing.T, r *rig.Rig, host string) *srdEnd {
	e := &srdEnd{t: t, rig: r}
	var err error
	e.SRD, err = r.Host(host).OpenSRD(rdmep.DefaultConfig(), func(c verbs.Completion) { e.statuses = append(e.statuses, c.Status) })
	testkit.Must(t, err)
	return e
}

// auditedRig holds a star to the invariants, until the test ends.
func auditedRig(t *testing.T) *rig.Rig {
	r := rig.Up(t, "star")
	auditor := check.Start(r.Subnet, r.Network, 1000, func(b *check.Breach) { t.Errorf("%s: %s", b.Rule, b.Detail) })
	t.Cleanup(func() { auditor.TakeStock(true) })
	return r
}

func (e *srdEnd) send(to *srdEnd, m verbs.Message) {
	posted, err := workq.Post(e.rig.Engine.Now(), m)
	testkit.Must(e.t, err)
	testkit.Must(e.t, e.Post(verbs.Send, to.Address(), posted, wire.Span{}))
}

func (e *srdEnd) recv() { testkit.Must(e.t, e.Recv(workq.Posted{Len: wire.MaxMTU})) }

func TestSRDDeliversEachSendUnderLoss(t *testing.T) {
	const count = 500
	r := auditedRig(t)
	a, b := openSRD(t, r, "H0"), openSRD(t, r, "H1")
	r.SetLoss(errprofile.Drop{Rate: 0.05})
	for range count {
		b.recv()
		a.send(b, verbs.Message{Len: 1000})
	}
	r.Run(vtime.Second)
	all := slices.Repeat([]verbs.Status{verbs.Success}, count)
	toywire.Want(t, "sends", a.statuses, all...)
	toywire.Want(t, "receives", b.statuses, all...)
	toywire.Equal(t, "bytes in the totals", r.Totals().DeliveredBytes, count*1000)
	toywire.Equal(t, "packets were lost", r.Lost(fabric.Injected) > 0, true)
}

func TestADestroyedSRDHandsOutNothing(t *testing.T) {
	r := auditedRig(t)
	a, b := openSRD(t, r, "H0"), openSRD(t, r, "H1")
	b.SetRNRRetry(7)
	b.recv()
	b.send(a, verbs.Message{Len: 10})
	r.Run(vtime.Millisecond)
	toywire.Equal(t, "it retries", len(b.Retriers()), 1)
	b.Destroy()
	a.send(b, verbs.Message{Len: 10})
	r.Run(vtime.Second)
	toywire.Want(t, "its completions", b.statuses)
	toywire.Want(t, "its peer's", a.statuses, verbs.PeerReset)
	toywire.Equal(t, "it holds work", b.HoldsWork(), false)
}

func TestSRDDiesWithItsHost(t *testing.T) {
	r := auditedRig(t)
	a, b := openSRD(t, r, "H0"), openSRD(t, r, "H1")
	b.recv()
	b.send(a, verbs.Message{Len: 10})
	r.Kill(r.Port("H1").Node)
	a.send(b, verbs.Message{Len: 10})
	r.Run(vtime.Millisecond)
	b.send(a, verbs.Message{Len: 10})
	b.recv()
	r.Run(3 * vtime.Second)
	toywire.Want(t, "its completions", b.statuses, verbs.HostDown, verbs.HostDown, verbs.HostDown, verbs.HostDown)
	toywire.Want(t, "its peer's", a.statuses, verbs.Unreachable)
}

// The header of libfabric's RDM protocol starts with a type and the version 4. Type 9 is the handshake.
func TestAnSRDSendIsNamedByItsProvidersHeader(t *testing.T) {
	r := auditedRig(t)
	a, b := openSRD(t, r, "H0"), openSRD(t, r, "H1")
	sent := r.Watch(r.Port("H0"), toywire.Data)
	for _, data := range [][]byte{{9, 4, 0, 0}, {9, 3, 0, 0}, {9}} {
		b.recv()
		a.send(b, verbs.Message{Data: data})
	}
	r.Run(vtime.Millisecond)
	names := toywire.Each(*sent, func(c toywire.Crossing) string { return observe.NamePacket(&c.Packet) })
	toywire.Want(t, "names", names, "SRD send(HANDSHAKE)", "SRD send", "SRD send")
}
