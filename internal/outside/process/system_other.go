//go:build !linux

package process

import (
	"errors"
	"os/exec"
	"syscall"
)

// Package standin refuses any other system, so these are only for the compiler.

const closeOnExec, noSignal, readMemory, writeMemory = 0, 0, 0, 0

func socketPair() ([2]int, error)                   { return [2]int{}, errors.ErrUnsupported }
func startWithFixedAddresses(*exec.Cmd) error       { return errors.ErrUnsupported }
func killGroupOnHangUp(int, int)                    {}
func yield()                                        {}
func signalThread(int, int, syscall.Signal)         {}
func currentCPU() uint64                            { return 0 }
func widenPipe(int)                                 {}
func openPID(int) int                               { return -1 }
func killByHandle(int)                              {}
func poll([]Watched, int) int                       { return 0 }
func moveMemory(uintptr, int, []byte, uint64) error { return errors.ErrUnsupported }
