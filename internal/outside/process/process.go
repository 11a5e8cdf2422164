// Package process starts real programs, talks with their threads, and reads and writes their memory. It knows nothing of virtual time.
package process

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"github.com/ibsim/ibsim/internal/outside/standin"
)

// Command is a program to start.
type Command struct {
	Path  string
	Words []string
	Env   []string
	Dir   string
}

// Child is a program that has been started, in a process group of its own.
type Child struct {
	PID    int
	Output Output

	cmd      *exec.Cmd
	lifeline *os.File
}

// Start returns a program, and the channel of its first thread.
func Start(c Command) (child *Child, channel *Channel, err error) {
	var ours, theirs files
	defer func() {
		theirs.close()
		if err != nil {
			ours.close()
		}
	}()
	output, outputEnd, errOutput := os.Pipe()
	lifelineEnd, lifeline, errLifeline := os.Pipe()
	ours, theirs = files{output, lifeline}, files{outputEnd, lifelineEnd}
	channel, channelEnd, errChannel := newChannel()
	theirs = append(theirs, channelEnd)
	if err := errors.Join(errOutput, errLifeline, errChannel); err != nil {
		channel.Close()
		return nil, nil, err
	}

	const firstExtraFD = 3
	cmd := &exec.Cmd{Path: c.Path, Args: c.Words, Env: c.Env, Dir: c.Dir, Stdout: outputEnd, Stderr: outputEnd}
	cmd.ExtraFiles = make([]*os.File, standin.ChannelFD+1-firstExtraFD)
	cmd.ExtraFiles[standin.LifelineFD-firstExtraFD], cmd.ExtraFiles[standin.ChannelFD-firstExtraFD] = lifelineEnd, channelEnd
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := startWithFixedAddresses(cmd); err != nil {
		channel.Close()
		return nil, nil, err
	}
	killGroupOnHangUp(int(lifelineEnd.Fd()), cmd.Process.Pid)
	return &Child{PID: cmd.Process.Pid, Output: newOutput(output), cmd: cmd, lifeline: lifeline}, channel, nil
}

type files []*os.File

func (all files) close() {
	for _, f := range all {
		_ = f.Close() // nothing was written to it, and nil does no harm
	}
}

// Finish kills what is left of the program and its group, and returns how its first process ended.
func (c *Child) Finish() syscall.WaitStatus {
	_ = syscall.Kill(-c.PID, syscall.SIGKILL) // the group may be empty by now
	_ = c.cmd.Process.Kill()                  // and the process may have left it
	_ = c.cmd.Wait()                          // the status tells of a failure
	c.Output.close()
	files{c.lifeline}.close()
	status, _ := c.cmd.ProcessState.Sys().(syscall.WaitStatus)
	return status
}

// Process is a process of a program. Its handle stays true when the PID is used again.
type Process struct {
	PID    int
	handle int // negative once it is gone or closed
}

// Open returns the process that has a PID now.
func Open(pid int) *Process { return &Process{PID: pid, handle: openPID(pid)} }

// HasEnded reports whether its parent could wait for it. It gives that so many milliseconds.
func (p *Process) HasEnded(milliseconds int) bool {
	return p.handle < 0 || poll([]Watched{{FD: int32(p.handle), Events: Readable}}, milliseconds) > 0
}

// Prod has one of its threads look whether it is blocked in a read or a write that the stand-in has not seen.
func (p *Process) Prod(tid int) { signalThread(p.PID, tid, syscall.SIGURG) }

// Group returns its process group, or -1.
func (p *Process) Group() int {
	group, _ := syscall.Getpgid(p.PID) // the error comes with -1
	return group
}

// Close kills the process if it is still there. It waits for that, so that its descriptors are closed by the time that others run.
func (p *Process) Close() {
	const mostMilliseconds = 10_000 // a process can be stuck in the kernel
	if p.handle >= 0 {
		killByHandle(p.handle)
		p.HasEnded(mostMilliseconds)
		CloseFDs(p.handle)
		p.handle = -1
	}
}

// Memory is that of the thread with this ID.
type Memory int

// Read fills a buffer from it.
func (m Memory) Read(to []byte, at uint64) error { return moveMemory(readMemory, int(m), to, at) }

// Write is Read the other way.
func (m Memory) Write(from []byte, at uint64) error { return moveMemory(writeMemory, int(m), from, at) }
