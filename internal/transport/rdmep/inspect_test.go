package rdmep

import (
	"strings"
	"testing"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/transport/workq"
)

func TestAnAuditFindsAWrongRNRCount(t *testing.T) {
	for want, spoil := range map[string]func(*Endpoint, *peer, *packet){
		"the endpoint counts 2":     func(e *Endpoint, _ *peer, _ *packet) { e.queued++ },
		"but its peers 0":           func(_ *Endpoint, p *peer, _ *packet) { p.pop(rnrQueue).op.queued-- },
		"counts 2 queued packets":   func(_ *Endpoint, _ *peer, k *packet) { k.op.queued++ },
		"lacks its retransmit flag": func(_ *Endpoint, _ *peer, k *packet) { k.retransmit = false },
		"but is not queued":         func(e *Endpoint, _ *peer, k *packet) { e.ResendQueued(0); k.retransmit = true },
	} {
		config, to := DefaultConfig(), wire.Address{LID: 2, QPN: 2}
		e := new(Endpoint)
		e.Init(&config, &workq.Context{}, 0, nil)
		if err := e.Post(to, &Request{Verb: wirefmt.RDMMessage}); err != nil {
			t.Fatal(err)
		}
		p := e.peer(to)
		k := e.cut(p, providerQueue)
		if e.queueForRNR(p, k); e.RecountRNR() != nil {
			t.Fatal(e.RecountRNR())
		}
		if spoil(e, p, k); e.RecountRNR() == nil || !strings.Contains(e.RecountRNR().Error(), want) {
			t.Errorf("got %v, want %q", e.RecountRNR(), want)
		}
	}
}
