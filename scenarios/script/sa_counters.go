package script

import (
	"fmt"

	"github.com/ibsim/ibsim/fabric/mad"
)

// ReadCounters asks a port's agent for its PortCounters, and waits for the answer. Unlike
// Port.Counters, they stop at the most that their fields hold, and can be reset.
func (h *Host) ReadCounters(of Port) (mad.Counts, error) {
	return h.askCounters(of, mad.AttrPortCounters)
}

// ReadExtendedCounters is ReadCounters for PortCountersExtended, which counts data and packets in 64 bits.
func (h *Host) ReadExtendedCounters(of Port) (mad.Counts, error) {
	return h.askCounters(of, mad.AttrPortCountersExtended)
}

// ResetCounters resets some of a port's PortCounters or, with none named, all of them.
func (h *Host) ResetCounters(of Port, counters ...mad.Counter) error {
	return h.resetCounters(of, mad.AttrPortCounters, counters)
}

// ResetExtendedCounters is ResetCounters for PortCountersExtended.
func (h *Host) ResetExtendedCounters(of Port, counters ...mad.Counter) error {
	return h.resetCounters(of, mad.AttrPortCountersExtended, counters)
}

func (h *Host) resetCounters(of Port, attribute mad.Attribute, counters []mad.Counter) error {
	if len(counters) == 0 {
		for counter := range (mad.Counts{}) {
			counters = append(counters, mad.Counter(counter))
		}
	}
	_, err := h.askCounters(of, attribute, counters...)
	return err
}

func (h *Host) askCounters(of Port, attribute mad.Attribute, reset ...mad.Counter) (mad.Counts, error) {
	lid := of.LID()
	if lid == 0 {
		return mad.Counts{}, fmt.Errorf("%v has no LID", of)
	}
	rows, err := h.await(fmt.Sprint("the agent of ", of), func(then func([][]byte, error)) {
		h.device.Ask(lid, mad.NewCounters(attribute, of.port.Num, reset...), then)
	})
	if err != nil {
		return mad.Counts{}, err
	}
	return mad.ReadCounts(attribute, rows[0]), nil
}
