package script

import (
	"strconv"

	"github.com/ibsim/ibsim/nodes/rdm"
)

func rdmParams() []Param {
	gram := rdm.DefaultConfig()
	return []Param{
		Int("rdm_window", gram.Window, 1, rdm.MaxWindow, "RDM: packets in flight to a peer*"),
		timer(Duration("rdm_first_timeout", gram.FirstTimeout, "RDM: resend timer before a round trip is measured*")),
		timer(Duration("rdm_min_timeout", gram.MinTimeout, "RDM: shortest resend timer*")),
		timer(Duration("rdm_give_up", gram.GiveUp, "RDM: silence after which a peer's sends fail*")),
		Int("rdm_rnr_retry", gram.RNRRetry, 0, 7, "RDM: the device's resends after RNR; 7 for ever; follows rnr_retry if only that is set"),
		timer(Duration("rdm_rnr_delay", gram.RNRDelay, "RDM: the device's pause before each*")),
		zeroOr(timer(Duration("rdm_first_backoff", gram.FirstBackoff, "RDM: the provider's first back-off; 0 draws 40us to 119us"))),
		timer(Duration("rdm_max_backoff", gram.MaxBackoff, "RDM: where the back-off stops doubling")),
	}
}

func timer(p Param) Param { return within(p, rdm.MinTimer, rdm.MaxTimer) }

func (r *Run) readRDMConfig() rdm.Config {
	if !r.params.isSet("rdm_rnr_retry") && r.params.isSet("rnr_retry") {
		r.params.settle("rdm_rnr_retry", strconv.Itoa(r.Int("rnr_retry")))
	}
	return rdm.Config{
		MTU: r.Int("mtu"), Window: r.Int("rdm_window"),
		FirstTimeout: r.Duration("rdm_first_timeout"), MinTimeout: r.Duration("rdm_min_timeout"), GiveUp: r.Duration("rdm_give_up"),
		RNRRetry: r.Int("rdm_rnr_retry"), RNRDelay: r.Duration("rdm_rnr_delay"),
		FirstBackoff: r.Duration("rdm_first_backoff"), MaxBackoff: r.Duration("rdm_max_backoff"),
	}
}
