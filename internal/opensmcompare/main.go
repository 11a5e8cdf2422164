//go:build linux

// Opensmcompare times the bring-up of a fabric by ibsim, and by OpenSM on the classic ibsim.
//
//	go run ./internal/opensmcompare cluster.topo
//
// It needs Debian's opensm and ibsim-utils. It builds ibsim from the checkout that it runs in, and exits with 1 if a target is missed.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/ibsim/ibsim/fabric/netfile"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/internal/sidebyside"
)

const classicIBSim = "/usr/bin/ibsim"

func main() {
	served := flag.Bool("served", false, "run the real OpenSM on our ibsim too, in place of the built-in SM")
	sidebyside.Main("opensmcompare [-runs N] [-served] NETFILE", func(file, dir, ibsim string) (theirs, ours *sidebyside.Program, err error) {
		fabric, _, err := netfile.Load(file)
		if err != nil {
			return nil, nil, err
		}
		if len(fabric.Ports((*topo.Port).IsHost)) == 0 {
			return nil, nil, errors.New("the fabric has no host to run an SM on")
		}
		theirs = &sidebyside.Program{Name: "opensm", Run: func() (sidebyside.Sample, error) { return runOpenSM(classicIBSim, file, fabric, dir) }}
		ours = &sidebyside.Program{Name: "ibsim", Run: func() (sidebyside.Sample, error) {
			if *served {
				return runOpenSM(ibsim, file, fabric, dir)
			}
			return runOurs(ibsim, file)
		}}
		return theirs, ours, nil
	})
}

func runOurs(ibsim, file string) (sidebyside.Sample, error) {
	sample, stdout, err := sidebyside.Time(exec.Command(ibsim, "run", "bringup", "--json", "--topo", file))
	if err != nil {
		return sample, err
	}
	var result struct{ Metrics map[string]float64 }
	err = json.Unmarshal(stdout, &result)
	sample.Remark = fmt.Sprintf("%.0f LIDs by %.0f SMPs", result.Metrics["lids_assigned"], result.Metrics["sm_smps"])
	return sample, err
}

// runOpenSM counts from the start of a simulator to the end of "opensm -o", and adds their memory up.
func runOpenSM(program, file string, fabric *topo.Topology, parent string) (sample sidebyside.Sample, err error) {
	dir, err := os.MkdirTemp(parent, "") // so that no run finds the LIDs of the last
	if err != nil {
		return sample, err
	}
	socket, log := fmt.Sprintf("opensmcompare%d", os.Getpid()), filepath.Join(dir, "log")
	env := append(os.Environ(), "IBSIM_SOCKNAME="+socket, "OSM_CACHE_DIR="+dir, "OSM_TMP_DIR="+dir,
		"SIM_HOST="+fabric.Ports((*topo.Port).IsHost)[0].Node.ID)
	switches := len(fabric.Ports(func(p *topo.Port) bool { return p.IsEndPort() && p.Num == 0 }))
	ports := len(fabric.Ports(func(*topo.Port) bool { return true })) + len(fabric.Nodes)
	simulator := exec.Command(program, "-s", "-n", "-N", strconv.Itoa(len(fabric.Nodes)+1), "-S", strconv.Itoa(switches+1), "-P", strconv.Itoa(ports+1), file)
	opensm := exec.Command("ibsim-run", "opensm", "-o", "-f", log)
	simulator.Env, simulator.Dir, opensm.Env, opensm.Dir = env, dir, env, dir

	start := time.Now()
	if err := simulator.Start(); err != nil {
		return sample, err
	}
	if err = awaitSocket(socket); err == nil {
		sample, _, err = sidebyside.Time(opensm)
	}
	whole := time.Since(start)
	_ = simulator.Process.Kill() // it never ends by itself
	_ = simulator.Wait()
	if err != nil {
		return sample, err
	}
	if text, err := os.ReadFile(log); err != nil || !bytes.Contains(text, []byte("SUBNET UP")) {
		return sample, errors.Join(errors.New("its log does not say SUBNET UP"), err)
	}
	return sidebyside.Sample{
		Wall: whole, PeakKiB: sample.PeakKiB + sidebyside.PeakKiB(simulator),
		Remark: fmt.Sprintf("of which opensm itself %.0f%% of the time and %.1f MiB", 100*sample.Wall.Seconds()/whole.Seconds(), float64(sample.PeakKiB)/1024),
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
