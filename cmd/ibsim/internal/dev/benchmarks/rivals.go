//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ibsim/ibsim/fabric/netfile"
	"github.com/ibsim/ibsim/fabric/topo"
)

var flowEnd = regexp.MustCompile(`(?m)^Flow (\S+) .*finished at (\S+)`)

// htsimSending has each host of a three-level fat tree send one flow.
func (s *suite) htsimSending(flows matrix, bytes int) program {
	const flags = "-nodes %d -tm " + matrixFile + " -strat ecmp_host -paths 1 -mtu 4096 -linkspeed 100000 -end 100000 -q 1000" //nolint:misspell // a flag of htsim
	hosts := len(flows)
	return program{"htsim", func() (sample, error) {
		if err := flows.write(s.dir, bytes); err != nil {
			return sample{}, err
		}
		cmd := exec.Command(s.htsim, strings.Fields(fmt.Sprintf(flags, hosts))...)
		cmd.Dir = s.dir
		one, stdout, err := timedOnOneCore(cmd)
		finished, lastMicroseconds := map[string]bool{}, 0.0
		for _, m := range flowEnd.FindAllSubmatch(stdout, -1) {
			at, _ := strconv.ParseFloat(string(m[2]), 64)
			finished[string(m[1])], lastMicroseconds = true, max(lastMicroseconds, at)
		}
		if err == nil && len(finished) != hosts {
			err = fmt.Errorf("%d of %d flows finished", len(finished), hosts)
		}
		one.remark = fmt.Sprintf("%.0f Gb/s", float64(hosts*bytes)*8/lastMicroseconds/1000)
		return one, err
	}}
}

const classicIBSim = "/usr/bin/ibsim"

func (s *suite) openSM(name, simulator string) program {
	return program{name, func() (sample, error) {
		fabric, _, err := netfile.Load(s.selene)
		if err != nil {
			return sample{}, err
		}
		if len(fabric.Ports((*topo.Port).IsHost)) == 0 {
			return sample{}, errors.New("the fabric has no host to run an SM on")
		}
		return runOpenSM(simulator, s.selene, fabric, s.dir)
	}}
}

// runOpenSM counts from the start of a simulator to the end of "opensm -o", and adds their memory up.
func runOpenSM(program, file string, fabric *topo.Topology, parent string) (own sample, err error) {
	dir, err := os.MkdirTemp(parent, "") // so that no run finds the LIDs of the last
	if err != nil {
		return own, err
	}
	socket, log := fmt.Sprintf("benchmarks%d", os.Getpid()), filepath.Join(dir, "log")
	env := append(os.Environ(), "IBSIM_SOCKNAME="+socket, "OSM_CACHE_DIR="+dir, "OSM_TMP_DIR="+dir,
		"SIM_HOST="+fabric.Ports((*topo.Port).IsHost)[0].Node.ID)
	switches := len(fabric.Ports(func(p *topo.Port) bool { return p.IsEndPort() && p.Num == 0 }))
	ports := len(fabric.Ports(func(*topo.Port) bool { return true })) + len(fabric.Nodes)
	simulator := exec.Command(program, "-s", "-n", "-N", strconv.Itoa(len(fabric.Nodes)+1), "-S", strconv.Itoa(switches+1), "-P", strconv.Itoa(ports+1), file)
	opensm := exec.Command("ibsim-run", "opensm", "-o", "-f", log)
	simulator.Env, simulator.Dir, opensm.Env, opensm.Dir = env, dir, env, dir

	start := time.Now()
	if err := simulator.Start(); err != nil {
		return own, err
	}
	err = awaitSocket(socket)
	if err == nil {
		own, _, err = timed(opensm)
	}
	whole := time.Since(start)
	_ = simulator.Process.Kill() // it never ends by itself
	_ = simulator.Wait()
	if err != nil {
		return own, err
	}
	if text, err := os.ReadFile(log); err != nil || !bytes.Contains(text, []byte("SUBNET UP")) {
		return own, errors.Join(errors.New("its log does not say SUBNET UP"), err)
	}
	return sample{
		seconds: whole.Seconds(), mebibytes: own.mebibytes + peakMebibytes(simulator),
		remark: fmt.Sprintf("of which OpenSM itself %.1f s and %.0f MiB", own.seconds, own.mebibytes),
	}, nil
}

// awaitSocket waits for the socket that clients turn to first.
func awaitSocket(name string) error {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if sockets, err := os.ReadFile("/proc/net/unix"); err != nil || bytes.Contains(sockets, []byte(name+":ctl")) {
			return err
		}
	}
	return errors.New("the simulator did not come up; try it on the file by itself")
}
