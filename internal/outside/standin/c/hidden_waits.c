// Inside the C library, as under fgets, a read or a write goes straight to the kernel, and a thread would block there with its turn.
// ibsim sends SIGURG to a thread that has been silent for a while. If it is in such a call, it waits here, and then calls again.
#include "lockstep.h"

#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <ucontext.h>

struct system_call {
	long number;
	int fd;
};

// next_call has the number -1 unless the thread is about to make a system call, or to make one again.
static struct system_call next_call(const mcontext_t *machine)
{
#ifdef __x86_64__
	const unsigned char *next = (const unsigned char *)machine->gregs[REG_RIP];
	if (next[0] == 0x0f && next[1] == 0x05)
		return (struct system_call){machine->gregs[REG_RAX], (int)machine->gregs[REG_RDI]};
#else
	if (*(const uint32_t *)machine->pc == 0xd4000001)
		return (struct system_call){(long)machine->regs[8], (int)machine->regs[0]};
#endif
	return (struct system_call){.number = -1};
}

// ibsim empties that pipe in wall time, so it is never waited for in virtual time.
static bool is_the_output(int fd)
{
	struct stat status;
	return fstat(fd, &status) == 0 && status.st_ino == identity.output_inode;
}

static void await_hidden_call(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)info;
	int saved_errno = errno;
	struct strand *self = current_strand();
	struct system_call call = next_call(&((ucontext_t *)context)->uc_mcontext);
	bool reads = call.number == SYS_read;
	bool writes = (call.number == SYS_write || call.number == SYS_writev) && !is_the_output(call.fd);
	if (self && (reads || writes) && is_blocking(call.fd))
		await_fd(self, call.fd, reads ? POLLIN : POLLOUT, true, reads ? "data, in the C library" : "room in a pipe");
	errno = saved_errno;
}

void watch_for_hidden_waits(void)
{
	REAL(sigaction)(SIGURG, &(struct sigaction){.sa_sigaction = await_hidden_call, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
}
