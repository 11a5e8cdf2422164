//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Each host of a three-level fat tree sends one flow to the host half way round.
const (
	hosts      = 1024
	flowBytes  = 4 << 20
	matrixFile = "shift.cm"
)

func connectionMatrix() []byte {
	text := fmt.Appendf(nil, "Nodes %d\nConnections %d\n", hosts, hosts)
	for i := range hosts {
		text = fmt.Appendf(text, "%d->%d id %d start 0 size %d\n", i, (i+hosts/2)%hosts, i+1, flowBytes)
	}
	return text
}

func htsim(path string) *program {
	const flags = "-nodes %d -tm %s -strat ecmp_host -paths 1 -mtu 4096 -linkspeed 100000 -end 100000 -q 1000" //nolint:misspell // a flag of htsim
	return &program{name: "htsim", command: command(path, flags, hosts, matrixFile), goodput: htsimGoodput}
}

func ibsim(path string) *program {
	const flags = "run traffic --json --topo fattree:k=16 --set transport=rc --set pattern=shift " +
		"--set messages=1 --set bytes=%d --set mtu=4096 --set ack_every=1 --set link_delay=1us"
	return &program{name: "ibsim", command: command(path, flags, flowBytes), goodput: ibsimGoodput}
}

func command(path, flags string, args ...any) []string {
	return append([]string{path}, strings.Fields(fmt.Sprintf(flags, args...))...)
}

var flowEnd = regexp.MustCompile(`(?m)^Flow (\S+) .*finished at (\S+)`)

func htsimGoodput(stdout []byte) (float64, error) {
	finished, lastMicroseconds := map[string]bool{}, 0.0
	for _, m := range flowEnd.FindAllStringSubmatch(string(stdout), -1) {
		at, err := strconv.ParseFloat(m[2], 64)
		if err != nil {
			return 0, err
		}
		finished[m[1]], lastMicroseconds = true, max(lastMicroseconds, at)
	}
	return hosts * flowBytes * 8 / lastMicroseconds / 1000, checkAllFinished(len(finished))
}

func ibsimGoodput(stdout []byte) (float64, error) {
	var result struct{ Metrics map[string]float64 }
	if err := json.Unmarshal(stdout, &result); err != nil {
		return 0, err
	}
	return result.Metrics["goodput_gbps"], checkAllFinished(int(result.Metrics["messages_delivered"]))
}

func checkAllFinished(flows int) error {
	if flows != hosts {
		return fmt.Errorf("%d of %d flows finished", flows, hosts)
	}
	return nil
}
