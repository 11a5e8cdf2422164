//go:build !linux

package slurm

import "os/exec"

// shield does nothing where Slurm does not run.
func shield(*exec.Cmd) {}
