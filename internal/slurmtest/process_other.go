//go:build !linux

package slurmtest

import "syscall"

// endWithParent has no means outside Linux.
func endWithParent() *syscall.SysProcAttr { return nil }
