package process

import (
	"os/exec"
	"runtime"
	"syscall"
	"unsafe"
)

const (
	closeOnExec = syscall.MSG_CMSG_CLOEXEC
	noSignal    = syscall.MSG_NOSIGNAL

	sysPIDFDSendSignal = 424
	sysPIDFDOpen       = 434
)

// The numbers of process_vm_readv, process_vm_writev and getcpu.
var readMemory, writeMemory, getCPU = func() (read, write, cpu uintptr) {
	if runtime.GOARCH == "amd64" {
		return 310, 311, 309
	}
	return 270, 271, 168
}()

func socketPair() ([2]int, error) {
	return syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_SEQPACKET|syscall.SOCK_CLOEXEC, 0)
}

// startWithFixedAddresses turns ASLR off where the system allows that. A child inherits it from the thread that forks.
func startWithFixedAddresses(cmd *exec.Cmd) error {
	const query, noRandomAddresses = 0xffffffff, 0x40000
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before, _, errno := syscall.RawSyscall(syscall.SYS_PERSONALITY, query, 0, 0)
	if errno == 0 {
		_, _, _ = syscall.RawSyscall(syscall.SYS_PERSONALITY, before|noRandomAddresses, 0, 0)
		defer func() { _, _, _ = syscall.RawSyscall(syscall.SYS_PERSONALITY, before, 0, 0) }()
	}
	return cmd.Start()
}

func control(fd, command, argument int) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_FCNTL, uintptr(fd), uintptr(command), uintptr(argument))
}

// killGroupOnHangUp has the kernel kill a process group when the other end of a pipe closes, as it does however ibsim ends.
func killGroupOnHangUp(readEnd, group int) {
	control(readEnd, syscall.F_SETOWN, -group)
	control(readEnd, syscall.F_SETSIG, int(syscall.SIGKILL))
	control(readEnd, syscall.F_SETFL, syscall.O_ASYNC)
}

func yield() { _, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) }

func currentCPU() uint64 {
	var cpu uint32
	_, _, _ = syscall.RawSyscall(getCPU, uintptr(unsafe.Pointer(&cpu)), 0, 0)
	return uint64(cpu)
}

func widenPipe(fd int) { control(fd, syscall.F_SETPIPE_SZ, 1<<20) }

func openPID(pid int) int {
	fd, _, errno := syscall.RawSyscall(sysPIDFDOpen, uintptr(pid), 0, 0)
	if errno != 0 {
		return -1
	}
	return int(fd)
}

func signalThread(pid, tid int, signal syscall.Signal) {
	_ = syscall.Tgkill(pid, tid, signal) // it may have ended
}

func killByHandle(handle int) {
	_, _, _ = syscall.RawSyscall6(sysPIDFDSendSignal, uintptr(handle), uintptr(syscall.SIGKILL), 0, 0, 0, 0)
}

func poll(fds []Watched, milliseconds int) (ready int) {
	for {
		timeout := syscall.NsecToTimespec(int64(milliseconds) * 1e6)
		count, _, errno := syscall.Syscall6(syscall.SYS_PPOLL,
			uintptr(unsafe.Pointer(&fds[0])), uintptr(len(fds)), uintptr(unsafe.Pointer(&timeout)), 0, 0, 0)
		if errno != syscall.EINTR {
			return int(count)
		}
	}
}

func moveMemory(call uintptr, pid int, buffer []byte, at uint64) error {
	if len(buffer) == 0 {
		return nil
	}
	local, remote := syscall.Iovec{Base: &buffer[0]}, [2]uint64{at, uint64(len(buffer))}
	local.SetLen(len(buffer))
	moved, _, errno := syscall.Syscall6(call, uintptr(pid), uintptr(unsafe.Pointer(&local)), 1, uintptr(unsafe.Pointer(&remote)), 1, 0)
	switch {
	case errno != 0:
		return errno
	case int(moved) < len(buffer):
		return syscall.EFAULT
	}
	return nil
}
