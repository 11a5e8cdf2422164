package counters

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/fabric/mad"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/spelling"
)

// sweep is one run of ibqueryerrors. It prints only the errors that are above their thresholds, so its silence is a reading too.
type sweep struct {
	line       int
	list       source // empty if it listed no port
	nodes      int    // that it checked; 0 if its summary is missing
	thresholds map[counter]uint64
	suppressed map[counter]bool
}

// linkInfo is the state of a port's link.
type linkInfo struct {
	lid      wire.LID
	state    string    // such as Active or Down
	rate     wire.Rate // not valid if the link is down, or if the tool did not know its speed
	peer     wire.GUID // 0 if there is none
	peerPort wire.PortNum
	couldBe  string // what the tool says of a link that runs below the best of its ends
}

var (
	nodeHeading    = regexp.MustCompile(`(Errors|Data Counters) for (?:0x\w+ )?"(.*)"$`)
	portLine       = regexp.MustCompile(`GUID (\S+) port (\w+):(.*)`)
	listedCounter  = regexp.MustCompile(`^ ?\[(\w+) == ([^\s\]]+)( \([^)]*\))?\]`)
	linkLine       = regexp.MustCompile(`Link info:(.*)`)
	linkParts      = regexp.MustCompile(`^ ?(\d+) ?\d* ?\[[\d ]*\] ==\( ?(?:(\S+) (.*?) )?(\w+)/[^)]*\)?\)==>(?: (0x\w+) (\d+) (\d+) ?\[)?.*?(Could be .*?)? ?\)$`)
	summaryLine    = regexp.MustCompile(`## Summary: (\d+) nodes checked`)
	summaryDetail  = regexp.MustCompile(`## (\d+ ports checked|\(null\)$)`)
	thresholdsLine = regexp.MustCompile(`## Thresholds:(.*)`)
	threshold      = regexp.MustCompile(`\[(\w+) = (\d+)\]`)
	suppressedLine = regexp.MustCompile(`(## Suppressed|Suppressing):(.*)`)
)

// openSweep returns the run that is under way. A summary ends a run.
func (r *reader) openSweep() *sweep {
	if r.sweep == nil || r.sweep.nodes > 0 {
		r.sweep = &sweep{line: r.line, thresholds: map[counter]uint64{}, suppressed: map[counter]bool{}}
		r.sweeps = append(r.sweeps, r.sweep)
	}
	return r.sweep
}

func (r *reader) readNodeHeading(groups []string) error {
	r.list, r.name = source(groups[1]), groups[2]
	return nil
}

func (r *reader) readPortLine(groups []string) (err error) {
	rec := &record{line: r.line, source: cmp.Or(r.list, errorList), name: r.name, port: mad.AllPorts, values: map[register]uint64{}}
	rec.guid, err = parseGUID(groups[1])
	if groups[2] != "ALL" && err == nil {
		rec.port, err = parsePort(groups[2])
	}
	if err != nil {
		return err
	}
	rec.sweep = r.openSweep()
	if rec.sweep.list != errorList {
		rec.sweep.list = rec.source
	}
	r.records, r.listed = append(r.records, rec), rec
	return rec.readCounters(groups[3])
}

// readCounters takes items such as "[PortRcvErrors == 5]". A count of 64 bits has its rounded form beside it, as in "5 (5.000)".
func (rec *record) readCounters(text string) error {
	for more := true; more; more = text != "" {
		item := listedCounter.FindStringSubmatch(text)
		if item == nil {
			return fmt.Errorf("expected a counter such as [PortRcvErrors == 5], but found %.40q; was the line cut or wrapped?", strings.TrimSpace(text))
		}
		reg := register{counterNamed(item[1]), item[3] != ""}
		if reg.isTraffic() && item[2] == strconv.FormatUint(math.MaxUint32, 10) {
			reg.extended = false // traffic has the rounded form even if the port has only 32 bits
		}
		if err := rec.set(reg, item[2]); err != nil {
			return err
		}
		text = text[len(item[0]):]
	}
	return nil
}

// laneSpeeds has the signalling rates that the tools print.
var laneSpeeds = map[string]wire.Speed{
	"2.5 Gbps": wire.SDR, "5.0 Gbps": wire.DDR, "10.0 Gbps": wire.QDR, "10.0 Gbps (FDR10)": wire.FDR10, "14.0625 Gbps": wire.FDR,
	"25.78125 Gbps": wire.EDR, "53.125 Gbps": wire.HDR, "106.25 Gbps": wire.NDR, "212.5 Gbps": wire.XDR,
}

func (r *reader) readLinkInfo(groups []string) (err error) {
	parts := linkParts.FindStringSubmatch(groups[1])
	switch {
	case parts == nil:
		return errors.New("cannot read this link's state; was the line cut or wrapped?")
	case r.listed == nil || r.listed.link != nil:
		return errors.New("this link's state follows no port's line")
	}
	lid, width, speed, state := parts[1], parts[2], parts[3], parts[4]
	peer, peerLID, peerPort := parts[5], parts[6], parts[7]
	link := &linkInfo{state: state}
	if peerLID != "0" { // else the tool failed to read the peer, and knows nothing of its best
		link.couldBe = parts[8]
	}
	link.rate.Width, _ = spelling.Width(width) // a link that is down has none
	link.rate.Speed = laneSpeeds[speed]
	link.lid, err = parseLID(lid)
	if peer != "" && err == nil {
		link.peer, err = parseGUID(peer)
	}
	if peer != "" && err == nil {
		link.peerPort, err = parsePort(peerPort)
	}
	r.listed.link = link
	return err
}

func (r *reader) readSummary(groups []string) (err error) {
	r.list, r.name, r.listed = "", "", nil
	r.openSweep().nodes, err = strconv.Atoi(groups[1])
	return err
}

func (r *reader) readThresholds(groups []string) (err error) {
	if r.sweep == nil {
		r.openSweep()
	}
	for _, item := range threshold.FindAllStringSubmatch(groups[1], -1) {
		r.sweep.thresholds[counterNamed(item[1])], err = strconv.ParseUint(item[2], 10, 64)
		if err != nil {
			return fmt.Errorf("the threshold of %s is too large", item[1])
		}
	}
	return nil
}

// readSuppressed takes the last line of a summary or, from an early release, the first line of a run.
func (r *reader) readSuppressed(groups []string) error {
	if r.sweep == nil || groups[1] == "Suppressing" {
		r.openSweep()
	}
	for name := range strings.FieldsSeq(groups[2]) {
		r.sweep.suppressed[counterNamed(name)] = true
	}
	return nil
}

// warnOfSweeps tells what a run of ibqueryerrors may have left out.
func (r *reader) warnOfSweeps() {
	for _, s := range r.sweeps {
		warn := func(format string, args ...any) {
			r.warnings = append(r.warnings, fmt.Sprintf("%s:%d: ", r.path, s.line)+fmt.Sprintf(format, args...))
		}
		if s.list == trafficList {
			continue
		}
		if s.nodes == 0 {
			warn("this output of ibqueryerrors has no summary, so nothing is known of the ports that it does not list")
		}
		for _, c := range []counter{symbolErrors, rcvErrors, linkDowned} {
			if s.suppressed[c] {
				warn("ibqueryerrors suppressed %s, which may hide a bad link", c)
			} else if s.thresholds[c] > 0 {
				warn("ibqueryerrors left out %s up to its threshold of %d", c, s.thresholds[c])
			}
		}
	}
}
